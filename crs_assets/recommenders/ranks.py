"""Ranks the catalogue by a scorer's scores, or by the order that was stored for each case."""

import time
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crs_assets.catalog.items import Catalog
from crs_assets.columns import LIST_LENGTH
from crs_assets.core.hardware import require_memory
from crs_assets.core.needs import Derived, Need, Precomputed, Ref
from crs_assets.core.progress import Progress, silent
from crs_assets.core.storage.formats import NamedArrays
from crs_assets.errors import CrsError, WrongSettings
from crs_assets.study.components.assets import CATALOG
from crs_assets.study.components.queries import Query
from crs_assets.study.components.retriever import Retriever
from crs_assets.study.components.trainable import fitted_model
from crs_assets.study.components.training_data import Scorer, Scores

BATCH_SIZE = 64
_COPIES_WHILE_STORING = 3
_MOST_TIMED, _SECONDS_OF_TIMING = 100, 0.5


def all_but(catalog: Catalog, item_ids: Sequence[str]) -> NDArray[np.intp]:
    """Return the catalogue positions of all items except `item_ids`."""
    is_other = np.ones(len(catalog.ids), bool)
    is_other[catalog.positions(item_ids)] = False
    return is_other.nonzero()[0]


def best(scores: NDArray[Any], candidates: NDArray[np.intp], size: int) -> list[int]:
    """Return the `size` candidates with the highest scores. Ties go by catalogue order."""
    if len(candidates) > size:
        contenders = scores >= np.partition(scores, -size)[-size]
        candidates, scores = candidates[contenders], scores[contenders]
    return list(candidates[np.lexsort((candidates, -scores))][:size].tolist())


def scored(
    scorer: Scorer, queries: Sequence[Query], n_items: int, pads: bool = True
) -> Iterator[tuple[Query, Scores]]:
    """Yield each query with its scores.

    The last batch is padded, because floating-point results depend on the batch's size.
    """
    for start in range(0, len(queries), BATCH_SIZE):
        batch = list(queries[start : start + BATCH_SIZE])
        padding = batch[-1:] * (BATCH_SIZE - len(batch)) if pads and not batch[-1].is_live else []
        rows = scorer.scores(batch + padding)
        if not hasattr(rows, "shape"):
            name, kind = type(scorer).__name__, type(rows).__name__
            raise CrsError(f"{name}.scores returned {kind}. Return a NumPy array.")
        if rows.shape != (shape := (len(batch) + len(padding), n_items)):
            raise CrsError(
                f"{type(scorer).__name__}.scores gives the shape {rows.shape}, and not {shape}: "
                "a row for each query and a column for each title."
            )
        if np.isnan(rows).any():
            raise WrongSettings("The model gives scores that are not numbers. Try other settings.")
        yield from zip(batch, rows, strict=False)


class Ranks(Retriever):
    """A retriever that can also rerank the candidates of any pool."""

    @abstractmethod
    def best(self, query: Query, candidates: NDArray[np.intp], size: int) -> list[int]: ...


@dataclass(frozen=True)
class ScoringRetriever(Ranks):
    """Retrieves the items to which a scorer gives the highest scores."""

    catalog: Catalog
    scorer: Scorer

    def scores_of(self, query: Query) -> Scores:
        """Score the catalogue for one query by itself, which takes a fraction of a batch's time."""
        ((_, row),) = scored(self.scorer, [query], len(self.catalog.ids), pads=False)
        return row

    def best(self, query: Query, candidates: NDArray[np.intp], size: int) -> list[int]:
        ((_, row),) = scored(self.scorer, [query], len(self.catalog.ids))
        return best(row[candidates], candidates, size)

    def retrieve(self, queries: Sequence[Query], size: int) -> list[list[int]]:
        lists = []
        for query, row in scored(self.scorer, queries, len(self.catalog.ids)):
            candidates = all_but(self.catalog, query.known)
            if query.is_live:  # With no evidence, as when no item is named yet, all score alike.
                candidates = candidates[row[candidates] > row.min()]
            lists.append(best(row[candidates], candidates, size))
        return lists


def rank_items(
    scorer: Scorer, queries: Sequence[Query], n_items: int, progress: Progress = silent
) -> NDArray[Any]:
    """Rank the whole catalogue for each query, and return each item's place, from 0."""
    places = np.arange(n_items, dtype=np.min_scalar_type(n_items))
    require_memory(
        len(queries) * places.nbytes * _COPIES_WHILE_STORING,
        f"Ranking {n_items:,} items for each of {len(queries):,} cases",
        "Set `limit`, or use a semantic, dense or lexical pool, which scores no such table.",
    )
    ranks = np.empty((len(queries), n_items), places.dtype)
    for number, (_, row) in enumerate(scored(scorer, queries, n_items)):
        ranks[number, np.argsort(-row, kind="stable")] = places
        if number % BATCH_SIZE == 0:
            progress(number, len(queries), "cases")
    return ranks


def seconds_for_a_case(scorer: Scorer, queries: Sequence[Query], n_items: int) -> float:
    """Time a scorer's best ten for single queries, spread over these, for about half a second."""
    everything, step = np.arange(n_items), ceil(len(queries) / _MOST_TIMED)
    scorer.scores(queries[:1])  # The first call with a new shape is slower.
    started, n_timed = time.perf_counter(), 0
    for query in queries[::step]:
        best(scorer.scores([query])[0], everything, LIST_LENGTH)
        n_timed += 1
        if (seconds := time.perf_counter() - started) > _SECONDS_OF_TIMING:
            break
    return seconds / n_timed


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


@dataclass(frozen=True)
class WithoutNamed(Ranks):
    """Wraps a `Ranks`, and leaves out the items that the conversation has named."""

    catalog: Catalog
    ranks: Ranks

    def best(self, query: Query, candidates: NDArray[np.intp], size: int) -> list[int]:
        is_named = np.isin(candidates, self.catalog.positions(query.mentioned))
        return self.ranks.best(query, candidates[~is_named], size)

    def retrieve(self, queries: Sequence[Query], size: int) -> list[list[int]]:
        narrowed = [replace(q, excluded=[*q.excluded, *q.mentioned]) for q in queries]
        return self.ranks.retrieve(narrowed, size)


def ranks_by(name: str, leave_out_named: bool = False) -> Need[Ranks]:
    """The need for a trainable recommender's order of the catalogue."""
    ranks = Precomputed[Ranks](
        in_study=Derived(_stored, CATALOG, Ref("item_ranks", (name,))),
        in_chat=Derived(ScoringRetriever, CATALOG, fitted_model(name)),
    )
    return Derived(WithoutNamed, CATALOG, ranks) if leave_out_named else ranks


def searcher_of(name: str) -> Need[Retriever]:
    """The need for a trainable recommender that can score any query, and not only the cases."""
    return Derived(ScoringRetriever, CATALOG, fitted_model(name))


def _stored(catalog: Catalog, arrays: NamedArrays) -> StoredRanks:
    return StoredRanks(catalog, arrays["ranks"])
