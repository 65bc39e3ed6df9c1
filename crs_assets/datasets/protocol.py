"""What every dataset provides."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import polars as pl

from crs_assets.catalog.items import Catalog
from crs_assets.settings.fields import SourceFile
from crs_assets.storage.tables.inputs import DIALOGUES
from crs_assets.study.datasets import CustomSpec, InspiredSpec, RedialSpec

Locate = Callable[[SourceFile], Path]


class Dataset(Protocol):
    """Each method returns the table of its name."""

    def catalog(self) -> pl.DataFrame: ...

    def metadata(self, catalog: Catalog) -> pl.DataFrame: ...

    def dialogues(self, catalog: Catalog) -> pl.DataFrame: ...

    def interactions(self, catalog: Catalog, dialogues: pl.DataFrame) -> pl.DataFrame: ...

    def validation(
        self, catalog: Catalog, dialogues: pl.DataFrame, interactions: pl.DataFrame
    ) -> pl.DataFrame: ...


def dialogue_files(spec: CustomSpec | InspiredSpec | RedialSpec, locate: Locate) -> dict[str, Path]:
    files = {"test": spec.dialogues, "train": spec.train_dialogues}
    return {split: locate(file) for split, file in files.items() if file}


def dialogues_table(rows: list[dict[str, Any]]) -> pl.DataFrame:
    """With what only some datasets have left empty."""
    optional: dict[str, Any] = {"oddities": [], "strategies": None, "outcome": None}
    return DIALOGUES.frame([optional | row for row in rows])
