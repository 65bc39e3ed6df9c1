"""A whole study, as validated from its file."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Discriminator, Field, Tag, field_validator, model_validator

from crs_assets.settings.asset_modules import AssetModules
from crs_assets.settings.fields import (
    Amount,
    Count,
    Index,
    Key,
    Keys,
    Section,
    SourceFile,
    Weights,
    distinct,
)
from crs_assets.storage.tables.common import LIST_LENGTH, LONGEST_LIST
from crs_assets.study.adapters import AdapterSpec
from crs_assets.study.baselines import HYBRID, BaselineSettings
from crs_assets.study.crag import CragSpec
from crs_assets.study.datasets import ArchivedPrompts, DatasetSpec
from crs_assets.study.models import BaselineSpec, ModelSpec
from crs_assets.study.pipelines import PipelineSpec
from crs_assets.study.pools import RetrieverSpec
from crs_assets.study.requests import NOTICE, RequestsSpec

_TAKEN_SCHEMAS = {"information_schema", "ledger", "main", "pg_catalog", "system", "temp"}
_BY_TURN = "Next-turn protocol: not comparable with scores on whole dialogues."
_SQL_WORDS = {"all", "check", "default", "group", "limit", "order", "select", "table", "union"}


def schema_name(name: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,59}", name):
        raise ValueError(
            "the name is also an SQL schema, so start with a letter and use only lower-case "
            "letters, digits and underscores, as in 'my_study'"
        )
    if name in _TAKEN_SCHEMAS | _SQL_WORDS | {"warehouse"}:
        raise ValueError(f"DuckDB has its own use for '{name}'. Choose another name")
    return name


SchemaName = Annotated[str, AfterValidator(schema_name)]


def temperature_key(temperature: float) -> str:
    return repr(float(temperature)).removesuffix(".0")


class StabilitySpec(Section):
    pool: Key
    models: Keys | None = None
    cases: Annotated[
        Annotated[Count, Tag("count")]
        | Annotated[list[Index], AfterValidator(distinct), Tag("list")],
        Discriminator(lambda value: "list" if isinstance(value, list) else "count"),
    ] = 30
    trials: Annotated[Count, Field(ge=2)] = 20
    temperatures: Annotated[list[Amount], Field(min_length=1), AfterValidator(distinct)] = Field(
        default=[0.0, 0.5, 1.0, 2.0]
    )


class SignificanceSpec(Section):
    baseline: Key
    pool: Key


class PublishedFigures(Section):
    """Each row is the keys of a table's row, then a figure for each of `metrics`."""

    table: Literal["leaderboard", "pool_quality", "stability"]
    metrics: list[str]
    tolerance: Amount
    rows: list[list[float | str]]

    @property
    def key_columns(self) -> list[str]:
        return {
            "leaderboard": ["model", "pool"],
            "pool_quality": ["pool"],
            "stability": ["model", "temperature"],
        }[self.table]


class PublishedSpec(Section):
    cases: Count
    figures: list[PublishedFigures]


