"""Search by inner product with FAISS: exact for a small catalogue, approximate for a large one."""

import sys
from dataclasses import dataclass
from functools import cached_property
from math import isqrt
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from crs_assets.catalog.embeddings import Vectors

IndexKind = Literal["auto", "exact", "approximate"]

LARGEST_EXACT = 50_000
WANTED_RECALL = 0.95
_TRIAL_QUERIES = 200
_ITEMS_IN_A_TRIAL_QUERY = 3
_POINTS_FOR_A_CENTROID = 40


@dataclass(frozen=True)
class VectorIndex:
    vectors: Vectors
    kind: IndexKind = "auto"

    @property
    def is_exact(self) -> bool:
        return len(self.vectors) <= LARGEST_EXACT if self.kind == "auto" else self.kind == "exact"

    def search(self, queries: Vectors, depth: int, size: int) -> list[NDArray[np.int64]]:
        """Up to `depth` positions for each query.

        `size` alone decides how hard an approximate index looks, so other queries change nothing.
        """
        if self.is_exact:
            return list(self.exact_search(queries, depth))
        depth = min(depth, len(self.vectors))
        self._inverted.nprobe = self._lists_to_probe(min(size, depth))
        return [row[row >= 0] for row in self._inverted.search(queries, depth)[1]]

    def exact_search(self, queries: Vectors, depth: int) -> NDArray[np.int64]:
        faiss, depth = _faiss(), min(depth, len(self.vectors))
        return np.asarray(faiss.knn(queries, self.vectors, depth, faiss.METRIC_INNER_PRODUCT)[1])

    @cached_property
    def _inverted(self) -> Any:
        faiss, (n_items, width) = _faiss(), self.vectors.shape
        n_lists = max(1, min(2 * isqrt(n_items), n_items // _POINTS_FOR_A_CENTROID))
        index = faiss.index_factory(width, f"IVF{n_lists},Flat", faiss.METRIC_INNER_PRODUCT)
        index.cp.min_points_per_centroid = 1
        index.cp.max_points_per_centroid = _POINTS_FOR_A_CENTROID
        index.train(self.vectors)
        index.add(self.vectors)
        return index

    def _lists_to_probe(self, size: int) -> int:
        """Find the fewest lists that reach the wanted recall for queries of a few random items."""
        shape = _TRIAL_QUERIES, _ITEMS_IN_A_TRIAL_QUERY
        queries = self.vectors[np.random.RandomState(0).randint(len(self.vectors), size=shape)]
        queries, index = queries.sum(axis=1), self._inverted
        truth = self.exact_search(queries, size)
        index.nprobe = 1
        while index.nprobe < index.nlist:
            found = index.search(queries, size)[1]
            if np.mean(list(map(np.isin, truth, found))) >= WANTED_RECALL:
                break
            index.nprobe = min(index.nlist, index.nprobe * 3 // 2 + 1)
        return int(index.nprobe)


def _faiss() -> Any:
    import faiss

    if sys.platform == "darwin":  # Its threads crash beside those of torch's own OpenMP runtime.
        faiss.omp_set_num_threads(1)
    return faiss
