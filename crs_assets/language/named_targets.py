"""Whether a conversation gives one of its targets away, by typing out its title."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from rapidfuzz import fuzz
from rapidfuzz.distance import OSA

from crs_assets.catalog.items import Catalog
from crs_assets.catalog.titles import ARTICLE, title_key
from crs_assets.language.linking import linker_of
from crs_assets.language.mention_detection import (
    WORD,
    MentionDetector,
    is_everyday,
    is_part_of_a_name,
)
from crs_assets.language.title_names import Kind, name_of

_LETTERS_FOR_A_SLIP, _LETTERS_FOR_TWO = 8, 14
_ALIKE_FROM = 85
_AFTER_A_DETERMINER = re.compile(
    r"\b(?:(?:an?|any|some|my|your|his|her|their|our) (?:(?!of\b)\w+ )?|be |being |just )$",
    re.IGNORECASE,
)
_NAMES_ANOTHER_PART = re.compile(r" (sequel|prequel|remake|part\b|two\b|three\b|\d\b)")
_HAS_A_YEAR = re.compile(r"\W{0,3}\(\d{4}\)")
_LOOKS_LIKE_A_VERB = re.compile(r"\w+(ing|ed)")


def names_any(items: Iterable[str], texts: Iterable[str], catalog: Catalog) -> bool:
    """Whether a text names one of these items, and not a namesake, a sequel or everyday words."""
    texts = list(texts)
    return any(
        _names(item, text, catalog)
        for item in items
        for text in texts
        if _may_name(item, text, catalog)
    )


def _names(item: str, text: str, catalog: Catalog) -> bool:
    mentions = _detector_of(catalog).mentions(text)
    own = [each for each in mentions if item in each.items and _is_specific(each.items, catalog)]
    if any(_is_meant(text, each.start, each.end) for each in own):
        return True
    # The detector must rule out a whole catalogue. Less shows that an expected title is meant.
    return any(
        _is_meant(text, start, end) and _is_likely(text, start, end, name)
        for name in _whole_names(item, catalog)
        for start, end in _places_of(name, text)
        if not any(each.start < end and start < each.end for each in mentions)
    )


def _may_name(item: str, text: str, catalog: Catalog) -> bool:
    """A quick test that spares most texts the search."""
    letters = _letters(text)
    return any(
        short in letters
        or (len(short) >= _LETTERS_FOR_A_SLIP and fuzz.partial_ratio(short, letters) >= _ALIKE_FROM)
        for name, kind in linker_of(catalog).names[item]
        if kind is not Kind.END and (short := _letters(ARTICLE.sub("", name)))
    )


@lru_cache(maxsize=2**12)
def _letters(text: str) -> str:
    return re.sub(r"\W", "", title_key.__wrapped__(text))


def _whole_names(item: str, catalog: Catalog) -> list[str]:
    names = linker_of(catalog).names[item]
    return [name for name, kind in names if kind in (Kind.OWN, Kind.OTHER)]


def _is_specific(items: tuple[str, ...], catalog: Catalog) -> bool:
    """Whether these items are namesakes, and not the parts of a series that begin alike."""
    return bool(set.intersection(*({*_whole_names(item, catalog)} for item in items)))


def _places_of(name: str, text: str) -> Iterator[tuple[int, int]]:
    """Yield where a name stands, with or without its article, spaced otherwise or misspelt."""
    words, wanted = list(WORD.finditer(text)), _letters(ARTICLE.sub("", name))
    slips = (len(wanted) >= _LETTERS_FOR_A_SLIP) + (len(wanted) >= _LETTERS_FOR_TWO)
    for first, word in enumerate(words):
        for last in words[first : first + name.count(" ") + 2]:
            written = _letters(text[word.start() : last.end()])
            has_its_numbers = re.findall(r"\d", written) == re.findall(r"\d", wanted)
            is_near = written[:1] == wanted[:1] and OSA.distance(written, wanted) <= slips
            if is_near and has_its_numbers:
                yield word.start(), last.end()


def _is_meant(text: str, start: int, end: int) -> bool:
    is_a_noun = re.search(r"\ban? $", text[:start]) and not text[start:end].endswith(")")
    return not is_a_noun and not _NAMES_ANOTHER_PART.match(text, end)


def _is_likely(text: str, start: int, end: int, name: str) -> bool:
    before, written, after = text[:start], text[start:end], text[end:]
    if _HAS_A_YEAR.match(after) or is_part_of_a_name(before, after):
        return False
    if before.endswith("@"):
        return True
    words = name_of(written).split()
    if all(map(is_everyday, words)):
        return len(words) > 1 and written[0].isupper() and bool(re.search(r"\w $", before))
    if len(words) > 1:
        return not _AFTER_A_DETERMINER.search(before)
    has_article = before.lower().endswith("the ")
    if has_article or _LOOKS_LIKE_A_VERB.fullmatch(words[0]):
        return has_article and (name.startswith("the ") or written[0].isupper())
    is_cued = not name.startswith("the ") or re.search(r"\b(of|seen?|saw|watch\w*|out) $", before)
    return bool(is_cued) and not _AFTER_A_DETERMINER.search(before)


@lru_cache(maxsize=2)
def _detector_of(catalog: Catalog) -> MentionDetector:
    return MentionDetector(catalog, {})
