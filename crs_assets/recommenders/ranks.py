"""Ranks the catalogue by a scorer's scores."""

import time
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crs_assets.catalog.items import Catalog
from crs_assets.catalog.ties import TieOrder
from crs_assets.columns import LIST_LENGTH
from crs_assets.core.needs import Derived, Need
from crs_assets.errors import CrsError, WrongSettings
from crs_assets.study.components.assets import CATALOG, TIE_ORDER
from crs_assets.study.components.queries import Query
from crs_assets.study.components.retriever import Retriever
from crs_assets.study.components.trainable import fitted_model
from crs_assets.study.components.training_data import Scorer, Scores

BATCH_SIZE = 64
_MOST_TIMED, _SECONDS_OF_TIMING = 100, 0.5


def all_but(catalog: Catalog, item_ids: Sequence[str]) -> NDArray[np.intp]:
    """Return the catalogue positions of all items except `item_ids`."""
    is_other = np.ones(len(catalog.ids), bool)
    is_other[catalog.positions(item_ids)] = False
    return is_other.nonzero()[0]


def n_all_but(catalog: Catalog, item_ids: Sequence[str]) -> int:
    return len(catalog.ids) - len(set(catalog.positions(item_ids)))


def best(
    scores: NDArray[Any], candidates: NDArray[np.intp], size: int, ties: TieOrder | None = None
) -> list[int]:
    """Return the `size` candidates with the highest scores. Ties go by `ties`, or by position."""
    if ties:
        return list(ties.positions[best(scores, ties.places[candidates], size)].tolist())
    if len(candidates) > size:
        last = _nth_highest(scores, size)
        above, tied = (scores > last).nonzero()[0], candidates[scores == last]
        tied = np.sort(tied, kind="stable")[: size - len(above)]
        return [*best(scores[above], candidates[above], size), *tied.tolist()]
    return list(candidates[np.lexsort((candidates, -scores))][:size].tolist())


def _nth_highest(scores: NDArray[Any], n: int) -> Any:
    # A sparse model gives most items one score, and so many ties make a partition very slow.
    sample = np.sort(scores[:: len(scores) // 16 + 1])
    if np.count_nonzero(scores == (usual := sample[len(sample) // 2])) >= n:
        scores = scores[scores > usual]
        if len(scores) < n:
            return usual
    return np.partition(scores, -n)[-n]


def _scored(
    scorer: Scorer, queries: Sequence[Query], n_items: int, pads: bool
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
    """Retrieves the items to which a scorer gives the highest scores.

    Args:
        catalog: the items, in the order of the scores.
        scorer: any object with the method `scores` of a `Scorer`.
        ties: the order of items with equal scores. A study sets it, by its key `ties`.
    """

    catalog: Catalog
    scorer: Scorer
    ties: TieOrder | None = field(default=None, kw_only=True)

    def with_ties(self, ties: TieOrder | None) -> "ScoringRetriever":
        retriever = copy(self)  # A user's subclass may have another constructor.
        vars(retriever)["ties"] = ties
        return retriever

    def scored(self, queries: Sequence[Query], pads: bool = True) -> Iterator[tuple[Query, Scores]]:
        """Yield each query with its scores, which all tie if the model has nothing to read."""
        needs_a_like = self.ties and getattr(self.scorer, "needs_a_like", False)
        for query, row in _scored(self.scorer, queries, len(self.catalog.ids), pads):
            yield query, np.zeros_like(row) if needs_a_like and not query.liked else row

    def scores_of(self, query: Query) -> Scores:
        """Score the catalogue for one query by itself, which takes a fraction of a batch's time."""
        ((_, row),) = self.scored([query], pads=False)
        return row

    def best(self, query: Query, candidates: NDArray[np.intp], size: int) -> list[int]:
        ((_, row),) = self.scored([query])
        return best(row[candidates], candidates, size, self.ties)

    def retrieve(self, queries: Sequence[Query], size: int) -> list[list[int]]:
        """For each query, the catalogue positions of the best `size` items that are not `known`."""
        lists = []
        for query, row in self.scored(queries):
            candidates = all_but(self.catalog, query.known)
            if query.is_live:  # With no evidence, as when no item is named yet, all score alike.
                candidates = candidates[row[candidates] > row.min()]
            lists.append(best(row[candidates], candidates, size, self.ties))
        return lists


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


def searcher_of(name: str) -> Need[ScoringRetriever]:
    """The need for a trainable recommender that can score any query, and not only the cases."""
    return Derived(_searcher, CATALOG, fitted_model(name), TIE_ORDER)


def _searcher(catalog: Catalog, scorer: Scorer, ties: TieOrder | None) -> ScoringRetriever:
    return ScoringRetriever(catalog, scorer, ties=ties)
