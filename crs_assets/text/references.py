"""Finds the words that point at offered items: "the second one", "number 3", "it" or "those"."""

import re
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from typing import NamedTuple

from crs_assets.text.words import WORD, is_everyday

_ORDINALS = "first|second|third|fourth|fifth|sixth|seventh|eighth|ninth|tenth"
_NUMBERS = "one|two|three|four|five|six|seven|eight|nine|ten"
_ORDINAL = rf"(?:{_ORDINALS}|last|top|middle|\d\d?(?:st|nd|rd|th))"
_THING = r"(?:one|movie|film|book|option|title|pick|suggestion|recommendation|choice|card|item)"
_GOES_NO_FURTHER = (
    r"(?= *(?:$|[,.!?;]|(?:and|or|but|is|was|are|sounds?|looks?|seems?|about|please|already|too"
    r"|though|then|the same)\b))"
)
_BY_PLACE = re.compile(
    rf"\b(?:the )?(?P<end>first|last|top) (?P<count>two|three|[23])\b(?! (?:best|years))"
    rf"|\b(?:the )?(?P<ordinal>{_ORDINAL}) {_THING}s?\b"
    rf"|\b(?:the|and) (?P<bare>{_ORDINAL}){_GOES_NO_FURTHER}|^\W*(?P<alone>{_ORDINAL})\W*$"
    rf"|(?:\b(?:{_THING} )?(?:number|nr\.?|no\.|option|card) ?|#)(?P<number>\d\d?|{_NUMBERS})\b"
    rf"|(?:^|(?<=\b(?:on|of|or) )|(?<=\b(?:and|are|saw|why) )|(?<=\b(?:like|seen|love) )"
    rf"|(?<=\b(?:liked|about|loved|hated) ))(?P<digit>\d\d?){_GOES_NO_FURTHER}",
    re.IGNORECASE,
)
_BY_A_WORD = re.compile(r"\bthe ((?:[\w-]+ ){1,2})one\b", re.IGNORECASE)
_PLURAL = re.compile(
    r"\b(?:them|th[eo]se|they|both|either|neither|none|all(?= *(?:$|[,.!?]|of\b|already))"
    rf"|(?:the|your|every|each) (?:\w+ )?{_THING}s|each|every {_THING}|list)\b",
    re.IGNORECASE,
)
_SINGULAR = re.compile(r"\b(?:its?|that(?:['\u2019]?s)?|this)\b", re.IGNORECASE)


class Pronoun(Enum):
    ONE = auto()
    ALL = auto()


class Reference(NamedTuple):
    start: int
    end: int
    items: tuple[str, ...]
    """The items that the phrase refers to. Empty if the offered list has no such place."""


def references_in(text: str, offered: Mapping[str, str]) -> Iterator[Reference]:
    """Yield the phrases that point at places in a list. `offered` maps ids to titles."""
    if not (items := tuple(offered)):
        return
    for found in _BY_PLACE.finditer(text):
        if count := found["count"]:
            size = _number(count)
            meant = items[-size:] if found["end"].lower() == "last" else items[:size]
        else:
            word = found[found.lastgroup or 0].lower()
            named = {"last": len(items), "top": 1, "middle": (len(items) + 1) // 2}
            place = named.get(word) or _number(word)
            meant = items[place - 1 : place] if place else ()
        yield Reference(*found.span(), meant)
    for found in _BY_A_WORD.finditer(text):
        words = {word for word in found[1].lower().split() if not is_everyday(word)}
        fitting = [item for item in items if words & {*WORD.findall(offered[item].lower())}]
        if len(fitting) == 1 and not _BY_PLACE.match(found[0]):
            yield Reference(*found.span(), (fitting[0],))


def pronoun_in(text: str) -> Pronoun | None:
    return Pronoun.ALL if _PLURAL.search(text) else Pronoun.ONE if _SINGULAR.search(text) else None


def _number(word: str) -> int:
    if digits := re.match(r"\d+", word):
        return int(digits[0])
    words = (choices.split("|") for choices in (_ORDINALS, _NUMBERS))
    return next(choices.index(word.lower()) + 1 for choices in words if word.lower() in choices)
