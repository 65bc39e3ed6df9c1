"""A fitted baseline as a ranker: alone, or reranking a pool."""

from collections.abc import Sequence
from dataclasses import dataclass

from crs_assets.components.queries import Example
from crs_assets.recommenders.answers import Answer, Repeats, calls, listing
from crs_assets.recommenders.pools import Pool
from crs_assets.recommenders.ranks import StoredRanks


@dataclass(frozen=True)
class BaselineRanker:
    ranks: StoredRanks
    pool: Pool

    def rank(self, cases: Sequence[Example], repeats: Repeats | None = None) -> list[Answer]:
        return [self._answer(case, trial) for case, trial in calls(cases, repeats)]

    def _answer(self, case: Example, trial: int) -> Answer:
        best = self.ranks.best(case, self.pool.members(case), case.depth)
        catalog = self.pool.catalog
        return listing(case.index, trial, [catalog.ids[item] for item in best], catalog, 0.0)
