"""Rankers that need no model: a pool's own order, and the graph's matches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from crs_assets.components.queries import Example
from crs_assets.recommenders.answers import Answer, Repeats, calls, listing
from crs_assets.recommenders.pools import Pool
from crs_assets.recommenders.retrievers.graph import GraphRetriever


@dataclass(frozen=True)
class ListRanker:
    listed: Callable[[Example], list[str]]
    pool: Pool

    def rank(self, cases: Sequence[Example], repeats: Repeats | None = None) -> list[Answer]:
        return [
            listing(case.index, trial, self.listed(case)[: case.depth], self.pool.catalog, 0.0)
            for case, trial in calls(cases, repeats)
        ]


def in_pool_order(pool: Pool) -> ListRanker:
    return ListRanker(lambda case: [pool.catalog.ids[at] for at in pool.shown(case)], pool)


def by_graph(retriever: GraphRetriever, pool: Pool) -> ListRanker:
    """It lists only what meets every condition, so it may list little or nothing."""

    def listed(case: Example) -> list[str]:
        found = retriever.matches(case)
        return pool.offered_among(case.index, found) if pool.spec.is_shortlist else found

    return ListRanker(listed, pool)
