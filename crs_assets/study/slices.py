"""The `slices` of a study file: subsets of its cases, each with a leaderboard of its own."""

from collections.abc import Mapping
from tempfile import TemporaryDirectory
from typing import Annotated

import polars as pl
from pydantic import AfterValidator, BeforeValidator

from crs_assets.errors import InputError
from crs_assets.settings.fields import Key, named_after_themselves
from crs_assets.storage.tables.inputs import CASES
from crs_assets.storage.tables.results import SLICES

_BUILT_IN = {
    "dialogue_length": ("len(messages)", ("short", "medium", "long")),
    "target_popularity": ("target_popularity", ("rare", "middling", "popular")),
}
"""What each measures of a case, and the names of its lowest, middle and highest third."""


def slices_table(
    slices: Mapping[str, str], cases: pl.DataFrame, popularity: Mapping[str, int]
) -> pl.DataFrame:
    counts = [max(popularity[item] for item in targets) for targets in cases["targets"].to_list()]
    cases = cases.with_columns(target_popularity=pl.Series(counts, dtype=pl.Int64))
    tables = []
    for key, written in slices.items():
        for name, condition in _conditions(key, written).items():
            try:
                tables.append(_chosen(cases, condition).with_columns(slice=pl.lit(name)))
            except ValueError as error:
                raise InputError(f"slices.{key}: {error}") from None
    return pl.concat(tables).select(list(SLICES.columns))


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


def _chosen(cases: pl.DataFrame, condition: str) -> pl.DataFrame:
    """The indexes of the cases that meet a condition, which can read nothing but `cases`."""
    import duckdb

    with TemporaryDirectory() as folder, duckdb.connect() as connection:
        cases.write_parquet(path := f"{folder}/cases.parquet")
        connection.execute("CREATE TABLE cases AS FROM read_parquet(?)", [path])
        connection.execute("SET enable_external_access = false")
        try:
            chosen = connection.table("cases").filter(condition).select("case_index").fetchall()
            return SLICES.from_columns({"case_index": sorted(index for (index,) in chosen)})
        except duckdb.Error as error:
            cause = " ".join(str(error).split("\n\nLINE")[0].split())
            known = " or ".join(_BUILT_IN)
            raise ValueError(f"must be {known}, or an SQL condition on `cases`. {cause}") from None


def _usable(written: str) -> str:
    no_cases = CASES.frame([]).with_columns(target_popularity=pl.lit(0, pl.Int64))
    for condition in _conditions("", written).values():
        _chosen(no_cases, condition)
    return written


Slices = Annotated[
    dict[Key, Annotated[str, AfterValidator(_usable)]], BeforeValidator(named_after_themselves)
]
