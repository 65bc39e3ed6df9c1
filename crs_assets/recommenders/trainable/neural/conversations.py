"""Conversations in the form that the networks of `neural` read."""

from collections.abc import Collection, Iterable, Sequence
from random import Random
from typing import NamedTuple

from crs_assets.catalog.items import Catalog
from crs_assets.recommenders.trainable.networks.dialogues import Dialogue, Message, messages_of
from crs_assets.study.components.queries import Query

_CHANCE_OF_A_MASK = {True: 0.15, False: 0.6}
"""The chance that training masks an item, by whether the seeker is the first to name the item."""
_SHARE_CUT_SHORT = 0.15


class MessageStep(NamedTuple):
    """One message as the network reads it: its words without titles, and its items' positions."""

    text: str
    by_seeker: bool
    items: list[int]
    has_mask: bool = False
    written: str = ""
    """The message as it was written, followed by the titles of any items that it only implies."""


class Slot(NamedTuple):
    """A place in a conversation for which the network predicts the items that are named there."""

    place: int
    """The number of messages before the slot."""
    by_seeker: bool = False
    targets: Sequence[int] = ()


class Conversation(NamedTuple):
    """The messages that the network reads, and the slots that it fills."""

    steps: list[MessageStep]
    slots: list[Slot]


def of_query(query: Query, catalog: Catalog, reads_ahead: bool) -> Conversation:
    """Turn a query into a conversation with a slot at each mask, or else one slot at its end."""
    messages = messages_of(query, catalog)
    first_places: dict[str, int] = {}
    for place, message in enumerate(messages if reads_ahead else ()):
        for mask in message.masks:
            first_places.setdefault(mask, place)
    slots = [Slot(place, messages[place].role == "user") for place in first_places.values()]
    return Conversation(_steps(messages, catalog), slots or [Slot(len(messages))])


def by_turn(dialogue: Dialogue, catalog: Catalog) -> Conversation:
    """Turn a training dialogue into a conversation with a slot at each turn with items."""
    slots = [
        Slot(place, turn[0].role == "user", catalog.positions(items))
        for place, turn in dialogue.turns()
        if (items := dict.fromkeys(item for message in turn for item in message.items))
    ]
    return Conversation(_steps(dialogue.messages, catalog), slots)


def masked(conversation: Conversation, random: Random) -> Conversation:
    """Mask some items, mostly recommended ones, and put a slot where each is first named.

    Sometimes the conversation is cut off before one item instead, as a chat is.
    """
    steps = conversation.steps
    slots = [Slot(at, steps[at].by_seeker, [item]) for item, at in first_places(steps).items()]
    chosen = [slot for slot in slots if random.random() < _CHANCE_OF_A_MASK[slot.by_seeker]]
    chosen = chosen or [random.choice(slots)]
    if random.random() < _SHARE_CUT_SHORT:
        slot = random.choice(chosen)
        return Conversation(steps[: slot.place], [slot])
    hidden = {item for slot in chosen for item in slot.targets}
    return Conversation([_without(step, hidden) for step in steps], chosen)


def named_later(conversation: Conversation) -> list[list[int]]:
    """For each slot, list the items that are first named after that slot's turn."""
    places = first_places(conversation.steps)
    return [
        [item for item, place in places.items() if place >= slot.place and item not in slot.targets]
        for slot in conversation.slots
    ]


def texts_of(conversations: Iterable[Conversation]) -> list[str]:
    return [step.text for conversation in conversations for step in conversation.steps]


def ages(count: int) -> list[float]:
    """Give each of `count` dialogues an age, from nearly 1 for the oldest to 0 for the latest."""
    return [later / count for later in reversed(range(count))]


def _steps(messages: Sequence[Message], catalog: Catalog) -> list[MessageStep]:
    return [_step(message, catalog) for message in messages]


def _step(message: Message, catalog: Catalog) -> MessageStep:
    unwritten = (item for start, end, item in message.namings if item and start == end)
    return MessageStep(
        text=message.without_titles(),
        by_seeker=message.role == "user",
        items=catalog.positions(message.items),
        has_mask=bool(message.masks),
        written=" ".join([message.text, *map(catalog.title, unwritten)]),
    )


def first_places(steps: Sequence[MessageStep]) -> dict[int, int]:
    """Map each item to the place of the first message that names it, in that order."""
    places: dict[int, int] = {}
    for place, step in enumerate(steps):
        for item in step.items:
            places.setdefault(item, place)
    return places


def latest_first(steps: Sequence[MessageStep]) -> list[int]:
    """List the distinct items that some messages name, from the one that was named last."""
    return list(dict.fromkeys(item for step in steps[::-1] for item in step.items[::-1]))


def _without(step: MessageStep, hidden: Collection[int]) -> MessageStep:
    shown = [item for item in step.items if item not in hidden]
    return step._replace(items=shown, has_mask=len(shown) < len(step.items))
