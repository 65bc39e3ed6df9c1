"""Reads the files that a study names, and says where one is wrong."""

import csv
import gzip
import io
import json
import lzma
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from pathlib import Path, PosixPath
from typing import Any

import polars as pl

from crs_assets.errors import InputError

MOST_BYTES, MOST_ROWS, MOST_LEVELS, LONGEST_FIELD = 2**30, 20_000_000, 32, 2**20
_MARKS = {"gzip": b"\x1f\x8b", "xz": b"\xfd7zXZ\0"}
_DELIMITERS = ",;\t|"
_ROWS_ABOVE_A_HEADER = 20
_RECBOLE_TYPE = re.compile(r":(token|float)(_seq)?$")
_BETWEEN_VALUES = re.compile(r"[\s\ufeff]*")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")

Row = tuple[int, dict[str, Any]]
"""A line number, and the fields that begin there."""


class EncodedPath(PosixPath):
    """The path of a file whose text is in the `encoding` that a study names for it."""

    encoding = "utf-8"

    @classmethod
    def of(cls, path: Path, encoding: str) -> "EncodedPath":
        (encoded := cls(path)).encoding = encoding
        return encoded

    def __reduce__(self) -> tuple[Any, ...]:
        return self.of, (Path(self), self.encoding)


class Tokens(str):
    """A cell of one of RecBole's `token_seq` columns. As a list, it is separated by spaces."""


def require_readable_size(path: Path) -> None:
    files = path.rglob("*.arrow") if path.is_dir() else [path]
    if sum(file.stat().st_size for file in files) > MOST_BYTES:
        raise InputError(f"{path} is larger than 1 GB, which is the limit. Take a part of it.")


def read_bytes(path: Path) -> bytes:
    """Read a file, and unpack it if it is compressed with gzip or xz."""
    if path.is_dir():
        raise InputError(f"{path} is a folder, but this format has files of its own. Name one.")
    require_readable_size(path)
    content = path.read_bytes()
    if not (kind := next((k for k, mark in _MARKS.items() if content.startswith(mark)), None)):
        return content
    try:
        with (gzip.open if kind == "gzip" else lzma.open)(io.BytesIO(content), "rb") as file:
            content = file.read(MOST_BYTES + 1)
    except (OSError, EOFError, zlib.error, lzma.LZMAError):
        raise InputError(f"{path}: this is not a whole {kind} file.") from None
    if len(content) > MOST_BYTES:
        raise InputError(f"{path} unpacks to more than 1 GB, which is the limit.")
    return content


def read_text(path: Path) -> str:
    return as_text(read_bytes(path), path)


def as_text(content: bytes, path: Path) -> str:
    """Decode a file's bytes as UTF-8, or in the encoding that the study names. None is guessed."""
    encoding = path.encoding if isinstance(path, EncodedPath) else "utf-8"
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        key = "{KEY: gbk}" if suffix_of(path) in (".json", ".jsonl") else "gbk"
        raise InputError(
            f"{path}:{line}: this is not {encoding.upper()} text. Save it as UTF-8. Or, beside the "
            f"study's key that names it, give its encoding, as in `encoding: {key}`. Excel writes "
            "cp1252 in Western Europe and America, and its Unicode text is utf-16."
        ) from None


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz").removesuffix(".xz")).suffix


@lru_cache(maxsize=1024)
def field_name(written: str) -> str:
    """Normalise a field's name, so that 'Dialogue ID', 'dialogueId' and 'dialogue_id' are one."""
    return re.sub(r"[\s_\-\ufeff]", "", _RECBOLE_TYPE.sub("", written.strip().lower()))


@contextmanager
def record_at(path: Path, line: int) -> Iterator[None]:
    """Turn an error about a record's shape into one that names its file and line."""
    try:
        yield
    except KeyError as error:
        raise InputError(f"{path}:{line}: the record lacks the field {error}. Add it.") from None
    except (AttributeError, IndexError, SyntaxError, TypeError, ValueError) as error:
        raise InputError(f"{path}:{line}: the record cannot be read: {error}.") from None


def json_lines(path: Path) -> Iterator[Row]:
    return json_rows(read_text(path), path)


def json_file(path: Path) -> dict[str, Any]:
    if len(rows := list(json_lines(path))) != 1:
        raise InputError(f"{path}:{rows[1][0] if rows else 1}: expected one JSON object.")
    return rows[0][1]


def json_rows(text: str, path: Path) -> Iterator[Row]:
    """Parse JSON objects that follow one another, or are in one array."""
    _refuse_a_code_fence(text, path)
    text = re.sub("\r(?!\n)", "\n", text).rstrip()
    at, line, counted = _next_value(text, 0), 1, 0
    if is_array := text.startswith("[", at):
        at = _next_value(text, at + 1)
    while at < len(text) - (is_array and text.endswith("]")):
        line, counted = line + text.count("\n", counted, at), at
        record, end = _json_object(text, at, f"{path}:{line}", path)
        yield line, record
        at = _next_value(text, end)
        at = _next_value(text, at + 1) if text.startswith(",", at) else at
    if is_array and at == len(text):
        raise InputError(f"{path}:{line}: the array has no closing bracket. Is the file whole?")


def _refuse_a_code_fence(text: str, path: Path) -> None:
    if text.startswith("```"):
        raise InputError(f"{path}:1: this line is Markdown's code fence. Remove it, and its pair.")


def _next_value(text: str, at: int) -> int:
    gap = _BETWEEN_VALUES.match(text, at)
    return gap.end() if gap else at


