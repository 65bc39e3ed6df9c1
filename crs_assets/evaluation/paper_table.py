"""A table for a paper, and the functions that write its cells."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

CellWriter = Callable[[dict[str, Any]], str]
"""A function that writes one cell from its row."""
ABSENT, QUOTED = "–", "‡"


class Emphasised(str):
    """A cell whose leading number is bold or underlined, where the format can show that."""

    style: Literal["bold", "underlined"]


def emphasised(text: str, style: Literal["bold", "underlined"]) -> str:
    cell = Emphasised(text)
    cell.style = style
    return cell


class Cited(str):
    """The name of a row that is quoted from other papers, with their keys in a bibliography."""

    keys: Sequence[str]


def cited(text: str, keys: Sequence[str]) -> str:
    cell = Cited(text)
    cell.keys = keys
    return cell


@dataclass(frozen=True)
class PaperTable:
    """A table for a paper: its caption, its data, and how to write each printed column."""

    caption: str
    data: pl.DataFrame
    """The unrounded values, as the CSV file has them."""
    columns: Mapping[str, CellWriter]
    """The heading of each printed column, and how to write its cells."""
    n_labels: int = 1
    """How many of the first columns hold text."""
    has_groups: bool = False
    """Whether headings after the labels read "group: column", which LaTeX sets on two lines."""

    @property
    def rows(self) -> list[list[str]]:
        return [[write(row) for write in self.columns.values()] for row in self.data.to_dicts()]


def text_cell(column: str, form: str = "") -> CellWriter:
    """Write a column's value, with a format specification if one is given. Null is a dash."""
    return lambda row: ABSENT if row.get(column) is None else format(row[column], form)


def number_cell(column: str, decimals: int = 4) -> CellWriter:
    return text_cell(column, f".{decimals}f")


def starred_cell(column: str, flag: str = "is_better", decimals: int = 4) -> CellWriter:
    """Write a number, with a star if the run is better than the baseline."""
    mean = number_cell(column, decimals)
    return lambda row: f"{mean(row)}*" if row.get(flag) else mean(row)


def interval_cell(low: str, high: str, decimals: int = 3) -> CellWriter:
    first, last = number_cell(low, decimals), number_cell(high, decimals)
    return lambda row: ABSENT if row.get(low) is None else f"[{first(row)}, {last(row)}]"


def estimate_cell(name: str, decimals: int = 3) -> CellWriter:
    """Write a number, followed by its interval if it has one."""
    mean, ends = number_cell(name, decimals), interval_cell(f"{name}_low", f"{name}_high", decimals)
    return lambda row: mean(row) if row[f"{name}_low"] is None else f"{mean(row)} {ends(row)}"


def by_pool(rows: pl.DataFrame, metrics: list[str], sort_by: str) -> pl.DataFrame:
    """Pivot runs into one row for each model, with columns named metric:pool."""
    wide = rows.pivot("pool", index="model", values=metrics, separator=":")
    order = sort_by if sort_by in wide.columns else wide.columns[1]
    return wide.sort(order, descending=True, nulls_last=True, maintain_order=True)


MODEL_LABEL = {"Model": text_cell("model")}
RUN_LABELS = MODEL_LABEL | {"Pool": text_cell("pool")}


def metric_heading(column: str) -> str:
    """Write a column of `scores` as papers do: ndcg_10 is NDCG@10."""
    parts = re.fullmatch(r"(hit|mrr|precision|recall|f1|ndcg)_(\d+)(_no_repeats)?", column)
    if not parts:
        return column
    name = parts[1].upper() if parts[1] in ("mrr", "ndcg") else parts[1].capitalize()
    return f"{name}@{parts[2]} without repeats" if parts[3] else f"{name}@{parts[2]}"


def metric_cell(name: str) -> CellWriter:
    """Write a metric's mean to four decimals, followed by its interval or a dash."""
    mean, ends = number_cell(name), interval_cell(f"{name}_low", f"{name}_high")
    return lambda row: ABSENT if row[name] is None else f"{mean(row)} {ends(row)}"
