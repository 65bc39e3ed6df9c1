"""What every dataset provides."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import polars as pl

from crs_assets.catalog.items import Catalog
from crs_assets.study.fields import SourceFile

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
