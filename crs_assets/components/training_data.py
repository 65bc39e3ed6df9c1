"""What a baseline is fitted on."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from crs_assets.catalog.interactions import without_validation
from crs_assets.catalog.items import Catalog
from crs_assets.components.retriever import Scorer
from crs_assets.storage.files import hash_of
from crs_assets.storage.formats import Encoded

Judge = Callable[[Scorer], float]
"""Gives a model's NDCG@10 on the validation users."""


@dataclass(frozen=True)
class TrainingData:
    catalog: Catalog
    interactions: pl.DataFrame
    validation: pl.DataFrame
    atomic_files: Encoded = field(default_factory=dict)
    """Only for a model of RecBole's."""

    @cached_property
    def held_out(self) -> pl.DataFrame:
        """The interactions without the validation users' targets."""
        return without_validation(self.interactions, self.validation)

    @cached_property
    def identity(self) -> str:
        """Of the titles, the rows and the validation users, in their order."""
        rows = self.interactions.select("user_id", "item_id").rows()
        held = self.validation.select("user_id", "targets").rows()
        train = self.atomic_files.get(".train.inter", b"").decode()
        return hash_of([self.catalog.ids, self.catalog.titles, rows, held, train])
