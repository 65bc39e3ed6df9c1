"""What each table shows."""

from collections.abc import Callable
from operator import itemgetter

import polars as pl

from crs_assets.reporting.results import ALPHA, Results
from crs_assets.reporting.typesetting import Cell, PaperTable, Row

_ABSENT = "–"
_LABELS: dict[str, Cell] = {"Model": itemgetter("model"), "Pool": itemgetter("pool")}


def number(column: str, decimals: int = 4) -> Cell:
    return lambda row: _ABSENT if row.get(column) is None else f"{row[column]:.{decimals}f}"


def starred(column: str, p_column: str) -> Cell:
    def write(row: Row) -> str:
        is_significant = row.get(p_column) is not None and row[p_column] < ALPHA
        return number(column)(row) + "*" * is_significant

    return write


def interval(low: str, high: str) -> Cell:
    return lambda row: _ABSENT if row.get(low) is None else f"[{row[low]:.3f}, {row[high]:.3f}]"


def leaderboard(results: Results) -> PaperTable:
    columns = {
        "NDCG@10": starred("ndcg_10", "p_holm"),
        "95% interval": interval("ndcg_10_low", "ndcg_10_high"),
        "Hit@10": number("hit_10"),
        "MRR@10": number("mrr_10"),
        "Precision@10": number("precision_10"),
        "Recall@10": number("recall_10"),
        "F1@10": number("f1_10"),
    }
    return PaperTable(f"All runs. {_method(results)}", results.runs, _LABELS | columns, 2)


def rq1_models(results: Results) -> PaperTable:
    rows, main = results.models(), results.main_pool
    metrics = ["ndcg_10", "ndcg_10_low", "ndcg_10_high", "p_holm"]
    others = ["hit_10", "coverage_10", "popularity_10"]
    wide = _by_pool(rows, metrics + others, sort_by=f"ndcg_10:{main}")
    columns = {"Model": _LABELS["Model"]}
    for pool in rows["pool"].unique(maintain_order=True):
        columns[f"NDCG@10, {pool}"] = starred(f"ndcg_10:{pool}", f"p_holm:{pool}")
    columns |= {
        "95% interval": interval(f"ndcg_10_low:{main}", f"ndcg_10_high:{main}"),
        "Hit@10": number(f"hit_10:{main}"),
        "Coverage@10": number(f"coverage_10:{main}"),
        "Popularity@10": number(f"popularity_10:{main}", 2),
    }
    caption = f"Models zero-shot and on a pool. The last four columns are for {main}."
    return PaperTable(f"{caption} {_method(results)}", wide, columns)


def rq2_pool_size(results: Results) -> PaperTable:
    rows = results.pool_sizes()
    wide = _by_pool(rows, ["ndcg_10", "p_holm"], sort_by=f"ndcg_10:{results.main_pool}")
    pools = rows["pool"].unique(maintain_order=True)
    columns = {pool: starred(f"ndcg_10:{pool}", f"p_holm:{pool}") for pool in pools}
    caption = f"NDCG@10 by size of pool. {_method(results)}"
    return PaperTable(caption, wide, {"Model": _LABELS["Model"], **columns})


def rq3_retrievers(results: Results) -> PaperTable:
    rows = results.retrievers().with_columns(column="ndcg_10:" + pl.col("model"))
    wide = rows.pivot("column", index=["pool", "recall", "oracle_ndcg_10"], values="ndcg_10")
    columns = {
        "Pool": _LABELS["Pool"],
        "Recall": number("recall"),
        "Oracle NDCG@10": number("oracle_ndcg_10"),
        **{model: number(f"ndcg_10:{model}") for model in rows["model"]},
    }
    caption = "What each retriever's pool holds, and the NDCG@10 of each model that reranks it."
    return PaperTable(f"{caption} {_scope(results)}", wide, columns)


def rq4_stability(results: Results) -> PaperTable:
    rows = results.temperatures()
    columns: dict[str, Cell] = {
        "Model": _LABELS["Model"],
        "Temperature": lambda row: f"{row['temperature']:g}",
        "NDCG@10": number("ndcg_10"),
        "Its deviation": number("ndcg_10_std"),
        "Jaccard distance": number("jaccard_distance"),
        "Position distance": number("position_distance"),
        "Exact agreement": number("exact_agreement"),
    }
    caption = (
        f"Stability over {rows['n_trials'][0]} trials of each of {rows['n_cases'][0]} cases, with "
        "strict scoring. Two empty lists count as agreeing."
    )
    return PaperTable(caption, rows, columns)


