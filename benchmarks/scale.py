"""Retrieval over a large catalogue, and the closed form of EASE against RecBole's."""

import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measuring import Figure, crs, median_seconds
from crs_assets.catalog.items import Catalog, catalog_table
from crs_assets.evaluation.pool_quality import measure_pool
from crs_assets.recommenders.pools import POOLS, Pool, ScoredPool, pool_table
from crs_assets.recommenders.retrievers.semantic import IndexKind, VectorIndex, by_taste
from crs_assets.recommenders.trainable.linear import count_matrix, fit_ease
from crs_assets.recommenders.trainable.recbole.inputs import Split, using_recbole
from crs_assets.recommenders.trainable.recbole.network import RecBoleNetwork
from crs_assets.study.components.kinds import pool_spec
from crs_assets.study.components.learner import Card
from crs_assets.study.components.queries import Example

N_ITEMS, N_CASES, WIDTH, N_TOPICS = 200_000, 10_000, 768, 1_000


def scale_index(folder: Path) -> Iterator[Figure]:
    kinds: list[IndexKind] = ["auto", "exact"]
    for kind in kinds:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            seconds, gigabytes, recall = process.submit(_build_pools, kind).result()
        yield Figure(f"pools of 250 for 10,000 cases of 200,000 items, index: {kind}", seconds, "s")
        yield Figure("  peak memory", gigabytes, "GB", at_most=4)
        if recall is not None:
            yield Figure("  share of the exact pools that it finds", recall, "", at_least=0.9)


def _build_pools(kind: IndexKind) -> tuple[float, float, float | None]:
    random = np.random.default_rng(0)
    catalog = Catalog(catalog_table({str(item): f"Item {item}" for item in range(N_ITEMS)}))
    vectors = _clustered_vectors(random)
    cases = []
    for index in range(N_CASES):
        *liked, disliked, target = map(str, random.choice(N_ITEMS, 5, replace=False))
        cases.append(Example(index, str(index), liked, [disliked], targets=[target]))
    started, spec = time.perf_counter(), pool_spec({"retriever": "semantic", "size": 250})
    retriever = by_taste(catalog, VectorIndex(vectors, kind), dislike_weight=0.5)
    table = pool_table(spec, cases, catalog, retriever)
    POOLS.encode(table.with_columns(pool=pl.lit("large")))
    quality = measure_pool(ScoredPool(Pool(spec, table, cases, catalog), cases))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - started, peak / 1e9, quality["index_recall"]


def _clustered_vectors(random: np.random.Generator) -> np.ndarray:
    """Each is one of a thousand topics, plus noise of the same length."""
    vectors = random.standard_normal((N_ITEMS, WIDTH), np.float32)
    topics = random.standard_normal((N_TOPICS, WIDTH), np.float32)
    for block in np.split(vectors, N_ITEMS // N_TOPICS):
        block += topics
        block /= np.linalg.norm(block, axis=1, keepdims=True)
    return vectors


def ease(folder: Path) -> Iterator[Figure]:
    if not os.environ.get("CRS_SOURCES"):
        print("ease: skipped, since CRS_SOURCES is not set")
        return
    crs("run", "paper", "--select", "atomic_files", CRS_HOME=str(folder))
    catalog, interactions = (
        pl.read_parquet(folder / f"data/tables/paper/{name}/all.parquet")
        for name in ("catalog", "interactions")
    )
    paths = folder.glob("data/files/paper/atomic_files/general.*")
    files = {path.name.removeprefix("general"): path.read_bytes() for path in paths}
    data = Split(Catalog(catalog), files)
    card = Card(baseline="ease", origin="trained", fitted_on="", settings={"reg_weight": 100.0})
    card.knows_whole_catalog = False  # As in the paper, which spares RecBole the unused items.
    with using_recbole("ease"):
        built = RecBoleNetwork.build(card, data)
        theirs = median_seconds(lambda: type(built.model)(built.config, built.dataset))
    ours = median_seconds(lambda: fit_ease(count_matrix(interactions, data.catalog), 100.0))
    name = f"EASE on the paper's split: {ours:.1f} s, against RecBole's {theirs:.1f} s"
    yield Figure(name, theirs / ours, "times", at_least=3)
