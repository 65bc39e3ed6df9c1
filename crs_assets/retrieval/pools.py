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
    def __init__(self, spec: PoolSpec, table: pl.DataFrame, catalog: Catalog) -> None:
        self.spec, self.catalog, self._table = spec, catalog, table
        self._held: dict[int, NDArray[np.bool_]] = {}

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

    def holds(self, case: Case, item_ids: Sequence[str | None]) -> list[bool]:
        """Whether a candidate has the same title key as each of these items."""
        if case.index not in self._held:
            self._held[case.index] = np.zeros(len(self.catalog.ids), dtype=bool)
            self._held[case.index][self._key_positions[self.members(case)]] = True
        held, catalog = self._held[case.index].data, self.catalog
        return [
            item is not None and bool(held[catalog.position[catalog.scored_as[item]]])
            for item in item_ids
        ]

    @cached_property
    def _key_positions(self) -> NDArray[np.intp]:
        return np.array(
            self.catalog.positions(map(self.catalog.scored_as.__getitem__, self.catalog.ids))
        )

    @cached_property
    def _shortlists(self) -> dict[int, NDArray[np.intp]]:
        flat = self._table["item_ids"].explode().drop_nulls().cast(pl.Enum(self.catalog.ids))
        ends = self._table["size"].cum_sum().to_numpy()
        lists = np.split(flat.to_physical().to_numpy().astype(np.intp), ends[:-1])
        return dict(zip(self._table["case_index"], lists, strict=True))


def _shuffled(items: list[int], spec: PoolSpec, case: Case) -> list[int]:
    # The legacy generator is the one whose stream NumPy promises never to change.
    random = np.random.RandomState([spec.seed % 2**32, case.index])
    return list(random.permutation(np.sort(items)).tolist())
