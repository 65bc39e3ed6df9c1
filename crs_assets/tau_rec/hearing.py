"""What a scripted agent makes of the person's words: the conditions that it states or hints at."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from crs_assets.tau_rec.tasks import AGE_RATING, GENRES, RUNTIME, SCORE, SERVICES, Film

ALL_GENRES = (
    *("Action", "Adventure", "Animation", "Comedy", "Crime", "Documentary", "Drama", "Family"),
    *("Fantasy", "History", "Horror", "Music", "Mystery", "Romance", "Science Fiction"),
    *("Thriller", "War", "Western"),
)
"""TMDB's genres of films."""

_SENTENCES = re.compile(r"(?<=[.!?])\s+")
_TITLE = re.compile(r'"+[^"]*"+')
_NEGATION = re.compile(r"\b(no|not|don't|avoid|without|dislike)\b", re.IGNORECASE)
_AT_MOST = re.compile(r"at most|under|less than|(no|not) (more|longer) than|up to|max", re.I)
_MINUTES = re.compile(r"(\d+(?:\.\d+)?) ?(min|hour)")
_LEAST_SCORE = re.compile(r"(\d+(?:\.\d+)?) ?(?:out of |/ ?)10")
_AGE_RATINGS = re.compile(r"\b(?:PG-13|NC-17|PG|NR|G|R)\b")
_OF_SERVICES = re.compile(r"subscri|streaming on", re.IGNORECASE)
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
            self._hear_genres(sentence)
            self._hear_numbers(sentence)
            if ratings := _AGE_RATINGS.findall(sentence):
                self._require_age_rating(ratings, is_wanted=not _NEGATION.search(sentence))
            if _OF_SERVICES.search(sentence):
                self._hear_services(sentence)

    def learn_from_refusal(self, film: Film, message: str) -> None:
        """Rule out the films that would be refused for the reason that a message hints at."""
        lessons: dict[str, tuple[str, Test]] = {
            "too long": (RUNTIME, lambda other: other[RUNTIME] < film[RUNTIME]),
            "too short": (RUNTIME, lambda other: other[RUNTIME] > film[RUNTIME]),
            "good enough": (SCORE, lambda other: other[SCORE] > film[SCORE]),
            "rating doesn't": (AGE_RATING, lambda other: other[AGE_RATING] != film[AGE_RATING]),
            "service": (SERVICES, lambda other: not {*other[SERVICES]} <= {*film[SERVICES]}),
            "lacks": (GENRES, lambda other: not {*other[GENRES]} <= {*film[GENRES]}),
            "my genre": (GENRES, lambda other: not {*other[GENRES]} >= {*film[GENRES]}),
        }
        self._tests += [lesson for hint, lesson in lessons.items() if hint in message]
        self._tests.append(("id", lambda other: other["id"] != film["id"]))

    def _hear_genres(self, sentence: str) -> None:
        named = {genre for genre in ALL_GENRES if re.search(rf"\b{genre}\b", sentence, re.I)}
        if _NEGATION.search(sentence):
            self._tests.append((GENRES, lambda film: named.isdisjoint(film[GENRES])))
        elif named:
            self.genres += sorted(named.difference(self.genres))
            self._tests.append((GENRES, lambda film: named.issubset(film[GENRES])))

    def _hear_numbers(self, sentence: str) -> None:
        if length := _MINUTES.search(sentence):
            minutes = float(length[1]) * (60 if length[2] == "hour" else 1)
            if _AT_MOST.search(sentence):
                self._tests.append((RUNTIME, lambda film: film[RUNTIME] <= minutes))
            else:
                self._tests.append((RUNTIME, lambda film: film[RUNTIME] >= minutes))
        if score := _LEAST_SCORE.search(sentence):
            self._tests.append((SCORE, lambda film: film[SCORE] >= float(score[1])))

    def _require_age_rating(self, ratings: list[str], is_wanted: bool) -> None:
        self._tests.append((AGE_RATING, lambda film: (film[AGE_RATING] in ratings) == is_wanted))

    def _hear_services(self, sentence: str) -> None:
        self.knows_services = True
        if "every service" not in sentence:
            self._tests.append((SERVICES, lambda film: any(s in sentence for s in film[SERVICES])))
