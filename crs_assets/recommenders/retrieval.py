"""The steps that retrieve each case's candidates from the catalogue, and write its prompt."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import polars as pl

from crs_assets.core.needs import Derived, FromSetup, Given, Inputs, Need, setting
from crs_assets.core.part_inputs import Gathered
from crs_assets.core.step import step
from crs_assets.core.storage.formats import Arrays, NamedArrays
from crs_assets.core.storage.store import Part
from crs_assets.llm.prompts import PROMPTS, archived_prompts
from crs_assets.llm.wordings import FileWording, built_in_wording, prompts_table
from crs_assets.recommenders.parameters import count_parameters
from crs_assets.recommenders.pools import POOLS, ScoredPool, pool_table, stored_pool
from crs_assets.recommenders.ranks import ScoringRetriever, searcher_of, seconds_for_a_case
from crs_assets.recommenders.stored_ranks import order_to_store
from crs_assets.study.components.assets import (
    CATALOG,
    EXAMPLES,
    QUERIES,
    Items,
    Locator,
    OwnInputs,
    Queries,
)
from crs_assets.study.components.queries import with_users
from crs_assets.study.components.retriever import Retriever, RetrieverSpec
from crs_assets.study.partitionings import BY_POOL, as_needed
from crs_assets.study.sections import ArchivedPrompts
from crs_assets.study.study import Study


def _is_alike(study: Study, part: Part) -> Need[bool]:
    return Given("ranks all alike", study.trainable(part[0]).ranks_all_alike)


@step(Arrays(), "retrieval", as_needed("scorer", "item_ranks"), version="1")
def item_ranks(
    model: Annotated[ScoringRetriever, lambda study, part: searcher_of(part[0])],
    is_alike: Annotated[bool, _is_alike],
    queries: Queries,
    interactions: pl.DataFrame,
    items: Items,
    inputs: OwnInputs,
) -> NamedArrays:
    """The order in which each baseline puts the titles for every case, for pools and rankers."""
    queries = with_users(queries[:1] if is_alike else queries, interactions)
    order = order_to_store(model, queries, inputs.fingerprint, inputs.progress)
    measured = inputs.machine.measured
    measured["seconds_per_case"] = seconds_for_a_case(model.scorer, queries, len(items.ids))
    measured["parameters"] = count_parameters(model.scorer)
    return {"item_ids": np.array(items.ids), **order}


def _pool(study: Study, part: Part) -> Need[RetrieverSpec]:
    pool = study.pools[part[0]]
    return Given("pool", pool, fact=[pool.kind, pool.size, pool.is_shuffled, pool.seed])


def _retriever(study: Study, part: Part) -> Need[Retriever] | None:
    return pool.as_used if (pool := study.pools[part[0]]).is_shortlist else None


@step(POOLS, "retrieval", BY_POOL, version="1")
def pools(
    spec: Annotated[RetrieverSpec, _pool],
    retriever: Annotated[Retriever | None, _retriever],
    queries: Queries,
    items: Items,
) -> pl.DataFrame:
    return pool_table(spec, queries, items, retriever)


def scored_pool(study: Study, part: Part) -> Need[ScoredPool]:
    return Derived(ScoredPool, stored_pool(part[0], study.pools[part[0]]), EXAMPLES)


def _shapes(study: Study) -> Need[Any]:
    return Given("pools", {k: [p.kind, p.is_shuffled, p.seed] for k, p in study.pools.items()})


@dataclass(frozen=True)
class _ScoredPools(Need[dict[str, ScoredPool]]):
    def needs(self) -> list[Need[Any]]:
        return [Gathered(pools), FromSetup(_shapes), CATALOG, QUERIES, EXAMPLES]

    def build(self, inputs: Inputs) -> dict[str, ScoredPool]:
        made = inputs.get(Gathered(pools))
        return {part[0]: inputs.get(scored_pool(inputs.setup, part)) for part in made}


SCORED_POOLS = _ScoredPools()
"""The pools that are up to date, by their keys."""


@step(PROMPTS, "retrieval")
def prompts(
    archived: Annotated[ArchivedPrompts | None, setting("prompts")],
    wording: Annotated[FileWording, built_in_wording(setting("list_length"))],
    queries: Queries,
    locate: Locator,
) -> pl.DataFrame:
    if archived is None:
        return prompts_table(queries, wording)
    return archived_prompts(queries, archived, locate)
