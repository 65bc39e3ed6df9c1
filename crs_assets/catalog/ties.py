"""The order in which a recommender lists the items to which it gives equal scores."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from crs_assets.catalog.items import Catalog


@dataclass(frozen=True, eq=False)
class TieOrder:
    """An order of the whole catalogue. Of two items with one score, the earlier is listed first."""

    positions: NDArray[np.intp]
    """The items' positions in the catalogue, in this order."""

    @classmethod
    def by_popularity(cls, rows: pl.DataFrame, catalog: Catalog) -> Self:
        """Order the items by their number of rows. Equally popular ones keep their order."""
        named = catalog.position_array(rows["item_id"])
        return cls(np.argsort(-np.bincount(named, minlength=len(catalog.ids)), kind="stable"))

    @classmethod
    def from_table(cls, table: pl.DataFrame, catalog: Catalog) -> Self:
        return cls(catalog.position_array(table["item_id"]))

    def as_table(self, catalog: Catalog) -> pl.DataFrame:
        return pl.DataFrame({"item_id": [catalog.ids[at] for at in self.positions]})

    @cached_property
    def places(self) -> NDArray[np.intp]:
        """Each item's place in this order, by its position in the catalogue."""
        return np.argsort(self.positions)


def places_by_id(ties: TieOrder | None, catalog: Catalog) -> dict[str, int]:
    """Map each id to its place among tied items. Without an order, that is its position."""
    if ties is None:
        return catalog.position
    places = ties.places.tolist()
    return {item: places[at] for item, at in catalog.position.items()}
