"""Reads the files that a study names, and says where one is wrong."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from crs_assets.errors import InputError


def read_text(path: Path) -> str:
    content = path.read_bytes()
    try:
        return content.decode(
            "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        )
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: this is not UTF-8 text. Save it as UTF-8.") from None


@contextmanager
def record_at(path: Path, line: int) -> Iterator[None]:
    """Blame a record of the wrong shape on its place in the file."""
    try:
        yield
    except KeyError as error:
        raise InputError(f"{path}:{line}: the record lacks the field {error}. Add it.") from None
    except (AttributeError, IndexError, SyntaxError, TypeError, ValueError) as error:
        raise InputError(f"{path}:{line}: the record cannot be read: {error}.") from None


def json_lines(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each record with its line number."""
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if line.strip():
            yield number, _json_object(line, path, number)


def json_file(path: Path) -> dict[str, Any]:
    return _json_object(read_text(path), path, 1)


def csv_rows(
    path: Path, columns: Sequence[str], delimiter: str = ","
) -> Iterator[tuple[int, dict[str, str]]]:
    """The named columns of each row that is not blank, with its line number."""
    reader = csv.reader(io.StringIO(read_text(path), newline=""), delimiter=delimiter)
    try:
        rows = [(reader.line_num, row) for row in reader if any(map(str.strip, row))]
    except csv.Error as error:
        raise InputError(f"{path}:{reader.line_num}: {error}.") from None
    first_line, header = rows[0] if rows else (1, [])
    names = [name.strip().lower() for name in header]
    if any(names.count(column.lower()) != 1 for column in columns):
        raise InputError(
            f"{path}:{first_line}: the header must name each of {', '.join(columns)} once, "
            f"separated by {delimiter!r}."
        )
    positions = {column: names.index(column.lower()) for column in columns}
    for line, row in rows[1:]:
        if len(row) != len(header):
            raise InputError(f"{path}:{line}: {len(row)} fields, but the header has {len(header)}.")
        yield line, {column: row[position].strip() for column, position in positions.items()}


def parquet_columns(path: Path, required: Sequence[str], optional: Sequence[str]) -> pl.DataFrame:
    try:
        with path.open("rb") as file:  # A path would be taken for a pattern.
            present = pl.read_parquet_schema(file)
        if missing := [column for column in required if column not in present]:
            raise InputError(f"{path}: there is no column '{missing[0]}'. Add it.")
        columns = [*required, *(column for column in optional if column in present)]
        return pl.read_parquet(path, columns=columns, glob=False)
    except pl.exceptions.PolarsError:
        raise InputError(f"{path}: this is not a whole Parquet file.") from None


def _json_object(text: str, path: Path, first_line: int) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise InputError(f"{path}:{line}: this is not valid JSON: {error.msg}.") from None
    except RecursionError:
        raise InputError(f"{path}:{first_line}: this JSON is nested too deeply.") from None
    if not isinstance(value, dict):
        raise InputError(f"{path}:{first_line}: expected one JSON object, in braces.")
    return value
