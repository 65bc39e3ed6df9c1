"""What the constructor of a user's class is offered, and how such a class is constructed."""

from collections.abc import Mapping
from dataclasses import dataclass
from inspect import Parameter, signature
from typing import Any, NoReturn

import polars as pl

from crs_assets.catalog.hub import downloaded
from crs_assets.core.needs import Derived, FromSetup, Inputs, Need, Ref, Resource
from crs_assets.core.settings.fields import Weights
from crs_assets.core.settings.plugins import FAILURES, Plugin
from crs_assets.errors import InputError
from crs_assets.recommenders.embeddings import PASSAGE_ENCODER
from crs_assets.recommenders.epoch_log import EpochLog
from crs_assets.recommenders.offered import LINKED_ENTITIES, embeddings_by
from crs_assets.study.components.assets import (
    ENTITIES,
    ENTITY_EDGES,
    ITEMS,
    TRAINING_ROWS,
    WORD_EDGES,
)
from crs_assets.text.catalog_titles import TITLES
from crs_assets.text.wishes.reader import READER

Offers = Mapping[str, Need[Any]]
"""The need behind each name that a constructor's parameter may have."""


def _word_edges(setup: Any) -> Need[pl.DataFrame]:
    dataset = getattr(setup, "dataset", None)  # A saved pipeline has none, but holds the table.
    return Derived(_without_a_word_graph) if dataset and not dataset.word_graph else WORD_EDGES


def _without_a_word_graph() -> NoReturn:
    raise InputError("A class asks for `word_edges`, and there are none. Add `dataset.word_graph`.")


OFFERS: Offers = {
    "catalog": ITEMS,
    "interactions": TRAINING_ROWS,
    "titles": TITLES,
    "wishes": READER,
    "knowledge_graph": Ref("knowledge_graph"),
    "entities": ENTITIES,
    "entity_edges": ENTITY_EDGES,
    "word_edges": FromSetup(_word_edges),
    "linked_entities": LINKED_ENTITIES,
    "embeddings": embeddings_by(PASSAGE_ENCODER),
    "log_epoch": Resource(lambda _: EpochLog()),
}
"""What every class is offered. Only what its constructor names is built, or makes it stale."""


@dataclass(frozen=True)
class Arguments(Need[dict[str, Any]]):
    """The offers that a constructor asks for, by the names of its parameters."""

    asked: tuple[tuple[str, Need[Any]], ...]

    @classmethod
    def of(
        cls,
        plugin: Plugin,
        options: Mapping[str, Any],
        extra: Offers | None = None,
        handles: Offers | None = None,
    ) -> "Arguments":
        """Find what a class asks for among `OFFERS` and `extra`. Its options take precedence.

        It gets the `handles` of its `uses` in any case.
        """
        try:
            parameters = signature(plugin.load()).parameters.values()
            named = {each.name for each in parameters if not _means_something_else(each)}
        except InputError:
            named = {"interactions"}  # Its own cells report the error. No graph is built for it.
        offers = {**OFFERS, **(extra or {})}
        wanted = named - options.keys()
        asked = {name: need for name, need in offers.items() if name in wanted}
        return cls(tuple({**asked, **(handles or {})}.items()))

    def needs(self) -> list[Need[Any]]:
        # The items always count, because the class answers with their ids.
        return [FromSetup(_items_if_any), *(need for _, need in self.asked)]

    def build(self, inputs: Inputs) -> dict[str, Any]:
        values = {name: inputs.get(need) for name, need in self.asked}
        # A class may change its table in place, and others share it.
        return {k: v.clone() if isinstance(v, pl.DataFrame) else v for k, v in values.items()}


def _items_if_any(setup: Any) -> Need[Any]:
    has_items = getattr(setup, "has_cases", True)  # A saved pipeline always has them.
    return ITEMS if has_items else Resource(lambda _: None)


def _means_something_else(parameter: Parameter) -> bool:
    """Whether a parameter only shares its name with an offer, as `embeddings="glove"` does."""
    has_a_value = parameter.default is not Parameter.empty and parameter.default is not None
    return has_a_value and parameter.name in OFFERS


def with_encoder(encoder: Weights | None) -> Offers:
    """The offer that replaces the usual `embeddings`, for an entry that names an `encoder`."""
    return {"embeddings": embeddings_by(encoder)} if encoder else {}


def constructed(plugin: Plugin, arguments: Mapping[str, Any]) -> Any:
    """Construct a user's class, and blame its code for any failure."""
    made = plugin.load()
    try:
        return made(**arguments)
    except FAILURES as error:
        raise InputError(f"{plugin} cannot be set up. {plugin.describe(error)}") from None


def load_pretrained(plugin: Plugin, instance: Any, weights: Weights) -> None:
    """Have a user's class load released weights, from a folder or from the hub."""
    folder = weights.folder or downloaded(weights.name)
    try:
        instance.load(folder)
    except FAILURES as error:
        problem = f"{plugin} could not load the weights in {folder}"
        raise InputError(f"{problem}. {plugin.describe(error)}") from None
