"""Constraints on an item's genres, people and years: periods in a text, and the items that fit."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median_low
from typing import NamedTuple, Self

from crs_assets.catalog.graph import AUTHOR, CAST, DECADE, DIRECTOR, GENRE, Fact, KnowledgeGraph
from crs_assets.catalog.items import Catalog
from crs_assets.catalog.titles import listed
from crs_assets.text.sentiment import TITLE

_TENS = "twenties|thirties|forties|fifties|sixties|seventies|eighties|nineties"
_YEAR = r"(?:19|20)\d\d(?!\d|['\u2019]?s)"
_PERIOD = re.compile(
    rf"\b(?:(?P<from>{_YEAR}) ?(?:[-–]|to|until|through) ?(?P<to>{_YEAR})"
    rf"|between (?P<lower>{_YEAR}) and (?P<upper>{_YEAR})"
    r"|(?:(?:(?P<after>after|post|(?:newer|later|more recent) than)|(?P<since>since)"
    r"|(?P<before>before|pre|prior to|(?:older|earlier) than)|(?P<until>until|up to))[- ]?)?"
    r"(?:the )?(?:(?P<part>early|late)[- ])?['\u2019]?"
    rf"(?:(?P<year>{_YEAR})|(?P<century>1[5-9]|20)?(?P<tens>\d)0['\u2019]?s|(?P<word>{_TENS}))"
    r"(?: (?:or|and) (?:(?P<onwards>later|newer|after|up|onwards?)|(?P<back>earlier|older|before))"
    r"(?! (?:than )?(?:the )?\d)"
    r"|(?P<plus> onwards?| on\b|\+))?"
    r"|(?:last|past) (?P<count>\d{1,2}|few|five|ten) years"
    r"|(?P<newer>newer|more (?:recent|modern))|(?P<older>older)"
    r"|(?P<recent>recent|latest|newest|modern|this year"
    rf"|new(?= (?:(?:movie|film|book|release)s\b|{TITLE})))"
    r"|(?P<old>old|oldies?|classics?))(?!\w)",
    re.IGNORECASE,
)
# An age, or the time in which a story is set.
_IS_NO_RELEASE = re.compile(
    r"\b(?:(?:my|his|her|their|our|your)(?: (?:early|late|mid))?|(?:set|place|about|born)(?: in)?"
    r"(?: the)?|years?|yrs?|i.?m|am|too much)[- ]*$",
    re.IGNORECASE,
)
_IS_SOMEONE = re.compile(
    r" (?:man|men|woman|women|people|person|lady|folks|kids?|brother|sister)\b"
)
_COUNTS = {"few": 3, "five": 5, "ten": 10}


class Period(NamedTuple):
    """A range of years that includes its ends. An end that is None is open."""

    first: int | None
    last: int | None

    @classmethod
    def parse(cls, text: str) -> Self:
        first, last = (int(end) if end else None for end in text.split("-"))
        return cls(first, last)

    def __str__(self) -> str:
        return f"{self.first or ''}-{self.last or ''}"

    def holds(self, year: int) -> bool:
        return (self.first or year) <= year <= (self.last or year)

    @property
    def is_closed(self) -> bool:
        return None not in self

    @property
    def decade(self) -> str | None:
        is_decade = self.first and self.first % 10 == 0 and self.last == self.first + 9
        return f"{self.first}s" if is_decade else None

    @property
    def described(self) -> str:
        if not self.is_closed:
            return f"{self.first} or later" if self.first else f"{self.last} or earlier"
        return str(self.first) if self.first == self.last else f"{self.first} to {self.last}"


def periods_in(
    text: str, years: Sequence[int], offered: Sequence[int] = ()
) -> Iterator[tuple[int, int, Period]]:
    """Yield each period with its start and end in the text.

    "Recent" and "old" are the last and the first quarter of the catalogue's sorted `years`. "Newer"
    and "older" are relative to the `offered` years, if there are some.
    """
    for found in _PERIOD.finditer(text):
        start = found.start()
        if _IS_NO_RELEASE.search(text[:start][-30:]) or _IS_SOMEONE.match(text, found.end()):
            continue
        if period := _stated(found) or _relative(found, years, offered):
            yield start, found.end(), period


def _stated(found: re.Match[str]) -> Period | None:
    if ends := [int(found[end]) for end in ("from", "to", "lower", "upper") if found[end]]:
        return Period(min(ends), max(ends))
    if found["year"]:
        first = last = int(found["year"])
    elif found["tens"] or found["word"]:
        tens = int(found["tens"] or _TENS.split("|").index(found["word"].lower()) + 2)
        first = 100 * int(found["century"] or (20 if tens < 2 else 19)) + 10 * tens
        part = (found["part"] or "").lower()
        last = first + (4 if part == "early" else 9)
        first += 5 if part == "late" else 0
    else:
        return None
    if found["after"] and (first, last) == (2000, 2009):  # By that, people mean the century.
        return Period(first, None)
    if found["after"] or found["before"]:
        return Period(last + 1, None) if found["after"] else Period(None, first - 1)
    if found["since"] or found["onwards"] or found["plus"]:
        return Period(first, None)
    return Period(None if found["until"] or found["back"] else first, last)


def _relative(found: re.Match[str], years: Sequence[int], offered: Sequence[int]) -> Period | None:
    if not years:
        return None
    if count := found["count"]:
        return Period(years[-1] + 1 - int(_COUNTS.get(count.lower(), count)), None)
    if offered and found["newer"]:
        return Period(min(median_low(offered) + 1, years[-1]), None)
    if offered and found["older"]:
        return Period(None, median_low(offered) - 1)
    if found["newer"] or found["recent"]:
        return Period(years[len(years) * 3 // 4], None)
    return Period(None, years[len(years) // 4])


YEARS = "years"
"""The relation of a fact whose value is a `Period`. The graph itself has only decades."""
PEOPLE = "people"
_FAMILIES = {GENRE: GENRE, DECADE: YEARS, YEARS: YEARS}

AnyOf = frozenset[Fact]
"""A group of alternative facts, of which an item must have at least one."""


def family_of(fact: Fact) -> str:
    """Return what a fact is about: the genre, years, or people, which covers any other name."""
    return _FAMILIES.get(fact.relation, PEOPLE)


def _topic_of(fact: Fact) -> str:
    """Like `family_of`, but each further attribute is a topic, so a colour replaces no brand."""
    return (
        PEOPLE
        if fact.relation in (AUTHOR, CAST, DIRECTOR)
        else _FAMILIES.get(fact.relation, fact.relation)
    )


def fact_of(period: Period) -> Fact:
    return Fact(DECADE, period.decade) if period.decade else Fact(YEARS, str(period))


@dataclass(frozen=True)
class Constraints:
    """What a person asks for: one fact of each `wanted` group, and none that is `refused`."""

    wanted: tuple[AnyOf, ...] = ()
    refused: frozenset[Fact] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.wanted or self.refused)

    @property
    def wanted_facts(self) -> frozenset[Fact]:
        return frozenset[Fact]().union(*self.wanted)

    def overruled_by(self, later: "Constraints") -> "Constraints":
        """Add a later message's constraints. A new wish replaces the old one on its topic."""
        replaced = set(map(_topic_of, later.wanted_facts))
        kept = (group - later.refused for group in self.wanted)
        earlier = [group for group in kept if group and _topic_of(min(group)) not in replaced]
        refused = self.refused - later.wanted_facts | later.refused
        return Constraints((*earlier, *later.wanted), refused)

    def keeping(self, keeps: Callable[[Fact], bool]) -> "Constraints":
        wanted = (frozenset(filter(keeps, group)) for group in self.wanted)
        return Constraints(tuple(filter(None, wanted)), frozenset(filter(keeps, self.refused)))

    def loosened(self) -> "Constraints":
        """Turn several genres, or several people, into alternatives, of which one is enough."""
        groups: dict[object, AnyOf] = {}
        for group in self.wanted:
            key = group if (family := family_of(min(group))) == YEARS else family
            groups[key] = groups.get(key, frozenset()) | group
        return Constraints(tuple(groups.values()), self.refused)

    @property
    def described(self) -> str:
        """The constraints in words, such as "Comedy or Drama, the 1980s, not Horror"."""
        wanted = (listed(_words_for(group), "or") for group in self.wanted)
        return ", ".join([*wanted, *(f"not {words}" for words in _words_for(self.refused))])


def _words_for(facts: Iterable[Fact]) -> list[str]:
    def words(fact: Fact) -> str:
        if fact.relation == YEARS:
            return Period.parse(fact.value).described
        return f"the {fact.value}" if fact.relation == DECADE else fact.value

    return sorted(set(map(words, facts)))


class Matcher:
    """Finds the items that meet constraints. An item without a year meets none on years."""

    def __init__(self, graph: KnowledgeGraph, catalog: Catalog) -> None:
        self._graph, self._catalog = graph, catalog

    def with_any(self, facts: Iterable[Fact]) -> set[str]:
        return set[str]().union(*map(self._with, facts))

    def meeting(self, constraints: Constraints) -> set[str]:
        first, *others = [*map(self.with_any, constraints.wanted)] or [set(self._catalog.ids)]
        return first.intersection(*others) - self.with_any(constraints.refused)

    def _with(self, fact: Fact) -> set[str]:
        if fact.relation != YEARS:
            return self._graph.items.get(fact, set())
        period = Period.parse(fact.value)
        return {item for item, year in self._catalog.year_of.items() if period.holds(year)}
