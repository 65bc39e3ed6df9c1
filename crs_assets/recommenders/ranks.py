"""From a scorer's scores to lists."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crs_assets.catalog.items import Catalog
from crs_assets.components.queries import Example
from crs_assets.components.retriever import Scorer, Scores
from crs_assets.errors import WrongSettings
from crs_assets.hardware import require_memory
from crs_assets.progress import Progress, silent

BATCH_SIZE = 64
_COPIES_WHILE_STORING = 3


def unseen(catalog: Catalog, case: Example) -> NDArray[np.intp]:
    is_unseen = np.ones(len(catalog.ids), bool)
    is_unseen[catalog.positions(case.known)] = False
    return is_unseen.nonzero()[0]


def best(scores: NDArray[Any], candidates: NDArray[np.intp], size: int) -> list[int]:
    """`scores` are the candidates' own. Ties go by catalogue order, however the candidates come."""
    if len(candidates) > size:
        contenders = scores >= np.partition(scores, -size)[-size]
        candidates, scores = candidates[contenders], scores[contenders]
    return list(candidates[np.lexsort((candidates, -scores))][:size].tolist())


def scored(scorer: Scorer, cases: Sequence[Example]) -> Iterator[tuple[Example, Scores]]:
    """Each case with its row. Batches are filled up, since their size shows in the rounding."""
    for start in range(0, len(cases), BATCH_SIZE):
        batch = list(cases[start : start + BATCH_SIZE])
        rows = scorer.scores(batch + batch[-1:] * (BATCH_SIZE - len(batch)))
        if np.isnan(rows).any():
            raise WrongSettings("The model gives scores that are not numbers. Try other settings.")
        yield from zip(batch, rows, strict=False)


@dataclass(frozen=True)
class ScoringRetriever:
    catalog: Catalog
    scorer: Scorer

    def retrieve(self, cases: Sequence[Example], size: int) -> list[list[int]]:
        rows = ((unseen(self.catalog, case), row) for case, row in scored(self.scorer, cases))
        return [best(row[candidates], candidates, size) for candidates, row in rows]


def rank_items(
    scorer: Scorer, cases: Sequence[Example], n_items: int, progress: Progress = silent
) -> NDArray[Any]:
    """Each title's place, from 0, in each case's order of the whole catalogue."""
    places = np.arange(n_items, dtype=np.min_scalar_type(n_items))
    require_memory(
        len(cases) * places.nbytes * _COPIES_WHILE_STORING,
        f"Ranking {n_items:,} items for each of {len(cases):,} cases",
        "Set `limit`, or use a semantic, dense or lexical pool, which scores no such table.",
    )
    ranks = np.empty((len(cases), n_items), places.dtype)
    for number, (_, row) in enumerate(scored(scorer, cases)):
        ranks[number, np.argsort(-row, kind="stable")] = places
        if number % BATCH_SIZE == 0:
            progress(number, len(cases), "cases")
    return ranks


@dataclass(frozen=True)
class StoredRanks:
    """Serves a study's cases without the model, which can take seconds to load."""

    catalog: Catalog
    ranks: NDArray[Any]
    """A row for each case index, or one row for all."""

    def best(self, case: Example, candidates: NDArray[np.intp], size: int) -> list[int]:
        row = self.ranks[case.index if len(self.ranks) > 1 else 0]
        ranks = row.take(candidates).astype(np.int32)  # The narrowest that NumPy partitions fast.
        if len(candidates) > size:
            among_best = np.flatnonzero(ranks < np.partition(ranks, size)[size])
            candidates, ranks = candidates[among_best], ranks[among_best]
        best: list[int] = candidates[ranks.argsort()].tolist()
        return best

    def retrieve(self, cases: Sequence[Example], size: int) -> list[list[int]]:
        return [self.best(case, unseen(self.catalog, case), size) for case in cases]
