"""Hit, MRR, precision, recall, F1 and NDCG, for many lists at once."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from crs_assets.catalog.items import Catalog
from crs_assets.datasets.cases import Case
from crs_assets.retrieval.pools import Pool
from crs_assets.storage.tables.common import CUTOFFS, LIST_LENGTH

Numbers = NDArray[np.float64]
_RANKS = np.arange(1, LIST_LENGTH + 1)
_DISCOUNTS = 1 / np.log2(_RANKS + 1)
_IDEAL_GAINS = np.concatenate([[0], _DISCOUNTS.cumsum()])


def accuracy(relevant: NDArray[np.bool_], n_targets: NDArray[np.int64]) -> dict[str, Numbers]:
    """`relevant` says for each list and each of the ten ranks whether a target stands there."""
    metrics = {}
    for k in CUTOFFS:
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


def score(rankings: pl.DataFrame, cases: Sequence[Case], catalog: Catalog) -> pl.DataFrame:
    """The metrics of each row of a rankings table, in its order."""
    targets = {case.index: _targets(case, catalog) for case in cases}
    wanted = [targets[case_index] for case_index in rankings["case_index"]]
    relevant = np.zeros((rankings.height, LIST_LENGTH), dtype=bool)
    for row, item_ids in enumerate(rankings["item_ids"].to_list()):
        for target in wanted[row].intersection(item_ids):
            relevant[row, item_ids.index(target)] = True
    metrics = accuracy(relevant, np.array([len(each) for each in wanted]))
    return rankings.select("scoring", "case_index").hstack(pl.DataFrame(metrics))


def measure_pool(pool: Pool, cases: Sequence[Case]) -> dict[str, float]:
    targets = [list(_targets(case, pool.catalog)) for case in cases]
    n_targets = np.array([len(each) for each in targets])
    found = np.array([sum(pool.holds(*pair)) for pair in zip(cases, targets, strict=True)])
    return {
        "n_cases": len(cases),
        "mean_size": float(np.mean([len(pool.members(case)) for case in cases])),
        "recall": float(np.mean(found / n_targets)),
        "hit": float(np.mean(found > 0)),
        "oracle_ndcg_10": float(accuracy(found[:, None] >= _RANKS, n_targets)["ndcg_10"].mean()),
    }


def _targets(case: Case, catalog: Catalog) -> set[str]:
    return {catalog.scored_as[target] for target in case.targets}
