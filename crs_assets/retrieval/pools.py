"""Candidate pools: how they are made, and what they hold."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from crs_assets.catalog.items import Catalog
from crs_assets.datasets.cases import Case
from crs_assets.retrieval.baselines import unseen
from crs_assets.retrieval.protocol import Retriever
from crs_assets.storage.tables.inputs import POOLS
from crs_assets.study.pools import PoolSpec


def pool_table(
    spec: PoolSpec, cases: Sequence[Case], catalog: Catalog, retriever: Retriever | None
) -> pl.DataFrame:
    """The whole catalogue is not written out for each case; `Pool` lists it when asked."""
    if retriever is None or spec.size is None:
        sizes = [len(unseen(catalog, case)) if spec.retriever else 0 for case in cases]
        item_ids: list[list[str] | None] = [None] * len(cases)
    else:
        found = retriever.retrieve(cases, spec.size)
        if spec.is_shuffled:
            found = [_shuffled(items, spec, case) for items, case in zip(found, cases, strict=True)]
        sizes = [len(items) for items in found]
        item_ids = [[catalog.ids[item] for item in items] for items in found]
    indexes = [case.index for case in cases]
    return POOLS.from_columns({"case_index": indexes, "size": sizes, "item_ids": item_ids})


class Pool:
    def __init__(
        self, spec: PoolSpec, table: pl.DataFrame, cases: Sequence[Case], catalog: Catalog
    ) -> None:
        self.spec, self._table, self.cases, self.catalog = spec, table, cases, catalog

    @property
    def is_open(self) -> bool:
        """No candidates are given, so any answer is allowed."""
        return self.spec.retriever is None

    def members(self, case: Case) -> NDArray[np.intp]:
        """Catalogue positions; with no shortlist, those of all that the seeker has not seen."""
        return self._shortlists[case.index] if self.spec.size else unseen(self.catalog, case)

    def titles_shown(self, case: Case) -> list[str]:
        members = self.members(case).tolist()
        shown = members if self.spec.size else _shuffled(members, self.spec, case)
        return [self.catalog.titles[item] for item in shown]

    def holds(self, case_indexes: NDArray[np.intp], items: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Whether each item shares its title key with a candidate of the case beside it."""
        return self._held[case_indexes, items]

    @cached_property
    def _held(self) -> NDArray[np.bool_]:
        """By case and item. The last column is for what is not in the catalogue."""
        catalog = self.catalog
        same_key = np.array(catalog.positions(catalog.scored_as[item] for item in catalog.ids))
        held = np.zeros((max(case.index for case in self.cases) + 1, len(catalog.ids) + 1), bool)
        for case in self.cases:
            held[case.index, same_key[self.members(case)]] = True
        return held

    @cached_property
    def _shortlists(self) -> dict[int, NDArray[np.intp]]:
        flat = self.catalog.position_array(self._table["item_ids"].explode().drop_nulls())
        lists = np.split(flat, self._table["size"].cum_sum().to_numpy()[:-1])
        return dict(zip(self._table["case_index"], lists, strict=True))


def _shuffled(items: list[int], spec: PoolSpec, case: Case) -> list[int]:
    # The legacy generator is the one whose stream NumPy promises never to change.
    random = np.random.RandomState([spec.seed % 2**32, case.index])
    return list(random.permutation(np.sort(items)).tolist())
