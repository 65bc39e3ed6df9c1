"""The retrievers `semantic` and `dense`, which find the nearest embeddings with FAISS."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import isqrt
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from crs_assets.catalog.embeddings import Vectors
from crs_assets.catalog.items import Catalog
from crs_assets.catalog.ties import TieOrder
from crs_assets.core.needs import Inputs, Need
from crs_assets.core.settings.fields import Amount, Pretrained, Weights
from crs_assets.recommenders.embeddings import PASSAGE_ENCODER, passage_vectors
from crs_assets.recommenders.ranks import all_but, best
from crs_assets.study.components.assets import (
    CATALOG,
    overview_embeddings,
    text_encoder,
    title_embeddings,
)
from crs_assets.study.components.queries import Query
from crs_assets.study.components.retriever import Retriever, RetrieverSpec

IndexKind = Literal["auto", "exact", "approximate"]

LARGEST_EXACT = 50_000
WANTED_RECALL = 0.95
_TRIAL_QUERIES = 200
_ITEMS_IN_A_TRIAL_QUERY = 3
_POINTS_FOR_A_CENTROID = 40


@dataclass(frozen=True)
class VectorIndex:
    """Searches vectors by inner product: exactly if they are few, and else approximately."""

    vectors: Vectors
    kind: IndexKind = "auto"

    @property
    def is_exact(self) -> bool:
        return len(self.vectors) <= LARGEST_EXACT if self.kind == "auto" else self.kind == "exact"

    def search(self, queries: Vectors, depth: int, size: int) -> list[NDArray[np.int64]]:
        """Find the positions of up to `depth` nearest vectors for each query.

        Only `size` decides how hard an approximate index looks, so a query's results do not depend
        on the other queries.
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
        """Find the fewest inverted lists that reach the wanted recall on random trial queries."""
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


Embed = Callable[[Sequence[Query]], Vectors]
_SPARE = 16
_MEASURED_CASES = 200


@dataclass(frozen=True)
class NearestRetriever(Retriever):
    """Retrieves the items whose embeddings are nearest to a vector that is made of the query."""

    catalog: Catalog
    index: VectorIndex
    embed: Embed
    ties: TieOrder | None = None

    def with_ties(self, ties: TieOrder | None) -> "NearestRetriever":
        return replace(self, ties=ties)

    def retrieve(self, queries: Sequence[Query], size: int) -> list[list[int]]:
        points = self.embed(queries)
        found = self.index.search(points, _depth(queries, size), size)
        lists = self._lists(queries, points, found, size)
        # The lists that an approximate index probes may hold too few items to fill a pool.
        return [
            items if len(items) == size or self.index.is_exact else self._exact([query], size)[0]
            for query, items in zip(queries, lists, strict=True)
        ]

    def index_recall(self, queries: Sequence[Query], lists: list[list[int]]) -> list[float | None]:
        if self.index.is_exact:
            return [None] * len(queries)
        exact = self._exact(queries[:_MEASURED_CASES], max(1, *map(len, lists)))
        pairs = zip(lists, exact, strict=False)
        shares = [
            len({*approximate} & {*true}) / len(true) if true else 1.0
            for approximate, true in pairs
        ]
        return [*shares, *[None] * (len(queries) - len(shares))]

    def _exact(self, queries: Sequence[Query], size: int) -> list[list[int]]:
        points = self.embed(queries)
        found = self.index.exact_search(points, _depth(queries, size))
        return self._lists(queries, points, found, size)

    def _lists(
        self,
        queries: Sequence[Query],
        points: Vectors,
        found: Iterable[NDArray[np.int64]],
        size: int,
    ) -> list[list[int]]:
        """Rescore and sort each query's results, since FAISS's rounding depends on the batch."""
        lists = []
        for query, vector, row in zip(queries, points, found, strict=True):
            if self.ties and not vector.any():  # All items tie, and FAISS has found any of them.
                items = all_but(self.catalog, query.known)
                scores = np.zeros(len(items))
            else:
                items = np.sort(row[~np.isin(row, self.catalog.positions(query.known))])
                scores = np.einsum("ij,j->i", self.index.vectors[items], vector, dtype=np.float64)
            lists.append(best(scores, items, size, self.ties))
        return lists


def direction(vectors: Vectors) -> Vectors:
    """Return the vectors' mean as a unit vector, or zeros if there are none."""
    total: Vectors = vectors.sum(axis=0)
    return total / (np.linalg.norm(total) or np.float32(1))


def _depth(queries: Sequence[Query], size: int) -> int:
    return size + max(len(query.known) for query in queries) + _SPARE


class Semantic(RetrieverSpec):
    """The paper's retriever: items near those that the seeker liked, and far from the disliked."""

    citations = ("kapetanovic2026stability",)
    is_unsupervised = True
    shuffles_by_default = True  # As in the paper.

    encoder: Pretrained = Weights("sentence-transformers/all-mpnet-base-v2")
    dislike_weight: Amount = 0.5
    index: IndexKind = "auto"

    def needs(self) -> list[Need[Any]]:
        return [CATALOG, title_embeddings(self.encoder)]

    def build(self, inputs: Inputs) -> Retriever:
        vectors = inputs.get(title_embeddings(self.encoder))["vectors"]
        return by_taste(inputs.get(CATALOG), VectorIndex(vectors, self.index), self.dislike_weight)


def by_taste(catalog: Catalog, index: VectorIndex, dislike_weight: float) -> NearestRetriever:
    def taste(query: Query) -> Vectors:
        liked = direction(index.vectors[catalog.positions(query.liked)])
        disliked = direction(index.vectors[catalog.positions(query.disliked)])
        return (liked - dislike_weight * disliked).astype(np.float32)

    return _ByTaste(catalog, index, lambda queries: np.stack(list(map(taste, queries))))


class _ByTaste(NearestRetriever):
    def retrieve(self, queries: Sequence[Query], size: int) -> list[list[int]]:
        found = zip(queries, super().retrieve(queries, size), strict=True)
        return [[] if query.is_live and not query.liked else items for query, items in found]


class Dense(RetrieverSpec):
    """Retrieves the items whose overviews are nearest in meaning to the conversation."""

    is_unsupervised = True

    encoder: Pretrained = PASSAGE_ENCODER
    index: IndexKind = "auto"

    def needs(self) -> list[Need[Any]]:
        return [CATALOG, overview_embeddings(self.encoder)]

    def build(self, inputs: Inputs) -> Retriever:
        embedded = inputs.get(overview_embeddings(self.encoder))
        vectors, encoder = embedded["vectors"], text_encoder(self.encoder, inputs, embedded)

        def embed(queries: Sequence[Query]) -> Vectors:
            return np.stack(list(map(direction, passage_vectors(queries, encoder))))

        return NearestRetriever(inputs.get(CATALOG), VectorIndex(vectors, self.index), embed)
