"""From the catalogue to each case's candidates and prompt."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from crs_assets.catalog.embeddings import Encoder
from crs_assets.components.checkpoint import Checkpoint
from crs_assets.components.queries import with_users
from crs_assets.components.retriever import Retriever, Scorer
from crs_assets.defs.assets.cases import OF_THE_GRAPH, cases, cases_of, graph_retriever_of
from crs_assets.defs.assets.content import (
    NEEDS_OF_HYBRID,
    embeddings,
    hybrid_of,
    overview_embeddings,
)
from crs_assets.defs.assets.data import catalog, catalog_of, files_named_by, metadata
from crs_assets.defs.assets.own import brought_lists_of, needs_of_own, own_class_of
from crs_assets.defs.assets.partitionings import BY_POOL, BY_RETRIEVER, BY_SCORER
from crs_assets.defs.assets.training import TRAINING_DATA, baselines, training_data_of
from crs_assets.engine.step import Need, Step, step
from crs_assets.engine.task import Task
from crs_assets.errors import Skipped
from crs_assets.language.bm25 import Bm25
from crs_assets.llm.prompts import archived_prompts, own_prompts
from crs_assets.metrics.pool_quality import measure_pool, recall_by_size
from crs_assets.recommenders.passages import item_documents
from crs_assets.recommenders.plugin import FileRetriever
from crs_assets.recommenders.pools import Pool, pool_table
from crs_assets.recommenders.ranks import ScoringRetriever, StoredRanks, rank_items
from crs_assets.recommenders.retrievers.semantic import by_vectors
from crs_assets.recommenders.trainable.fitting import is_same_for_all, load_scorer
from crs_assets.sources.library import Sources
from crs_assets.storage.formats import Arrays, NamedArrays
from crs_assets.storage.store import WHOLE, Part
from crs_assets.storage.tables import inputs as tables
from crs_assets.study.baselines import HYBRID
from crs_assets.study.pools import RetrieverSpec
from crs_assets.study.study import Study


def _own_baseline(study: Study, part: Part) -> list[Part]:
    return [part] if part[0] in study.baseline_names else []


@step(
    Arrays(),
    partitioning=BY_SCORER,
    needs=[*TRAINING_DATA, cases, Need(baselines, _own_baseline), *NEEDS_OF_HYBRID],
    version="39bfac6e98d578c5",
)
def item_ranks(task: Task) -> NamedArrays:
    """The place that each baseline gives every title for every case, for pools and rankers."""
    data = training_data_of(task)
    chosen = with_users(cases_of(task), data.interactions)
    scorer: Scorer
    if task.part == (HYBRID,):
        scorer = hybrid_of(task)
    else:
        checkpoint = Checkpoint.from_stored(task.read(baselines))
        scorer = load_scorer(checkpoint, data)
        chosen = chosen[:1] if is_same_for_all(checkpoint) else chosen
    ranks = rank_items(scorer, chosen, len(data.catalog.ids), task.progress)
    return {"item_ids": np.array(data.catalog.ids), "ranks": ranks}


def ranks_of(task: Task) -> StoredRanks:
    return StoredRanks(catalog_of(task), task.read(item_ranks)["ranks"])


def needs_of_retriever(pool_at: Callable[[Study, Part], RetrieverSpec]) -> list[Step | Need]:
    def need(step: Step, key: Callable[[RetrieverSpec], str | bool | None]) -> Need:
        return Need(step, lambda s, part: [(str(k),)] if (k := key(pool_at(s, part))) else [])

    return [
        catalog,
        need(embeddings, lambda pool: pool.retriever == "semantic" and pool.encoder.name),
        need(
            overview_embeddings,
            lambda pool: pool.retriever == "dense" and pool.reading_encoder.name,
        ),
        need(metadata, lambda pool: pool.retriever == "lexical" and WHOLE[0]),
        *(need(each, lambda pool: pool.retriever == "graph" and WHOLE[0]) for each in OF_THE_GRAPH),
        need(item_ranks, lambda pool: pool.baseline),
        files_named_by(pool_at),
        *needs_of_own(pool_at),
    ]


def retriever_of(task: Task, pool: RetrieverSpec) -> Retriever | None:
    items = catalog_of(task)
    if pool.retriever in ("semantic", "dense"):
        stored = task.read(embeddings if pool.retriever == "semantic" else overview_embeddings)
        return by_vectors(
            pool, items, stored["vectors"], Encoder(pool.reading_encoder, task.progress)
        )
    if pool.retriever == "lexical":
        return ScoringRetriever(items, Bm25(item_documents(task.read(metadata))))
    if pool.retriever == "graph":
        return graph_retriever_of(task)
    if pool.path:
        return FileRetriever(items, brought_lists_of(task, pool.path, pool.missing))
    if pool.plugin:
        return own_class_of(task, pool.plugin, pool.options)
    return ranks_of(task) if pool.baseline else None


def _pool_settings(study: Study, part: Part) -> RetrieverSpec:
    return study.pools[part[0]]


@step(
    tables.POOLS,
    partitioning=BY_POOL,
    needs=[cases, *needs_of_retriever(_pool_settings)],
    settings=lambda study, part: (pool := study.pools[part[0]], pool.retriever_settings),
    version="8cd9ff09f47d4174",
)
def pools(task: Task) -> pl.DataFrame:
    pool = _pool_settings(task.study, task.part)
    return pool_table(pool, cases_of(task), catalog_of(task), retriever_of(task, pool))


def pool_of(task: Task, part: Part | None = None) -> Pool:
    """By default the one pool that the task declares."""
    (chosen,) = [part] if part else task.stamps(pools)

    def make() -> Pool:
        spec = _pool_settings(task.study, chosen)
        return Pool(spec, task.read(pools, chosen), cases_of(task), catalog_of(task))

    return task.remember(f"pool {chosen}", [pools, cases, catalog], make)


@step(tables.POOL_QUALITY, partitioning=BY_POOL, needs=[catalog, cases, pools])
def pool_quality(task: Task) -> pl.DataFrame:
    if (pool := pool_of(task)).is_open:
        raise Skipped("It has no candidates.")
    return tables.POOL_QUALITY.frame([measure_pool(pool)])


def _retriever_settings(study: Study, part: Part) -> RetrieverSpec:
    return study.retrievers[part[0]]


@step(
    tables.RETRIEVER_RECALL,
    partitioning=BY_RETRIEVER,
    needs=[cases, *needs_of_retriever(_retriever_settings)],
    settings=lambda study, part: _retriever_settings(study, part).retriever_settings,
    version="8e580eb476f50715",
)
def retriever_recall(task: Task) -> pl.DataFrame:
    retriever = retriever_of(task, _retriever_settings(task.study, task.part))
    assert retriever
    return tables.RETRIEVER_RECALL.frame(
        recall_by_size(retriever, cases_of(task), catalog_of(task))
    )


def _prompt_settings(study: Study, part: Part) -> Any:
    return study.prompts, study.list_length


@step(
    tables.PROMPTS,
    needs=[catalog, cases, files_named_by(_prompt_settings)],
    settings=_prompt_settings,
)
def prompts(task: Task) -> pl.DataFrame:
    if task.study.prompts is None:
        return own_prompts(task.read(cases), catalog_of(task), task.study.list_length)
    return archived_prompts(task.read(cases), task.study.prompts, Sources(task.home).locate)
