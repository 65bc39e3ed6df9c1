"""The order of requests for a server whose slots each keep their last prompt, as llama.cpp's do.

In the cases' own order, the turns of one dialogue would go to several slots at once, and each slot
would read their shared start.
"""

import json
from bisect import bisect_left
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import islice

from crs_assets.llm.backend import Request

_LOOKAHEAD = 64  # Bounds the prompts that are held and compared.


class SlotOrder:
    """Chooses the next request for a slot that is free."""

    def __init__(self, n_slots: int) -> None:
        self._text = lru_cache(2 * (_LOOKAHEAD + n_slots))(lambda write: json.dumps(write()))

    def choose(
        self, waiting: Iterable[Request], last: Request | None, under_way: Collection[Request]
    ) -> int:
        """Give the place of the waiting request that gains most from this slot and not another.

        `last` is the request that the slot has just answered. The earliest request wins a tie.
        """
        kept = self._text(last.messages) if last else ""
        elsewhere = [self._text(request.messages) for request in under_way]
        texts = [self._text(request.messages) for request in islice(waiting, _LOOKAHEAD)]
        gains = [
            _n_shared(text, kept) - max((_n_shared(text, other) for other in elsewhere), default=0)
            for text in texts
        ]
        return gains.index(max(gains))


def _n_shared(first: str, second: str) -> int:
    """Count the characters of a common start. `os.path.commonprefix` is many times slower."""
    lengths = range(1, len(first) + 1)
    return bisect_left(lengths, True, key=lambda length: not second.startswith(first[:length]))
