"""Rates how common an English word is, and finds the known name that a misspelt one stands for."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from rapidfuzz import process
from rapidfuzz.distance import OSA

ZIPF_OF_A_COMMON_WORD = 6.0
_RARITY_OF_A_TYPO = 3.9


@lru_cache(maxsize=2**16)
def rarity(word: str) -> float:
    """Rate a word from 0 for "the" or "time", over 2 for "jaws", to 6 for one that nobody writes.

    Each step is a factor of ten in how often English texts use it.
    """
    from wordfreq import zipf_frequency

    return max(0.0, ZIPF_OF_A_COMMON_WORD - zipf_frequency(word, "en"))


def may_be_a_typo(word: str) -> bool:
    return word.isalpha() and rarity(word) > _RARITY_OF_A_TYPO


def slips_allowed(typed: str, lengths: Iterable[int]) -> int:
    """Count how many letters of a text may be wrong: one for each of `lengths` that it reaches."""
    return sum(len(typed) >= length for length in lengths)


class Spellings:
    """Finds a name despite a few wrong, missing or swapped letters, other than the first."""

    def __init__(self, names: Iterable[str]) -> None:
        """Index `names`, which are given in order of preference."""
        self._place = {name: place for place, name in enumerate(dict.fromkeys(names))}
        self._by_shape: dict[tuple[str, int], list[str]] = defaultdict(list)
        for name in self._place:
            self._by_shape[name[:1], len(name)].append(name)

    def nearest(self, typed: str, most_slips: int) -> str | None:
        lengths = range(len(typed) - most_slips, len(typed) + most_slips + 1)
        alike = [name for length in lengths for name in self._by_shape.get((typed[:1], length), ())]
        found = process.extract(typed, alike, scorer=OSA.distance, score_cutoff=most_slips)
        return min(found, key=lambda match: (match[1], self._place[match[0]]))[0] if found else None
