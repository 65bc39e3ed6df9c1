"""Finds out whether a conversation gives one of its targets away by typing out the title."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache

import regex
from rapidfuzz import fuzz
from rapidfuzz.distance import OSA

from crs_assets.catalog.items import Catalog
from crs_assets.catalog.scripts import has_unspaced, in_usual_width
from crs_assets.catalog.titles import ARTICLE, split_year, title_key
from crs_assets.text.linking import linker_of
from crs_assets.text.mention_detection import (
    WORD,
    MentionDetector,
    TitleMention,
    is_everyday,
    is_part_of_a_name,
)
from crs_assets.text.title_names import Kind, name_of

_NO_LETTER = regex.compile(r"[^\p{L}\p{M}\p{N}_]")
_LETTERS_FOR_A_SLIP, _LETTERS_FOR_TWO = 8, 14
_LETTERS_OF_A_RARE_WORD = 5
_ALIKE_FROM = 85
_AFTER_A_DETERMINER = re.compile(
    r"\b(?:(?:an?|any|some|my|your|his|her|their|our) (?:(?!of\b)\w+ )?|be |being |just )$",
    re.IGNORECASE,
)
_NAMES_ANOTHER_PART = re.compile(
    r" ([sp]r?equel|remake|part\b|(two|three|\d)\b(?! ?(times|stars|out of|/)))"
)
_IN_A_PLOT = re.compile(r"\ban? $|\b(?i:it.?s|is|was|movies?|series) about\b(?! time)[^.!?]*$")
_HAS_A_YEAR = re.compile(r"\W{0,3}\(\d{4}\)")
_BEFORE_A_VERB = re.compile(
    r"(?i)(\b(i|we|you|they|he|she|all|both|never|also|already|only|\w+ly|will|would|to)"
    r"|n.?t|'ll|'ve) $"
)
_AFTER_A_VERB = re.compile(r" (it|that|this|them|those|these|both|him|her|me)\b(?! (is|was|one)\b)")
_OPENS_A_QUESTION = re.compile(r"\b(Is|Was|Does|Did) $")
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
    detector, names = _detector_of(catalog), _telling_names(item, catalog)
    if any(_stands_in(name, text, catalog) for name in names if has_unspaced(name)):
        return True
    mentions, year = detector.mentions(text), catalog.years[catalog.position[item]]

    def is_meant(start: int, end: int) -> bool:
        return _is_meant(text, start, end) and not _has_another_year(text, start, end, year)

    for start, end, items in mentions:
        # What several parts of a series begin with names none of them.
        is_its_own = len(items) == 1 or any(_places_of_any(names, text[start:end]))
        is_listed = item in items or item in detector.duplicates_of(catalog.title(items[0]))
        if is_listed and is_its_own and is_meant(start, end):
            return True
    # The detector must rule out a whole catalogue. Less shows that an expected title is meant.
    return any(
        is_meant(start, end) and _is_likely(text, start, end, name)
        for name, start, end in _places_of_any(names, text)
        if not any(mention.start <= start and end <= mention.end for mention in mentions)
    ) or _has_its_rare_word(item, text, catalog, mentions)


def _stands_in(name: str, text: str, catalog: Catalog) -> bool:
    """Whether a name in a script without spaces is in a text, and not just in a longer title.

    Neither spaces nor capitals tell it from everyday words, so those count as naming it, unless
    the name is one letter. That counts only as a word by itself, as between quotation marks.
    """
    wanted, letters = _letters(name), _letters(text)
    if len(wanted) == 1:
        return name in map(name_of, WORD.findall(text))
    for longer in _names_that_contain(wanted, catalog):
        letters = letters.replace(longer, " ")
    return wanted in letters


@lru_cache(maxsize=2**12)
def _names_that_contain(wanted: str, catalog: Catalog) -> list[str]:
    """List the letters of the longer titles that have these letters in them, the longest first."""
    longer = (name for name in _unspaced_names(catalog) if wanted in name and wanted != name)
    return sorted(longer, key=len, reverse=True)


@lru_cache(maxsize=2)
def _unspaced_names(catalog: Catalog) -> list[str]:
    titles = filter(has_unspaced, catalog.titles)
    return [_letters(name_of(split_year(title)[0])) for title in titles]


def _may_name(item: str, text: str, catalog: Catalog) -> bool:
    """Test quickly whether a text could name an item, to spare most texts the full search."""
    letters = _letters(text)
    return any(
        clue in letters
        or (len(clue) >= _LETTERS_FOR_A_SLIP and fuzz.partial_ratio(clue, letters) >= _ALIKE_FROM)
        for clue in _clues(item, catalog)
    )


@lru_cache(maxsize=2**12)
def _clues(item: str, catalog: Catalog) -> set[str]:
    names = [name for name, kind in linker_of(catalog).names[item] if kind is not Kind.END]
    names += [*_telling_names(item, catalog), *_rare_words(item, catalog)]
    return {_letters(ARTICLE.sub("", name)) for name in names} - {""}


@lru_cache(maxsize=2**12)
def _letters(text: str) -> str:
    return str(_NO_LETTER.sub("", title_key.__wrapped__(in_usual_width(text))))


def _telling_names(item: str, catalog: Catalog) -> list[str]:
    """List an item's whole names, its subtitles of several words, and the end of a long title."""
    names = linker_of(catalog).names[item]
    whole = [name for name, kind in names if kind in (Kind.OWN, Kind.OTHER)]
    pieces = [name for name, kind in names if kind is Kind.END]
    pieces += [" ".join(name.split()[-3:]) for name in whole[:1] if name.count(" ") > 3]
    return whole + [name for name in pieces if sum(not is_everyday(w) for w in name.split()) > 1]