def scoring(results: Results) -> PaperTable:
    raw = results.leaderboard.filter(scoring="raw").select(
        "model", "pool", "in_pool_share", "in_catalog_share", raw_ndcg_10="ndcg_10"
    )
    strict = results.runs.select(
        "model", "pool", "n_empty", "n_truncated", strict_ndcg_10="ndcg_10"
    )
    columns = {
        "Raw NDCG@10": number("raw_ndcg_10"),
        "Strict NDCG@10": number("strict_ndcg_10"),
        "In pool": number("in_pool_share"),
        "In catalogue": number("in_catalog_share"),
        "Empty": number("n_empty", 0),
        "Cut off": number("n_truncated", 0),
    }
    caption = "Raw and strict scoring, and the share of listed titles that are valid."
    rows = strict.join(raw, on=["model", "pool"], maintain_order="left")
    return PaperTable(caption, rows, _LABELS | columns, 2)


def beyond_accuracy(results: Results) -> PaperTable:
    metrics = {
        "Coverage@10": "coverage_10",
        "Popularity@10": "popularity_10",
        "Gini": "gini",
        "Entropy": "item_entropy",
        "Tail share": "tail_share",
        "Genre coverage": "genre_coverage",
        "Genre entropy": "genre_entropy",
        "Token entropy": "token_entropy",
        "Distinct tokens": "distinct_token_share",
    }
    columns = {heading: number(metric, 3) for heading, metric in metrics.items()}
    rows = results.runs.select("model", "pool", *metrics.values())
    return PaperTable(f"Which items each run lists. {_scope(results)}", rows, _LABELS | columns, 2)


def baselines(results: Results) -> PaperTable:
    rows = results.baselines()
    pools = rows["pool"].unique(maintain_order=True)
    others = {"Hit@10": "hit_10", "MRR@10": "mrr_10", "Recall@10": "recall_10"}
    others["NDCG@10, unnamed"] = "ndcg_10_unnamed"
    wide = _by_pool(rows, ["ndcg_10", *others.values()], sort_by=f"ndcg_10:{pools[0]}")
    columns = {
        "Model": _LABELS["Model"],
        **{pool: number(f"ndcg_10:{pool}") for pool in pools},
        **{heading: number(f"{metric}:{pools[0]}") for heading, metric in others.items()},
    }
    caption = (
        f"NDCG@10 of the baselines by pool. The last four columns are for {pools[0]}; unnamed are "
        f"the {rows['n_unnamed'][0]} cases whose text names no target."
    )
    return PaperTable(f"{caption} {_scope(results)}", wide, columns)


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
        "Model": _LABELS["Model"],
        "Temperature": lambda row: f"{row['temperature']:g}",
        "Calls": number("samples", 0),
        "Cost, $": number("cost", 5),
        "NDCG@10": number("ndcg_10"),
        "Jaccard distance": number("jaccard_distance"),
        "Its change": lambda row: _ABSENT if row["change"] is None else f"{row['change']:+.0%}",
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
    columns = {
        **_LABELS,
        "Order": itemgetter("order"),
        **{str(band): number(f"lift:{band}", 2) for band in rows["band"].unique().sort()},
        "First, from band 1": number("first_choice_lift:1", 2),
    }
    caption = (
        "How many times as often as the average candidate one is listed, by its band of places in "
        "the prompt. In a ranked pool, the place also tells of relevance."
    )
    return PaperTable(caption, wide, columns, 3)


TABLES: dict[str, Callable[[Results], PaperTable]] = {
    table.__name__: table
    for table in (
        rq1_models,
        rq2_pool_size,
        rq3_retrievers,
        rq4_stability,
        leaderboard,
        scoring,
        beyond_accuracy,
        baselines,
        recall_by_size,
        consensus,
        position_bias,
    )
}


def _by_pool(rows: pl.DataFrame, metrics: list[str], sort_by: str) -> pl.DataFrame:
    """One row for each model, with columns named metric:pool."""
    wide = rows.pivot("pool", index="model", values=metrics, separator=":")
    order = sort_by if sort_by in wide.columns else wide.columns[1]
    return wide.sort(order, descending=True, nulls_last=True, maintain_order=True)


def _scope(results: Results) -> str:
    return f"Strict scoring over {results.runs['n_cases'][0]} cases."


def _method(results: Results) -> str:
    if results.significance.is_empty() or not (test := results.study.significance):
        return _scope(results)
    return (
        f"{_scope(results)} * Better than {test.baseline} on {test.pool} "
        f"(one-sided Wilcoxon, Holm p < {ALPHA})."
    )
