"""The tables `pool_quality` and `retriever_recall`: how many of the targets retrievers find."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
import polars as pl

from crs_assets.catalog.items import Catalog
from crs_assets.columns import POOL, integer, number, text
from crs_assets.core.step import step
from crs_assets.core.storage.formats import Table
from crs_assets.errors import Skipped
from crs_assets.evaluation.figures import Figure, chart_of, distinct, legend_of, lines
from crs_assets.evaluation.metrics import IDEAL_GAINS
from crs_assets.evaluation.paper_table import CellWriter, PaperTable, number_cell, text_cell
from crs_assets.evaluation.topic import Topic, require
from crs_assets.recommenders.accuracy import mean_over_unnamed, target_grid
from crs_assets.recommenders.pools import ScoredPool
from crs_assets.recommenders.retrieval import scored_pool
from crs_assets.study.components.assets import Examples, Items
from crs_assets.study.components.metric import NO_TARGET
from crs_assets.study.components.queries import Example
from crs_assets.study.components.retriever import Retriever
from crs_assets.study.partitionings import BY_POOL, BY_RETRIEVER

SIZES = (10, 25, 50, 100, 250, 500, 1000)
POOL_QUALITY = Table(
    "pool_quality",
    "How many targets each pool holds, and so the best score that a reranker can reach.",
    {
        **POOL,
        "n_cases": integer("Number of cases"),
        "mean_size": number("Mean number of candidates"),
        "recall": number("Mean share of a case's targets that are in the pool"),
        "hit": number("Share of cases with at least one target in the pool"),
        "oracle_ndcg_10": number("NDCG@10 of a perfect ordering of the pool"),
        "n_unnamed": integer("Number of cases whose text names no target"),
        "recall_unnamed": number("Recall over those cases"),
        "index_recall": number("Mean share of an exact search's candidates; null if it was exact"),
    },
)
RETRIEVER_RECALL = Table(
    "retriever_recall",
    "The recall that each retriever would reach with pools of several sizes.",
    {
        "retriever": text("Its name, or its first pool's key where two differ only in settings"),
        "size": integer("Number of candidates"),
        "recall": number("Mean share of a case's targets that are among them"),
        "recall_unnamed": number("The same over the cases whose text names no target"),
    },
)


@step(POOL_QUALITY, "retrieval", BY_POOL)
def pool_quality(pool: Annotated[ScoredPool, scored_pool]) -> pl.DataFrame:
    if pool.is_open:
        raise Skipped("It has no candidates.")
    return POOL_QUALITY.frame([measure_pool(pool)])


def measure_pool(pool: ScoredPool) -> dict[str, Any]:
    cases = pool.cases
    indexes = np.array([case.index for case in cases])
    targets = target_grid(cases, pool.catalog)[indexes]
    n_targets = (targets != NO_TARGET).sum(axis=1)
    found = pool.holds(indexes[:, None], targets).sum(axis=1)
    best_in_pool, best = (IDEAL_GAINS[np.minimum(n, 10)] for n in (found, n_targets))
    return {
        "n_cases": len(cases),
        "mean_size": float(np.mean([pool.n_members(case) for case in cases])),
        "recall": float(np.mean(found / n_targets)),
        "hit": float(np.mean(found > 0)),
        "oracle_ndcg_10": float(np.mean(best_in_pool / best)),
        "n_unnamed": sum(not case.names_target for case in cases),
        "recall_unnamed": mean_over_unnamed(found / n_targets, cases),
        "index_recall": pool.index_recall,
    }


@step(RETRIEVER_RECALL, "retrieval", BY_RETRIEVER, version="1")
def retriever_recall(
    retriever: Annotated[Retriever, lambda study, part: study.retrievers[part[0]].as_used],
    examples: Examples,
    items: Items,
) -> pl.DataFrame:
    return RETRIEVER_RECALL.frame(recall_by_size(retriever, examples, items))


def recall_by_size(
    retriever: Retriever, cases: Sequence[Example], catalog: Catalog
) -> list[dict[str, Any]]:
    sizes = [size for size in SIZES if size < len(catalog.ids)] or [len(catalog.ids)]
    grid, recalls = target_grid(cases, catalog), []
    found = retriever.retrieve([case.query for case in cases], sizes[-1])
    longest = max(1, *map(len, found))
    sizes = [size for size in sizes if size <= longest] or [longest]
    for case, items in zip(cases, found, strict=True):
        targets = grid[case.index][grid[case.index] != NO_TARGET]
        is_hit = catalog.scored_positions[items][:, None] == targets
        recalls.append([is_hit[:size].any(axis=0).mean() for size in sizes])
    return [
        {"size": size, "recall": shares.mean(), "recall_unnamed": mean_over_unnamed(shares, cases)}
        for size, shares in zip(sizes, np.array(recalls).T, strict=True)
    ]


def _best_first(retriever_recall: pl.DataFrame) -> pl.DataFrame:
    rows = require(retriever_recall, "No retriever has been measured.")
    return rows.sort(-pl.col("recall").mean().round(9).over("retriever"), "retriever", "size")


def _both_recalls(size: int) -> CellWriter:
    whole, unnamed = number_cell(f"recall:{size}", 3), number_cell(f"recall_unnamed:{size}", 3)
    return lambda row: f"{whole(row)} ({unnamed(row)})"


def _table(retriever_recall: pl.DataFrame) -> PaperTable:
    rows = _best_first(retriever_recall)
    wide = rows.pivot("size", index="retriever", values=["recall", "recall_unnamed"], separator=":")
    columns = {"Retriever": text_cell("retriever")}
    columns |= {str(size): _both_recalls(size) for size in rows["size"]}
    caption = "Recall of each retriever by size of pool, and in brackets over the cases whose text "
    return PaperTable(f"{caption}names no target.", wide, columns)


def _figure(retriever_recall: pl.DataFrame) -> Figure:
    import altair as alt

    legend = legend_of(rows := _best_first(retriever_recall), "retriever")
    x = alt.X("size:Q", title="Candidates").scale(type="log", nice=False, padding=10)
    x = x.axis(values=distinct(rows, "size"), format="d", labelOverlap=False)

    def panel(metric: str, title: str) -> Any:
        y = alt.Y(f"{metric}:Q", title="Recall").scale(domain=[0, 1])
        chart = lines(chart_of(rows, "retriever", "size", metric), legend, x, y)
        heading = alt.Title(title, fontSize=12, fontWeight=400, offset=4)
        return chart.properties(width=280, height=320, title=heading)

    unnamed = panel("recall_unnamed", "Cases whose text names no target")
    chart = alt.hconcat(panel("recall", "All cases"), unnamed)
    return chart, "Recall is the mean share of a case's targets that are in the pool."


TOPIC = Topic(
    "recall_by_size",
    _table,
    _figure,
    "How many targets each retriever finds, by size of pool",
    cells=False,
    place=120,
)
