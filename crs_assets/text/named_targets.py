"""Finds out whether a conversation gives one of its targets away by typing out the title."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache

import regex
from rapidfuzz import fuzz
from rapidfuzz.distance import OSA

from crs_assets.catalog.items import Catalog
from crs_assets.catalog.scripts import has_unspaced, spaced_out
from crs_assets.catalog.titles import ARTICLE, title_key
from crs_assets.text.languages import Language, language_of
from crs_assets.text.title_finder import TitleFinder, TitleMention
from crs_assets.text.title_index import index_of
from crs_assets.text.title_names import Kind, name_of
from crs_assets.text.title_spans import is_part_of_a_name
from crs_assets.text.words import WORD, is_everyday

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


def can_judge(items: Iterable[str], texts: Iterable[str], catalog: Catalog) -> bool:
    """Whether `names_any` would notice these items in a conversation, given its language.

    It would in English, and in a script without spaces if each item has a name in such a script.
    Other languages may bend or translate a title, or join words to it.
    """
    if (language := language_of(texts)) is not Language.UNSPACED:
        return language is Language.ENGLISH
    known = (index_of(catalog).names[item] for item in catalog.canonical(items))
    return all(any(has_unspaced(name) for name, _ in names) for names in known)


def _names(item: str, text: str, catalog: Catalog) -> bool:
    finder, names = _finder_of(catalog), _telling_names(item, catalog)
    mentions, year = finder.mentions(text, [item]), catalog.years[catalog.position[item]]

    def is_meant(start: int, end: int) -> bool:
        return _is_meant(text, start, end) and not _has_another_year(text, start, end, year)

    for start, end, items in mentions:
        # What several parts of a series begin with names none of them.
        is_its_own = len(items) == 1 or any(_places_of_any(names, text[start:end]))
        is_listed = item in items or item in finder.duplicates_of(catalog.title(items[0]))
        if is_listed and is_its_own and is_meant(start, end):
            return True
    # The finder must rule out a whole catalogue. Less shows that an expected title is meant.
    return any(
        is_meant(start, end) and _is_likely(text, start, end, name)
        for name, start, end in _places_of_any(names, text)
        if not has_unspaced(name)
        and not any(mention.start <= start and end <= mention.end for mention in mentions)
    ) or _has_its_rare_word(item, text, catalog, mentions)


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
    names = [name for name, kind in index_of(catalog).names[item] if kind is not Kind.END]
    names += [*_telling_names(item, catalog), *_rare_words(item, catalog)]
    return {_letters(ARTICLE.sub("", name)) for name in names} - {""}


@lru_cache(maxsize=2**12)
def _letters(text: str) -> str:
    return str(_NO_LETTER.sub("", title_key.__wrapped__(unicodedata.normalize("NFKC", text))))


def _telling_names(item: str, catalog: Catalog) -> list[str]:
    """List an item's whole names, its subtitles of several words, and the end of a long title."""
    names = index_of(catalog).names[item]
    whole = [name for name, kind in names if kind in (Kind.OWN, Kind.OTHER)]
    pieces = [name for name, kind in names if kind is Kind.END]
    pieces += [" ".join(name.split()[-3:]) for name in whole[:1] if name.count(" ") > 3]
    return whole + [name for name in pieces if sum(not is_everyday(w) for w in name.split()) > 1]


def _rare_words(item: str, catalog: Catalog) -> list[str]:
    """List the long words of an item's title that no other title has, such as "Totoro"."""
    counts, words = index_of(catalog).n_titles_with, name_of(catalog.plain_title(item)).split()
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
        for last in words[first : first + spaced_out(name).count(" ") + 2]:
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
def _finder_of(catalog: Catalog) -> TitleFinder:
    return TitleFinder(catalog)
