"""Splits a message into the words that the tagger marks, and describes each word by numbers."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple
from unicodedata import category, name

import regex

from crs_assets.catalog.scripts import SPACED, narrowed
from crs_assets.text.wishes.hints import HINT_KINDS, Hint

_WORD = regex.compile(rf"(?V1){SPACED}+|(?=[^\s\p{{C}}])\X")
_PLAIN_QUOTES = str.maketrans("\u2018\u2019\u00b4`\u201c\u201d", "''''\"\"")
_CASES = (str.islower, str.istitle, str.isupper, str.isalpha, str.isdigit, bool)
_N_GAPS, _N_PLACES = 3, 3
FEATURE_SIZES = (len(_CASES), _N_GAPS, *(_N_PLACES for _ in HINT_KINDS))
"""The number of values of a word's case, of the gap before it, and of its place in each hint."""
_MOST_PIECES_OF_A_WORD = 8
_LONGEST_WINDOW = 192
"""The most word pieces that are read at once. Few of the training messages are longer."""


class Word(NamedTuple):
    """A word or a punctuation mark of a message."""

    start: int
    end: int
    pieces: tuple[int, ...]
    """Its numbers in the encoder's vocabulary."""
    features: tuple[int, ...]

    @property
    def continues_a_hint(self) -> bool:
        return _N_PLACES - 1 in self.features[-len(HINT_KINDS) :]


class Splitter:
    """Turns a text and its hints into words, with the encoder's tokenizer."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer.backend_tokenizer
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self.first: int = tokenizer.cls_token_id
        self.last: int = tokenizer.sep_token_id
        self.unknown: int = tokenizer.unk_token_id
        self._pieces = lru_cache(2**16)(self._pieces_of)

    def words(self, text: str, hints: Iterable[Hint]) -> list[Word]:
        text = narrowed(text).translate(_PLAIN_QUOTES)
        found = list(_WORD.finditer(text))
        starts, ends = [word.start() for word in found], [word.end() for word in found]
        places = {kind: [0] * len(found) for kind in HINT_KINDS}
        for hint in sorted(hints, key=lambda hint: hint.start - hint.end):
            covered, marks = covering(starts, ends, hint.start, hint.end), places[hint.kind]
            if not any(marks[at] for at in covered):
                for at in covered:
                    marks[at] = 1 if at == covered.start else 2
        words = []
        for at, word in enumerate(found):
            gap = text[ends[at - 1] : starts[at]] if at else " "
            case = next(number for number, has in enumerate(_CASES) if has(word[0]))
            features = (
                case,
                2 if "\n" in gap else int(not gap),
                *(marks[at] for marks in places.values()),
            )
            words.append(Word(starts[at], ends[at], self._pieces(word[0]), features))
        return words

    def _pieces_of(self, word: str) -> tuple[int, ...]:
        # The vocabulary has no emoji, but it has the words of their names, such as "thumbs up".
        spelt = name(word[0], word) if category(word[0]) == "So" else word
        pieces = self._tokenizer.encode(spelt, add_special_tokens=False).ids
        return tuple(pieces[:_MOST_PIECES_OF_A_WORD]) or (self.unknown,)


def covering(starts: Sequence[int], ends: Sequence[int], start: int, end: int) -> range:
    """Give the numbers of the words that have letters between two places of their text."""
    return range(bisect_right(ends, start), bisect_left(starts, end))


def windows(text: str, words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    """Cut a long message into runs of words that the encoder can read, at sentences if it can."""

    def merit(at: int) -> tuple[bool, bool, bool, int]:
        before = text[words[at - 1].start : words[at].start]
        ends_a_sentence = "\n" in before or before.startswith((". ", "! ", "? "))
        return not words[at].continues_a_hint, ends_a_sentence, before.startswith(","), at

    pieces_before = [0, *accumulate(len(word.pieces) for word in words)]
    first = 0
    while first < len(words):
        end = bisect_right(pieces_before, pieces_before[first] + _LONGEST_WINDOW) - 1
        if end < len(words):
            end = max(range(first + (end - first) // 3, end + 1), key=merit)
        yield words[first:end]
        first = end
