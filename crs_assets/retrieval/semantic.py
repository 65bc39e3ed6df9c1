"""Retrieval by the embeddings of what the seeker liked and disliked."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crs_assets.catalog.embeddings import Vectors
from crs_assets.catalog.items import Catalog
from crs_assets.datasets.cases import Case
from crs_assets.hardware import configure_libraries


@dataclass(frozen=True)
class SemanticRetriever:
    catalog: Catalog
    vectors: Vectors
    dislike_weight: float

    def retrieve(self, cases: Sequence[Case], size: int) -> list[list[int]]:
        configure_libraries()
        import faiss

        index = faiss.IndexFlatIP(self.vectors.shape[1])
        index.add(self.vectors)
        lists = []
        # One query at a time: FAISS rounds differently in batches, which could reorder near ties.
        for case in cases:
            known = set(self.catalog.positions(case.known))
            _, found = index.search(self._query(case)[None], min(size + len(known), index.ntotal))
            lists.append([item for item in found[0].tolist() if item not in known][:size])
        return lists

    def _query(self, case: Case) -> Vectors:
        query = self._direction(case.liked) - self.dislike_weight * self._direction(case.disliked)
        return query.astype(np.float32)

    def _direction(self, item_ids: list[str]) -> Vectors:
        total: Vectors = self.vectors[self.catalog.positions(item_ids)].sum(axis=0)
        return total / (np.linalg.norm(total) or np.float32(1))
