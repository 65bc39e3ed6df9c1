"""The table `pools`: the candidates from which a model may choose for each case."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from crs_assets.catalog.items import Catalog
from crs_assets.columns import CASE, POOL, integer, number, texts
from crs_assets.core.needs import Derived, Given, Need, Precomputed, Ref, Resource
from crs_assets.core.storage.formats import Table
from crs_assets.recommenders.ranks import all_but, n_all_but
from crs_assets.study.components.assets import CATALOG, QUERIES
from crs_assets.study.components.queries import Example, Query
from crs_assets.study.components.ranker import Cell
from crs_assets.study.components.retriever import Retriever, RetrieverSpec

POOLS = Table(
    "pools",
    "The candidates that a model may choose from, for each case.",
    {
        **POOL,
        **CASE,
        "size": integer("Number of candidates; 0 when there is no pool"),
        "item_ids": texts("Candidates in the order shown; null for no pool or the whole catalogue"),
        "index_recall": number(
            "Share of an exact search's candidates that the approximate index found; "
            "null if the search was exact or the case is outside the measured sample"
        ),
    },
)


def pool_table(
    spec: RetrieverSpec, queries: Sequence[Query], catalog: Catalog, retriever: Retriever | None
) -> pl.DataFrame:
    """Make one pool's rows of `pools`. A pool of the whole catalogue stores no ids."""
    recalls: list[float | None] = [None] * len(queries)
    if retriever is None:
        sizes = [n_all_but(catalog, query.seen) if spec.retriever else 0 for query in queries]
        item_ids: list[list[str] | None] = [None] * len(queries)
    else:
        found = retriever.retrieve(queries, spec.size or len(catalog.ids))
        recalls = retriever.index_recall(queries, found)
        if spec.is_shuffled:
            found = [
                _shuffled(items, spec, query) for items, query in zip(found, queries, strict=True)
            ]
        sizes = [len(items) for items in found]
        item_ids = [[catalog.ids[item] for item in items] for items in found]
    indexes = [query.index for query in queries]
    return POOLS.from_columns(
        {"case_index": indexes, "size": sizes, "item_ids": item_ids, "index_recall": recalls}
    )


