"""Candidate pools: how they are made, and what they hold."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from crs_assets.catalog.items import Catalog
from crs_assets.components.queries import Example
from crs_assets.components.retriever import Retriever
from crs_assets.recommenders.ranks import unseen
from crs_assets.recommenders.retrievers.nearest import NearestRetriever
from crs_assets.storage.tables.inputs import POOLS
from crs_assets.study.pools import RetrieverSpec


def pool_table(
    spec: RetrieverSpec, cases: Sequence[Example], catalog: Catalog, retriever: Retriever | None
) -> pl.DataFrame:
    """The whole catalogue is not written out for each case; `Pool` lists it when asked."""
    recalls: list[float | None] = [None] * len(cases)
    if retriever is None:
        sizes = [len(unseen(catalog, case)) if spec.retriever else 0 for case in cases]
        item_ids: list[list[str] | None] = [None] * len(cases)
    else:
        found = retriever.retrieve(cases, spec.size or len(catalog.ids))
        if isinstance(retriever, NearestRetriever):
            recalls = retriever.index_recall(cases, found)
        if spec.is_shuffled:
            found = [_shuffled(items, spec, case) for items, case in zip(found, cases, strict=True)]
        sizes = [len(items) for items in found]
        item_ids = [[catalog.ids[item] for item in items] for items in found]
    indexes = [case.index for case in cases]
    return POOLS.from_columns(
        {"case_index": indexes, "size": sizes, "item_ids": item_ids, "index_recall": recalls}
    )


class Pool:
    def __init__(
        self, spec: RetrieverSpec, table: pl.DataFrame, cases: Sequence[Example], catalog: Catalog
    ) -> None:
        self.spec, self._table, self.cases, self.catalog = spec, table, cases, catalog

    @property
    def is_open(self) -> bool:
        """No candidates are given, so any answer is allowed."""
        return self.spec.retriever is None

    @property
    def depth(self) -> int:
        return self.cases[0].depth

    @property
    def index_recall(self) -> float | None:
        measured = self._table["index_recall"].drop_nulls().to_numpy()
        return float(measured.mean()) if len(measured) else None

    def members(self, case: Example) -> NDArray[np.intp]:
        """Catalogue positions; with no shortlist, those of all that the seeker has not seen."""
        return (
            self._shortlists[case.index] if self.spec.is_shortlist else unseen(self.catalog, case)
        )

    def shown(self, case: Example, order: int = 0) -> list[int]:
        """Order 0 is the pool's own, and each other is a further shuffle."""
        members: list[int] = self.members(case).tolist()
        is_stored = self.spec.is_shortlist and not order
        return members if is_stored else _shuffled(members, self.spec, case, order)

    def titles_shown(self, case: Example, order: int = 0) -> list[str]:
        return [self.catalog.titles[item] for item in self.shown(case, order)]

    def offered_among(self, case_index: int, item_ids: Sequence[str]) -> list[str]:
        """Those that are in the case's shortlist."""
        listed = self._shortlists[case_index] if self.spec.is_shortlist else ()
        return [item for item in item_ids if self.catalog.position[item] in listed]

    def holds(self, case_indexes: NDArray[np.intp], items: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Whether each item shares its title key with a candidate of the case beside it."""
        pairs = case_indexes * self._stride + items
        listed = self._listed_pairs
        is_listed = listed[np.searchsorted(listed[:-1], pairs)] == pairs
        is_title = (items >= 0) & (items < len(self.catalog.ids))
        return np.asarray(is_title & (is_listed if self.spec.is_shortlist else ~is_listed))

    @property
    def _stride(self) -> int:
        return len(self.catalog.ids)

    @cached_property
    def _listed_pairs(self) -> NDArray[np.int64]:
        """Sorted numbers of (case, title key): those in a shortlist, or else those ruled out."""
        catalog, same_key = self.catalog, self.catalog.scored_positions
        n_spellings = np.bincount(same_key)

        def ruled_out(case: Example) -> NDArray[np.intp]:
            seen = same_key[list(set(catalog.positions(case.known)))]
            keys, counts = np.unique(seen, return_counts=True)
            return np.asarray(keys[counts == n_spellings[keys]])

        pairs = [
            case.index * self._stride
            + (same_key[self.members(case)] if self.spec.is_shortlist else ruled_out(case))
            for case in self.cases
        ]
        return np.sort(np.concatenate([*pairs, [np.iinfo(np.int64).max]]))

    @cached_property
    def _shortlists(self) -> dict[int, NDArray[np.intp]]:
        flat = self.catalog.position_array(self._table["item_ids"].explode().drop_nulls())
        lists = np.split(flat, self._table["size"].cum_sum().to_numpy()[:-1])
        return dict(zip(self._table["case_index"], lists, strict=True))


def _shuffled(items: list[int], spec: RetrieverSpec, case: Example, order: int = 0) -> list[int]:
    # The legacy generator is the one whose stream NumPy promises never to change.
    random = np.random.RandomState([spec.seed % 2**32, case.seed, *filter(None, [order])])
    return list(random.permutation(np.sort(np.array(items, np.intp))).tolist())
