"""From the catalogue to each case's candidates and prompt."""

from typing import Any

import numpy as np
import polars as pl

from crs_assets.catalog.embeddings import embed
from crs_assets.defs.assets.axes import BY_BASELINE, BY_ENCODER, BY_POOL
from crs_assets.defs.assets.data import (
    cases,
    cases_of,
    catalog,
    catalog_of,
    files_named_by,
    interactions,
    metadata,
)
from crs_assets.engine.step import Need, step
from crs_assets.engine.task import Task
from crs_assets.errors import Skipped
from crs_assets.llm.prompts import archived_prompts, own_prompts
from crs_assets.metrics.accuracy import measure_pool
from crs_assets.retrieval.baselines import Baseline, fit_baseline
from crs_assets.retrieval.pools import Pool, pool_table
from crs_assets.retrieval.protocol import Retriever
from crs_assets.retrieval.semantic import SemanticRetriever
from crs_assets.sources.library import Sources
from crs_assets.storage.formats import Arrays, NamedArrays
from crs_assets.storage.store import Part
from crs_assets.storage.tables import inputs as tables
from crs_assets.study.model import Study
from crs_assets.study.pools import PoolSpec


@step(
    Arrays(),
    axis=BY_ENCODER,
    needs=[metadata],
    settings=lambda study, part: study.encoders[part[0]],
)
def embeddings(task: Task) -> NamedArrays:
    """A unit vector for each distinct title, from each encoder that a pool names."""
    items = task.read(metadata)
    vectors = embed(items["text"].to_list(), task.study.encoders[task.part[0]], task.progress)
    return {"item_ids": np.array(items["item_id"].to_list()), "vectors": vectors}


@step(
    Arrays(are_weights=True),
    axis=BY_BASELINE,
    needs=[catalog, interactions],
    settings=lambda study, part: study.baselines.of(part[0]),
)
def baselines(task: Task) -> NamedArrays:
    """The weights of each baseline, fitted on the training interactions."""
    (name,) = task.part
    settings = task.study.baselines.of(name)
    return fit_baseline(name, settings, task.read(interactions), catalog_of(task))


def _pool_settings(study: Study, part: Part) -> PoolSpec:
    return study.pools[part[0]]


def _encoder_of_pool(study: Study, part: Part) -> list[Part]:
    pool = _pool_settings(study, part)
    return [(pool.encoder.name,)] if pool.retriever == "semantic" else []


def _baseline_of_pool(study: Study, part: Part) -> list[Part]:
    name = _pool_settings(study, part).baseline
    return [(name,)] if name else []


def _retriever(task: Task, pool: PoolSpec) -> Retriever | None:
    if pool.retriever == "semantic":
        vectors = task.read(embeddings)["vectors"]
        return SemanticRetriever(catalog_of(task), vectors, pool.dislike_weight)
    return Baseline(catalog_of(task), task.read(baselines)) if pool.baseline else None


@step(
    tables.POOLS,
    axis=BY_POOL,
    needs=[catalog, cases, Need(embeddings, _encoder_of_pool), Need(baselines, _baseline_of_pool)],
    settings=_pool_settings,
)
def pools(task: Task) -> pl.DataFrame:
    pool = _pool_settings(task.study, task.part)
    return pool_table(pool, cases_of(task), catalog_of(task), _retriever(task, pool))


def pool_of(task: Task, part: Part | None = None) -> Pool:
    """By default the one pool that the task declares."""
    (chosen,) = [part] if part else task.stamps(pools)

    def make() -> Pool:
        spec = _pool_settings(task.study, chosen)
        return Pool(spec, task.read(pools, chosen), cases_of(task), catalog_of(task))

    return task.remember(f"pool {chosen}", [pools, cases, catalog], make)


@step(tables.POOL_QUALITY, axis=BY_POOL, needs=[catalog, cases, pools])
def pool_quality(task: Task) -> pl.DataFrame:
    if (pool := pool_of(task)).is_open:
        raise Skipped("It has no candidates.")
    return tables.POOL_QUALITY.frame([measure_pool(pool)])


def _prompt_settings(study: Study, part: Part) -> Any:
    return study.prompts


@step(
    tables.PROMPTS,
    needs=[catalog, cases, files_named_by(_prompt_settings)],
    settings=_prompt_settings,
)
def prompts(task: Task) -> pl.DataFrame:
    if task.study.prompts is None:
        return own_prompts(task.read(cases), catalog_of(task))
    return archived_prompts(task.read(cases), task.study.prompts, Sources(task.home).locate)
