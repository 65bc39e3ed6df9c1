"""The `slices` of a study file: subsets of its cases, each with a leaderboard of its own."""

import json
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import polars as pl
from pydantic import AfterValidator, BeforeValidator

from crs_assets.catalog.dialogues import CASES
from crs_assets.core.settings.fields import Key, named_after_themselves
from crs_assets.errors import CrsError, InputError

_MOST_SECONDS, _MOST_GIGABYTES = 10, 1
_BUILT_IN = {
    "dialogue_length": ("len(messages)", ("short", "medium", "long")),
    "target_popularity": ("target_popularity", ("rare", "middling", "popular")),
}
"""For each built-in slice, the SQL measure of a case and the names of its thirds, lowest first."""
_TARGET_ITEMS = "target_items"
"""The table with a row for each case and target, which has that item's attributes."""


def cases_by_slice(
    slices: Mapping[str, str], cases: pl.DataFrame, items: pl.DataFrame
) -> dict[str, list[int]]:
    """Find the indexes of each slice's cases. A built-in slice is split into its three bands.

    `items` has each item's `item_id`, `popularity` and attributes.
    """
    popularity = dict(items["item_id", "popularity"].rows())
    counts = [max(popularity[item] for item in targets) for targets in cases["targets"].to_list()]
    cases = cases.with_columns(target_popularity=pl.Series(counts, dtype=pl.Int64))
    conditions = [
        (key, name, condition)
        for key, written in slices.items()
        for name, condition in _conditions(key, written).items()
    ]
    targets = cases.select("case_index", item_id="targets").explode("item_id", empty_as_null=False)
    tables = {"cases": cases, _TARGET_ITEMS: targets.join(items, "item_id")}
    found, answers = {}, _answers(tables, [condition for *_, condition in conditions])
    for (key, name, _), answer in zip(conditions, answers, strict=True):
        if isinstance(answer, str):
            raise InputError(f"slices.{key}: {answer}")
        found[name] = answer
    return found


def _conditions(key: str, written: str) -> dict[str, str]:
    if written not in _BUILT_IN:
        return {key: written}
    measure, (low, middle, high) = _BUILT_IN[written]
    first, second = (f"(SELECT quantile_disc({measure}, {n} / 3) FROM cases)" for n in (1, 2))
    return {
        f"{key}.{low}": f"{measure} <= {first}",
        f"{key}.{middle}": f"{measure} > {first} AND {measure} <= {second}",
        f"{key}.{high}": f"{measure} > {second}",
    }


def _answers(tables: Mapping[str, pl.DataFrame], conditions: list[str]) -> list[list[int] | str]:
    """The indexes of the cases that meet each condition. An error's text ends the list early."""
    with TemporaryDirectory() as folder:
        paths = {name: f"{folder}/{name}.parquet" for name in tables}
        for name, table in tables.items():
            table.write_parquet(paths[name])
        limits = {"seconds": _MOST_SECONDS, "gigabytes": _MOST_GIGABYTES}
        ended = subprocess.run(
            [sys.executable, "-P", Path(__file__).with_name("slice_queries.py")],
            input=json.dumps({"tables": paths, "conditions": conditions, **limits}),
            capture_output=True,
            text=True,
        )
    if ended.returncode:
        raise CrsError(f"The slices' query ended with status {ended.returncode}. {ended.stderr}")
    return list(map(json.loads, ended.stdout.splitlines()))


def _usable(written: str) -> str:
    """Check a condition's syntax and names, without running it."""
    import duckdb

    from crs_assets.study.slice_queries import cause_of, connection_to

    no_cases = CASES.frame([]).with_columns(target_popularity=pl.lit(0, pl.Int64))
    with TemporaryDirectory() as folder:
        no_cases.write_parquet(path := f"{folder}/cases.parquet")
        try:
            with connection_to({"cases": path}) as connection:
                for condition in _conditions("", written).values():
                    if _TARGET_ITEMS in condition:  # Its columns are known only with the data.
                        duckdb.SQLExpression(condition)
                    else:
                        connection.table("cases").filter(condition)
        except duckdb.Error as error:
            problem = f"must be {' or '.join(_BUILT_IN)}, or an SQL condition on `cases`."
            raise ValueError(f"{problem} {cause_of(error)}") from None
    return written


def _as_a_condition(written: Any) -> Any:
    """Expand `{target: CONDITION}`, which a case meets if the attributes of one target do."""
    if not isinstance(written, dict):
        return written
    if list(written) != ["target"] or not isinstance(written["target"], str):
        raise ValueError('must be an SQL condition, or have the form {target: "price < 50"}')
    return f"case_index IN (SELECT case_index FROM {_TARGET_ITEMS} WHERE {written['target']})"


_Condition = Annotated[str, BeforeValidator(_as_a_condition), AfterValidator(_usable)]
Slices = Annotated[dict[Key, _Condition], BeforeValidator(named_after_themselves)]
