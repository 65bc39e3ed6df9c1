"""Finds the catalogue's titles in running text, with no language model."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import regex

from crs_assets.catalog.items import Catalog
from crs_assets.catalog.scripts import SPACED, UNSPACED
from crs_assets.catalog.titles import ARTICLE, split_year
from crs_assets.core.needs import Derived
from crs_assets.study.components.assets import CATALOG, POPULARITY
from crs_assets.text.linking import linker_of
from crs_assets.text.title_names import Kind, joined_initials, name_of

WORD: re.Pattern[str] = regex.compile(
    rf"(?V1){SPACED}+(?:['\u2019%]{SPACED}+|(?<=\d)[./]\d{SPACED}*)*|{UNSPACED}+|&"
)
_YEAR = re.compile(r"[^\w(]{0,3}\((\d{4})\)")
_GOES_ON = re.compile(r":? (\d{1,2}\b|[IVX]{2,}\b|(?!I\b)[A-Z][a-z])")
_IN_A_NAME = re.compile(r"[^\s.!?] +(?!I )[A-Z][a-z]+ $")
_STARTS_A_SENTENCE = re.compile(r"(^|[.!?\n])\W*$")
_CUE = re.compile(
    r"\b(lov|lik|enjoy|hat|dislik|ador|watch|rewatch|seen?|saw|read|tr[yi]|about|fan of|similar to"
    r"|(director|star|lead) of|care for|except|maybe|not)\w* +$",
    re.IGNORECASE,
)
_ENDS_A_TITLE = re.compile(r"\s*($|[,.!?;]|(and|but|or|so|though|was|is|too|a lot|last|when)\b)")
_IS_JUDGED = re.compile(r" +(was|is)(n.?t)?\b")
_IN_A_LIST = re.compile(r"\s*,?\s*(and|or|,)\s*")
_NO_TITLE_BY_CAPITALS = re.compile(r"\w|LOL|OK|LOVED?|Loved?")
_MINOR = re.compile(r"a|an|and|at|for|from|in|of|on|the|to|with")
_EVERYDAY = re.compile(
    r"i|im|it|its|me|my|you|your|he|she|her|him|we|us|they|them|that|this|those|these|one|ones|is"
    r"|are|was|be|do|not|no|yes|so|all|any|some|more|what|who|how|now|just|too|out|like|love|good"
    r"|great|nice|fun|funny|scary|bad|new|old|day|night|time|hello|hi|thank|thanks|bye|well|try"
    r"|something|anything|nothing|everything|movies?|films?|books?|action|comedy|drama|horror"
    r"|romance|romantic|thriller|family|kids|war|crime|mystery|adventure|fantasy|music"
    r"|lol|ok|okay|sure|thing|loved|\w"
)


class TitleMention(NamedTuple):
    """A span of a text that names a title of the catalogue."""

    start: int
    end: int
    items: tuple[str, ...]
    """All items that the title could be, the most popular first."""


class MentionDetector:
    """Finds the titles that a dialogue's text names, by their words, capitals and context."""

    def __init__(self, catalog: Catalog, popularity: Mapping[str, int]) -> None:
        whole: dict[str, dict[str, int | None]] = defaultdict(dict)
        short: dict[str, dict[str, int | None]] = defaultdict(dict)
        items = zip(catalog.ids, catalog.titles, catalog.years, strict=True)
        for item, title, year in sorted(items, key=lambda row: -popularity.get(row[0], 0)):
            whole[name_of(split_year(title)[0])][item] = year
            for name in _typed_forms(linker_of(catalog).names[item]):
                short[name][item] = year
        self._whole = whole
        self._items = {name: whole.get(name) or items for name, items in short.items()}
        self._starts = {
            name[: at.start()] for name in self._items for at in re.finditer(" |$", name)
        }

    def mentions(self, text: str) -> list[TitleMention]:
        """Find the titles in a text from left to right, taking the longest at each word."""
        words, found = list(WORD.finditer(text)), list[TitleMention]()
        names = [name_of(word[0]) for word in words]
        for first, word in enumerate(words):
            if found and word.start() < found[-1].end:
                continue
            for last, name in reversed(list(self._names_from(names, first))):
                if mention := self._mention_at(text, word.start(), words[last].end(), name, found):
                    found.append(mention)
                    break
        return found

    def items_in_the_words_of(self, text: str) -> set[str]:
        """Find the items whose titles occur in the text, even if not meant as titles."""
        names = [name_of(word) for word in WORD.findall(text)]
        found = (name for first in range(len(names)) for _, name in self._names_from(names, first))
        return {item for name in found for item in self._items[name]}

    def duplicates_of(self, title: str) -> set[str]:
        """Find the items that have this title, which may be listed with and without a year."""
        bare, year = split_year(title)
        namesakes = self._whole.get(name_of(bare), {})
        return {item for item, item_year in namesakes.items() if None in (item_year, year)}

    def _names_from(self, names: list[str], first: int) -> Iterator[tuple[int, str]]:
        for last in range(first, len(names)):
            if (name := " ".join(names[first : last + 1])) not in self._starts:
                return
            if name in self._items:
                yield last, name

    def _mention_at(
        self, text: str, start: int, end: int, name: str, earlier: list[TitleMention]
    ) -> TitleMention | None:
        years = self._items[name]
        if dated := _YEAR.match(text, end):
            gaps = {id: abs(year - int(dated[1])) if year else 1 for id, year in years.items()}
            items = tuple(id for id in years if gaps[id] == min(1, *gaps.values()))
            return TitleMention(start, dated.end(), items) if items else None
        follows_a_title = bool(earlier and _IN_A_LIST.fullmatch(text, earlier[-1].end, start))
        before, after = text[max(0, start - 40) : start], text[end : end + 40]
        is_title = _reads_as_a_title(before, text[start:end], after, follows_a_title)
        return TitleMention(start, end, tuple(years)) if is_title else None


