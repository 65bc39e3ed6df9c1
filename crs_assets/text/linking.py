"""Links a title, as someone wrote it, to the catalogue, and never to a sequel or a remake."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cached_property, lru_cache
from typing import NamedTuple

from rapidfuzz import fuzz, process
from rapidfuzz.distance import OSA

from crs_assets.catalog.items import Catalog
from crs_assets.catalog.titles import ARTICLE, split_year, title_key
from crs_assets.text.bm25 import Bm25, terms_of
from crs_assets.text.item_names import additions_of, agreement, has_additions
from crs_assets.text.title_index import index_of
from crs_assets.text.title_names import (
    IN_A_SERIES,
    Kind,
    is_surely_a_person,
    letters_of,
    name_of,
    pieces_of,
    spelling_key,
    split_brackets,
    with_maker_joined,
    without_author,
)

OTHER_PART = r"\b(remake|reboot|[sp]r?equel|part|vol|volume|second|third|version|edition)s?\b"
"""Words which tell that another part or version of a work is meant."""
_OTHER_WORK = re.compile(rf"\d|{OTHER_PART}|\b(ii+|iv|series|tv|show|game|not)\b", re.IGNORECASE)
_IS_A_LABEL = re.compile(r"(.* [a-z]+|[Rr]eason|[Ww]hy|[Ll]iked?|[Aa]void|[Ss]een): ")
_FIRST_PART = re.compile(r"(.+?)[\s:,]+(?:(?:Part|Vol\.?|Volume|Chapter) )?(?:1|I|One)")
_A_NOVEL = re.compile(r"(?i)(.+?)(?::| -) a (?:novel|memoir)")
_BRACKETS = re.compile(r"[(\[]([^][()]+)[)\]]")
_DESCRIBES = re.compile(r"(?!(?:a\.?k\.?a|by|dir\w*)\b|\d{4}\b)[a-z\d]")
_BEFORE_A_MAKER = ' -–—|:,([*_"”'
_ENDS_A_MAKER = re.compile(r"\s[-–—|]+\s|—|: |, (?![A-Z\d])")
_ENDS_A_BRACKET = re.compile(r"[][()]")
_AFTER_AN_OWNER = re.compile(r"['\u2019]s |(?<=s)['\u2019] |[的の]")
_MOST_WORDS_OF_A_VARIANT = 3
_CLOSE_YEARS = 3
_ALIKE_FROM = 0.85
_NEAREST_FROM = 80
_LETTERS_FOR_A_SLIP = 18

Years = dict[str, int | None]
"""The year of each item that has a given name, by item id."""


class Link(NamedTuple):
    """The result of linking one written title to the catalogue."""

    outcome: str
    """How the title was linked (exact, respelt, other name, no year, near year), or why not."""
    items: tuple[str, ...] = ()
    """The linked item's id, or the ids of all possible items if the title is ambiguous."""

    @property
    def item_id(self) -> str | None:
        return self.items[0] if self.items and self.outcome != "ambiguous" else None


UNKNOWN = Link("unknown")


