"""Finds the catalogue's titles in running text, in any script and with no language model."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from crs_assets.catalog.items import Catalog
from crs_assets.catalog.scripts import has_unspaced, narrowed
from crs_assets.core.needs import Derived
from crs_assets.study.components.assets import CATALOG, POPULARITY
from crs_assets.text.item_names import has_its_addition
from crs_assets.text.languages import OTHER_SCRIPT
from crs_assets.text.linking import linker_of
from crs_assets.text.title_index import LONGEST_GUESS, TitleIndex, index_of
from crs_assets.text.title_names import letters_of
from crs_assets.text.title_spans import Span, is_rare_enough, reads_as_a_title
from crs_assets.text.typed_titles import TypedTitles
from crs_assets.text.words import WORD, is_everyday, plain

_YEAR_IN_BRACKETS = re.compile(r"[^\w(]{0,3}\((\d{4})\)")
_BARE_YEAR = re.compile(r",? (?:from )?((?:19|20)\d\d)\b(?!['\u2019]?s)")
_YEAR_AT_THE_END = re.compile(r"(.+?)[\s,]*(?:from |\()?\b((?:1[5-9]|20)\d\d)\)?")
_IN_BRACKETS = re.compile(r"(?:\.{3})? ?\((?!\d{4}\))[^()]*\)")
_IN_A_LIST = re.compile(r"\s*,?\s*(and|or|,)\s*")
_IN_A_TYPED_LIST = re.compile(r"\s*(?:,|,? *(?:and|or|nor|&))\s*")
_MARK = re.compile('["*(]')
_LONGEST_TITLE = 20
_LEAST_RARITY = {"strict": 2.0, "lenient": 1.6, "offered": 0.5}
"""How rare a title's words must be in sum, in another script than Latin."""


class TitleMention(NamedTuple):
    """A span of a text that names a title of the catalogue."""

    start: int
    end: int
    items: tuple[str, ...]
    """All items that the title could be: by their artist if it is named, else by popularity."""


