"""What `item_ranks` stores of a model's order of the catalogue, and the lists read from that.

A small table has every item's rank for every case. A large one has only each case's best items,
and the model is asked again about a list that goes beyond them. Both give the same lists.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crs_assets.catalog.items import Catalog
from crs_assets.core.hardware import require_memory
from crs_assets.core.needs import Derived, Inputs, Need, Precomputed, Ref
from crs_assets.core.part_inputs import PartInputs
from crs_assets.core.progress import Progress, silent
from crs_assets.core.storage.formats import NamedArrays
from crs_assets.recommenders.ranks import (
    BATCH_SIZE,
    Ranks,
    ScoringRetriever,
    WithoutNamed,
    all_but,
    best,
    searcher_of,
)
from crs_assets.study.components.assets import CATALOG, INTERACTIONS, QUERIES
from crs_assets.study.components.queries import Query, with_users
from crs_assets.study.components.training_data import Scores

MOST_RANKS = 2**25
"""The number of cases times items up to which every item's rank is stored."""
N_BEST = 1000
"""The longest list that a larger table gives without the model, as `retriever_recall` needs."""
_COPIES_WHILE_STORING = 3


def order_to_store(
    model: ScoringRetriever, queries: Sequence[Query], made_from: str, progress: Progress = silent
) -> NamedArrays:
    """Make the arrays of `item_ranks`. `made_from` is a hash of the model and the queries."""
    n_items = len(model.catalog.ids)
    width = N_BEST + max(len({*query.known, *query.mentioned}) for query in queries)
    is_small = len(queries) == 1 or len(queries) * n_items <= MOST_RANKS or n_items <= 2 * width
    if is_small or getattr(model.scorer, "draws_its_scores", False):  # It cannot give them again.
        return {"ranks": rank_items(model, queries, progress)}
    everything = np.arange(n_items)
    heads = np.empty((len(queries), width), np.min_scalar_type(n_items))
    for number, (_, row) in enumerate(model.scored(queries)):
        heads[number] = best(row, everything, width, model.ties)
        if number % BATCH_SIZE == 0:
            progress(number, len(queries), "cases")
    # With the hash, the digest also stands for the order of the items that are not stored.
    return {"best": heads, "made_from": np.array(made_from)}


def rank_items(
    model: ScoringRetriever, queries: Sequence[Query], progress: Progress = silent
) -> NDArray[Any]:
    """Rank the whole catalogue for each query, and return each item's place, from 0."""
    n_items = len(model.catalog.ids)
    order = model.ties.positions if model.ties else np.arange(n_items)
    places = np.arange(n_items, dtype=np.min_scalar_type(n_items))
    require_memory(
        len(queries) * places.nbytes * _COPIES_WHILE_STORING,
        f"Ranking {n_items:,} items for each of {len(queries):,} cases",
        "Set `limit`, or use a semantic, dense or lexical pool, which scores no such table.",
    )
    ranks = np.empty((len(queries), n_items), places.dtype)
    for number, (_, row) in enumerate(model.scored(queries)):
        ranks[number, order[np.argsort(-row[order], kind="stable")]] = places
        if number % BATCH_SIZE == 0:
            progress(number, len(queries), "cases")
    return ranks


@dataclass(frozen=True)
class StoredRanks(Ranks):
    """A model's stored order of the catalogue for each case, which spares loading the model."""

    catalog: Catalog
    ranks: NDArray[Any]
    """Each item's rank from 0, in a row for each case index, or in one row shared by all cases."""

    def best(self, query: Query, candidates: NDArray[np.intp], size: int) -> list[int]:
        # A stable sort of 16-bit numbers is a radix sort, which is faster than a partition.
        order = self._row(query).take(candidates).argsort(kind="stable")
        best: list[int] = candidates[order[:size]].tolist()
        return best

    def retrieve(self, queries: Sequence[Query], size: int) -> list[list[int]]:
        lists = []
        for query in queries:
            known = set(self.catalog.positions(query.known))
            (contenders,) = (self._row(query) < size + len(known)).nonzero()
            ordered = self.best(query, contenders, len(contenders))
            lists.append([item for item in ordered if item not in known][:size])
        return lists

    def _row(self, query: Query) -> NDArray[Any]:
        row: NDArray[Any] = self.ranks[query.index if len(self.ranks) > 1 else 0]
        return row


class StoredBest(Ranks):
    """A model's stored best items for each case, and its scores for a list that needs others."""

    def __init__(
        self,
        catalog: Catalog,
        heads: NDArray[Any],
        load: Callable[[], tuple[ScoringRetriever, Sequence[Query]]],
    ) -> None:
        self._catalog, self._heads, self._load = catalog, heads, load
        self._batch: dict[int, Scores] = {}

    def best(self, query: Query, candidates: NDArray[np.intp], size: int) -> list[int]:
        head = self._heads[query.index]
        found: list[int] = head[np.isin(head, candidates)][:size].tolist()
        if len(found) == min(size, len(candidates)):
            return found
        others = candidates[~np.isin(candidates, head)]
        model, _ = self._loaded
        return found + best(
            self._scores(query.index)[others], others, size - len(found), model.ties
        )

    def retrieve(self, queries: Sequence[Query], size: int) -> list[list[int]]:
        lists = []
        for query in queries:
            known = set(self._catalog.positions(query.known))
            head = self._heads[query.index][: size + len(known)]
            found = [item for item in self._positions[head] if item not in known][:size]
            if len(found) < size:
                found = self.best(query, all_but(self._catalog, query.known), size)
            lists.append(found)
        return lists

    def _scores(self, index: int) -> Scores:
        """Score a case in the batch that it had before, so that the rounding is the same."""
        if index not in self._batch:
            model, queries = self._loaded
            start = index - index % BATCH_SIZE
            rows = model.scored(queries[start : start + BATCH_SIZE])
            self._batch = {query.index: row for query, row in rows}
        return self._batch[index]

    @cached_property
    def _loaded(self) -> tuple[ScoringRetriever, Sequence[Query]]:
        return self._load()

    @cached_property
    def _positions(self) -> NDArray[np.object_]:
        """One Python number for each position. Lists that share them take a fifth of the memory."""
        return np.arange(len(self._catalog.ids)).astype(object)


@dataclass(frozen=True)
class _Stored(Need[Ranks]):
    """The need for a recommender's part of `item_ranks`, in either of its forms."""

    name: str

    def needs(self) -> list[Need[Any]]:
        return [CATALOG, self._part]

    def build(self, inputs: Inputs) -> Ranks:
        catalog, arrays = inputs.get(CATALOG), inputs.get(self._part)
        if "ranks" in arrays:
            return StoredRanks(catalog, arrays["ranks"])
        return StoredBest(catalog, arrays["best"], partial(self._model_and_queries, inputs))

    @property
    def _part(self) -> Ref[NamedArrays]:
        return Ref("item_ranks", (self.name,))

    def _model_and_queries(self, inputs: Inputs) -> tuple[ScoringRetriever, Sequence[Query]]:
        assert isinstance(inputs, PartInputs)
        behind = inputs.behind(self._part)
        queries = with_users(behind.get(QUERIES), behind.get(INTERACTIONS))
        return behind.get(searcher_of(self.name)), queries


def ranks_by(name: str, leave_out_named: bool = False) -> Need[Ranks]:
    """The need for a trainable recommender's order of the catalogue."""
    ranks = Precomputed[Ranks](in_study=_Stored(name), in_chat=searcher_of(name))
    return Derived(WithoutNamed, CATALOG, ranks) if leave_out_named else ranks
