"""The base class of recommenders that learn from a study's training data."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    AfterValidator,
    Discriminator,
    Field,
    JsonValue,
    PrivateAttr,
    Tag,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from crs_assets.core.needs import FromSetup, Inputs, Need, Ref, Requirements
from crs_assets.core.settings.fields import Index, RepeatCount, Section, invalid_at
from crs_assets.errors import InputError, suggestion
from crs_assets.study.components.component import ON_THE_MODEL
from crs_assets.study.components.learner import Card, Checkpoint, Choice, Learner
from crs_assets.study.components.training_data import Scorer, TrainingData


def _plain_value(value: JsonValue) -> JsonValue:
    """Allow only numbers, bare words and lists of them, since RecBole evaluates text as Python."""
    if isinstance(value, list):
        return [_plain_value(inner) for inner in value]
    is_word = isinstance(value, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", value)
    if not (is_word or isinstance(value, int | float)):
        raise ValueError("must be a number, a single word, true, false or a list of those")
    return value


Setting = Annotated[JsonValue, AfterValidator(_plain_value)]


class Range(Section):
    """The numbers between two ends: whole numbers, if both ends are written as such."""

    low: Setting
    high: Setting
    log: bool = False

    @model_validator(mode="after")
    def _ends_are_in_order(self) -> Self:
        low, high = self.low, self.high
        if not (isinstance(low, int | float) and isinstance(high, int | float) and low < high):
            raise ValueError("`low` and `high` must be numbers, and `low` the smaller")
        if self.log and low <= 0:
            raise ValueError("with `log`, `low` must be above 0")
        return self


Choices = Annotated[list[Setting], Field(min_length=1)]
Space = Annotated[
    Annotated[Choices, Tag("list")] | Annotated[Range, Tag("range")],
    Discriminator(lambda value: "range" if isinstance(value, dict | Range) else "list"),
]


class Tuning(Section):
    """The key `tune`: the values that a search may try, and the number of its trials."""

    search: Annotated[dict[str, Space], Field(min_length=1)]
    trials: RepeatCount = 20
    seed: Index = 42


class Trainable(Learner):
    """An entry of a study's `baselines`. A subclass adds its keys, `fit` and `load`.

    Example:
        >>> import numpy as np
        >>> class SameForAll:
        ...     def __init__(self, row):
        ...         self.row = row
        ...
        ...     def scores(self, queries):
        ...         return np.tile(self.row, (len(queries), 1))
        >>> class OftenWanted(Trainable):
        ...     def fit(self, data, inputs):
        ...         counts = np.zeros(len(data.catalog.ids), np.float32)
        ...         for example in data.examples:
        ...             counts[data.catalog.positions(example.targets)] += 1
        ...         return Fitted({"counts": counts})
        ...
        ...     def load(self, checkpoint, inputs):
        ...         return SameForAll(checkpoint.arrays["counts"])
    """

    added_settings: ClassVar[Choice] = {}
    """The settings added after the model's first release, with the values that give that model.

    With those values, the weights and the trials that it stored are still current.
    """
    former_defaults: ClassVar[Choice] = {}
    """The defaults of the model's first release, where today's are others."""
    misplaced: ClassVar[dict[str, str]] = {"seeds": ON_THE_MODEL}

    tune: Tuning | None = None
    _name: str = PrivateAttr("")
    _stored_as: str = PrivateAttr("")

    @abstractmethod
    def load(self, checkpoint: Checkpoint, inputs: Inputs) -> Scorer:
        """Turn the stored arrays into the fitted model.

        Args:
            checkpoint: has the `arrays` that `fit` returned.
            inputs: gives the value of each need that `needs` lists.
        """

    @property
    def kind(self) -> str:
        return self._name

    @property
    def weights_name(self) -> str:
        """The name of its weights, without a seed. It is `kind`, unless a model has `settings`."""
        return self._stored_as or str(self.kind)

    def stored_as(self, weights_name: str) -> Self:
        copy = self.model_copy()
        copy._stored_as = weights_name
        return copy

    @property
    def serves_new_users(self) -> bool:
        """Whether the model can score users that it was not fitted on."""
        return True

    @property
    def ranks_all_alike(self) -> bool:
        """Whether every query gets the same scores, which then are stored once."""
        return False

    @property
    def is_trained_at_random(self) -> bool:
        """Whether another seed would give other weights."""
        return "seed" in type(self).model_fields

    @property
    def chosen_settings(self) -> dict[str, Any]:
        """The settings that decide its results, and differ from those of its first release."""
        former = self._former_values
        others = {key: value for key, value in super().chosen_settings.items() if key not in former}
        if self.checkpoint:  # Its card has them.
            return others
        return others | {key: value for key, value in self if value != former.get(key, value)}

    @property
    def _former_values(self) -> Choice:
        """The values that give the first release's model, where they are not today's defaults."""
        fields, at_first = type(self).model_fields, self.added_settings | self.former_defaults
        return {key: value for key, value in at_first.items() if value != fields[key].default}

    @property
    def searched_from(self) -> Choice:
        """The settings from which a search starts. They also identify its stored trials."""
        unused = {key for key in self.added_settings if key not in self.chosen_settings}
        return {key: value for key, value in self.with_choice({}) if key not in unused}

    def with_choice(self, choice: Choice) -> Self:
        return self.model_copy(update=choice | {"tune": None})

    def as_fitted(self, card: Card) -> Self:
        """A copy with the settings that a checkpoint was fitted with."""
        return self.with_choice(self._former_values | card.settings)

    def data_learnt(self, data: TrainingData) -> TrainingData:
        """Select the data for the final fit. A tuning trial always holds validation users out."""
        return data

    def card(self, data: TrainingData, inputs: Inputs) -> Card:
        card = super().card(data, inputs)
        return card.model_copy(update={"serves_new_users": self.serves_new_users})

    def train(self, data: TrainingData, inputs: Inputs) -> Checkpoint:
        if data.interactions.is_empty():
            raise InputError(
                f"The baseline '{self.kind}' needs training interactions, and there are none."
            )
        return super().train(data, inputs)

    def model_post_init(self, context: Any) -> None:
        self._name = context["name"]

    def fault_in(self, key: str, value: Any) -> str | None:
        """Say why a search may not try this value for a setting, or return None if it may."""
        if key not in self.tunable_settings:
            return f"{self.kind} has no such setting. {suggestion(key, self.tunable_settings)}"
        declared = type(self).model_fields[key]
        annotation: Any = Annotated[declared.annotation, declared]
        try:
            TypeAdapter(annotation).validate_python(value)
        except ValidationError as invalid:
            return invalid.errors()[0]["msg"]
        return None

    @model_validator(mode="after")
    def _can_be_tuned_so(self) -> Self:
        if self.tune and self.checkpoint:
            raise ValueError("a restored model cannot be tuned. Add `checkpoint: null`")
        for key, value in self._searched_values():
            if fault := self.fault_in(key, value):
                raise invalid_at(("tune", "search", key), fault)
        return self

    def _searched_values(self) -> Iterator[tuple[str, Any]]:
        for key, space in self.tune.search.items() if self.tune else ():
            values = [space.low, space.high] if isinstance(space, Range) else space
            yield from ((key, value) for value in values)


class MayLearnValidation(Trainable):
    """A recommender that can be fitted on the validation dialogues too, with `hold_out: false`."""

    added_settings: ClassVar[Choice] = {"hold_out": False}

    hold_out: bool = True

    @property
    def searched_from(self) -> Choice:
        """The search's identity, without `hold_out`, since trials hold out in either case."""
        if self.hold_out:
            return self.model_copy(update={"hold_out": False}).searched_from
        return super().searched_from

    def data_learnt(self, data: TrainingData) -> TrainingData:
        return data if self.hold_out else replace(data, holds_out=False)


@dataclass(frozen=True)
class _FittedModel(Need[Scorer]):
    name: str
    trainable: Trainable

    def needs(self) -> list[Need[Any]]:
        return [Ref("baselines", (self.name,)), *self.trainable.needs()]

    def declare(self, requirements: Requirements) -> None:
        # Its settings are in the checkpoint.
        requirements.add_setting(f"{self.trainable.kind} version", self.trainable.version)
        super().declare(requirements)

    def build(self, inputs: Inputs) -> Scorer:
        def load() -> Scorer:
            checkpoint = Checkpoint.from_stored(inputs.get(self.needs()[0]))
            return self.trainable.as_fitted(checkpoint.card).load(checkpoint, inputs)

        return inputs.remember(self, load)


def _fitted_model(setup: Any, name: str) -> Need[Scorer]:
    return _FittedModel(name, setup.trainable(name))


def fitted_model(name: str) -> Need[Scorer]:
    """The need for the `Scorer` of a trainable recommender, once it is fitted.

    Args:
        name: the recommender's name, such as "ease".
    """
    return FromSetup(_fitted_model, (name,))
