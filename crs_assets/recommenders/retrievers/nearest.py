"""Retrieval by embeddings: of what the seeker liked and disliked, or of the conversation."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crs_assets.catalog.embeddings import Vectors
from crs_assets.catalog.items import Catalog
from crs_assets.components.queries import Example
from crs_assets.recommenders.ranks import best
from crs_assets.recommenders.retrievers.vector_index import VectorIndex

Queries = Callable[[Sequence[Example]], Vectors]
_SPARE = 16
_MEASURED_CASES = 200


@dataclass(frozen=True)
class NearestRetriever:
    catalog: Catalog
    index: VectorIndex
    queries_of: Queries

    def retrieve(self, cases: Sequence[Example], size: int) -> list[list[int]]:
        queries = self.queries_of(cases)
        found = self.index.search(queries, _depth(cases, size), size)
        lists = self._lists(cases, queries, found, size)
        # The lists that an approximate index probes may hold too few items to fill a pool.
        return [
            items if len(items) == size or self.index.is_exact else self._exact([case], size)[0]
            for case, items in zip(cases, lists, strict=True)
        ]

    def index_recall(self, cases: Sequence[Example], lists: list[list[int]]) -> list[float | None]:
        """How much of an exact search's list each of the first lists holds."""
        if self.index.is_exact:
            return [None] * len(cases)
        exact = self._exact(cases[:_MEASURED_CASES], max(1, *map(len, lists)))
        pairs = zip(lists, exact, strict=False)
        shares = [len({*own} & {*true}) / len(true) if true else 1.0 for own, true in pairs]
        return [*shares, *[None] * (len(cases) - len(shares))]

    def _exact(self, cases: Sequence[Example], size: int) -> list[list[int]]:
        queries = self.queries_of(cases)
        found = self.index.exact_search(queries, _depth(cases, size))
        return self._lists(cases, queries, found, size)

    def _lists(
        self,
        cases: Sequence[Example],
        queries: Vectors,
        found: Iterable[NDArray[np.int64]],
        size: int,
    ) -> list[list[int]]:
        """FAISS rounds by the size of the batch, so each case's finds are ordered by themselves."""
        lists = []
        for case, query, row in zip(cases, queries, found, strict=True):
            items = np.sort(row[~np.isin(row, self.catalog.positions(case.known))])
            scores = np.einsum("ij,j->i", self.index.vectors[items], query, dtype=np.float64)
            lists.append(best(scores, items, size))
        return lists


def taste_queries(catalog: Catalog, vectors: Vectors, dislike_weight: float) -> Queries:
    """The paper's query: towards the liked items, and away from the disliked ones."""

    def query(case: Example) -> Vectors:
        liked, disliked = (vectors[catalog.positions(ids)] for ids in (case.liked, case.disliked))
        return (direction(liked) - dislike_weight * direction(disliked)).astype(np.float32)

    return lambda cases: np.stack(list(map(query, cases)))


def direction(vectors: Vectors) -> Vectors:
    """Their mean as a unit vector, or zeros if there are none."""
    total: Vectors = vectors.sum(axis=0)
    return total / (np.linalg.norm(total) or np.float32(1))


def _depth(cases: Sequence[Example], size: int) -> int:
    return size + max(len(case.known) for case in cases) + _SPARE
