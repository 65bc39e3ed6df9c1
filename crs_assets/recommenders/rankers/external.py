"""The rankers whose answers come from a file that another program wrote."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from crs_assets.catalog.items import Catalog
from crs_assets.core.needs import Inputs, Need, setting
from crs_assets.errors import InputError, Skipped
from crs_assets.recommenders.answers import StoredAnswers, answer_from, calls
from crs_assets.recommenders.imported_lists import ImportedList, ImportedLists, Key, ListsFile
from crs_assets.study.components.assets import CATALOG
from crs_assets.study.components.queries import Query
from crs_assets.study.components.ranker import Answer, Cell, Ranker, Repeats


class FileSpec(StoredAnswers, ListsFile):
    """The backend `file`, which reads another program's answers."""

    version = "3"

    def needs(self, cell: Cell) -> list[Need[Any]]:
        return [self.lists, setting("pool_keys"), CATALOG]

    def build(self, inputs: Inputs, cell: Cell) -> Ranker:
        lists, pool_keys, catalog = map(inputs.get, self.needs(cell))
        lists.require_pools_among(pool_keys)
        return FileRanker(lists, cell.pool_key, catalog)


@dataclass(frozen=True)
class FileRanker:
    lists: ImportedLists
    pool_key: str
    catalog: Catalog

    def rank(self, queries: Sequence[Query], repeats: Repeats | None = None) -> list[Answer]:
        pool, temperature = self._condition(repeats)
        keyed = (
            (query, trial, Key(query.name, pool, temperature, trial if repeats else None))
            for query, trial in calls(queries, repeats)
        )
        return [
            imported_answer(query, trial, self.lists.of(query, key), self.catalog)
            for query, trial, key in keyed
        ]

    def _condition(self, repeats: Repeats | None) -> tuple[str | None, float | None]:
        """Choose the `pool` and `temperature` to read. Records without a `pool` fit any pool."""
        keys = [key for key in self.lists.by_key if (key.trial is None) == (repeats is None)]
        for pool in (self.pool_key, None):
            found = {key.temperature for key in keys if key.pool == pool}
            if repeats and repeats.temperature in found:
                return pool, repeats.temperature
            if not repeats and len(found) > 1:
                raise InputError(f"{self.lists.path}: with several temperatures, add `trial`.")
            if not repeats and found:
                return pool, found.pop()
        if not self.lists.by_key and not repeats:
            return None, None
        raise Skipped(f"The model's file has no {'such trials' if repeats else 'answers here'}.")


def imported_answer(query: Query, trial: int, given: ImportedList, catalog: Catalog) -> Answer:
    text, item_ids, status, cost, _ = given
    if status == "failed":
        return Answer(query.index, trial, status, error="The file says that it failed.", cost=cost)
    answer = answer_from(query, trial, text, item_ids, catalog, cost)
    return answer._replace(status=status) if status == "truncated" else answer