class Pool:
    """One pool's candidates for each query, with fast tests of which items it holds."""

    def __init__(
        self, spec: RetrieverSpec, table: pl.DataFrame, queries: Sequence[Query], catalog: Catalog
    ) -> None:
        self.spec, self._table, self.queries, self.catalog = spec, table, queries, catalog

    @property
    def is_open(self) -> bool:
        """Whether no candidates are given, so that any answer is allowed."""
        return self.spec.retriever is None

    @property
    def depth(self) -> int:
        return self.queries[0].depth

    @property
    def index_recall(self) -> float | None:
        measured = self._table["index_recall"].drop_nulls().to_numpy()
        return float(measured.mean()) if len(measured) else None

    def members(self, query: Query) -> NDArray[np.intp]:
        """Return the positions of a query's candidates: its shortlist, or all unseen items."""
        if self.spec.is_shortlist:
            return self._shortlists[query.index]
        return all_but(self.catalog, query.seen)

    def n_members(self, query: Query) -> int:
        if self.spec.is_shortlist:
            return len(self._shortlists[query.index])
        return n_all_but(self.catalog, query.seen)

    def shown(self, query: Query, order: int = 0) -> list[int]:
        """Return a query's candidates in the order shown. An `order` above 0 reshuffles them."""
        members: list[int] = self.members(query).tolist()
        is_stored = self.spec.is_shortlist and not order
        return members if is_stored else _shuffled(members, self.spec, query, order)

    def titles_shown(self, query: Query, order: int = 0) -> list[str]:
        return [self.catalog.titles[item] for item in self.shown(query, order)]

    def offered_among(self, case_index: int, item_ids: Sequence[str]) -> list[str]:
        """Keep the items that are in the case's shortlist."""
        listed = self._shortlists[case_index] if self.spec.is_shortlist else ()
        return [item for item in item_ids if self.catalog.position[item] in listed]

    def holds(self, case_indexes: NDArray[np.intp], items: NDArray[np.intp]) -> NDArray[np.bool_]:
        """For each pair of a case and an item, whether a candidate has that item's title key."""
        pairs = case_indexes * self._stride + items
        listed = self._listed_pairs
        is_listed = listed[np.searchsorted(listed[:-1], pairs)] == pairs
        is_title = (items >= 0) & (items < len(self.catalog.ids))
        return np.asarray(is_title & (is_listed if self.spec.is_shortlist else ~is_listed))

    def are_named(
        self, case_indexes: NDArray[np.intp], items: NDArray[np.intp]
    ) -> NDArray[np.bool_]:
        """For each pair of a case and an item, whether the case names that item's title key."""
        is_named = np.isin(case_indexes * self._stride + items, self._named_pairs)
        return np.asarray(is_named & (items < len(self.catalog.ids)))

    @cached_property
    def _named_pairs(self) -> NDArray[np.int64]:
        same_key, position = self.catalog.scored_positions, self.catalog.position
        pairs = [
            query.index * self._stride + same_key[position[item]]
            for query in self.queries
            for item in query.named
        ]
        return np.array(pairs, np.int64)

    @property
    def _stride(self) -> int:
        return len(self.catalog.ids)

    @cached_property
    def _listed_pairs(self) -> NDArray[np.int64]:
        """The pairs of a case and a title key, each as one number, sorted for searching.

        For a shortlist these are its candidates. For any other pool they are the excluded keys.
        """
        catalog, same_key = self.catalog, self.catalog.scored_positions
        lists = [
            self.members(query) if self.spec.is_shortlist else [*{*catalog.positions(query.seen)}]
            for query in self.queries
        ]
        cases = np.repeat([query.index for query in self.queries], list(map(len, lists)))
        pairs = np.sort(cases * self._stride + same_key[np.concatenate(lists).astype(np.intp)])
        if not self.spec.is_shortlist:  # A key is ruled out once each of its spellings is seen.
            pairs, n_seen = np.unique(pairs, return_counts=True)
            pairs = pairs[n_seen == np.bincount(same_key)[pairs % self._stride]]
        return np.append(pairs, np.iinfo(np.int64).max)

    @cached_property
    def _shortlists(self) -> dict[int, NDArray[np.intp]]:
        flat = self.catalog.position_array(self._table["item_ids"].explode().drop_nulls())
        lists = np.split(flat, self._table["size"].cum_sum().to_numpy()[:-1])
        return dict(zip(self._table["case_index"], lists, strict=True))


class ScoredPool(Pool):
    """A pool together with its cases' targets, for measuring it."""

    def __init__(self, pool: Pool, cases: Sequence[Example]) -> None:
        vars(self).update(vars(pool), cases=cases)

    cases: Sequence[Example]


def stored_pool(key: str, spec: RetrieverSpec) -> Need[Pool]:
    """The need for one of a study's pools."""
    # The table says all else. The seed also shuffles what no table holds: the whole catalogue.
    given = Given("pool", spec, fact=[bool(spec.retriever), spec.is_shortlist, spec.seed])
    return Derived(Pool, given, Ref("pools", (key,)), QUERIES, CATALOG)


def candidates(cell: Cell) -> Need[Pool]:
    """The need for a cell's pool. In a chat, it holds the candidates for the latest message."""
    return Precomputed(stored_pool(cell.pool_key, cell.pool), _POOL_OF_THE_MESSAGE)


_POOL_OF_THE_MESSAGE = Resource[Pool](lambda inputs: inputs.message.pool)


def _shuffled(items: list[int], spec: RetrieverSpec, query: Query, order: int = 0) -> list[int]:
    # The legacy generator is the one whose stream NumPy promises never to change.
    random = np.random.RandomState([spec.seed % 2**32, query.seed, *filter(None, [order])])
    return list(random.permutation(np.sort(np.array(items, np.intp))).tolist())
