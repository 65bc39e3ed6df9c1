"""`crs sql` queries the warehouse."""

import csv
import json
import math
import re
import sys
from decimal import Decimal
from typing import Any

import duckdb

from crs_assets.core.readers.spreadsheets import guarded
from crs_assets.core.storage import warehouse
from crs_assets.core.storage.home import Home
from crs_assets.core.storage.views import as_typed
from crs_assets.core.terminal import data_output
from crs_assets.errors import InputError

_MOST_ROWS_SHOWN = 200


def sql_command(query: str, style: str) -> None:
    home = Home.from_environment()
    if not home.tables.is_dir():
        raise InputError(
            f"There are no results in {home.data}. Start with `crs run demo`, or set CRS_HOME."
        )
    for note in warehouse.publish(home):
        print(note, file=sys.stderr)
    with warehouse.reading(home) as connection:
        try:
            _print(connection.sql(query), style)
        except duckdb.ParserException as error:
            raise InputError(f"The query failed. {error}{_about_quotes(query, home)}") from None
        except duckdb.Error as error:
            is_ours = str(home.tables) in str(error) and ".parquet" in str(error)
            cure = " If that file is damaged, running its study makes it again." * is_ours
            raise InputError(f"The query failed. {error}{cure}") from None


def _about_quotes(query: str, home: Home) -> str:
    """Tell the user if the query names a study whose name is a word of SQL."""
    for name in re.findall(r"(\w+)\.", query.lower(), re.ASCII):
        if (home.tables / name).is_dir() and (typed := as_typed(name)) != name:
            return f"\nThe study's name {name} is a word of SQL. Write it in quotes, as {typed}."
    return ""


def _print(result: duckdb.DuckDBPyRelation | None, style: str) -> None:
    if result is None:  # A statement such as COPY gives no rows.
        print("[]\n" * (style == "json"), end="")
    elif style == "table":
        result.show(max_rows=_MOST_ROWS_SHOWN, max_width=None if sys.stdout.isatty() else 10_000)
    elif style in ("csv", "spreadsheet"):
        writer = csv.writer(data_output(), lineterminator="\n")
        as_field = _as_field if style == "csv" else _as_safe_field
        print("\ufeff" * (style == "spreadsheet"), end="")
        writer.writerows(map(as_field, row) for row in (result.columns, *result.fetchall()))
    else:
        # Selecting again makes DuckDB number repeated names, which an object could not hold.
        rows = result.project("*")
        print(_as_json([dict(zip(rows.columns, row, strict=True)) for row in rows.fetchall()]))


def _as_field(value: Any) -> Any:
    return _as_json(value) if isinstance(value, list | dict) else value


def _as_safe_field(value: Any) -> Any:
    return guarded(value) if isinstance(value, str) else _as_field(value)


def _as_json(value: Any) -> str:
    return json.dumps(_for_json(value), ensure_ascii=False, default=str)


def _for_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _for_json(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_for_json(inner) for inner in value]
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    return value
