"""The `baselines` section of a study file: how each is fitted, tuned or restored."""

import re
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    ConfigDict,
    Discriminator,
    Field,
    JsonValue,
    PlainValidator,
    Tag,
    model_validator,
)

from crs_assets.errors import suggestion
from crs_assets.recommenders.trainable.recbole.models import Family, recbole_models
from crs_assets.settings.fields import Count, File, Index, Positive, Pretrained, Section, Weights

HYBRID = "hybrid"
CLOSED_FORMS = ("ease", "popularity")
READING_ENCODER = Weights("sentence-transformers/all-MiniLM-L6-v2")


def baseline_names() -> list[str]:
    return list(dict.fromkeys([*CLOSED_FORMS, HYBRID, *recbole_models()]))


def family_of(name: str) -> Family | None:
    """None for a baseline that RecBole does not fit."""
    return None if name in (*CLOSED_FORMS, HYBRID) else recbole_models()[name].family


def name_among(value: Any, known: list[str]) -> str:
    if (name := str(value).lower()) not in known:
        raise ValueError(f"'{value}' is not known. {suggestion(name, known)}")
    return name


def _plain_value(value: JsonValue) -> JsonValue:
    """RecBole evaluates text as Python, so only a bare word may reach it."""
    if isinstance(value, list):
        return [_plain_value(inner) for inner in value]
    if isinstance(value, str) and re.fullmatch(r"\d+(\.\d*)?[eE][-+]?\d+", value):
        return float(value)  # YAML reads 1e-3 as text.
    is_word = isinstance(value, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", value)
    if not (is_word or isinstance(value, int | float)):
        raise ValueError("must be a number, a single word, true, false or a list of those")
    return value


BaselineName = Annotated[str, PlainValidator(lambda value: name_among(value, baseline_names()))]
Setting = Annotated[JsonValue, AfterValidator(_plain_value)]


class Range(Section):
    """Of whole numbers if both ends are written as such."""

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
    search: Annotated[dict[str, Space], Field(min_length=1)]
    trials: Count = 20
    seed: Index = 42


class FitSpec(Section):
    tune: Tuning | None = None
    checkpoint: File | None = None

    @model_validator(mode="after")
    def _is_either_tuned_or_restored(self) -> Self:
        if self.tune and self.checkpoint:
            raise ValueError("a restored model cannot be tuned. Add `checkpoint: null`")
        return self

    def with_choice(self, choice: dict[str, Any]) -> Self:
        """As one trial of its search has it."""
        return self.model_copy(update=choice | {"tune": None})


class EaseSpec(FitSpec):
    regularization: Positive = 100.0
    hold_out: bool = False


class RecBoleSpec(FitSpec):
    settings: dict[str, Setting] = Field(default={})
    minutes: Positive | None = None
    seed: Index = 42

    def with_choice(self, choice: dict[str, Any]) -> Self:
        return super().with_choice({"settings": self.settings | choice})


class HybridSpec(Section):
    encoder: Pretrained = READING_ENCODER


class BaselineSettings(Section):
    """Any other key is the name of a RecBole model."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, RecBoleSpec] = Field(init=False)

    ease: EaseSpec = EaseSpec()
    hybrid: HybridSpec = HybridSpec()

    @property
    def of_recbole(self) -> dict[str, RecBoleSpec]:
        return self.__pydantic_extra__

    def of(self, name: str) -> FitSpec:
        if family_of(name):
            return self.of_recbole.get(name, RecBoleSpec())
        return self.ease if name == "ease" else FitSpec()
