"""Hit, MRR, precision, recall, F1 and NDCG, for many lists at once."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from crs_assets.catalog.items import Catalog
from crs_assets.components.queries import Example
from crs_assets.storage.tables.common import CUTOFFS, LONGEST_LIST, TURN_CUTOFFS
from crs_assets.storage.tables.results import OF_TURNS

Numbers = NDArray[np.float64]
NO_TARGET = -1
_RANKS = np.arange(1, LONGEST_LIST + 1)
_DISCOUNTS = 1 / np.log2(_RANKS + 1)
_IDEAL_GAINS = np.concatenate([[0], _DISCOUNTS.cumsum()])


def relevance(
    lists: pl.Series, targets: NDArray[np.intp], catalog: Catalog, depth: int
) -> NDArray[np.bool_]:
    """For each list and each of its ranks, whether one of its targets stands there."""
    listed = catalog.position_grid(lists, depth)
    return np.asarray((listed[:, :, None] == targets[:, None, :]).any(axis=2))


def accuracy(
    relevant: NDArray[np.bool_], n_targets: NDArray[np.int64], cutoffs: Sequence[int] = CUTOFFS
) -> dict[str, Numbers]:
    metrics: dict[str, Numbers] = {}
    for k in cutoffs:
        top = relevant[:, :k]
        found = top.sum(axis=1)
        gain = (top * _DISCOUNTS[:k]).cumsum(axis=1)[:, -1]  # Summed as the ideal gain is.
        metrics |= {
            f"hit_{k}": np.minimum(found, 1.0),
            f"mrr_{k}": (top / _RANKS[:k]).max(axis=1),
            f"precision_{k}": found / k,
            f"recall_{k}": found / n_targets,
            f"f1_{k}": 2 * found / (k + n_targets),
            f"ndcg_{k}": gain / _IDEAL_GAINS[np.minimum(n_targets, k)],
        }
    return metrics


def score(rankings: pl.DataFrame, cases: Sequence[Example], catalog: Catalog) -> pl.DataFrame:
    """The metrics of each row of a rankings table, in its order."""
    rows = rankings["case_index"].to_numpy()
    targets, new = (target_grid(cases, catalog, only_new)[rows] for only_new in (False, True))
    relevant = relevance(rankings["item_ids"], targets, catalog, cases[0].depth)
    n_targets, n_new = ((grid != NO_TARGET).sum(axis=1) for grid in (targets, new))
    metrics = accuracy(relevant, n_targets)
    of_turns = dict.fromkeys(OF_TURNS, np.full(len(rows), np.nan))
    if cases[0].turn is not None:
        found = relevance(rankings["item_ids"], new, catalog, cases[0].depth).cumsum(axis=1)
        shares = found / np.where(n_new, n_new, np.nan)[:, None]
        of_turns = {f"recall_{k}_no_repeats": shares[:, k - 1] for k in TURN_CUTOFFS}
        of_turns["recall_50"] = relevant.sum(axis=1) / n_targets
    counts = {"n_targets": n_targets, "n_new_targets": n_new}
    measured = pl.DataFrame(metrics | of_turns | counts, nan_to_null=True)
    return rankings.select("scoring", "case_index").hstack(measured)


def oracle_ndcg(found: NDArray[np.int64], n_targets: NDArray[np.int64]) -> Numbers:
    """Of lists that begin with the targets that were found."""
    return accuracy(found[:, None] >= _RANKS, n_targets)["ndcg_10"]


def mean_over_unnamed(values: Numbers, cases: Sequence[Example]) -> float | None:
    """Over the cases whose text names no target. `values` are in the order of the cases."""
    kept = values[[not case.names_target for case in cases]]
    return float(kept.mean()) if len(kept) else None


def target_grid(
    cases: Sequence[Example], catalog: Catalog, only_new: bool = False
) -> NDArray[np.intp]:
    """The positions of each case's distinct targets, in the row of its index."""
    return _grid(tuple(cases), catalog, only_new)


@lru_cache(maxsize=4)
def _grid(cases: tuple[Example, ...], catalog: Catalog, only_new: bool) -> NDArray[np.intp]:
    shape = max(case.index for case in cases) + 1, max(len(case.targets) for case in cases)
    grid, same = np.full(shape, NO_TARGET), catalog.scored_as
    for case in cases:
        distinct = {same[target] for target in case.targets}
        if only_new:
            distinct.difference_update(map(same.get, (*case.liked, *case.mentioned)))
        grid[case.index, : len(distinct)] = catalog.positions(sorted(distinct))
    return grid
