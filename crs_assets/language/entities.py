"""The titles, people, decades and genres that a request names, each with its place in the text."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from crs_assets.catalog.graph import CAST, DECADE, DIRECTOR, GENRE, Graph
from crs_assets.catalog.items import Catalog
from crs_assets.language.genres import genres_named
from crs_assets.language.mention_detection import MentionDetector
from crs_assets.language.sentiment import without_titles
from crs_assets.language.title_names import name_of

PERSON, FILM = "person", "film"
_WORD = re.compile(r"\w+(?:['\u2019](?!s\b)\w+)*")
_POSSESSIVE = re.compile(r"['\u2019]s\b")
_LONGEST_NAME = 5
_TENS = (
    "twenties",
    "thirties",
    "forties",
    "fifties",
    "sixties",
    "seventies",
    "eighties",
    "nineties",
)
_DECADE = re.compile(rf"\b(?:(19|20)?(\d)0['\u2019]?s|({'|'.join(_TENS)}))\b", re.IGNORECASE)
_BEFORE_A_SURNAME = re.compile(r"\b(by|with|starring|from|featuring|another|more) $")
_AFTER_A_SURNAME = re.compile(r"['\u2019]s [A-Z]| (movie|film|picture)s?\b")


class Mention(NamedTuple):
    start: int
    end: int
    kind: str
    """What is mentioned: a film, a person or a decade."""
    value: str


class Mentions(NamedTuple):
    found: list[Mention]
    genres: set[str]
    rest: str
    """The text with all of `found` blanked out, so that no title's word is taken for a cue."""


class EntityFinder:
    def __init__(self, graph: Graph, catalog: Catalog, popularity: Mapping[str, int]) -> None:
        self._detector, self._genres = MentionDetector(catalog, popularity), graph.all_values(GENRE)
        self._catalog, credits = catalog, Counter[str]()
        for fact, items in graph.items.items():
            credits[fact.value] += len(items) * (fact.relation in (DIRECTOR, CAST))
        people = [name for name, count in credits.most_common()[::-1] if count]
        self._people = {name_of(name): name for name in people}
        self._by_surname = {name_of(name).rpartition(" ")[2]: name for name in people}

    def with_duplicates(self, items: list[str]) -> frozenset[str]:
        return frozenset(items).union(
            *(self._detector.duplicates_of(self._catalog.title(i)) for i in items)
        )

    def of(self, text: str) -> Mentions:
        """Find a text's mentions.

        A title can hold a name and a name a title, so the longer wins.
        """
        people = list(self._people_in(text))
        films = [*self._films_in(text), *self._films_in(without_titles(text, people))]
        found: list[Mention] = []
        likeliest = sorted([*people, *films], key=lambda each: each.start - each.end)
        for mention in (*likeliest, *_decades_in(text), *self._surnames_in(text)):
            if not any(mention.start < each.end and each.start < mention.end for each in found):
                found.append(mention)
        rest = without_titles(text, found)
        return Mentions(sorted(found), genres_named(rest, self._genres), rest)

    def _films_in(self, text: str) -> Iterator[Mention]:
        whole_words = _POSSESSIVE.sub(", ", text)
        for start, end, items in (
            *self._detector.mentions(text),
            *self._detector.mentions(whole_words),
        ):
            yield Mention(start, end, FILM, items[0])

    def _people_in(self, text: str) -> Iterator[Mention]:
        words = list(_WORD.finditer(text))
        for at, first in enumerate(words):
            for last in words[at : at + _LONGEST_NAME]:
                name = self._people.get(name_of(text[first.start() : last.end()]))
                if name and (last is not first or first[0] == name):
                    yield Mention(first.start(), last.end(), PERSON, name)

    def _surnames_in(self, text: str) -> Iterator[Mention]:
        """Find lone surnames. Each stands for the person of that name who has the most credits."""
        for word in re.finditer(r"(?<=[a-z] )[A-Z]\w{3,}\b(?! [A-Z])", text):
            name = (
                None
                if genres_named(word[0], self._genres)
                else self._by_surname.get(name_of(word[0]))
            )
            before, after = text[: word.start()], text[word.end() :]
            if name and (_BEFORE_A_SURNAME.search(before) or _AFTER_A_SURNAME.match(after)):
                yield Mention(*word.span(), PERSON, name)


def _decades_in(text: str) -> Iterator[Mention]:
    for found in _DECADE.finditer(text):
        digit = int(found[2]) if found[2] else _TENS.index(found[3].lower()) + 2
        century = found[1] or ("20" if digit < 2 else "19")
        yield Mention(*found.span(), DECADE, f"{century}{digit}0s")
