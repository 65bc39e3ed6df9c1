"""The tables of requests with conditions."""

from operator import itemgetter

import polars as pl

from crs_assets.errors import Skipped
from crs_assets.reporting.results import Results
from crs_assets.reporting.table_parts import LABELS, interval, number
from crs_assets.reporting.typesetting import Cell, PaperTable

_METRICS = {
    "Condition match": "condition_match_rate",
    "Precision": "precision",
    "Recall": "recall",
    "No recommendation": "fail_to_recommend_rate",
}
_METHOD = "Resolved scoring. Intervals are 95%, and resample users."


def request_summary(results: Results) -> PaperTable:
    return _table("By kind of request.", results.request_kinds(), {})


def request_conditions(results: Results) -> PaperTable:
    return _by(results, "By number of conditions.", "Conditions", ["n_conditions"])


def request_history(results: Results) -> PaperTable:
    return _by(results, "With and without the user's history.", "History", ["history"])


def request_groups(results: Results) -> PaperTable:
    return _by(
        results, "By the group of the user who asks.", "Group", ["gender", "age", "occupation"]
    )


def _by(results: Results, caption: str, heading: str, dimensions: list[str]) -> PaperTable:
    rows = results.request_breakdown.filter(pl.col("dimension").is_in(dimensions))
    if rows.is_empty():
        raise Skipped("It takes `requests`, and for groups a dataset with demographics.")
    label = "{dimension}: {value}" if len(dimensions) > 1 else "{value}"
    return _table(caption, rows, {heading: label.format_map})


def _table(caption: str, rows: pl.DataFrame, more: dict[str, Cell]) -> PaperTable:
    labels = LABELS | {"Kind": itemgetter("kind")} | more
    columns = labels | {"Cases": number("n_cases", 0)}
    columns |= {heading: _with_interval(name) for heading, name in _METRICS.items()}
    return PaperTable(f"{caption} {_METHOD}", rows, columns, len(labels))


def _with_interval(name: str) -> Cell:
    mean, ends = number(name, 3), interval(f"{name}_low", f"{name}_high")
    return lambda row: mean(row) if row[f"{name}_low"] is None else f"{mean(row)} {ends(row)}"


OF_REQUESTS = (request_summary, request_conditions, request_history, request_groups)
