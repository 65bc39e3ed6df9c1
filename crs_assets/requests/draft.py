"""A request before it is put into words."""

from dataclasses import dataclass
from typing import NamedTuple

from crs_assets.catalog.graph import Fact

LEAD, SHARED = "lead", "shared"


class Condition(NamedTuple):
    """One condition of a request, and how its text refers to it."""

    fact: Fact
    via: tuple[str, ...] = ()
    """The items through which the text points at it."""
    claimed: str | None = None
    """The wrong value that the text gives the first of those."""

    @property
    def hop(self) -> str:
        if self.fact.relation != "cast":
            return self.fact.relation
        return LEAD if len(self.via) == 1 else SHARED


class User(NamedTuple):
    id: str
    liked: list[str]
    person: dict[str, str]
    """Gender, age and occupation, where they are known."""


@dataclass(frozen=True)
class Draft:
    kind: str
    user: User
    conditions: tuple[Condition, ...]
    answers: list[str]
    matching: list[str]
