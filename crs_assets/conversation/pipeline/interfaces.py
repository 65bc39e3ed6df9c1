"""What a pipeline takes and gives back, and the interfaces of its modules and their results."""

import time
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Protocol

from crs_assets.errors import InputError
from crs_assets.text.constraints import Constraints

Conversation = Sequence[Mapping[str, Any]]
"""A list of messages, each with a `role` and `content`.

A reply may list the `items` that it offered, and a user's message may bring `ratings` of them.
"""

SLOT = "[ITEM]"


@dataclass(frozen=True)
class Recommendation:
    """An item that a pipeline offers, with its metadata and the reason for it."""

    item_id: str
    title: str
    reason: str = ""
    genres: Sequence[str] = ()
    director: str | None = None
    cast: Sequence[str] = ()
    overview: str | None = None
    attributes: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """The catalogue's further columns, such as brand and price."""
    details: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Those of them that describe the item, in words and by their labels, for a reply or a card."""


@dataclass(frozen=True)
class Span:
    """The record of one module's work on one message: its timing, input and output."""

    module: str
    start: float
    """The time at which the work began, in seconds since the message came."""
    seconds: float
    input: Any
    output: Any


@dataclass(frozen=True)
class Turn:
    """A pipeline's reply to a message. While the reply streams, it is the reply so far."""

    text: str = ""
    recommendations: Sequence[Recommendation] = ()
    attitudes: Mapping[str, int] | None = None
    timeline: Sequence[Span] = ()
    is_preview: bool = False
    """Whether the recommendations are the retriever's, which slower modules will replace."""
    action: str = "recommend"
    """What the policy chose: recommend, ask, answer, explain or close.

    A trained generator chooses by itself, either to recommend or to talk.
    """
    strategy: str | None = None
    """The social strategy with which a trained generator has opened the reply."""
    has_stand_in_items: bool = False
    """Whether the most popular items were offered because the recommender gave none."""
    has_stand_in_text: bool = False
    """Whether a fixed sentence stands in for a generator's reply that did not pass the check."""

    @property
    def message(self) -> dict[str, Any]:
        """The reply as a message. Append it to the conversation, so no item is offered twice."""
        items = [item.item_id for item in self.recommendations]
        strategy = {"strategy": self.strategy} if self.strategy else {}
        return {"role": "assistant", "content": self.text, "items": items} | strategy


class Linker(Protocol):
    """A module that finds the items in a conversation."""

    def link(self, messages: Conversation) -> Mapping[str, int]:
        """Map each mentioned item's id to the seeker's attitude, from -2 (hates) to 2 (loves)."""


class Recommender(Protocol):
    """A module that ranks items for a conversation."""

    def recommend(
        self, messages: Conversation, attitudes: Mapping[str, int], excluded: Set[str]
    ) -> Iterable[str]:
        """Return item ids, the best first. The pipeline drops excluded and unknown ids."""


class Generator(Protocol):
    """A module that writes the reply which offers some items."""

    def write(self, messages: Conversation, offered: Sequence[Recommendation]) -> Iterable[str]:
        """Yield the whole reply so far as it grows. In fill-blank mode, write slots for titles."""


LONGEST_MESSAGE = 10_000


def checked(given: str | Conversation) -> Conversation:
    """Validate the messages that a caller gives, and turn a single text into a conversation."""
    messages: Any = [{"role": "user", "content": given}] if isinstance(given, str) else given
    if not isinstance(messages, Sequence):
        raise InputError("`messages` must be a text, or a list of messages.")
    for message in messages:
        is_message = isinstance(message, Mapping) and isinstance(message.get("content"), str)
        if not is_message or message.get("role") not in ("user", "assistant"):
            raise InputError("Each message needs a `role`, user or assistant, and its `content`.")
        if not isinstance(message.get("items") or [], list):
            raise InputError("A message's `items` must be a list of ids.")
        if not isinstance(message.get("strategy") or "", str):
            raise InputError("A message's `strategy` must be the name of one.")
        ratings = message.get("ratings") or {}
        if not isinstance(ratings, Mapping) or any(r not in (-1, 0, 1) for r in ratings.values()):
            raise InputError("A message's `ratings` must give 1, -1 or 0 for each id.")
        if len(message["content"]) > LONGEST_MESSAGE:
            raise InputError(f"A message can have at most {LONGEST_MESSAGE:,} characters.")
    if not messages or messages[-1]["role"] != "user" or not messages[-1]["content"].strip():
        raise InputError("The conversation must end with something that the user said.")
    return [{**m, "content": m["content"].encode(errors="replace").decode()} for m in messages]


