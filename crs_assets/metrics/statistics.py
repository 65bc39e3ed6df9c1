"""These are the statistics that metrics share: intervals, tests and measures of concentration."""

from collections.abc import Sequence
from functools import lru_cache
from math import erfc, sqrt
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

ALPHA = 0.05
RESAMPLES = 2000
_SEED = 42
_MOST_PERMUTED, _MOST_EXACT = 13, 50


def means_with_intervals(
    per_case: pl.DataFrame, groups: ArrayLike | None = None, weights: ArrayLike = 1.0
) -> dict[str, float | None]:
    """Give each column's mean and its 95% percentile bootstrap interval. Nulls are left out.

    Cases with one label in `groups` are drawn together. `weights` are by case and column.
    """
    means, resampled = resampled_means(per_case.to_numpy(), groups, weights)
    has_mean = ~np.isnan(means)
    ends = np.full((2, len(means)), np.nan)
    percentile = np.nanpercentile if np.isnan(resampled[:, has_mean]).any() else np.percentile
    ends[:, has_mean] = percentile(resampled[:, has_mean], [2.5, 97.5], axis=0)
    return {
        name + suffix: None if np.isnan(value) else float(value)
        for name, *values in zip(per_case.columns, means, *ends, strict=True)
        for suffix, value in zip(("", "_low", "_high"), values, strict=True)
    }


def resampled_means(values: Any, groups: ArrayLike | None, weights: ArrayLike) -> tuple[Any, Any]:
    """Give the mean of each column, and then its means in every bootstrap resample."""
    counted = np.where(np.isnan(values), 0.0, weights)
    totals = resampled_totals(np.nan_to_num(values) * counted, groups)
    is_alike = (counted == counted[:, :1]).all()
    sizes = resampled_totals(counted[:, :1] if is_alike else counted, groups)
    means = totals / np.where(sizes > 0, sizes, np.nan)
    return means[0], means[1:]


def resampled_totals(values: Any, groups: ArrayLike | None) -> Any:
    """Sum each column: in the first row over the sample itself, and then over each resample."""
    values = values if groups is None else totals_by(groups, values)
    sums = values.sum(axis=0)
    if (values == values[0]).all():
        return np.tile(sums, (RESAMPLES + 1, 1))
    nonzero = values.any(axis=1)  # Most cases score nothing, however often they are drawn.
    counts = _resampling_counts(len(values))[nonzero].astype(np.float64)
    return np.column_stack([sums, values[nonzero].T @ counts]).T


def totals_by(groups: ArrayLike, values: Any) -> Any:
    """Sum the values of each group. The cases of a group must follow one another."""
    labels = np.asarray(groups)
    return np.add.reduceat(values, np.flatnonzero(np.r_[True, labels[1:] != labels[:-1]]))


@lru_cache(maxsize=3)
def _resampling_counts(n_cases: int) -> NDArray[np.uint8]:
    """Count how often each resample draws each case. One matrix serves every metric and model."""
    random = np.random.default_rng(_SEED)
    draws = (random.integers(n_cases, size=n_cases) for _ in range(RESAMPLES))
    return np.column_stack([np.bincount(d, minlength=n_cases).astype(np.uint8) for d in draws])


def wilcoxon_p(differences: NDArray[np.float64], alternative: str = "greater") -> float:
    """Test whether paired differences lie above zero, or else on either side. Zeros are dropped."""
    if not len(differences := differences[differences != 0]):
        return 1.0
    _, tie, counts = np.unique(np.abs(differences), return_inverse=True, return_counts=True)
    ranks = (counts.cumsum() - (counts - 1) / 2)[tie]
    observed = ranks[differences > 0].sum()
    # These two of SciPy's three methods are written out, since a report tests thousands of pairs.
    if len(ranks) <= _MOST_PERMUTED:
        sums = (np.arange(2 ** len(ranks))[:, None] >> np.arange(len(ranks)) & 1) @ ranks
        above, below = float((sums >= observed).mean()), float((sums <= observed).mean())
    elif len(ranks) > _MOST_EXACT or len(counts) < len(ranks):
        z = (observed - ranks.sum() / 2) / sqrt(ranks @ ranks / 4)
        above, below = erfc(z / sqrt(2)) / 2, erfc(-z / sqrt(2)) / 2
    else:
        from scipy.stats import wilcoxon

        return float(wilcoxon(differences, alternative=alternative).pvalue)
    return above if alternative == "greater" else min(1.0, 2 * min(above, below))


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted = np.minimum(np.maximum.accumulate(scaled), 1.0)
    return list(adjusted[np.argsort(order)].tolist())


def ratio(part: Any, whole: Any) -> float | None:
    return float(part) / float(whole) if whole else None


def gini(counts: ArrayLike, n_items: int) -> float | None:
    """Give the Gini index of how often `n_items` were chosen. Those without a count never were."""
    ordered = np.sort(np.asarray(counts, dtype=np.float64))
    if not ordered.any():
        return None
    ranks = np.arange(n_items - len(ordered) + 1, n_items + 1)
    return float((2 * ranks - n_items - 1) @ ordered / (n_items * ordered.sum()))


def entropy(counts: ArrayLike) -> float | None:
    """Give the entropy of the distribution that the counts make, in nats."""
    positive = np.asarray(counts, dtype=np.float64)
    positive = positive[positive > 0]
    if not len(positive):
        return None
    return float(positive @ np.log(positive.sum() / positive) / positive.sum())
