"""What the reader makes of one message, and what it needs to know of the conversation before it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

from crs_assets.catalog.graph import Fact
from crs_assets.text.title_finder import TitleMention
from crs_assets.text.wishes.conditions import Conditions, Edit, applied
from crs_assets.text.wishes.tags import TOPICS


class Cause(StrEnum):
    """Why a wish became no condition."""

    NO_ATTRIBUTE = "no such attribute"
    UNKNOWN_NAME = "unknown name"
    UNKNOWN_VALUE = "unknown value"
    UNKNOWN_TITLE = "unknown title"
    NO_DATA = "no data"
    """The attribute is there, but has no value for the item from which the wish starts."""
    NO_DESCRIPTIONS = "no descriptions"
    NOT_IN_DESCRIPTIONS = "not in the descriptions"
    NOT_UNDERSTOOD = "not understood"


@dataclass(frozen=True)
class Unmet:
    """A wish that became no condition."""

    words: str
    """The person's own words."""
    cause: Cause
    reason: str
    """The cause as a clause that can follow "since", such as "the catalogue has no prices"."""
    kind: str
    """The kind of the span, such as `name` or `amount`."""
    attribute: str | None = None
    """What the wish is about, as far as that is known, even if the catalogue lacks it."""
    is_refused: bool = False
    is_essential: bool = True
    """Whether an answer without it would be wrong.

    It is not for a title that was only mentioned, a wanted subject, one of several alternatives, or
    a refused name or value that no item has.
    """


class Asked(NamedTuple):
    """An attribute that a question asks for."""

    words: str
    attribute: str | None
    """Its name as a relation, such as "battery hours". None if the catalogue lacks it."""
    extreme: int = 0
    """1 or -1 if the question is which item has the most or the least, as "the cheapest" is."""


class Person(NamedTuple):
    """A name that was spoken of, which may also be a brand's or a studio's."""

    name: str
    facts: tuple[Fact, ...] = ()
    """Its roles in the catalogue, as far as they fit the text. There are none if it is unknown."""


@dataclass(frozen=True)
class Reading:
    """What one message says. An attitude is from -2 (hates) to 2 (loves), or None if unstated."""

    act: str
    signals: frozenset[str] = frozenset()
    edits: tuple[Edit, ...] = ()
    unmet: tuple[Unmet, ...] = ()
    named: Mapping[str, int | None] = field(default_factory=dict)
    """The attitude to each item that the message names by its title."""
    pointed_at: Mapping[str, int | None] = field(default_factory=dict)
    """The attitude to each item that it means by a place in the list, a pronoun or no word."""
    mentions: tuple[TitleMention, ...] = ()
    """Where the text has the title of each item in `named`."""
    seen: tuple[str, ...] = ()
    is_unclear: bool = False
    """Whether it speaks of an offered item without saying which, or of a place beyond the list."""
    subjects: tuple[str, ...] = ()
    """The wanted subjects, such as "sharks". They are words to search by, and no conditions."""
    dropped_subjects: tuple[str, ...] = ()
    """The subjects that it withdraws or refuses."""
    occasions: tuple[str, ...] = ()
    asked: tuple[Asked, ...] = ()
    people: tuple[Person, ...] = ()
    """The names that it speaks of or points at, in any role, and those that its hops lead to."""
    corrected: tuple[str, ...] = ()
    """The names that it gives a title wrongly. The title's true ones are wanted instead."""

    @property
    def topics(self) -> tuple[str, ...]:
        """What a question is about, of `TOPICS`. Any other attribute is in `asked`."""
        return tuple(topic for topic in TOPICS if topic in self.signals)

    @property
    def opinions(self) -> dict[str, int | None]:
        return {**self.pointed_at, **self.named}

    @property
    def conditions(self) -> Conditions:
        """The conditions that the message sets by itself."""
        return applied((), self.edits)

    @property
    def unknown_titles(self) -> tuple[str, ...]:
        return tuple(wish.words for wish in self.unmet if wish.kind == "title")


@dataclass(frozen=True)
class Context:
    """What a message can refer to without naming it."""

    offered: tuple[str, ...] = ()
    """The latest list of recommendations."""
    focus: tuple[str, ...] = ()
    """The items that "it" would mean."""
    people: tuple[Person, ...] = ()
    """The names that "him" or "that brand" would mean."""
    asked: str | None = None
    """The attribute that the last reply asked about, so that a bare "50" or "red" answers it."""
    conditions: Conditions = ()
    """The conditions in force."""

    def after(self, reading: Reading) -> "Context":
        """Give the context once a message has been read, with all its edits applied."""
        has_new_focus = reading.opinions or reading.unknown_titles
        return replace(
            self,
            focus=tuple(reading.opinions) if has_new_focus else self.focus,
            people=reading.people or (() if reading.named else self.people),
            asked=None,
            conditions=applied(self.conditions, reading.edits),
        )