@dataclass
class Timeline:
    """Collects a `Span` for each module that works on one message."""

    started: float = field(default_factory=time.perf_counter)
    spans: list[Span] = field(default_factory=list)

    def note(self, module: str, start: float, given: Any, output: Any) -> None:
        seconds = time.perf_counter() - start
        self.spans.append(Span(module, start - self.started, seconds, given, output))


def plain_messages(messages: Conversation) -> list[dict[str, str]]:
    """Reduce each message to its role and content, as a language model's prompt has them."""
    return [{"role": message["role"], "content": message["content"]} for message in messages]


class Act(StrEnum):
    """What the person is doing."""

    REQUEST = "request"
    REACTION = "reaction"
    QUESTION = "question"
    GREETING = "greeting"
    LEAVING = "leaving"
    OTHER = "other"


class QuestionTopic(StrEnum):
    """What a question asks about an item."""

    WHY = "why"
    PLOT = "plot"
    CAST = "cast"
    DIRECTOR = "director"
    GENRE = "genre"
    YEAR = "year"
    OTHER = "other"


class Reaction(StrEnum):
    """How the person responds to what was offered."""

    LIKE = "like"
    DISLIKE = "dislike"
    SEEN = "seen"
    COMPLAINT = "complaint"
    YES = "yes"
    NO = "no"
    NOTED = "noted"
    """A neutral reaction, such as "ok" or "never heard of it"."""


@dataclass(frozen=True)
class Referents:
    """The items that a message can refer to without their titles."""

    offered: tuple[str, ...] = ()
    """The latest list of recommendations."""
    focus: tuple[str, ...] = ()
    """The items that "it" or "them" would mean."""


@dataclass(frozen=True)
class Reading:
    """What one message says: its act, its opinions of items and its wishes."""

    act: Act
    reaction: Reaction | None = None
    topics: tuple[QuestionTopic, ...] = ()
    named: Mapping[str, int | None] = field(default_factory=dict)
    """The attitude to each item that the message names, or None where it gives no opinion."""
    pointed_at: Mapping[str, int | None] = field(default_factory=dict)
    """The attitude (or None) to each item that the message refers to by list place or pronoun."""
    seen: tuple[str, ...] = ()
    is_unclear: bool = False
    """Whether the message speaks of one offered item without saying which."""
    constraints: Constraints = field(default_factory=Constraints)
    only_points: bool = False
    """Whether the message only says which items are meant, as "and the third?" does."""
    has_chosen: bool = False
    """Whether the person says that they will take an item."""
    released: frozenset[str] = frozenset()
    """The kinds of constraint that the message lifts, as "any year" lifts those on years."""
    starts_over: bool = False
    wish: str = ""
    """The words in which the message asks for something, without its refusals."""
    has_subject: bool = False
    """Whether the wish goes beyond titles and constraints, as "something about sharks" does."""
    has_unknown_subject: bool = False
    """Whether the wish has a subject whose words are in none of the catalogue's descriptions."""
    unknown_titles: tuple[str, ...] = ()
    unread: str | None = None
    """Why a wish cannot be looked up, as when it asks for a title's cinematographer."""
    people: tuple[str, ...] = ()
    """The people that a question names."""

    @property
    def opinions(self) -> dict[str, int | None]:
        return {**self.pointed_at, **self.named}


class Understanding(Protocol):
    """A module that reads one message."""

    def read(self, text: str, context: Referents) -> Reading: ...
