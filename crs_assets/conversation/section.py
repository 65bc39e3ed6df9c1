"""The study file's sections `pipelines`, `replies`, `simulation` and `success`."""

from collections.abc import Collection, Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from crs_assets.catalog.attributes import FILM_ATTRIBUTES, relation_named
from crs_assets.catalog.graph import CAST, DECADE, DIRECTOR, GENRE
from crs_assets.columns import LIST_LENGTH
from crs_assets.core.settings.fields import (
    Amount,
    Count,
    Key,
    Keys,
    Labelled,
    Section,
    Seed,
    distinct,
)
from crs_assets.errors import InputError, suggestion

CLASSIFIER, RULES, TEMPLATE = "classifier", "rules", "template"

Strategy = Literal[
    "personal_opinion",
    "personal_experience",
    "similarity",
    "encouragement",
    "offer_help",
    "preference_confirmation",
    "self_modeling",
    "credibility",
    "opinion_inquiry",
    "experience_inquiry",
]
"""INSPIRED's social strategies, by its own labels."""


def _relation(written: str) -> str:
    name = relation_named(written)
    if name in ("title", "plain title", "id", "item id") or not name:
        raise ValueError("must be an attribute of the items, such as genre, and no title or id")
    singulars = {each.name: each.relation for each in FILM_ATTRIBUTES}
    return singulars.get(name, name)


ATTRIBUTES = (GENRE, DECADE, CAST, DIRECTOR)
"""What a simulated user knows by default. Another attribute may give its target away."""
Attributes = Annotated[list[Annotated[str, AfterValidator(_relation)]], AfterValidator(distinct)]
"""Relations of the knowledge graph."""


def require_in_graph(key: str, names: Iterable[str], relations: Collection[str]) -> None:
    """Refuse a name of `asks` or `knows` that is no relation. The default ones may be absent."""
    for name in (name for name in names if name not in (*relations, *ATTRIBUTES)):
        raise InputError(
            f"{key}: the knowledge graph has no '{name}'. {suggestion(name, relations)} A column "
            "is in the graph if it is no text, and `dataset.attributes` says `describes: true`."
        )


class Arguments(Section):
    """A pipeline's settings that a caller may change from one message to the next."""

    unstated_attitude: Annotated[int, Field(ge=-2, le=2)] = 1
    size: Annotated[Count, Field(le=LIST_LENGTH)] = 5
    candidates: Annotated[Count, Field(le=1000)] | None = None
    heeds_genres: bool = True
    strategy: Strategy | None = None
    temperature: Annotated[Amount, Field(le=2)] = 0.0
    max_tokens: Annotated[Count, Field(le=2048)] = 100


class PipelineSpec(Arguments, Labelled):
    """An entry of `pipelines`: the modules that make up one conversational recommender."""

    kind: Literal["expansion", "fill-blank"] = "expansion"
    understanding: Key = CLASSIFIER
    linker: Key = RULES
    recommender: Key
    """The key of the model, or else of the pool, that ranks items for the pipeline."""
    pool: Key | None = None
    generator: Key = TEMPLATE
    asks: Attributes = Field(default=[])
    """The attributes that the pipeline asks about, in this order, before it recommends."""

    def with_arguments(self, given: dict[str, Any]) -> Self:
        for name in given.keys() - Arguments.model_fields.keys():
            raise InputError(f"`{name}` is no argument. {suggestion(name, Arguments.model_fields)}")
        try:
            checked = Arguments(**given)
        except ValidationError as invalid:
            error = invalid.errors()[0]
            raise InputError(f"`{error['loc'][0]}`: {error['msg']}.") from None
        return self.model_copy(update={name: getattr(checked, name) for name in given})


ATTRIBUTE_USER = "attributes"
_Label = Annotated[str, BeforeValidator(lambda written: str(written).strip().lower())]
_Labels = Annotated[list[_Label], Field(min_length=1), AfterValidator(distinct)]


class RepliesSpec(Section):
    """The section `replies`: which pipelines' replies are compared with people's, and how many."""

    pipelines: Keys | None = None
    """The pipelines to score. By default, those that call no language model."""
    cases: Count = 300
    seed: Seed = 42


class SimulationSpec(Section):
    """The section `simulation`: which user talks to which pipelines, and for how long."""

    user: Key = ATTRIBUTE_USER
    pipelines: Keys | None = None
    rounds: Annotated[Count, Field(le=50)] = 5
    cases: Count = 200
    knows: Attributes = Field(default=list(ATTRIBUTES))
    seed: Seed = 42


class SuccessSpec(Section):
    """The section `success`: which outcomes are successes, and which strategies are analysed."""

    successes: _Labels = Field(default=["accept_rating_good", "success"])
    failures: _Labels = Field(default=["reject", "accept_uninterested", "failure"])
    strategies: _Labels | None = None

    @model_validator(mode="after")
    def _no_outcome_is_both(self) -> Self:
        distinct([*self.successes, *self.failures])
        return self
