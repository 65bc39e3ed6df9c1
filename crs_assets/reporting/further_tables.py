"""The tables that go beyond the paper's four questions: of retrieval, and of decoding."""

from operator import itemgetter

import polars as pl

from crs_assets.reporting.results import Results
from crs_assets.reporting.table_parts import ABSENT, LABELS, by_pool, number, scope_of
from crs_assets.reporting.typesetting import Cell, PaperTable


def baselines(results: Results) -> PaperTable:
    rows = results.baselines()
    pools = rows["pool"].unique(maintain_order=True)
    others = {"Hit@10": "hit_10", "MRR@10": "mrr_10", "Recall@10": "recall_10"}
    others["NDCG@10, unnamed"] = "ndcg_10_unnamed"
    wide = by_pool(rows, ["ndcg_10", *others.values()], sort_by=f"ndcg_10:{pools[0]}")
    columns = {
        "Model": LABELS["Model"],
        **{pool: number(f"ndcg_10:{pool}") for pool in pools},
        **{heading: number(f"{metric}:{pools[0]}") for heading, metric in others.items()},
    }
    caption = (
        f"NDCG@10 of the baselines by pool. The last four columns are for {pools[0]}; unnamed are "
        f"the {rows['n_unnamed'][0]} cases whose text names no target."
    )
    return PaperTable(f"{caption} {scope_of(results)}", wide, columns)


def recall_by_size(results: Results) -> PaperTable:
    rows = results.recalls()
    wide = rows.pivot("size", index="retriever", values=["recall", "recall_unnamed"], separator=":")

    def both(size: int) -> Cell:
        whole, unnamed = number(f"recall:{size}", 3), number(f"recall_unnamed:{size}", 3)
        return lambda row: f"{whole(row)} ({unnamed(row)})"

    columns = {str(size): both(size) for size in rows["size"]}
    caption = (
        "Recall of each retriever by size of pool, and in brackets over the cases whose text names "
        "no target."
    )
    return PaperTable(caption, wide, {"Retriever": itemgetter("retriever"), **columns})


def consensus(results: Results) -> PaperTable:
    single = pl.col("jaccard_distance").first().over("model", "temperature")
    change = pl.when(single > 0).then(pl.col("jaccard_distance") / single - 1)
    columns: dict[str, Cell] = {
        "Model": LABELS["Model"],
        "Temperature": lambda row: f"{row['temperature']:g}",
        "Calls": number("samples", 0),
        "Cost, $": number("cost", 5),
        "NDCG@10": number("ndcg_10"),
        "Jaccard distance": number("jaccard_distance"),
        "Its change": lambda row: ABSENT if row["change"] is None else f"{row['change']:+.0%}",
        "Position distance": number("position_distance"),
    }
    caption = (
        "Each answer as the reciprocal rank fusion of several stability trials, with the calls and "
        "the cost of one such answer. Strict scoring."
    )
    return PaperTable(caption, results.fused_samples().with_columns(change=change), columns)


def position_bias(results: Results) -> PaperTable:
    rows, lifts = results.positions(), ["lift", "first_choice_lift"]
    wide = rows.pivot("band", index=["model", "pool", "order"], values=lifts, separator=":")
    columns: dict[str, Cell] = {
        **LABELS,
        "Order": itemgetter("order"),
        **{str(band): number(f"lift:{band}", 2) for band in rows["band"].unique().sort()},
        "First, from band 1": number("first_choice_lift:1", 2),
    }
    caption = (
        "How many times as often as the average candidate one is listed, by its band of places in "
        "the prompt. In a ranked pool, the place also tells of relevance."
    )
    return PaperTable(caption, wide, columns, 3)
