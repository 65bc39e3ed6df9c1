"""Wraps a user's class that has a method `rank`, so that it serves as a retriever or a ranker."""

import time
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from crs_assets.catalog.items import Catalog
from crs_assets.columns import LIST_LENGTH
from crs_assets.core.needs import LOCATE, Derived, Given, Need
from crs_assets.core.settings.fields import Locate, Weights
from crs_assets.core.settings.options import with_paths
from crs_assets.core.settings.plugins import FAILURES, Plugin
from crs_assets.core.storage.files import hash_of
from crs_assets.core.storage.journal import Journal
from crs_assets.errors import CrsError, InputError
from crs_assets.recommenders.offers import Arguments, Offers, constructed, load_pretrained
from crs_assets.study.components.assets import CATALOG
from crs_assets.study.components.queries import Query
from crs_assets.study.components.retriever import Retriever
from crs_assets.study.components.training_data import Scores

_LONG_LIST, _SLOW_SECONDS = 1000, 0.01


class _Answered(BaseModel):
    key: str
    answer: str | list[str]


class PluginRecommender(Retriever):
    """Calls an instance of a user's class with plain data and no targets, and checks replies."""

    def __init__(self, plugin: Plugin, instance: Any, catalog: Catalog) -> None:
        self._plugin, self._instance, self._catalog = plugin, instance, catalog
        self._journal: Journal | None = None
        self._kept: dict[str, str | list[str]] = {}
        self._original: PluginRecommender | None = None

    def resuming(self, path: Path | None) -> "PluginRecommender":
        """Return a copy that journals its answers, so that a run can resume after a failure."""
        resumed = copy(self)
        resumed._original = self  # Its saved files are removed when it is let go.
        if path:
            resumed._journal = Journal(path, _Answered)
            resumed._kept = {r["key"]: r["answer"] for r in resumed._journal.new_records()}
        return resumed

    def ask(
        self, query: Query, candidates: list[str] | None, size: int, trial: int = 0
    ) -> str | list[str]:
        """Ask the class for its answer to a query: text, or ranked ids."""
        if not self._journal:
            return self._ranked(query, candidates, size)
        key = hash_of([query.index, request_of(query, candidates, size), trial])
        if (answer := self._kept.get(key)) is None:
            started, answer = time.monotonic(), self._ranked(query, candidates, size)
            # A list of the whole catalogue, made in no time, is cheaper to make than to keep.
            if len(answer) <= _LONG_LIST or time.monotonic() - started > _SLOW_SECONDS:
                self._journal.append({"key": key, "answer": answer}, sync=False)
        return answer

    def _ranked(self, query: Query, candidates: list[str] | None, size: int) -> str | list[str]:
        try:
            answer = self._instance.rank(request_of(query, candidates, size))
            is_list = isinstance(answer, Iterable) and not isinstance(answer, str | set | Mapping)
            answer = [str(item) for item in answer] if is_list else answer
        except FAILURES as error:
            raise CrsError(f"{self._plugin} failed. {self._plugin.describe(error)}") from None
        if not isinstance(answer, str | list):
            raise self._wrong(query, f"{type(answer).__name__}, and not a list of ids or text")
        for item in answer if is_list else ():
            if item not in self._catalog.position:
                raise self._wrong(query, f"the id {item[:80]}, which is not in the catalogue")
        return answer

    def retrieve(self, queries: Sequence[Query], size: int) -> list[list[int]]:
        return [self._unseen(query, size) for query in queries]

    def scores(self, queries: Sequence[Query]) -> Scores:
        """Turn the class's first ten items for each query into scores, for validation."""
        lists = {query: self._unseen(query, LIST_LENGTH) for query in dict.fromkeys(queries)}
        scores = np.zeros((len(queries), len(self._catalog.ids)), np.float32)
        for row, query in zip(scores, queries, strict=True):
            row[lists[query]] = np.arange(len(lists[query]), 0, -1)
        return scores

    def _unseen(self, query: Query, size: int) -> list[int]:
        if isinstance(answer := self.ask(query, None, size + len(query.known)), str):
            raise self._wrong(query, "text, but a pool needs ids")
        known = set(query.known)
        items = (item for item in self._catalog.canonical(answer) if item not in known)
        return self._catalog.positions(items)[:size]

    def _wrong(self, query: Query, what: str) -> InputError:
        return InputError(f"For dialogue {query.name}, {self._plugin} returned {what}.")


def _unfitted(
    plugin: Plugin,
    options: Mapping[str, Any],
    locate: Locate,
    catalog: Catalog,
    offered: Mapping[str, Any],
    pretrained: Weights | None = None,
) -> PluginRecommender:
    instance = constructed(plugin, {**offered, **with_paths(options, locate)})
    if pretrained:
        load_pretrained(plugin, instance, pretrained)
    return PluginRecommender(plugin, instance, catalog)


def plugin_recommender(
    plugin: Plugin,
    options: Mapping[str, Any],
    extra: Offers | None = None,
    pretrained: Weights | None = None,
) -> Need[PluginRecommender]:
    """The need for an instance of a user's class, shared by all entries with equal settings.

    Its constructor is offered `extra` too, and its `load` gets any `pretrained` weights.
    """
    given = Given("class", plugin), Given("options", options)
    offered = Arguments.of(plugin, options, extra)
    released = [Given("pretrained", pretrained)] if pretrained else []
    return Derived(_unfitted, *given, LOCATE, CATALOG, offered, *released)


def request_of(query: Query, candidates: list[str] | None, size: int) -> dict[str, Any]:
    return {
        "dialogue_id": query.dialogue_id,
        "turn": query.turn,
        "messages": query.messages,
        **{label: list(getattr(query, label)) for label in ("liked", "disliked", "rejected")},
        "candidates": candidates,
        "size": size,
    }