class Study(Section):
    name: SchemaName
    dataset: DatasetSpec
    protocol: Literal["whole-dialogue", "next-turn"] = "whole-dialogue"
    list_length: Annotated[Count, Field(ge=LIST_LENGTH, le=LONGEST_LIST)] = LIST_LENGTH
    requests: RequestsSpec | None = None
    limit: Count | None = None
    budget: Amount | None = None
    max_failed: Annotated[Amount, Field(le=1)] = 0.0
    prompts: ArchivedPrompts | None = None
    baselines: BaselineSettings = BaselineSettings()
    adapters: dict[Key, AdapterSpec] = Field(default={})
    pools: Annotated[dict[Key, RetrieverSpec], Field(min_length=1)] = Field(
        default={"none": RetrieverSpec()}
    )
    models: Annotated[dict[Key, ModelSpec], Field(min_length=1)]
    pipelines: dict[Key, PipelineSpec] = Field(default={})
    significance: SignificanceSpec | None = None
    stability: StabilitySpec | None = None
    published: PublishedSpec | None = None
    assets: AssetModules = Field(default=[])

    @model_validator(mode="before")
    @classmethod
    def _inspired_has_only_turns(cls, data: Any) -> Any:
        dataset = data.get("dataset") if isinstance(data, dict) else None
        is_inspired = isinstance(dataset, dict) and dataset.get("format") == "inspired"
        return data | {"protocol": data.get("protocol") or "next-turn"} if is_inspired else data

    @field_validator("models")
    @classmethod
    def _a_sweep_stands_for_its_models(cls, written: dict[str, Any]) -> dict[str, Any]:
        models: list[tuple[str, Any]] = []
        for key, model in written.items():
            swept = model.crag.swept(key) if getattr(model, "crag", None) else ()
            own = [(name, model.model_copy(update={"crag": spec})) for name, spec in swept]
            models += own or [(key, model)]
        distinct([key for key, _ in models])
        return dict(models)

    @property
    def crag_models(self) -> dict[str, CragSpec]:
        return {key: crag for key, m in self.models.items() if (crag := getattr(m, "crag", None))}

    @property
    def is_by_turn(self) -> bool:
        return self.protocol == "next-turn"

    @property
    def fits_on_test_users(self) -> bool:
        """On their likes, as the paper does. Turns and requests are made of those very likes."""
        return not (self.is_by_turn or self.requests)

    @property
    def notice(self) -> str | None:
        """What every output must say about the data and the protocol."""
        protocol = _BY_TURN if self.is_by_turn else None
        return (
            " ".join(
                filter(None, [self.dataset.notice, NOTICE if self.requests else None, protocol])
            )
            or None
        )

    def atomic_files(self, family: str) -> tuple[SourceFile, ...]:
        """Those that a split brings along hold its test users."""
        return self.dataset.atomic_files(family) if self.fits_on_test_users else ()

    @property
    def stability_models(self) -> list[str]:
        if self.stability is None:
            return []
        if self.stability.models is not None:
            return self.stability.models
        return [key for key, model in self.models.items() if model.is_language_model]

    def adapter_of(self, model_key: str) -> str | None:
        """The key of the model's adapter, if that is one of the study's own."""
        adapter = getattr(self.models[model_key], "adapter", None)
        return adapter.name if adapter and adapter.name in self.adapters else None

    @property
    def adapters_in_use(self) -> list[str]:
        named = {self.adapter_of(key) for key in self.models}
        return [key for key in self.adapters if key in named]

    @property
    def encoders(self) -> dict[str, Weights]:
        semantic = [pool for pool in self.pools.values() if pool.retriever == "semantic"]
        return {pool.encoder.name: pool.encoder for pool in semantic}

    @property
    def reading_encoders(self) -> dict[str, Weights]:
        """Those that embed overviews and conversations."""
        used = [pool.reading_encoder for pool in self.pools.values() if pool.retriever == "dense"]
        used += [self.baselines.hybrid.encoder] * (HYBRID in self.scorer_names)
        return {encoder.name: encoder for encoder in used}

    @property
    def scorer_names(self) -> list[str]:
        """The baselines and the hybrid, as far as a model or a pool names them."""
        rankers = [spec.model for spec in self.models.values() if isinstance(spec, BaselineSpec)]
        retrievers = [pool.baseline for pool in self.pools.values() if pool.baseline]
        return list(dict.fromkeys([*rankers, *retrievers]))

    @property
    def baseline_names(self) -> list[str]:
        names = dict.fromkeys(self.scorer_names + ["ease"] * bool(self.crag_models))
        return [name for name in names if name != HYBRID]

    @property
    def retrievers(self) -> dict[str, RetrieverSpec]:
        """Each distinct retriever, by its name, or by its first pool's key if that is taken."""
        found = {name: RetrieverSpec(retriever=name, size=1) for name in self.scorer_names}
        for key, pool in self.pools.items():
            known = [each.retriever_settings for each in found.values()]
            if pool.retriever and pool.is_shortlist and pool.retriever_settings not in known:
                found[key if pool.retriever in found else pool.retriever] = pool
        return found
