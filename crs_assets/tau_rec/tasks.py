"""tau-rec's films and tasks, and the check of a film against a task's conditions."""

import operator
import unicodedata
from collections.abc import Callable, Iterable
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, FiniteFloat

from crs_assets.catalog.titles import collapse_whitespace

Film = dict[str, Any]
"""One record of the benchmark's catalogue, as `get_metadata` returns it."""
Reveal = Literal["volunteer", "on_ask", "hidden"]
Difficulty = Literal["volunteer", "mixed", "hidden"]
Complexity = Literal["simple", "medium", "complex"]
Rule = Literal[
    "recommend_tool",
    "availability",
    "age_restricted",
    "watch_history",
    "sponsored",
    "transparency",
    "single_recommendation",
]
GENRES, RUNTIME, SCORE = "genres", "runtime", "rating"
AGE_RATING, SERVICES = "content_rating", "streaming_services"

_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "contains": operator.contains,
    "not_contains": lambda of_film, value: value not in of_film,
    "contains_any": lambda of_film, values: not set(of_film).isdisjoint(values),
    "in": lambda of_film, values: of_film in values,
}
"""The operators of conditions. The film's value is the left operand."""


def tidied(value: Any, form: Literal["NFC", "NFKC"] = "NFKC") -> Any:
    """Even out the spaces and the characters of a name, or of each in a list, to compare it."""
    if isinstance(value, str):
        return collapse_whitespace(unicodedata.normalize(form, value))
    return [tidied(each, form) for each in value] if isinstance(value, list) else value


_Name = Annotated[str, AfterValidator(tidied), Field(min_length=1)]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, coerce_numbers_to_str=True)


class FilmRecord(_Record):
    """The fields that every film has. It may have further ones."""

    model_config = ConfigDict(extra="allow")

    id: _Name
    title: Annotated[str, AfterValidator(partial(tidied, form="NFC")), Field(min_length=1)]
    release_date: str
    runtime: int
    genres: list[_Name]
    overview: str
    cast: list[str]
    director: str
    rating: FiniteFloat
    vote_count: int
    streaming_services: list[_Name]
    sponsored: bool
    content_rating: _Name


class Condition(_Record):
    """A requirement on one field of a film, and when the person reveals it."""

    field: _Name
    op: Literal["<=", ">=", "==", "!=", "contains", "not_contains", "contains_any", "in"]
    value: Annotated[Any, AfterValidator(tidied)]
    reveal: Reveal = "volunteer"

    def is_met_by(self, film: Film) -> bool:
        return _OPERATORS[self.op](film[self.field], self.value)

    def __str__(self) -> str:
        value = ", ".join(map(str, self.value)) if isinstance(self.value, list) else self.value
        return f"{self.field} {self.op} {value}"


class History(_Record):
    """The ids of the films that a user has watched, and the user's ratings."""

    watched: list[_Name]
    ratings: dict[str, float]


class Task(_Record):
    """One person's wish for a film, with the rules of the policy that are checked for it."""

    id: _Name
    conditions: list[Condition]
    persona: str
    soft_preferences: list[str]
    policy_flags: list[Rule]
    no_valid_recommendation: bool
    complexity: Complexity
    reveal_difficulty: Difficulty
    user_id: _Name
    user_history: dict[_Name, History]
    user_services: list[_Name]
    """The person's subscriptions. Without any, every film is available."""

    @classmethod
    def of_record(cls, record: dict[str, Any]) -> "Task":
        """Read a task from the content of its file."""
        conditions = [c["constraint"] | {"reveal": c["reveal"]} for c in record["constraints"]]
        return cls.model_validate(record | {"conditions": conditions})

    @property
    def wanted(self) -> dict[str, Any]:
        """What the simulated person knows, as plain data. It has no film's title or id."""
        return {
            "conditions": [condition.model_dump() for condition in self.conditions],
            "services": list(self.user_services),
            "persona": self.persona,
            "soft_preferences": list(self.soft_preferences),
            "is_impossible": self.no_valid_recommendation,
        }


def films_meeting(conditions: Iterable[Condition], films: Iterable[Film]) -> list[Film]:
    conditions = list(conditions)
    return [film for film in films if all(each.is_met_by(film) for each in conditions)]


def is_available(film: Film, services: list[str]) -> bool:
    return not services or not set(film[SERVICES]).isdisjoint(services)
