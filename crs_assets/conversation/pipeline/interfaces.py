"""What a pipeline takes and gives back, and the interfaces of its modules and their results."""

import time
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, Protocol

from crs_assets.errors import InputError
from crs_assets.text.wishes.conditions import Condition
from crs_assets.text.wishes.reading import Context, Reading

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
    """Those that describe the item or are numbers, in words and by their labels, as on a card."""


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
    conditions: Sequence[Condition] = ()
    """The conditions that every recommendation meets, as the text claims. Each is `described`."""
    unmet: Sequence[str] = ()
    """The person's own words for each wish that was not understood, or that the data lacks."""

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


class Understanding(Protocol):
    """A module that reads one message."""

    def read(self, text: str, context: Context) -> Reading: ...
