"""The tables of the paper's questions and of all runs, and the list of every table."""

from collections.abc import Callable

import polars as pl

from crs_assets.reporting.audit_tables import audit, clean_leaderboard, miss_causes, next_turn
from crs_assets.reporting.crag_tables import crag_by_k, crag_steps, linking
from crs_assets.reporting.further_tables import baselines, consensus, position_bias, recall_by_size
from crs_assets.reporting.request_tables import OF_REQUESTS
from crs_assets.reporting.results import Results
from crs_assets.reporting.table_parts import (
    LABELS,
    by_pool,
    interval,
    method_of,
    number,
    scope_of,
    starred,
)
from crs_assets.reporting.typesetting import Cell, PaperTable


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
    return PaperTable(f"All runs. {method_of(results)}", results.runs, LABELS | columns, 2)


def rq1_models(results: Results) -> PaperTable:
    rows, main = results.models(), results.main_pool
    metrics = ["ndcg_10", "ndcg_10_low", "ndcg_10_high", "p_holm"]
    others = ["hit_10", "coverage_10", "popularity_10"]
    wide = by_pool(rows, metrics + others, sort_by=f"ndcg_10:{main}")
    columns = {"Model": LABELS["Model"]}
    for pool in rows["pool"].unique(maintain_order=True):
        columns[f"NDCG@10, {pool}"] = starred(f"ndcg_10:{pool}", f"p_holm:{pool}")
    columns |= {
        "95% interval": interval(f"ndcg_10_low:{main}", f"ndcg_10_high:{main}"),
        "Hit@10": number(f"hit_10:{main}"),
        "Coverage@10": number(f"coverage_10:{main}"),
        "Popularity@10": number(f"popularity_10:{main}", 2),
    }
    caption = f"Models zero-shot and on a pool. The last four columns are for {main}."
    return PaperTable(f"{caption} {method_of(results)}", wide, columns)


def rq2_pool_size(results: Results) -> PaperTable:
    rows = results.pool_sizes()
    wide = by_pool(rows, ["ndcg_10", "p_holm"], sort_by=f"ndcg_10:{results.main_pool}")
    pools = rows["pool"].unique(maintain_order=True)
    columns = {pool: starred(f"ndcg_10:{pool}", f"p_holm:{pool}") for pool in pools}
    caption = f"NDCG@10 by size of pool. {method_of(results)}"
    return PaperTable(caption, wide, {"Model": LABELS["Model"], **columns})


def rq3_retrievers(results: Results) -> PaperTable:
    rows = results.retrievers().with_columns(column="ndcg_10:" + pl.col("model"))
    wide = rows.pivot("column", index=["pool", "recall", "oracle_ndcg_10"], values="ndcg_10")
    columns = {
        "Pool": LABELS["Pool"],
        "Recall": number("recall"),
        "Oracle NDCG@10": number("oracle_ndcg_10"),
        **{model: number(f"ndcg_10:{model}") for model in rows["model"]},
    }
    caption = "What each retriever's pool holds, and the NDCG@10 of each model that reranks it."
    return PaperTable(f"{caption} {scope_of(results)}", wide, columns)


def rq4_stability(results: Results) -> PaperTable:
    rows = results.temperatures()
    columns: dict[str, Cell] = {
        "Model": LABELS["Model"],
        "Temperature": lambda row: f"{row['temperature']:g}",
        "NDCG@10": number("ndcg_10"),
        "Its deviation": number("ndcg_10_std"),
        "Jaccard distance": number("jaccard_distance"),
        "Position distance": number("position_distance"),
        "Exact agreement": number("exact_agreement"),
        "Valid lists": number("valid_share", 2),
        "Jaccard, valid": number("jaccard_distance_valid"),
    }
    caption = (
        f"Stability over {rows['n_trials'][0]} trials of each of {rows['n_cases'][0]} cases, with "
        "strict scoring. Two empty lists count as agreeing, except in the last column."
    )
    return PaperTable(caption, rows, columns)


def scoring(results: Results) -> PaperTable:
    raw = results.leaderboard.filter(scoring="raw").select(
        "model", "pool", "in_pool_share", "in_catalog_share", raw_ndcg_10="ndcg_10"
    )
    strict = results.runs.select(
        "model", "pool", "n_empty", "n_truncated", strict_ndcg_10="ndcg_10"
    )
    resolved = results.leaderboard.filter(scoring="resolved").select(
        "model", "pool", resolved_ndcg_10="ndcg_10"
    )
    columns = {
        "Raw NDCG@10": number("raw_ndcg_10"),
        "Strict NDCG@10": number("strict_ndcg_10"),
        "Resolved NDCG@10": number("resolved_ndcg_10"),
        "In pool": number("in_pool_share"),
        "In catalogue": number("in_catalog_share"),
        "Empty": number("n_empty", 0),
        "Cut off": number("n_truncated", 0),
    }
    caption = "The three scorings, and the share of listed titles that are valid."
    rows = strict.join(
        raw.join(resolved, ["model", "pool"]), ["model", "pool"], maintain_order="left"
    )
    return PaperTable(caption, rows, LABELS | columns, 2)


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
    return PaperTable(f"Which items each run lists. {scope_of(results)}", rows, LABELS | columns, 2)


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
        next_turn,
        audit,
        clean_leaderboard,
        miss_causes,
        crag_by_k,
        crag_steps,
        linking,
        *OF_REQUESTS,
    )
}
