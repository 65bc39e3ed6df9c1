"""Reads the rows of tables whose columns have types: Parquet, and what `datasets` saves."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from crs_assets.core.readers.files import MOST_ROWS, Row, parquet_columns
from crs_assets.errors import InputError

_FIRST_INEXACT = {"float16": 2**11, "float32": 2**24}
"""The size from which a float of each type stands for more than one whole number."""


class Rounded(float):
    """A number that is too large for its column's type to have kept its last digits."""


def parquet_rows(path: Path) -> Iterator[Row]:
    table = parquet_columns(path)
    narrow = {name: kind for name, kind in table.schema.items() if _has_narrow_floats(kind)}
    for number, row in enumerate(table.iter_rows(named=True), 1):
        yield number, row | {name: _marked(row[name], kind) for name, kind in narrow.items()}


def _has_narrow_floats(kind: Any) -> bool:
    return any(name in str(kind).lower() for name in _FIRST_INEXACT)


def _marked(value: Any, kind: Any) -> Any:
    if isinstance(value, list):
        return [_marked(inner, kind.inner) for inner in value]
    if isinstance(value, dict) and isinstance(kind, pl.Struct):
        return {field.name: _marked(value[field.name], field.dtype) for field in kind.fields}
    return _marked_number(value, str(kind).lower())


def _marked_number(value: Any, type_name: str) -> Any:
    is_rounded = isinstance(value, float) and abs(value) >= _FIRST_INEXACT.get(type_name, 2**53)
    return Rounded(value) if is_rounded else value


def is_saved_dataset(folder: Path) -> bool:
    """Whether a folder was written by `save_to_disk` of Hugging Face's library `datasets`."""
    names = ("dataset_dict.json",), ("state.json", "dataset_info.json")
    return any(all((folder / name).is_file() for name in group) for group in names)


def saved_dataset_rows(folder: Path) -> Iterator[Row]:
    """Read a `save_to_disk` folder. If it has several splits, each row gets its `split`."""
    import datasets

    try:
        saved = datasets.load_from_disk(str(folder))
    except (OSError, LookupError, TypeError, ValueError):
        raise InputError(f"{folder}: this is not a whole dataset. Save it again.") from None
    splits = saved if isinstance(saved, dict) else {"": saved}
    if sum(map(len, splits.values())) > MOST_ROWS:
        raise InputError(f"{folder} has more than {MOST_ROWS:,} rows, which is the limit.")
    media, number = datasets.Image | datasets.Audio | datasets.Video, 0
    for split, table in splits.items():
        features = {name: f for name, f in table.features.items() if not isinstance(f, media)}
        own_split = {"split": split} if len(splits) > 1 else {}
        for row in table.select_columns(list(features)).with_format(None):
            number += 1
            yield number, own_split | _decoded(row, features)


def _decoded(value: Any, feature: Any) -> Any:
    """Replace the number of each class label by its name, and mark rounded numbers."""
    if isinstance(value, list):
        return [_decoded(inner, getattr(feature, "feature", None)) for inner in value]
    if isinstance(value, dict) and isinstance(feature, dict):
        return {name: _decoded(inner, feature[name]) for name, inner in value.items()}
    if isinstance(value, int) and hasattr(feature, "int2str"):
        return feature.int2str(value) if value >= 0 else None
    return _marked_number(value, getattr(feature, "dtype", ""))