def _rare_words(item: str, catalog: Catalog) -> list[str]:
    """List the long words of an item's title that no other title has, such as "Totoro"."""
    counts, words = _titles_with_each_word(catalog), name_of(catalog.plain_title(item)).split()
    return [word for word in words if counts[word] == 1 and len(word) >= _LETTERS_OF_A_RARE_WORD]


def _has_its_rare_word(
    item: str, text: str, catalog: Catalog, mentions: list[TitleMention]
) -> bool:
    """Whether a word that only this item's title has stands capitalised inside a sentence."""
    rare = _rare_words(item, catalog)
    return any(
        word[0][0].isupper()
        and name_of(word[0]) in rare
        and re.search(r"\b[a-z]+ $", before := text[: word.start()])
        and not is_part_of_a_name(before, text[word.end() :])
        and _is_meant(text, *word.span())
        and not any(mention.start <= word.start() < mention.end for mention in mentions)
        for word in WORD.finditer(text)
    )


def _places_of_any(names: list[str], text: str) -> Iterator[tuple[str, int, int]]:
    return ((name, *place) for name in names for place in _places_of(name, text))


def _places_of(name: str, text: str) -> Iterator[tuple[int, int]]:
    """Yield each span at which a name stands, even if misspelt or without its article."""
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
    """Whether the words stand for the item, and not for a thing, a plot's subject or a sequel."""
    before, written, after = text[:start], text[start:end], text[end:]
    if written.endswith(")"):
        return True
    is_shouted = written.isupper() and re.search(r"[A-Z]{2} $", before)
    is_a_kind = written.islower() and re.match(r" (fan|movies|films|books)\b", after)
    is_a_verb = " " not in written and before.endswith("I ") and _AFTER_A_VERB.match(after)
    is_a_thing = is_shouted or is_a_kind or is_a_verb or _IN_A_PLOT.search(before)
    return not is_a_thing and not _NAMES_ANOTHER_PART.match(after)


def _has_another_year(text: str, start: int, end: int, year: int | None) -> bool:
    """Whether a year beside the title shows that a namesake is meant, as in "the 1995 Jumanji"."""
    beside = re.search(r"(\d{4}) $", text[:start]) or re.match(r" (\d{4})\b", text[end:])
    return bool(beside and year and abs(int(beside[1]) - year) > 1)


def _is_likely(text: str, start: int, end: int, name: str) -> bool:
    before, written, after = text[:start], text[start:end], text[end:]
    follows_a_verb = _OPENS_A_QUESTION.search(before)
    if _HAS_A_YEAR.match(after) or is_part_of_a_name("" if follows_a_verb else before, after):
        return False
    if before.endswith("@"):
        return True
    words = name_of(written).split()
    if all(map(is_everyday, words)):
        return len(words) > 1 and written[0].isupper() and bool(re.search(r"\w $", before))
    if len(words) > 1:
        return not _AFTER_A_DETERMINER.search(before)
    if _BEFORE_A_VERB.search(before) or _AFTER_A_VERB.match(after):
        return False
    has_article = before.lower().endswith("the ")
    if has_article or _LOOKS_LIKE_A_VERB.fullmatch(words[0]):
        return has_article and (name.startswith("the ") or written[0].isupper())
    is_cued = not name.startswith("the ") or re.search(r"\b(of|seen?|saw|watch\w*|out) $", before)
    return bool(is_cued) and not _AFTER_A_DETERMINER.search(before)


@lru_cache(maxsize=2)
def _titles_with_each_word(catalog: Catalog) -> Counter[str]:
    return Counter(word for title in catalog.titles for word in set(name_of(title).split()))


@lru_cache(maxsize=2)
def _detector_of(catalog: Catalog) -> MentionDetector:
    return MentionDetector(catalog, {})
