"""The typed formats in which assets are stored: tables, arrays and documents."""

import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from crs_assets.core.storage import versions
from crs_assets.core.storage.home import Home

Value = TypeVar("Value")
Encoded = dict[str, bytes]
"""The content of each file of a stored value, by its suffix."""
NamedArrays = dict[str, NDArray[Any]]
FOOTER = {"crs_assets.version": str(versions.TABLE)}


class Format(Protocol[Value]):
    @property
    def suffixes(self) -> tuple[str, ...]: ...

    @property
    def editable(self) -> tuple[str, ...]:
        """The suffixes of files that a user may change without making anything stale."""

    @property
    def signature(self) -> str:
        """A text that changes when files written earlier no longer have the right shape."""

    def folder(self, home: Home, study: str, asset: str) -> Path: ...

    def encode(self, value: Value) -> Encoded: ...

    def decode(self, files: Encoded) -> Value: ...


class Column(NamedTuple):
    dtype: Any
    comment: str


class SchemaError(Exception):
    """A value does not fit the format of its asset, such as a table's declared columns."""


@dataclass(frozen=True, eq=False)
class Table:
    """A Parquet table with declared columns, each with a type and a comment."""

    name: str
    description: str
    columns: Mapping[str, Column]
    optional: tuple[str, ...] = ()
    """Columns that a file lacks while they are all null, so that adding one changes no file."""
    is_open: bool = False
    """Whether a dataset may add columns of its own, after the declared ones."""
    also_in: str | None = None
    """The name of another table, whose readers get this table's rows too."""
    suffixes = (".parquet",)
    editable = ()

    @cached_property
    def schema(self) -> pl.Schema:
        return pl.Schema({name: column.dtype for name, column in self.columns.items()})

    @cached_property
    def signature(self) -> str:
        return repr([(n, str(dtype)) for n, dtype in self.schema.items() if n not in self.optional])

    @cached_property
    def _empty(self) -> pl.DataFrame:
        return self.schema.to_frame()

    def folder(self, home: Home, study: str, asset: str) -> Path:
        return home.tables / study / asset

    def frame(self, rows: list[dict[str, Any]]) -> pl.DataFrame:
        """Rows as a frame of the declared types. It has just the columns that the rows have."""
        if not rows:
            return self._empty.clone()
        return self.from_columns({name: [row[name] for row in rows] for name in rows[0]})

    def from_columns(self, columns: Mapping[str, Any]) -> pl.DataFrame:
        schema = {name: self.schema[name] for name in columns}
        built = {n: _lists(v, schema[n]) if schema[n] in _LISTS else v for n, v in columns.items()}
        return pl.DataFrame(built, schema=schema)

    def as_stored(self, value: pl.DataFrame) -> pl.DataFrame:
        """Check a frame against the schema, and return what reading it back would give."""
        if value.schema == self.schema:
            return value.rechunk()
        further = [name for name in value.columns if self.is_open and name not in self.schema]
        declared, found = set(self.schema.items()), set(value.drop(further).schema.items())
        if declared != found:
            raise SchemaError(
                f"Table {self.name} lacks {sorted(map(str, declared - found))} "
                f"and should not have {sorted(map(str, found - declared))}."
            )
        return value[[*self.schema.names(), *further]].rechunk()

    def encode(self, value: pl.DataFrame) -> Encoded:
        buffer, table = io.BytesIO(), self.as_stored(value)
        unused = [name for name in self.optional if table.height and not table[name].count()]
        table.drop(unused).write_parquet(buffer, compression_level=1, metadata=FOOTER)
        return {".parquet": buffer.getvalue()}

    def decode(self, files: Encoded) -> pl.DataFrame:
        table = pl.read_parquet(files[".parquet"])
        if not (absent := [name for name in self.optional if name not in table.columns]):
            return table
        filled = table.with_columns(**{name: pl.lit(None, self.schema[name]) for name in absent})
        further = [name for name in table.columns if self.is_open and name not in self.columns]
        return filled[[name for name in self.columns if name in filled.columns] + further]

    def joined(self, parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
        """Put the rows of some parts into one frame, which has the columns even if it is empty."""
        return pl.concat([self.frame([]), *parts], how="diagonal" if self.is_open else "vertical")


def footer_of(table: Path) -> dict[str, str] | None:
    """A Parquet file's metadata, or None if the file is damaged."""
    try:
        return pl.read_parquet_metadata(table.read_bytes())
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        return None


def has_our_footer(table: Path) -> bool:
    """Whether crs wrote this Parquet file."""
    return FOOTER.keys() <= (footer_of(table) or {}).keys()


def as_lists(
    values: pl.Series, lengths: NDArray[np.intp], is_null: NDArray[np.bool_] | None = None
) -> pl.Series:
    """Cut a series into consecutive lists of these lengths, with a null where `is_null` says."""
    rows = pl.Series("row", np.repeat(np.arange(len(lengths)), lengths)).set_sorted()
    grouped = pl.DataFrame([rows, values.alias("list")]).group_by("row", maintain_order=True)
    filled = grouped.agg("list")["list"]
    if len(filled) == len(lengths) and (is_null is None or not is_null.any()):
        return filled
    lists = pl.Series([None, []], dtype=pl.List(values.dtype)).append(filled)
    places = np.where(lengths > 0, 1 + (lengths > 0).cumsum(), 1)
    return lists[places if is_null is None else np.where(is_null, 0, places)]


_MESSAGE = pl.Struct({"role": pl.String, "content": pl.String})
_LISTS = pl.List(pl.String), pl.List(pl.List(pl.String)), pl.List(_MESSAGE)


def _lists(rows: Any, dtype: Any) -> pl.Series:
    """Build a series of one of the types `_LISTS`, many times faster than Polars would by row."""
    flat = [entry for row in rows for entry in row or ()]
    if dtype.inner == _MESSAGE:
        fields = {name: [message[name] for message in flat] for name in _MESSAGE.to_schema()}
        entries = pl.DataFrame(fields, schema=_MESSAGE.to_schema()).to_struct()
    elif dtype.inner == pl.String:
        entries = pl.Series(flat, dtype=pl.String)
    else:
        entries = _lists(flat, dtype.inner)
    lengths = np.array([len(row or ()) for row in rows], np.intp)
    return as_lists(entries, lengths, np.array([row is None for row in rows], bool))


@dataclass(frozen=True)
class Arrays:
    """NumPy arrays by name, read without unpickling: embeddings and model weights."""

    are_weights: bool = False
    suffixes = (".npz",)
    editable = ()
    signature = "npz"

    def folder(self, home: Home, study: str, asset: str) -> Path:
        return (home.models if self.are_weights else home.data / "arrays") / study / asset

    def encode(self, value: NamedArrays) -> Encoded:
        if wrong := [
            name for name in value if not isinstance(value[name], np.ndarray | np.generic)
        ]:
            raise SchemaError(f"These are not NumPy arrays: {', '.join(wrong)}.")
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **value)
        return {".npz": buffer.getvalue()}

    def decode(self, files: Encoded) -> NamedArrays:
        with np.load(io.BytesIO(files[".npz"]), allow_pickle=False) as arrays:
            return dict(arrays)


@dataclass(frozen=True)
class Documents:
    """Files that are stored as they are: by default one table or figure, in several types.

    With suffixes that start with a slash, each part is a folder.
    """

    suffixes: tuple[str, ...]
    place: Literal["reports", "files", "models"] = "reports"
    editable: tuple[str, ...] = ()

    @property
    def signature(self) -> str:
        return " ".join(self.suffixes)

    def folder(self, home: Home, study: str, asset: str) -> Path:
        return (home.root if self.place == "models" else home.data) / self.place / study / asset

    def encode(self, value: Encoded) -> Encoded:
        _require_files(value, self.suffixes)
        return {suffix: value[suffix] for suffix in self.suffixes}

    def decode(self, files: Encoded) -> Encoded:
        return files


@dataclass(frozen=True)
class Folder(Documents):
    """A format in which each part is a folder, with these files and any others that it needs."""

    def encode(self, value: Encoded) -> Encoded:
        _require_files(value, value)
        return value


def _require_files(value: Encoded, suffixes: Iterable[str]) -> None:
    if wrong := [suffix for suffix in suffixes if not isinstance(value.get(suffix), bytes)]:
        raise SchemaError(f"These files are missing, or are not bytes: {', '.join(wrong)}.")
