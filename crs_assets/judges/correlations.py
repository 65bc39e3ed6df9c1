"""Measures of agreement between scores and labels, with intervals over conversations.

Each measure takes a row of weights for each sample, so that the whole jackknife is one call.
"""

from collections.abc import Callable
from math import sqrt
from typing import NamedTuple

import numpy as np

from crs_assets.evaluation.estimates import ALPHA, Units
from crs_assets.study.components.metric import Numbers

_MOST_GROUPS = 500
"""Beyond this many conversations, the jackknife leaves out several at a time."""
_FEWEST_UNITS = 4


class Pairs(NamedTuple):
    """A judge's scores and people's labels for the same texts."""

    scores: Numbers
    labels: Numbers
    systems: Units


Measure = Callable[[Pairs, Numbers], Numbers]


def pearson(pairs: Pairs, weights: Numbers) -> Numbers:
    return _correlation(pairs.scores, pairs.labels, weights)


def spearman(pairs: Pairs, weights: Numbers) -> Numbers:
    return _correlation(_ranks(pairs.scores, weights), _ranks(pairs.labels, weights), weights)


def kappa(pairs: Pairs, weights: Numbers) -> Numbers:
    """Cohen's kappa with quadratic weights, after both sides are rounded to whole grades."""
    x, y = np.floor(pairs.scores + 0.5), np.floor(pairs.labels + 0.5)
    by_chance = _mean(x * x + y * y, weights) - 2 * _mean(x, weights) * _mean(y, weights)
    return 1 - _ratio(_mean((x - y) ** 2, weights), by_chance)


def within_systems(pairs: Pairs, weights: Numbers) -> Numbers:
    """Pearson's correlation after each system's mean is taken from both sides."""
    member = np.eye(pairs.systems.max() + 1)[pairs.systems]
    sizes = np.maximum(weights @ member, 1)
    x, y = (v - ((weights * v) @ member / sizes)[:, pairs.systems] for v in pairs[:2])
    return _correlation(x, y, weights)


def between_systems(pairs: Pairs) -> float | None:
    """Pearson's correlation of the systems' means. None for fewer than three systems."""
    if len(sizes := np.bincount(pairs.systems)) < 3:
        return None
    x, y = (np.bincount(pairs.systems, values) / sizes for values in pairs[:2])
    return _finite(_correlation(x, y, np.ones((1, len(sizes))))[0])


def estimated(
    measure: Measure, pairs: Pairs, units: Units
) -> tuple[float | None, float | None, float | None]:
    """Give a measure and its 95% interval: Student's t on the jackknife of Fisher's z."""
    from scipy.special import stdtrit

    groups = units % _MOST_GROUPS
    n = int(groups.max()) + 1
    weights = np.vstack([np.ones(len(groups)), groups != np.arange(n)[:, None]])
    values = measure(pairs, weights if n >= _FEWEST_UNITS else weights[:1])
    value = _finite(values[0])
    if n < _FEWEST_UNITS or not (np.abs(values) < 1 - 1e-12).all():  # NaN fails this too.
        return value, None, None
    z = np.arctanh(values)
    margin = stdtrit(n - 1, 1 - ALPHA / 2) * sqrt((n - 1) * z[1:].var())
    return value, float(np.tanh(z[0] - margin)), float(np.tanh(z[0] + margin))


def _mean(values: Numbers, weights: Numbers) -> Numbers:
    return np.asarray((values * weights).sum(axis=1) / weights.sum(axis=1))


def _correlation(x: Numbers, y: Numbers, weights: Numbers) -> Numbers:
    x, y = (values - _mean(values, weights)[:, None] for values in (x, y))
    spread = _mean(x * x, weights) * _mean(y * y, weights)
    return np.clip(_ratio(_mean(x * y, weights), np.sqrt(spread)), -1, 1)


def _ratio(part: Numbers, whole: Numbers) -> Numbers:
    """Divide, with NaN where nothing varies but for rounding."""
    return np.asarray(part / np.where(whole > 1e-12, whole, np.nan))


def _ranks(values: Numbers, weights: Numbers) -> Numbers:
    """Rank the values within each sample. Equal values share their mean rank."""
    order = np.argsort(values, kind="stable")
    distinct, starts = np.unique(values[order], return_index=True)
    counts = np.add.reduceat(weights[:, order], starts, axis=1)
    return np.asarray((counts.cumsum(axis=1) - counts / 2)[:, np.searchsorted(distinct, values)])


def _finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
