"""The recommender `neural`, and conversations in the form that its network reads.

The network reads a conversation in order, and its scores are stacked with the hybrid's signals.
"""

from collections.abc import Collection, Iterable, Sequence
from random import Random
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import Field

from crs_assets.catalog.items import Catalog
from crs_assets.core.needs import Inputs, Need
from crs_assets.core.settings.fields import Amount, Count, Positive, Pretrained
from crs_assets.core.storage.formats import NamedArrays
from crs_assets.recommenders.embeddings import PASSAGE_ENCODER
from crs_assets.recommenders.trainable.networks.dialogues import Dialogue, Message, messages_of
from crs_assets.recommenders.trainable.networks.trainable import NetworkTrainable
from crs_assets.study.components.assets import CATALOG, METADATA, overview_embeddings
from crs_assets.study.components.learner import Card
from crs_assets.study.components.queries import Query
from crs_assets.study.components.trainable import MayLearnValidation
from crs_assets.study.components.training_data import Scorer, TrainingData

if TYPE_CHECKING:
    from crs_assets.recommenders.trainable.networks.trainer import Trainer


_ADDED = {
    "networks": 1,
    "weight_of_similar": 0.0,
    "learns_words": False,
    "uses_talk": False,
    "uses_style": False,
    "uses_order": False,
}
_AT_FIRST = _ADDED | {"weight_of_later": 0.5}
"""The values that give the model of release 0.2.0, where today's defaults are others."""


class Neural(NetworkTrainable, MayLearnValidation):
    added_settings: ClassVar[tuple[str, ...]] = ("hold_out", *_ADDED)

    epochs: Count = 10
    patience: Count = 5
    batch_size: Count = 64
    learning_rate: Positive = 0.003
    weight_decay: Amount = 0.1
    dropout: Annotated[Amount, Field(lt=1)] = 0.45
    width: Count = 128
    weight_of_oldest: Positive = 0.3
    weight_of_seeker: Positive = 0.5
    weight_of_later: Amount = 0.15
    weight_of_similar: Amount = 0.5
    encoder: Pretrained = PASSAGE_ENCODER
    networks: Count = 2
    learns_words: bool = True
    uses_talk: bool = True
    uses_style: bool = True
    uses_order: bool = True

    @property
    def chosen_settings(self) -> dict[str, Any]:
        """The chosen settings, such that the weights of earlier releases fit `_AT_FIRST`."""
        others = {k: v for k, v in super().chosen_settings.items() if k not in _AT_FIRST}
        added = {k: v for k, v in self if k in _AT_FIRST and v != _AT_FIRST[k]}
        return others if self.checkpoint else others | added

    def as_fitted(self, card: Card) -> Self:
        return super().as_fitted(card).with_choice(_ADDED | card.settings)

    def needs(self) -> list[Need[Any]]:
        return [CATALOG, METADATA, overview_embeddings(self.encoder)]

    def train_stages(self, trainer: "Trainer", data: TrainingData, inputs: Inputs) -> NamedArrays:
        from crs_assets.recommenders.trainable.neural_training import train

        return train(self, trainer, data, inputs)

    def scorer(self, arrays: NamedArrays, inputs: Inputs) -> Scorer:
        from crs_assets.recommenders.trainable.neural_training import load

        return load(self, arrays, inputs)


_CHANCE_OF_A_MASK = {True: 0.15, False: 0.6}
"""The chance that training masks an item, by whether the seeker is the first to name the item."""
_SHARE_CUT_SHORT = 0.15


class MessageStep(NamedTuple):
    """One message as the network reads it: its words without titles, and its items' positions."""

    text: str
    by_seeker: bool
    items: list[int]
    has_mask: bool = False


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
    return [
        MessageStep(m.without_titles(), m.role == "user", catalog.positions(m.items), bool(m.masks))
        for m in messages
    ]


def first_places(steps: Sequence[MessageStep]) -> dict[int, int]:
    """Map each item to the place of the first message that names it, in that order."""
    places: dict[int, int] = {}
    for place, step in enumerate(steps):
        for item in step.items:
            places.setdefault(item, place)
    return places


def _without(step: MessageStep, hidden: Collection[int]) -> MessageStep:
    shown = [item for item in step.items if item not in hidden]
    return step._replace(items=shown, has_mask=len(shown) < len(step.items))
