"""The column types, key columns and cut-offs that many tables share."""

from collections.abc import Mapping
from typing import Literal, get_args

import polars as pl

from crs_assets.core.storage.formats import Column

CUTOFFS = (1, 5, 10)
LIST_LENGTH = CUTOFFS[-1]
TURN_CUTOFFS = (1, 10, 50)
LONGEST_LIST = TURN_CUTOFFS[-1]
ScoringName = Literal["raw", "strict", "resolved"]
SCORINGS: tuple[ScoringName, ...] = get_args(ScoringName)


def text(comment: str) -> Column:
    return Column(pl.String, comment)


def texts(comment: str) -> Column:
    return Column(pl.List(pl.String), comment)


def texts_by_message(comment: str) -> Column:
    return Column(pl.List(pl.List(pl.String)), comment)


def integer(comment: str) -> Column:
    return Column(pl.Int64, comment)


def number(comment: str) -> Column:
    return Column(pl.Float64, comment)


def flag(comment: str) -> Column:
    return Column(pl.Boolean, comment)


def messages(comment: str) -> Column:
    return Column(pl.List(pl.Struct({"role": pl.String, "content": pl.String})), comment)


def with_interval(name: str, comment: str) -> dict[str, Column]:
    return {
        name: number(comment),
        f"{name}_low": number(f"Lower end of the 95% interval of {name}"),
        f"{name}_high": number(f"Upper end of the 95% interval of {name}"),
    }


def with_intervals(comments: Mapping[str, str], prefix: str = "") -> dict[str, Column]:
    """Give each name its three columns: the mean, and the two ends of its interval."""
    return {
        column: declared
        for name, comment in comments.items()
        for column, declared in with_interval(name, prefix + comment).items()
    }


MODEL = {"model": text("The model's key in the study")}
POOL = {"pool": text("The pool's key in the study")}
TEMPERATURE = {"temperature": number("Sampling temperature")}
PIPELINE = {"pipeline": text("The pipeline's key in the study")}
CASE = {"case_index": integer("The case's position among the test cases, from 0")}
REPEAT = {"repeat": integer("Which repeat of the case's conversation, from 0")}
TRIAL = {"trial": integer("Which repeat of the same request, from 0")}
SCORING = {
    "scoring": text(
        "raw: the list as written. strict: without titles outside the pool or already seen. "
        "resolved: strict, after reading the answer as a person would"
    )
}
