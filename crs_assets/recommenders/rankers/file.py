"""Rankers of the user's own: a file of answers, or a class."""

from collections.abc import Sequence
from dataclasses import dataclass

from crs_assets.catalog.items import Catalog
from crs_assets.components.queries import Example
from crs_assets.errors import CrsError, InputError, Skipped
from crs_assets.llm.backend import Reply
from crs_assets.progress import Progress, silent
from crs_assets.recommenders.answers import Answer, Repeats, calls, listing
from crs_assets.recommenders.imported_lists import ImportedList, ImportedLists, Key
from crs_assets.recommenders.plugin import PluginRecommender
from crs_assets.recommenders.pools import Pool


@dataclass(frozen=True)
class FileRanker:
    lists: ImportedLists
    pool_key: str
    catalog: Catalog

    def rank(self, cases: Sequence[Example], repeats: Repeats | None = None) -> list[Answer]:
        pool, temperature = self._condition(repeats)
        keyed = (
            (case, trial, Key(case.name, pool, temperature, trial if repeats else None))
            for case, trial in calls(cases, repeats)
        )
        return [
            _answer(case, trial, self.lists.of(case, key), self.catalog)
            for case, trial, key in keyed
        ]

    def _condition(self, repeats: Repeats | None) -> tuple[str | None, float | None]:
        """The `pool` and `temperature` of this cell's records. One without a pool is for all."""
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


@dataclass(frozen=True)
class ClassRanker:
    own: PluginRecommender
    pool: Pool
    progress: Progress = silent

    def rank(self, cases: Sequence[Example], repeats: Repeats | None = None) -> list[Answer]:
        asked, answers = calls(cases, repeats), []
        for case, trial in asked:
            answers.append(self._answer(case, trial))
            self.progress(len(answers), len(asked), "cases")
        return answers

    def _answer(self, case: Example, trial: int) -> Answer:
        catalog = self.pool.catalog
        shown = None if self.pool.is_open else [catalog.ids[at] for at in self.pool.shown(case)]
        try:
            given = self.own.ask(case, shown, case.depth)
        except InputError:
            raise
        except CrsError as error:
            return Answer(case.index, trial, "failed", error=str(error))
        brought = ImportedList(given) if isinstance(given, str) else ImportedList(item_ids=given)
        return _answer(case, trial, brought, catalog)


def _answer(case: Example, trial: int, brought: ImportedList, catalog: Catalog) -> Answer:
    text, item_ids, status, cost = brought
    if status == "failed":
        return Answer(case.index, trial, status, error="The file says that it failed.", cost=cost)
    if item_ids is None:
        answer = Answer(case.index, trial, Reply(text).status, text, cost=cost)
    else:
        answer = listing(case.index, trial, item_ids[: case.depth], catalog, cost)
    return answer._replace(status=status) if status == "truncated" else answer
