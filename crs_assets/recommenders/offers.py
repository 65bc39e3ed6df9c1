"""What the constructor of a user's class is offered, and how such a class is constructed."""

from collections.abc import Mapping
from dataclasses import dataclass
from inspect import signature
from typing import Any

import polars as pl

from crs_assets.catalog.items import described_items
from crs_assets.core.needs import Derived, Inputs, Need
from crs_assets.core.settings.plugins import FAILURES, Plugin
from crs_assets.errors import InputError
from crs_assets.study.components.assets import CATALOG_TABLE, METADATA, TRAINING_ROWS
from crs_assets.text.catalog_titles import TITLES

Offers = Mapping[str, Need[Any]]
"""The need behind each name that a constructor's parameter may have."""


def _items(catalog: pl.DataFrame, metadata: pl.DataFrame) -> pl.DataFrame:
    return described_items(catalog, metadata.drop("popularity", strict=False))


ITEMS = Derived(_items, CATALOG_TABLE, METADATA)
"""The table that a constructor gets as `catalog`."""

OFFERS: Offers = {"catalog": ITEMS, "interactions": TRAINING_ROWS, "titles": TITLES}
"""What every class is offered. Only what its constructor names is built, or makes it stale."""


@dataclass(frozen=True)
class Arguments(Need[dict[str, Any]]):
    """The offers that a constructor asks for, by the names of its parameters."""

    asked: tuple[tuple[str, Need[Any]], ...]

    @classmethod
    def of(
        cls, plugin: Plugin, options: Mapping[str, Any], extra: Offers | None = None
    ) -> "Arguments":
        """Find what a class asks for among `OFFERS` and `extra`. Its options take precedence."""
        try:
            named = set(signature(plugin.load()).parameters)
        except InputError:
            named = {"interactions"}  # Its own cells report the error. No graph is built for it.
        offers = {**OFFERS, **(extra or {})}
        wanted = named - options.keys()
        return cls(tuple((name, need) for name, need in offers.items() if name in wanted))

    def needs(self) -> list[Need[Any]]:
        # The items always count, because the class answers with their ids.
        return [ITEMS, *(need for _, need in self.asked)]

    def build(self, inputs: Inputs) -> dict[str, Any]:
        values = {name: inputs.get(need) for name, need in self.asked}
        # A class may change its table in place, and others share it.
        return {k: v.clone() if isinstance(v, pl.DataFrame) else v for k, v in values.items()}


def constructed(plugin: Plugin, arguments: Mapping[str, Any]) -> Any:
    """Construct a user's class, and blame its code for any failure."""
    made = plugin.load()
    try:
        return made(**arguments)
    except FAILURES as error:
        raise InputError(f"{plugin} cannot be set up. {plugin.describe(error)}") from None