def is_everyday(word: str) -> bool:
    """Whether a lower-case word is so common in talk about films that it cannot show a name."""
    return bool(_EVERYDAY.fullmatch(word) or _MINOR.fullmatch(word))


def is_part_of_a_name(before: str, after: str) -> bool:
    """Whether the words between `before` and `after` belong to a longer name or title."""
    return bool(_GOES_ON.match(after) or _IN_A_NAME.search(before))


def _typed_forms(names: Iterable[tuple[str, Kind]]) -> Iterator[str]:
    """Yield the forms in which people type an item's names: also without an article or dots."""
    for name in (name for name, kind in names if kind is not Kind.END):
        for form in (name, ARTICLE.sub("", name)):
            yield from filter(None, {form, joined_initials(form)})


def _reads_as_a_title(before: str, written: str, after: str, follows_a_title: bool) -> bool:
    """Whether capitals or the context show that these words are a title, and not everyday words."""
    if before.endswith(tuple('"“*')) and after.startswith(tuple('"”*')):
        return True
    if is_part_of_a_name(before, after):
        return False
    words = [word for word in WORD.findall(written) if not _MINOR.fullmatch(word.lower())]
    is_first = bool(_STARTS_A_SENTENCE.search(before)) and len(written.split()) == 1
    is_capitalised = written.lower() != written and not any(word[0].islower() for word in words)
    if is_capitalised and not is_first and not _NO_TITLE_BY_CAPITALS.fullmatch(written):
        return True
    n_telling = sum(not _EVERYDAY.fullmatch(name_of(word)) for word in words)
    if not n_telling or re.search(r"\b(an?|some|any) $", before, re.IGNORECASE):
        return False
    is_cued = follows_a_title or _CUE.search(before)
    is_judged_or_alone = _IS_JUDGED.match(after) or not after.strip()
    is_subject = _STARTS_A_SENTENCE.search(before) and is_judged_or_alone
    return bool(n_telling > 1 or is_subject or (is_cued and _ENDS_A_TITLE.match(after)))


DETECTOR = Derived(MentionDetector, CATALOG, POPULARITY)
"""The need for a detector of the study's titles."""