def _json_object(text: str, start: int, place: str, path: Path) -> tuple[dict[str, Any], int]:
    too_deep = f"{place}: this JSON is nested more than {MOST_LEVELS} levels deep."
    try:
        value, end = _DECODER.raw_decode(text, start)
        if _SURROGATE_ESCAPE.search(text, start, end):
            json.dumps(value, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        # A record that is cut off is noticed only where the next one starts.
        place = place if error.colno == 1 else f"{path}:{error.lineno}"
        raise InputError(f"{place}: this is not valid JSON: {error.msg}.") from None
    except UnicodeEncodeError:
        raise InputError(f"{place}: a \\u escape is half of a character. Remove it.") from None
    except ValueError as error:
        raise InputError(f"{place}: {error}.") from None
    except RecursionError:
        raise InputError(too_deep) from None
    if not isinstance(value, dict):
        raise InputError(f"{place}: expected one JSON object, in braces.")
    n_brackets = text.count("{", start, end) + text.count("[", start, end)
    if n_brackets > MOST_LEVELS and _is_too_deep(value):
        raise InputError(too_deep)
    return value, end


def first_repeat(names: Iterable[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)


def _distinct_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        repeated = first_repeat(name for name, _ in pairs)
        raise ValueError(f"the key '{repeated}' is given twice. Keep one")
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_distinct_keys)


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MOST_LEVELS):
        inner = (v for each in level for v in (each.values() if isinstance(each, dict) else each))
        if not (level := [each for each in inner if isinstance(each, dict | list)]):
            return False
    return True


def csv_rows(path: Path, columns: Sequence[str]) -> Iterator[Row]:
    """Read these columns from each row of a CSV file that is not blank."""
    names = {column: field_name(column) for column in columns}
    for line, row in table_rows(read_text(path), path, [[column] for column in columns]):
        cells = {field_name(written): cell for written, cell in row.items()}
        yield line, {column: cells[name].strip() for column, name in names.items()}


def table_rows(
    text: str, path: Path, required: Sequence[Sequence[str]], cure: str = ""
) -> Iterator[Row]:
    """Parse delimited text into rows, keyed by the header's names as they are written.

    The header is the first row that has one name of each `required` group.
    """
    csv.field_size_limit(LONGEST_FIELD)
    _refuse_a_code_fence(text, path)
    if (found := find_header(text, required)) is None:
        listed = ", ".join(names[0] for names in required)
        raise InputError(f"{path}:1: the header must name each of {listed}.{cure}")
    delimiter, first_line, written = found
    header = list(map(field_name, written))
    keys = [name if field_name(name) else "" for name in written]
    of_tokens = [name for name in keys if _is_of_tokens(name)]
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"{path}:{first_line}: the header has '{repeated[0]}' twice. Keep one.")
    for line, row in _all_rows(text, path, delimiter):
        if line <= first_line or not any(map(str.strip, row)):
            continue
        if any(header[len(row) :]) or any(map(str.strip, row[len(header) :])):
            raise InputError(
                f"{path}:{line}: {len(row)} fields, but the header has {len(header)}. Put quotes "
                f"around a field that holds {delimiter!r}."
            )
        cells = dict(zip(keys, row, strict=False))
        yield line, cells | {name: Tokens(cells[name]) for name in of_tokens}


def _is_of_tokens(column: str) -> bool:
    return column.strip().lower().endswith((":token_seq", ":float_seq"))


def find_header(text: str, required: Sequence[Sequence[str]]) -> tuple[str, int, list[str]] | None:
    """Find the header, and return its delimiter, its line number and its names as written."""
    groups = [set(map(field_name, names)) for names in required]
    lines = islice(io.StringIO(text[:LONGEST_FIELD], newline=""), _ROWS_ABOVE_A_HEADER + 1)
    for number, line in enumerate(lines, 1):
        splits = {each: list(next(_reader([line], each), ())) for each in _DELIMITERS}
        for delimiter in sorted(splits, key=lambda each: -len(splits[each])):
            names = list(map(field_name, splits[delimiter]))
            if all(group.intersection(names) for group in groups):
                return delimiter, number, splits[delimiter]
    return None


def _reader(lines: Any, delimiter: str, **dialect: Any) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, **dialect)


def _all_rows(text: str, path: Path, delimiter: str, quoting: int = 0) -> list[tuple[int, Any]]:
    reader = _reader(io.StringIO(text, newline=""), delimiter, strict=True, quoting=quoting)
    rows, line = [], 1
    try:
        for row in reader:
            if delimiter == "\t" and any("\t" in field and "\n" in field for field in row):
                raise csv.Error("a quote has swallowed other rows")
            rows.append((line, row))
            line = reader.line_num + 1
    except csv.Error as error:
        if delimiter == "\t" and not quoting:  # Many programs write tabs and never quote.
            return _all_rows(text, path, delimiter, csv.QUOTE_NONE)
        cure = "The limit is 1 MB" if "limit" in str(error) else "Check its quotes"
        raise InputError(f"{path}:{line}: this row cannot be read: {error}. {cure}.") from None
    return rows


def parquet_columns(
    path: Path, required: Sequence[str] = (), optional: Sequence[str] | None = None
) -> pl.DataFrame:
    """Read a Parquet file's `required` and `optional` columns, or all if `optional` is None."""
    require_readable_size(path)
    try:
        table = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        present = table.collect_schema().names()
        if missing := [column for column in required if column not in present]:
            raise InputError(f"{path}: there is no column '{missing[0]}'. Add it.")
        if table.select(pl.len()).collect().item() > MOST_ROWS:
            raise InputError(f"{path} has more than {MOST_ROWS:,} rows, which is the limit.")
        wanted = present if optional is None else [*required, *optional]
        return table.select(pl.selectors.by_name(*(c for c in wanted if c in present))).collect()
    except pl.exceptions.PolarsError:
        raise InputError(f"{path}: this is not a whole Parquet file.") from None
