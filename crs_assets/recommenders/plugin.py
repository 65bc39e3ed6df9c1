"""A class of the user's own with a method `rank`, which serves as a retriever or as a ranker."""

from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from inspect import signature
from typing import Any

import polars as pl

from crs_assets.catalog.items import Catalog, described_items
from crs_assets.components.assets import CATALOG, CATALOG_TABLE, INTERACTIONS, METADATA
from crs_assets.components.queries import Query
from crs_assets.components.retriever import Retriever
from crs_assets.engine.needs import Derived, Given, Need
from crs_assets.errors import CrsError, InputError
from crs_assets.settings.plugins import Plugin


class PluginRecommender(Retriever):
    """An instance of the user's class. All that it is handed is plain data, without targets."""

    def __init__(
        self,
        plugin: Plugin,
        options: Mapping[str, Any],
        catalog: Catalog,
        catalog_table: pl.DataFrame,
        metadata: pl.DataFrame,
        interactions: pl.DataFrame,
    ) -> None:
        items = described_items(catalog_table, metadata.drop("popularity", strict=False))
        tables = {"catalog": items, "interactions": interactions}
        self._plugin, self._catalog, made = plugin, catalog, plugin.load()
        wanted = {name: tables[name].clone() for name in tables.keys() & signature(made).parameters}
        try:
            self._instance = made(**wanted, **deepcopy(dict(options)))
        except Exception as error:
            raise InputError(f"{plugin} cannot be set up. {plugin.describe(error)}") from None

    def ask(self, query: Query, candidates: list[str] | None, size: int) -> str | list[str]:
        """The class's answer: text, or ranked ids."""
        try:
            answer = self._instance.rank(_request(query, candidates, size))
            is_list = isinstance(answer, Iterable) and not isinstance(answer, str | set | Mapping)
            answer = [str(item) for item in answer] if is_list else answer
        except Exception as error:
            raise CrsError(f"{self._plugin} failed. {self._plugin.describe(error)}") from None
        if not isinstance(answer, str | list):
            raise self._wrong(query, f"{type(answer).__name__}, and not a list of ids or text")
        for item in answer if is_list else ():
            if item not in self._catalog.position:
                raise self._wrong(query, f"the id {item[:80]}, which is not in the catalogue")
        return answer

    def retrieve(self, queries: Sequence[Query], size: int) -> list[list[int]]:
        return [self._unseen(query, size) for query in queries]

    def _unseen(self, query: Query, size: int) -> list[int]:
        if isinstance(answer := self.ask(query, None, size + len(query.known)), str):
            raise self._wrong(query, "text, but a pool needs ids")
        known = set(query.known)
        items = (item for item in self._catalog.canonical(answer) if item not in known)
        return self._catalog.positions(items)[:size]

    def _wrong(self, query: Query, what: str) -> InputError:
        return InputError(f"For dialogue {query.name}, {self._plugin} returned {what}.")


def plugin_recommender(plugin: Plugin, options: Mapping[str, Any]) -> Need[PluginRecommender]:
    """The need for an instance, which a model and a pool with the same settings share."""
    given = Given("class", plugin), Given("options", options)
    return Derived(PluginRecommender, *given, CATALOG, CATALOG_TABLE, METADATA, INTERACTIONS)


def _request(query: Query, candidates: list[str] | None, size: int) -> dict[str, Any]:
    return {
        "dialogue_id": query.dialogue_id,
        "turn": query.turn,
        "messages": query.messages,
        **{label: list(getattr(query, label)) for label in ("liked", "disliked", "rejected")},
        "candidates": candidates,
        "size": size,
    }
