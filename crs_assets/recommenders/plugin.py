"""Retrievers of the user's own: a file of candidates, or a class."""

from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from inspect import signature
from typing import Any

import polars as pl

from crs_assets.catalog.items import Catalog
from crs_assets.components.queries import Example
from crs_assets.errors import CrsError, InputError
from crs_assets.recommenders.imported_lists import ImportedLists, Key
from crs_assets.settings.plugins import Plugin


@dataclass(frozen=True)
class FileRetriever:
    """Its lists are taken as they are, even with items that the seeker has seen."""

    catalog: Catalog
    lists: ImportedLists

    def retrieve(self, cases: Sequence[Example], size: int) -> list[list[int]]:
        if any(brought.item_ids is None for brought in self.lists.by_key.values()):
            raise InputError(f"{self.lists.path}: a pool needs `item_ids`, and not text.")
        pool, *others = {key.pool for key in self.lists.by_key} or {None}
        if others:
            raise InputError(
                f"{self.lists.path}: it has more than one `pool`. Make a file of each."
            )
        lists = (self.lists.of(case, Key(case.name, pool)) for case in cases)
        found = (self.catalog.canonical(each.item_ids or []) for each in lists)
        return [self.catalog.positions(items[:size]) for items in found]


class PluginRecommender:
    """All that it is handed is plain data, and holds no target."""

    def __init__(
        self,
        plugin: Plugin,
        options: Mapping[str, Any],
        catalog: Catalog,
        tables: Mapping[str, pl.DataFrame],
    ) -> None:
        self._plugin, self._catalog, made = plugin, catalog, plugin.load()
        wanted = {name: tables[name].clone() for name in tables.keys() & signature(made).parameters}
        try:
            self._instance = made(**wanted, **deepcopy(dict(options)))
        except Exception as error:
            raise InputError(f"{plugin} cannot be set up. {plugin.describe(error)}") from None

    def ask(self, case: Example, candidates: list[str] | None, size: int) -> str | list[str]:
        """Text, or ranked ids."""
        try:
            answer = self._instance.rank(_request(case, candidates, size))
            is_list = isinstance(answer, Iterable) and not isinstance(answer, str | set | Mapping)
            answer = [str(item) for item in answer] if is_list else answer
        except Exception as error:
            raise CrsError(f"{self._plugin} failed. {self._plugin.describe(error)}") from None
        if not isinstance(answer, str | list):
            raise self._wrong(case, f"{type(answer).__name__}, and not a list of ids or text")
        for item in answer if is_list else ():
            if item not in self._catalog.position:
                raise self._wrong(case, f"the id {item[:80]}, which is not in the catalogue")
        return answer

    def retrieve(self, cases: Sequence[Example], size: int) -> list[list[int]]:
        return [self._unseen(case, size) for case in cases]

    def _unseen(self, case: Example, size: int) -> list[int]:
        if isinstance(answer := self.ask(case, None, size + len(case.known)), str):
            raise self._wrong(case, "text, but a pool needs ids")
        items = (item for item in self._catalog.canonical(answer) if item not in case.known)
        return self._catalog.positions(items)[:size]

    def _wrong(self, case: Example, what: str) -> InputError:
        return InputError(f"For dialogue {case.name}, {self._plugin} returned {what}.")


def _request(case: Example, candidates: list[str] | None, size: int) -> dict[str, Any]:
    return {
        "dialogue_id": case.dialogue_id,
        "turn": case.turn,
        "messages": case.messages,
        **{label: list(getattr(case, label)) for label in ("liked", "disliked", "rejected")},
        "candidates": candidates,
        "size": size,
    }
