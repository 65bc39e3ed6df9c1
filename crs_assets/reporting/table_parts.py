"""The ways to write a cell, and the sentences that captions share."""

from operator import itemgetter

import polars as pl

from crs_assets.metrics.statistics import ALPHA
from crs_assets.reporting.results import Results
from crs_assets.reporting.typesetting import Cell, Row

ABSENT = "–"
LABELS: dict[str, Cell] = {"Model": itemgetter("model"), "Pool": itemgetter("pool")}


def number(column: str, decimals: int = 4) -> Cell:
    return lambda row: ABSENT if row.get(column) is None else f"{row[column]:.{decimals}f}"


def starred(column: str, p_column: str) -> Cell:
    def write(row: Row) -> str:
        is_significant = row.get(p_column) is not None and row[p_column] < ALPHA
        return number(column)(row) + "*" * is_significant

    return write


def interval(low: str, high: str) -> Cell:
    return lambda row: ABSENT if row.get(low) is None else f"[{row[low]:.3f}, {row[high]:.3f}]"


def by_pool(rows: pl.DataFrame, metrics: list[str], sort_by: str) -> pl.DataFrame:
    """One row for each model, with columns named metric:pool."""
    wide = rows.pivot("pool", index="model", values=metrics, separator=":")
    order = sort_by if sort_by in wide.columns else wide.columns[1]
    return wide.sort(order, descending=True, nulls_last=True, maintain_order=True)


def scope_of(results: Results) -> str:
    return f"Strict scoring over {results.runs['n_cases'][0]} cases."


def method_of(results: Results) -> str:
    if results.significance.is_empty() or not (test := results.study.significance):
        return scope_of(results)
    return (
        f"{scope_of(results)} * Better than {test.baseline} on {test.pool} "
        f"(one-sided Wilcoxon, Holm p < {ALPHA})."
    )