class _Names:
    """An index of items by one kind of name."""

    def __init__(self) -> None:
        self.by_name: dict[str, Years] = defaultdict(dict)
        self.by_letters: dict[str, Years] = defaultdict(dict)
        self.of_year: dict[int | None, list[str]] = defaultdict(list)
        self._places_without_the: dict[tuple[int | None, str], list[int]] = defaultdict(list)

    def add(self, name: str, item_id: str, year: int | None) -> None:
        self.by_name[name][item_id] = year
        self.by_letters[letters_of(name)][item_id] = year
        self._places_without_the[year, name.replace(" the ", " ")].append(len(self.of_year[year]))
        self.of_year[year].append(name)

    def match(self, name: str, year: str) -> Link:
        return self._dated(name, int(year)) if len(year) == 4 else self._undated(name, year)

    def of_that_year(self, name: str, year: int) -> list[str]:
        alike = self.by_letters.get(letters_of(name), {})
        return [item for item, item_year in alike.items() if item_year == year]

    def _undated(self, name: str, first_digits: str) -> Link:
        years = self.by_name.get(name) or self._respelt(name)
        fitting = [
            id for id, year in years.items() if not year or str(year).startswith(first_digits)
        ]
        if first_digits and (dated := [id for id in fitting if years[id]]):
            fitting = dated
        return _one_of("no year" if first_digits or any(years.values()) else "respelt", fitting)

    def _respelt(self, name: str) -> Years:
        """Find the items whose name is spelt like this one.

        Short names must agree in their article, since "The Suicide Squad" is not "Suicide Squad".
        """
        bare = ARTICLE.sub("", name)
        years = self.by_letters.get(letters_of(name), {})
        differs_by_article = bare in self.by_name or f"the {bare}" in self.by_name
        fewest_words = 2 if bare == name else 3
        return {} if differs_by_article and len(bare.split()) < fewest_words else years

    def _dated(self, name: str, year: int) -> Link:
        years, alike = self.by_name.get(name, {}), self.by_letters.get(letters_of(name), {})
        if same := [item for item, item_year in years.items() if item_year == year]:
            return _one_of("respelt", same)
        if respelt := self.of_that_year(name, year):
            # With so short a name, an article can make another film, as "The Secret" and "Secret".
            is_doubtful = re.fullmatch(r"(the|an?) \w+", name) or (years and " " not in name)
            return Link("ambiguous", tuple(respelt)) if is_doubtful else _one_of("respelt", respelt)
        years = years or self._respelt(name)
        apart = {item: abs(item_year - year) for item, item_year in alike.items() if item_year}
        if near := [item for item in years if apart.get(item) == 1]:
            rivals = [item for item in apart if apart[item] <= _CLOSE_YEARS or item not in years]
            is_alone = len({*near, *rivals}) == 1
            return Link("near year" if is_alone else "ambiguous", tuple(near))
        undated = tuple(item for item, item_year in years.items() if item_year is None)
        if undated and (len(years) > 1 or self._has_a_likeness(name, year)):
            return Link("ambiguous", undated)
        return _one_of("no year", list(undated))

    def _has_a_likeness(self, name: str, year: int) -> bool:
        """Whether `year` has a title similar to `name`, such as a sequel, that could be meant."""
        # RapidFuzz's ratio is never below difflib's, and takes a hundredth of the time.
        names, least = self.of_year.get(year, []), 100 * _ALIKE_FROM - 1
        close = process.extract_iter(name, names, scorer=fuzz.ratio, score_cutoff=least)
        return bool(get_close_matches(name, [match[0] for match in close], 1, _ALIKE_FROM))

    def slips_of(self, name: str, year: int) -> list[str]:
        """List the names of a year that differ from this one only by one letter or by "the"."""
        names = self.of_year.get(year, [])
        close = process.extract_iter(name, names, scorer=OSA.distance, score_cutoff=1)
        places = {match[2] for match in close}
        places.update(self._places_without_the.get((year, name.replace(" the ", " ")), ()))
        return [names[at] for at in sorted(places) if _digits_of(names[at]) == _digits_of(name)]