class TitleFinder:
    """Finds the titles that a text names, strictly or leniently.

    Strictly, a title has its own words, and capitals, a year or the context must set it off from
    everyday words. That suits a dataset's dialogues. Leniently, it may also be shortened or
    misspelt, as in a message to a recommender. In other scripts than Latin, a title is always
    spelt out, and counts if it is quoted or its words are rare.
    """

    def __init__(self, catalog: Catalog, popularity: Mapping[str, int] | None = None) -> None:
        self._catalog, self._popularity = catalog, popularity or {}

    def mentions(
        self, text: str, offered: Collection[str] = (), *, lenient: bool = False
    ) -> list[TitleMention]:
        """Find a text's titles from left to right, taking the longest at each word.

        The `offered` items are expected: they come first among namesakes, and need fewer signs.
        """
        text, found = narrowed(text), list[TitleMention]()
        places = list(WORD.finditer(text))
        words = [plain(place[0]) for place in places]
        in_a_list = _IN_A_TYPED_LIST if lenient else _IN_A_LIST
        named = self._index.names_in(words)
        # Half of all spans are such words. Only quotes, a year or another script could mark them.
        skips_everyday_words = not lenient and text.isascii() and not _MARK.search(text)
        for first in range(len(words)) if lenient else named:
            if (start := places[first].start()) < (found[-1].end if found else 0):
                continue
            exact = named.get(first, {})
            if skips_everyday_words and max(exact) == first and is_everyday(places[first][0]):
                continue
            is_listed = bool(found and in_a_list.fullmatch(text, found[-1].end, start))
            lasts = {*exact, *self._guessed_ends(words, first)} if lenient else exact
            for last in sorted(lasts, reverse=True):
                span = Span(text, start, places[last].end(), words[first : last + 1], is_listed)
                if lenient and span.is_latin:
                    mention = self._as_typed(span, offered)
                else:
                    mention = self._spelt_out(span, exact.get(last, []), offered, lenient)
                if mention:
                    found.append(mention)
                # Without spaces, nothing shows that the start of a longer name is a title itself.
                if mention or has_unspaced(span.written):
                    break
        return found

    def items_at(
        self, text: str, start: int, end: int, offered: Collection[str] = ()
    ) -> tuple[str, ...]:
        """Find the items that a span can be, the likeliest first, given that it is a title.

        It may lack some words or be misspelt, and may end in a year or in an edition's name.
        """
        written = text[start:end]
        bare = _IN_BRACKETS.sub("", written)
        dated = _YEAR_AT_THE_END.fullmatch(bare)
        readings = [(written, None), (dated[1], int(dated[2])) if dated else (bare, None)]
        for name, year in readings:
            span = Span(text, start, end, list(map(plain, WORD.findall(narrowed(name)))), True)
            items, linked = list[str](), linker_of(self._catalog).link(name, str(year or "")).items
            if span.words and span.is_latin and (spelt := self._typed.name_for(span)):
                items = self._typed.items_of(spelt, span)
                items += self._typed.shortened_to(spelt) if year else []
                is_sure = year or self._typed.is_telling(span, spelt) or {*items} & {*offered}
                items = items if is_sure else []
            items = self._of_year(items, year) if year else items
            if items := items or sorted(linked, key=self._rank.__getitem__):
                return tuple(self._likeliest_first(list(dict.fromkeys(items)), span, offered))
        items = self._typed.with_the_words_of(span)
        return tuple((self._of_year(items, year) if year else items)[:1])

    def items_in_the_words_of(self, text: str) -> set[str]:
        """Find the items whose titles occur in the text, even if not meant as titles."""
        words = list(map(plain, WORD.findall(narrowed(text))))
        named = self._index.names_in(words).values()
        return {item for by_end in named for items in by_end.values() for item in items}

    def places_with_a_title(self, text: str) -> Iterator[tuple[int, int]]:
        """Yield the start and end of the longest title at each word, even if not meant as one."""
        places = list(WORD.finditer(narrowed(text)))
        for first, by_last in self._index.names_in([plain(place[0]) for place in places]).items():
            yield places[first].start(), places[max(by_last)].end()

    def duplicates_of(self, title: str) -> set[str]:
        """Find the items that have this title, which may be listed with and without a year."""
        return self._index.duplicates_of(title)

    def _guessed_ends(self, words: list[str], first: int) -> Iterator[int]:
        start = letters_of(" ".join(words[first : first + LONGEST_GUESS]))
        most = _LONGEST_TITLE if start in self._index.long_starts else LONGEST_GUESS
        for last in range(first, min(first + most, len(words))):
            if OTHER_SCRIPT.search(words[last]):
                return
            yield last

    def _spelt_out(
        self, span: Span, items: list[str], offered: Collection[str], lenient: bool
    ) -> TitleMention | None:
        """Judge a span that has exactly the words of these items' name."""
        dated = _YEAR_IN_BRACKETS.match(span.text, span.end)
        if dated:
            items = self._of_year(items, int(dated[1]))
        elif span.is_latin:
            if not (reads_as_a_title(span) or span.is_among_another_script):
                return None
        else:
            is_offered = any(item in offered for item in items)
            setting = "offered" if is_offered else "lenient" if lenient else "strict"
            if not is_rare_enough(span, _LEAST_RARITY[setting]):
                return None
        ranked = tuple(
            self._likeliest_first(sorted(items, key=self._rank.__getitem__), span, offered)
        )
        return (
            TitleMention(span.start, dated.end() if dated else span.end, ranked) if items else None
        )

    def _as_typed(self, span: Span, offered: Collection[str]) -> TitleMention | None:
        """Judge a span of Latin words that may be a shortened or misspelt name."""
        typed, end = self._typed, span.end
        if not (name := typed.name_for(span)) or not (items := typed.items_of(name, span)):
            return None
        items = self._likeliest_first(list(dict.fromkeys(items)), span, offered)
        in_brackets = _YEAR_IN_BRACKETS.match(span.text, end)
        if dated := in_brackets or _BARE_YEAR.match(span.text, end):
            # With its year, a name may stand for a longer title.
            if of_year := self._of_year([*items, *typed.shortened_to(name)], int(dated[1])):
                items, end = of_year, dated.end()
            elif in_brackets:
                return None
        is_marked = in_brackets or span.is_quoted or span.is_among_another_script
        if is_marked or typed.is_meant(span, name, items[0], items[0] in offered, end > span.end):
            return TitleMention(span.start, end, tuple(items))
        return None

    def _likeliest_first(self, items: list[str], span: Span, offered: Collection[str]) -> list[str]:
        """Put first the namesakes whose artist stands near the title, and then those offered."""
        if len(items) < 2:
            return items
        near = f"{span.before} {span.after}"
        return sorted(
            items,
            key=lambda item: (not has_its_addition(near, item, self._catalog), item not in offered),
        )

    def _of_year(self, items: Iterable[str], year: int) -> list[str]:
        """Keep the items of a year or, failing that, those of the next years or of none."""
        years = self._catalog.year_of
        gaps = {item: abs(years[item] - year) if item in years else 1 for item in items}
        least = min([1, *gaps.values()])
        return [item for item, gap in gaps.items() if gap == least]

    @cached_property
    def _index(self) -> TitleIndex:
        return index_of(self._catalog)

    @cached_property
    def _rank(self) -> dict[str, int]:
        ranked = sorted(self._catalog.ids, key=lambda item: -self._popularity.get(item, 0))
        return {item: place for place, item in enumerate(ranked)}

    @cached_property
    def _typed(self) -> TypedTitles:
        return TypedTitles(self._index, self._rank)


FINDER = Derived(TitleFinder, CATALOG, POPULARITY)
"""The need for a finder of the study's titles."""
