"""Intervals, tests and measures of concentration."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 2000
_SEED = 42


def means_with_intervals(per_case: pl.DataFrame) -> dict[str, float]:
    """Each column's mean and its 95% percentile bootstrap interval."""
    values = per_case.to_numpy()
    resampled = _resampling_counts(len(values)) @ values / len(values)
    low, high = np.percentile(resampled, [2.5, 97.5], axis=0)
    summary: dict[str, float] = {}
    for index, name in enumerate(per_case.columns):
        mean = values[:, index].mean()
        summary |= {name: mean, f"{name}_low": low[index], f"{name}_high": high[index]}
    return {name: float(value) for name, value in summary.items()}


@lru_cache(maxsize=2)
def _resampling_counts(n_cases: int) -> NDArray[np.float64]:
    """How often each resample draws each case. One matrix serves every metric and model."""
    random = np.random.default_rng(_SEED)
    draws = (random.integers(n_cases, size=n_cases) for _ in range(RESAMPLES))
    return np.array([np.bincount(draw, minlength=n_cases) for draw in draws], dtype=np.float64)


def wilcoxon_greater(differences: NDArray[np.float64]) -> float:
    """The p-value for the differences lying above zero. Zeros are dropped."""
    from scipy.stats import wilcoxon

    if not differences.any():
        return 1.0
    return float(wilcoxon(differences[differences != 0], alternative="greater").pvalue)


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted = np.minimum(np.maximum.accumulate(scaled), 1.0)
    return list(adjusted[np.argsort(order)].tolist())


def gini(counts: ArrayLike, n_items: int) -> float | None:
    """Over `n_items`, of which those that have no count were never chosen."""
    ordered = np.sort(np.asarray(counts, dtype=np.float64))
    if not ordered.any():
        return None
    ranks = np.arange(n_items - len(ordered) + 1, n_items + 1)
    return float((2 * ranks - n_items - 1) @ ordered / (n_items * ordered.sum()))


def entropy(counts: ArrayLike) -> float | None:
    """In nats."""
    positive = np.asarray(counts, dtype=np.float64)
    positive = positive[positive > 0]
    if not len(positive):
        return None
    return float(positive @ np.log(positive.sum() / positive) / positive.sum())