class TitleLinker:
    """Looks up the catalogue's items by any of their names, for scoring, ranking and the chat."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self.names = index_of(catalog).names
        self._own, self._other, self._pieces = _Names(), _Names(), _Names()
        indexes = {Kind.OWN: self._own, Kind.OTHER: self._other}
        for item, year in zip(catalog.ids, catalog.years, strict=True):
            for name, kind in self.names[item] if catalog.scored_as[item] == item else ():
                indexes.get(kind, self._pieces).add(name, item, year)
        self._sorted_names = sorted(self._own.by_name)
        self._link_of_a_bracket = lru_cache(maxsize=1024)(self.link)  # Most hold a year.

    def exact(self, title: str) -> Link | None:
        item_id = self._catalog.id_of_key.get(title_key(title))
        return Link("exact", (item_id,)) if item_id else None

    def link(self, written: str, year: str = "") -> Link:
        """Link a title without its year. `year` may be only the first digits of one."""
        if (link := self._as_written(written, year)).items or not self._additions:
            return link
        for mark in _AFTER_AN_OWNER.finditer(written):  # As in "Norr's Kettle" or "周杰伦的晴天".
            if self.knows_maker(maker := written[: mark.start()]):
                return self._as_written(f"{maker} - {written[mark.end() :]}", year)
        return link

    def knows_maker(self, written: str) -> bool:
        """Whether this is some item's artist or brand, or another addition to its title."""
        return name_of(written) in self._additions

    def _as_written(self, written: str, year: str) -> Link:
        for title in self._readings(written, has_year=len(year) == 4):
            if (link := self._by_whole_name(name_of(title), year)).items:
                if title == written:
                    return link
                return self.unless_another_variant(self.agreeing(link, written), written)
        if len(year) < 4:
            return UNKNOWN
        link = self.agreeing(self._within_its_year(written, int(year)), written)
        return self.unless_another_variant(link, written)

    def agreeing(self, link: Link, written: str) -> Link:
        """Keep the items whose artist, or other addition to their title, is the written one."""
        if not any(has_additions(item, self._catalog) for item in link.items):
            return link
        agreements = {item: agreement(written, item, self._catalog) for item in link.items}
        if agreeing := [item for item, agrees in agreements.items() if agrees]:
            return link if link.item_id else _one_of("other name", agreeing)
        possible = tuple(item for item, agrees in agreements.items() if agrees is None)
        return link._replace(items=possible) if possible else UNKNOWN

    def with_its_maker(self, link: Link, title: str, comment: str) -> Link:
        """Check a link against a comment that begins with "by", or with some item's artist."""
        if not self._additions:
            return link
        said = _ENDS_A_MAKER.split(comment.lstrip(_BEFORE_A_MAKER))[0]
        names = said, _ENDS_A_BRACKET.split(said)[0]
        if not said.startswith("by ") and not any(map(self.knows_maker, names)):
            return link
        return self.agreeing(link, f"{title} by {said}")

    def unless_another_variant(self, link: Link, written: str) -> Link:
        """Refuse a link if the brackets describe the item otherwise than its own title's do.

        "Gel Pens (single pen)" is not "Gel Pens (pack of twelve)". Capitalised words in brackets
        are rather a second name or a person, and a long remark is rather a reason.
        """
        described = list(filter(_DESCRIBES.match, _BRACKETS.findall(written)))
        if not described or not link.item_id:
            return link
        brackets = split_brackets(split_year(self._catalog.title(link.item_id))[0])[1]
        own = [inner for inner in brackets if not IN_A_SERIES.fullmatch(inner)]
        if not own or {*map(spelling_key, own)} & {*map(spelling_key, described)}:
            return link
        is_brief = len(described[0].split()) <= _MOST_WORDS_OF_A_VARIANT
        return UNKNOWN if is_brief or any(map(_DESCRIBES.match, own)) else link

    def begins_another(self, written: str) -> bool:
        start = f"{name_of(written)} "
        at = bisect_left(self._sorted_names, start)
        return at < len(self._sorted_names) and self._sorted_names[at].startswith(start)

    def nearest_by_letters(self, written: str) -> str | None:
        """Guess the item whose title is spelt most like this one. Scoring never uses a guess."""
        name = name_of(split_year(written)[0])
        best = process.extractOne(name, self._titles, scorer=fuzz.ratio, score_cutoff=_NEAREST_FROM)
        return self._catalog.ids[best[2]] if best else None

    def nearest_by_words(self, written: str) -> str | None:
        """Guess the item whose title shares the most rare words with this one."""
        (scores,) = self._words.match(terms_of([split_year(written)[0]]))
        return self._catalog.ids[int(scores.argmax())] if scores.any() else None

    def _by_whole_name(self, name: str, year: str) -> Link:
        letters = letters_of(name)
        if letters not in self._own.by_letters and letters not in self._other.by_letters:
            return UNKNOWN
        if (by_title := self._own.match(name, year)).item_id:
            return by_title
        other = self._other.match(name, year)
        if len(year) == 4 and other.outcome == "respelt":
            return Link("other name", other.items)
        if by_title.items or not other.items:
            return by_title
        # Without its year, "Star Trek" could as well be any other title that begins so.
        rivals = self._pieces.by_name.get(name, ())
        link = _one_of("other name", list(dict.fromkeys([*other.items, *rivals])))
        return link if other.item_id else Link("ambiguous", link.items)

    def _readings(self, written: str, has_year: bool) -> Iterator[str]:
        """Yield the title as written, with its maker moved, without that, and without brackets."""
        yield written
        yield from with_maker_joined(written)
        if (bare := without_author(written)) != written:
            yield bare
        if novel := _A_NOVEL.fullmatch(bare):
            yield novel[1]
        main, brackets = split_brackets(bare)
        if brackets and all(self._only_adds_to(main, bracket, has_year) for bracket in brackets):
            yield from dict.fromkeys([main, without_author(main)])

    def _only_adds_to(self, main: str, bracket: str, has_year: bool) -> bool:
        """Whether words in brackets give a series, a person or a second name, and no other work."""
        if series := IN_A_SERIES.fullmatch(bracket):
            return self._is_that_part(main, series[1], letters_of(series[2].lower()))
        named = self._link_of_a_bracket(bracket).items
        if named and not {*named}.isdisjoint(self.link(main).items):
            return True
        return not _OTHER_WORK.search(bracket) and bool(has_year or is_surely_a_person(bracket))

    def _is_that_part(self, main: str, series: str, number: str) -> bool:
        """Whether a book has this number in its series. Book 1 often has the name of the series."""
        titles = map(self._catalog.title, self.link(main).items)
        brackets = (inner for title in titles for inner in split_brackets(split_year(title)[0])[1])
        in_series = filter(None, map(IN_A_SERIES.fullmatch, brackets))
        numbers = {letters_of(found[2].lower()) for found in in_series}
        is_named_apart = series and spelling_key(main) not in spelling_key(series)
        return number in numbers if numbers else number == "1" or bool(is_named_apart)

    def _within_its_year(self, written: str, year: int) -> Link:
        """Link a title to an item of its year, despite an extra or missing subtitle or a typo."""
        main = split_brackets(without_author(written))[0]
        name = name_of(main)
        # A whole title with a sequel's year, as in "John Wick (2017)", could mean either.
        if name in self._own.by_name or _OTHER_WORK.search(written.removeprefix(main)):
            return UNKNOWN
        found = self._with_the_piece(name, year) or [
            item
            for piece in self._telling_pieces(main)
            for item in self._own.of_that_year(piece, year)
        ]
        subtitles = [name_of(piece) for piece, kind in pieces_of(main) if kind is Kind.END]
        if not found and subtitles and subtitles[-1].count(" ") > 1:
            found = self._with_the_piece(subtitles[-1], year)
        if found:
            return _one_of("other name", list(dict.fromkeys(found)))
        slips = self._own.slips_of(name, year) if len(name) >= _LETTERS_FOR_A_SLIP else []
        respelt = [id for slip in slips for id in self._own.of_that_year(slip, year)]
        return _one_of("respelt", respelt)

    def _with_the_piece(self, name: str, year: int) -> list[str]:
        years = self._pieces.by_name.get(name) or self._pieces.by_name.get(f"the {name}", {})
        return [item for item, item_year in years.items() if item_year == year]

    @staticmethod
    def _telling_pieces(title: str) -> Iterator[str]:
        """Yield each piece of a title that may be a whole name, unless the rest names a sequel."""
        if first := _FIRST_PART.fullmatch(title):
            yield name_of(first[1])
        for piece, _ in pieces_of(title):
            rest = title.replace(piece, "")
            if not _OTHER_WORK.search(rest) and not _IS_A_LABEL.fullmatch(rest):
                yield name_of(piece)

    @cached_property
    def _additions(self) -> set[str]:
        catalog = self._catalog
        return {added for item in catalog.ids for added in additions_of(item, catalog)}

    @cached_property
    def _titles(self) -> list[str]:
        return [name_of(split_year(title)[0]) for title in self._catalog.titles]

    @cached_property
    def _words(self) -> Bm25:
        return Bm25(self._titles)


@lru_cache(maxsize=2)
def linker_of(catalog: Catalog) -> TitleLinker:
    return TitleLinker(catalog)


def _one_of(outcome: str, items: list[str]) -> Link:
    return Link(outcome if len(items) == 1 else "ambiguous", tuple(items)) if items else UNKNOWN


def _digits_of(name: str) -> list[str]:
    return re.findall(r"\d", letters_of(name))
