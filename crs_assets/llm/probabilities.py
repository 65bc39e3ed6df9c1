"""How likely a model found each token with which its answer could have begun."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

N_LIKELIEST = 20
"""How many tokens are asked for at each place. OpenAI and vLLM give no more."""
_MARKUP = " \t\r\n*_`▁Ġ"  # The last two are how some servers spell a space.


class WrittenToken(NamedTuple):
    """One token of a reply, with the likeliest tokens at its place and their log-probabilities."""

    text: str
    likeliest: Sequence[tuple[str, float]]


def tokens_in(choice: dict[str, Any]) -> list[WrittenToken]:
    """Read the `logprobs` of a completion's choice. Without usable ones, there are no tokens."""
    try:
        return [
            WrittenToken(
                str(token["token"]),
                [(str(top["token"]), float(top["logprob"])) for top in token["top_logprobs"]],
            )
            for token in choice["logprobs"]["content"]
        ]
    except (KeyError, TypeError, ValueError):
        return []


def opening_probabilities(tokens: Sequence[WrittenToken], answer: str) -> dict[str, float] | None:
    """Give the probabilities of the tokens that could have opened the answer, or None if unknown.

    Thinking, spaces and bold type are passed over, and tokens that differ only in those are added.
    """
    worded = [token for token in tokens if _plain(token.text)]
    if not (worded and (wanted := _plain(answer))):
        return None
    if wanted.startswith(_plain(worded[0].text)):
        return _added_up(worded[0].likeliest)
    rest = ""
    for token in reversed(worded):  # From the end, since the thinking may hold the answer too.
        if (rest := _plain(token.text) + rest).startswith(wanted):
            return _added_up(token.likeliest)
    return None


def _plain(text: str) -> str:
    return "".join(each for each in text if each not in _MARKUP)


def _added_up(likeliest: Sequence[tuple[str, float]]) -> dict[str, float] | None:
    totals: dict[str, float] = defaultdict(float)
    for text, log_probability in likeliest:
        if log_probability <= 1e-6:  # Anything else is no logarithm of a probability.
            word = text.strip(_MARKUP).encode(errors="replace").decode()
            totals[word] += math.exp(log_probability)
    return dict(totals) if 0 < sum(totals.values()) <= 1.05 else None
