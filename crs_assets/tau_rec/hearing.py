"""What a scripted agent makes of the person's words: the conditions that it states or hints at."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import cycle
from typing import Any

from crs_assets.catalog.graph import GENRE
from crs_assets.catalog.items import Catalog, catalog_table, metadata_table
from crs_assets.tau_rec.tasks import AGE_RATING, GENRES, RUNTIME, SCORE, SERVICES, Film
from crs_assets.text.genres import FILM_GENRES
from crs_assets.text.title_finder import TitleFinder
from crs_assets.text.wishes.conditions import Condition, Option, Range
from crs_assets.text.wishes.items import ItemIndex
from crs_assets.text.wishes.reader import WishReader
from crs_assets.text.wishes.tagger import shipped_tagger

_SENTENCES = re.compile(r"(?<=[.!?])\s+")
_TITLE = re.compile(r'"+[^"]*"+')
_AGE_RATINGS = ("G", "PG", "PG-13", "R", "NC-17", "NR")
_FIELDS = {GENRE: GENRES, "runtime": RUNTIME, "rating": SCORE, "content rating": AGE_RATING}
"""The field of a film for each attribute that the reader knows."""
_OF_SERVICES = re.compile(r"subscri|streaming on", re.IGNORECASE)
_LESSONS: dict[str, tuple[str, Callable[[Any, Any], bool]]] = {
    "too long": (RUNTIME, operator.lt),
    "too short": (RUNTIME, operator.gt),
    "good enough": (SCORE, operator.gt),
    "rating doesn't": (AGE_RATING, operator.ne),
    "service": (SERVICES, lambda other, refused: not {*other} <= {*refused}),
    "lacks": (GENRES, lambda other, refused: not {*other} <= {*refused}),
    "my genre": (GENRES, lambda other, refused: not {*other} >= {*refused}),
}
"""For each hint in a refusal, how another film's field must compare with the refused film's."""
Test = Callable[[Film], bool]


@dataclass
class Beliefs:
    """The tests that a film must pass, as far as the agent has heard."""

    genres: list[str] = field(default_factory=list)
    """The genres that the person wants."""
    knows_services: bool = False
    _tests: list[tuple[str, Test]] = field(default_factory=list)
    """Each test with the field that it reads."""

    def allow(self, film: Film) -> bool:
        """Test a film. A search result passes the tests of the fields that it lacks."""
        return all(test(film) for name, test in self._tests if name in film)

    def hear(self, message: str) -> None:
        """Take in the conditions that a message states."""
        for sentence in _SENTENCES.split(_TITLE.sub("it", message)):
            if _OF_SERVICES.search(sentence):
                self._hear_services(sentence)
            elif not any(hint in sentence for hint in _LESSONS):
                for condition in _reader().read(sentence).conditions:
                    self._require(condition)

    def learn_from_refusal(self, film: Film, message: str) -> None:
        """Rule out the films that would be refused for the reason that a message hints at."""
        lessons = (lesson for hint, lesson in _LESSONS.items() if hint in message)
        self._tests += [(name, partial(_is_better, name, test, film)) for name, test in lessons]
        self._tests.append(("id", lambda other: other["id"] != film["id"]))

    def _require(self, condition: Condition) -> None:
        name = _FIELDS[condition.options[0].relation]
        self._tests.append((name, partial(_meets, condition)))
        if name == GENRES and not condition.is_refused:
            self.genres += [o.value for o in condition.options if o.value not in self.genres]

    def _hear_services(self, sentence: str) -> None:
        self.knows_services = True
        if "every service" not in sentence:
            self._tests.append((SERVICES, lambda film: any(s in sentence for s in film[SERVICES])))


def _is_better(name: str, test: Callable[[Any, Any], bool], refused: Film, other: Film) -> bool:
    return test(other[name], refused[name])


def _meets(condition: Condition, film: Film) -> bool:
    def has(option: Option) -> bool:
        value = film.get(_FIELDS[option.relation])
        if isinstance(option, Range):
            return value is not None and option.holds(value)
        return option.value in (value if isinstance(value, list) else [value])

    return any(map(has, condition.options)) != condition.is_refused


@cache
def _reader() -> WishReader:
    """Make a reader that knows the fields' usual values. An agent may not see the real films."""
    facts = {
        f"#{n}": {GENRES: [genre], RUNTIME: 80 + 4 * n, SCORE: 5 + n / 5, AGE_RATING: rating}
        for n, (genre, rating) in enumerate(zip(FILM_GENRES, cycle(_AGE_RATINGS)))
    }
    catalog = Catalog(catalog_table({item: item for item in facts}))
    index = ItemIndex(catalog, metadata_table(catalog, facts))
    return WishReader(index, TitleFinder(catalog), shipped_tagger())
