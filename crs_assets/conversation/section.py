"""The study file's sections `pipelines`, `replies`, `simulation` and `success`."""

from collections.abc import Collection, Iterable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from crs_assets.catalog.attributes import FILM_ATTRIBUTES, relation_named
from crs_assets.catalog.graph import OF_THE_METADATA
from crs_assets.columns import LIST_LENGTH
from crs_assets.core.settings.fields import (
    Amount,
    Count,
    File,
    Index,
    Key,
    Keys,
    Labelled,
    Positive,
    Pretrained,
    Section,
    Seed,
    Weights,
    distinct,
    invalid_at,
    server_address,
)
from crs_assets.errors import InputError, suggestion
from crs_assets.llm.hosted.settings import variable_name
from crs_assets.recommenders.speakers import OwnSystem, OwnUser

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


Attributes = Annotated[list[Annotated[str, AfterValidator(_relation)]], AfterValidator(distinct)]
"""Attributes of the items, by their names in the knowledge graph."""


def require_in_graph(key: str, names: Iterable[str], relations: Collection[str]) -> None:
    """Refuse a name of `asks` that is no relation. Those that every catalogue has may be empty."""
    for name in (name for name in names if name not in (*relations, *OF_THE_METADATA)):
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


_AtOnce = Annotated[Count, Field(le=1024)]


class ClassPipeline(OwnSystem, Labelled):
    """An entry of `pipelines` that is a class with a method `reply`."""

    cases_at_once: _AtOnce | None = None
    """How many conversations may await replies together."""


def _whole_address(written: str) -> str:
    server_address(written)
    return str(written)  # A service may tell a path from the same one with a closing slash.


class ServicePipeline(Labelled):
    """An entry of `pipelines` that is the address of a running service."""

    url: Annotated[str, AfterValidator(_whole_address)]
    version: str | int | float | None = None
    """Any name for the service's present code. A new one has the conversations held again."""
    api_key_env: Annotated[str, AfterValidator(variable_name)] | None = None
    concurrency: Annotated[Count, Field(le=256)] = 8
    retries: Annotated[Index, Field(le=20)] = 3
    timeout: Positive = 120


def _local(weights: Weights) -> Weights:
    if not weights.folder:
        raise ValueError(f"there is no folder {weights.name}. Paths are relative to the study file")
    return weights


class FolderPipeline(Labelled):
    """An entry of `pipelines` that is the folder of a saved pipeline."""

    folder: Annotated[Pretrained, AfterValidator(_local)]


def _one_of(kinds: Mapping[str, type[Section]]) -> PlainValidator:
    """Make a validator that chooses a section's class by which one of these keys it has."""

    def validate(data: Any, info: ValidationInfo) -> Any:
        if isinstance(data, Section):
            return data
        if not isinstance(data, dict):
            raise ValueError("must be a mapping of keys to values")
        found = [key for key in kinds if data.get(key) is not None]
        if len(found) > 1:
            raise invalid_at((found[1],), f"it cannot stand beside `{found[0]}`. Keep one of them")
        if not found:
            known = [key for kind in kinds.values() for key in kind.known_keys()]
            for key in (key for key in data if key not in known):
                raise invalid_at((key,), f"unknown key. {suggestion(str(key), known)}")
            raise ValueError(f"needs one of the keys {', '.join(kinds)}")
        return kinds[found[0]].model_validate(data, context=info.context)

    return PlainValidator(validate)


_SAVED_KINDS: dict[str, type[Section]] = {
    "recommender": PipelineSpec,
    "class": ClassPipeline,
    "url": ServicePipeline,
}
PIPELINE_KINDS = _SAVED_KINDS | {"folder": FolderPipeline}
SavedSpec = Annotated[PipelineSpec | ClassPipeline | ServicePipeline, _one_of(_SAVED_KINDS)]
"""What a saved pipeline's folder may hold."""
PipelineEntry = Annotated[
    PipelineSpec | ClassPipeline | ServicePipeline | FolderPipeline, _one_of(PIPELINE_KINDS)
]


class ModelUserSpec(Section):
    """A `simulation.user` that is played by a live model."""

    model: Key
    prompt: File | None = None
    personas: File | None = None


class ClassUser(OwnUser):
    """A `simulation.user` that is a class with a method `say`."""

    personas: File | None = None
    cases_at_once: _AtOnce | None = None


ATTRIBUTE_USER = "attributes"
MOST_REPEATS = 32
USER_KINDS: dict[str, type[Section]] = {"model": ModelUserSpec, "class": ClassUser}


def _user(written: Any, info: ValidationInfo) -> Any:
    if isinstance(written, str):
        return str(written)
    return _one_of(USER_KINDS).func(written, info)  # type: ignore[call-arg]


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

    user: Annotated[str | ModelUserSpec | ClassUser, PlainValidator(_user)] = ATTRIBUTE_USER
    """The rule-based user, a live model's key, or a section with a `model` or a `class`."""
    pipelines: Keys | None = None
    rounds: Annotated[Count, Field(le=50)] = 5
    cases: Count = 200
    repeats: Annotated[Count, Field(le=MOST_REPEATS)] = 1
    knows: Attributes | None = None
    """By default the decade, and each attribute of the catalogue that describes its items."""
    unsure: Annotated[Amount, Field(le=1)] = 0.35
    """The share of its attributes about which the rule-based user does not know, or is vague."""
    people: File | None = None
    """Real conversations, with whose messages those of the simulated user are compared."""
    seed: Seed = 42

    @property
    def user_name(self) -> str:
        if isinstance(self.user, str):
            return self.user
        return self.user.model if isinstance(self.user, ModelUserSpec) else str(self.user.plugin)

    @property
    def user_model(self) -> ModelUserSpec | None:
        """The model that plays the user, if that is neither a class nor the rule-based one."""
        if isinstance(self.user, ModelUserSpec):
            return self.user
        if isinstance(self.user, str) and self.user != ATTRIBUTE_USER:
            return ModelUserSpec.model_construct(model=self.user)
        return None


class SuccessSpec(Section):
    """The section `success`: which outcomes are successes, and which strategies are analysed."""

    successes: _Labels = Field(default=["accept_rating_good", "success"])
    failures: _Labels = Field(default=["reject", "accept_uninterested", "failure"])
    strategies: _Labels | None = None

    @model_validator(mode="after")
    def _no_outcome_is_both(self) -> Self:
        distinct([*self.successes, *self.failures])
        return self
