"""An estimate is a metric's value over some cases, with its 95% interval and its p-value.

All intervals and tests of the product are Student's t over units: dialogues, or users. It is
extended in three ways, which docs/guides/verdicts.md explains and the calibration benchmark checks.

- A unit's observation is its jackknife pseudo-value. For a plain mean that is the unit's own score,
  and it also serves units of unequal weight, and statistics such as BLEU.
- One unit is added with the worst possible score. Hits are rare, and the t-test alone is too sure
  of a sample that happens to have none.
- The spread over seeds is a further term of the margin, with its own degrees of freedom.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import count
from math import exp, hypot, inf, log, log1p, sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crs_assets.study.components.metric import Flags, Numbers

ALPHA = 0.05
_MOST_FOR_AN_EXACT_TEST = 50


def holm(p_values: Sequence[float]) -> list[float]:
    """Correct p-values for multiple tests, by Holm's method.

    They equal those of statsmodels, which runs the garbage collector in each call, and so would add
    many seconds to a report.
    """
    order = np.argsort(p_values)
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted = np.minimum(np.maximum.accumulate(scaled), 1.0)
    return list(adjusted[np.argsort(order)].tolist())


def wilcoxon_p_value(differences: NDArray[Any]) -> float:
    """The p-value of Wilcoxon's signed-rank test that the differences tend to be positive.

    It equals that of `scipy.stats`, which takes most of a second to import, and so is used only for
    the small samples that need an exact test.
    """
    from scipy.special import ndtr

    differences = differences[differences != 0]
    if not (n := len(differences)):
        return 1.0
    if n <= _MOST_FOR_AN_EXACT_TEST:
        from scipy.stats import wilcoxon

        return float(wilcoxon(differences, alternative="greater").pvalue)
    _, groups, n_tied = np.unique(np.abs(differences), return_inverse=True, return_counts=True)
    ranks = (n_tied.cumsum() - (n_tied - 1) / 2)[groups]
    variance = (n * (n + 1) * (2 * n + 1) - (n_tied**3.0 - n_tied).sum() / 2) / 24
    return float(ndtr((n * (n + 1) / 4 - ranks[differences > 0].sum()) / np.sqrt(variance)))


def ratio(part: Any, whole: Any) -> float | None:
    return float(part) / float(whole) if whole else None


def gini(counts: ArrayLike, n_items: int) -> float | None:
    """Compute the Gini index over `n_items` items, of which those without a count have 0."""
    ordered = np.sort(np.asarray(counts, dtype=np.float64))
    if not ordered.any():
        return None
    ranks = np.arange(n_items - len(ordered) + 1, n_items + 1)
    return float((2 * ranks - n_items - 1) @ ordered / (n_items * ordered.sum()))


def entropy(counts: ArrayLike) -> float | None:
    """Compute the entropy of the distribution that the counts make, in nats."""
    positive = np.asarray(counts, dtype=np.float64)
    positive = positive[positive > 0]
    if not len(positive):
        return None
    return float(positive @ np.log(positive.sum() / positive) / positive.sum())


POWER = 0.8
_SMALLEST_P = 1e-100

Statistic = Callable[[Numbers], Numbers]
"""A function that computes a metric from each row of summed counts."""


class Spread(NamedTuple):
    """How much a model's mean varies from seed to seed."""

    sd: float = 0.0
    n_seeds: int = 1


class _Error(NamedTuple):
    """One independent source of error: its standard error, and its degrees of freedom."""

    size: float
    freedom: int


@dataclass(frozen=True)
class Estimate:
    """A metric's value over some dialogues or users, with the data for its interval and p-value."""

    value: float
    deviations: Numbers
    """Each unit's jackknife pseudo-value, minus the mean pseudo-value."""
    extremes: tuple[float, float]
    """The lowest and the highest score that one more unit could have."""
    spreads: tuple[Spread, ...] = ()
    limits: tuple[float, float] = (-inf, inf)
    """The lowest and the highest value that the metric can have. Intervals are cut to them."""
    bounds: tuple["Estimate", ...] = ()
    """The least and the most that unknown scores could make it. Interval and test cover both."""

    def __sub__(self, other: "Estimate") -> "Estimate":
        """The paired difference of two estimates over the same units."""
        width = max(self.extremes[1], other.extremes[1]) - min(self.extremes[0], other.extremes[0])
        most = self.limits[1] - self.limits[0]
        return Estimate(
            round(self.value - other.value, 12),
            self.deviations - other.deviations,
            (-width, width),
            self.spreads + other.spreads,
            (-most, most),
        )

    @property
    def n_units(self) -> int:
        return len(self.deviations)

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% interval. It is None for a single unit, or if the scores' range is unknown."""
        if not self._can_vary:
            return None
        (lower, below), (upper, above) = map(self._with_one_more, self.extremes)
        low, high = lower - _margin(below, ALPHA), upper + _margin(above, ALPHA)
        ends = [low, high, *(end for bound in self.bounds for end in bound.interval or ())]
        return max(min(ends), self.limits[0]), min(max(ends), self.limits[1])

    @cached_property
    def p_value(self) -> float:
        """The two-sided p-value against zero. It is below 0.05 if the interval excludes 0."""
        if not self._can_vary or any(bound.value * self.value <= 0 for bound in self.bounds):
            return 1.0
        mean, errors = self._with_one_more(self.extremes[0 if self.value > 0 else 1])
        own = _p_value(abs(mean), errors) if mean * self.value > 0 else 1.0
        return max([own, *(bound.p_value for bound in self.bounds)])

    def detectable(self, alpha: float) -> float | None:
        """A true difference that a test at this level finds with a chance of at least `POWER`.

        None if the units are too few for any.
        """
        if not self._can_vary:
            return None
        n, width = self.n_units, self.extremes[1]
        _, (of_units, *of_seeds) = self._with_one_more(-width)
        gap = 0.0
        for _ in range(20):
            # A true lead adds to the variance, and most if it comes as a few whole hits.
            errors = [of_units._replace(size=sqrt(of_units.size**2 + gap * width / n)), *of_seeds]
            needed = _margin(errors, alpha) + _margin(errors, 2 * (1 - POWER))
            gap = (needed * (n + 1) + width) / n
        return gap if gap <= width else None

    @property
    def _can_vary(self) -> bool:
        return self.n_units > 1 and self.extremes[1] - self.extremes[0] > 1e-12

    @cached_property
    def _sum_of_squares(self) -> float:
        return float(self.deviations @ self.deviations)

    def _with_one_more(self, score: float) -> tuple[float, list[_Error]]:
        """Compute the mean and its errors as if there were one more unit with this score."""
        n = self.n_units
        squares = self._sum_of_squares + (score - self.value) ** 2 * n / (n + 1)
        errors = [_Error(sqrt(squares / (n * (n + 1))), n)]
        errors += [_Error(sd / sqrt(count), count - 1) for sd, count in self.spreads if sd]
        return (n * self.value + score) / (n + 1), errors


def jackknife(
    counts: Numbers, units: NDArray[np.intp], statistic: Statistic
) -> tuple[float, Numbers]:
    """Compute a statistic of the cases' summed counts, and its pseudo-values' deviations."""
    # With a row for each count, since NumPy is slow on many short rows.
    totals = np.array([np.bincount(units, column) for column in counts.T])
    if not (sizes := np.bincount(units)).all():
        totals = totals[:, sizes > 0]
    whole = totals.cumsum(axis=1)[:, -1]
    value = float(statistic(whole[None])[0])
    if (n_units := totals.shape[1]) == 1:
        return value, np.zeros(1)
    without_each = statistic((whole[:, None] - totals).T.copy())
    return value, (n_units - 1) * (without_each.sum() / n_units - without_each)


def _margin(errors: Iterable[_Error], alpha: float) -> float:
    """Half the width of an interval. Each error has its own t quantile, as in Banerjee's method.

    Pooled degrees of freedom would give too many false wins with two or three seeds.
    """
    return hypot(*(size * _quantile(freedom, alpha / 2) for size, freedom in errors))


@lru_cache(maxsize=256)
def _quantile(freedom: int, share: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, share))


def _p_value(distance: float, errors: list[_Error]) -> float:
    """Find the significance level at which an interval's half-width equals `distance`."""
    from scipy.special import stdtr

    t = distance / hypot(*(error.size for error in errors))
    ends = [max(2 * float(stdtr(error.freedom, -t)), _SMALLEST_P) for error in errors]
    low, high = min(ends), max(ends)
    if low == high or _margin(errors, high) >= distance:
        return high
    if _margin(errors, low) <= distance:
        return low

    from scipy.optimize import brentq

    def excess(log_level: float) -> float:
        return log1p(_margin(errors, exp(log_level)) / distance) - log(2)

    return exp(brentq(excess, log(low), log(high)))


Units = NDArray[np.intp]
"""For each case, the number of its dialogue or user."""


def units_of(labels: Iterable[str]) -> Units:
    numbers: dict[str, int] = defaultdict(count().__next__)
    return np.fromiter(map(numbers.__getitem__, labels), np.intp)


def weighted_mean(totals: Numbers) -> Numbers:
    """Compute weighted means from rows that hold a weighted sum and the sum of its weights."""
    return totals[:, 0] / totals[:, 1]


@dataclass(frozen=True)
class Measured:
    """One system's metric on each of some cases, from which its estimate is made."""

    counts: Numbers
    """The numbers that `statistic` sums, in a row for each case. NaN where it is undefined."""
    units: Units
    statistic: Statistic = weighted_mean
    perfect: float | None = None
    """For a metric that is never negative, the score of a perfect case."""
    lower_is_better: bool = False
    spread: Spread = Spread()  # noqa: RUF009 (a tuple)
    random_parts: frozenset[str] = frozenset()
    """The names of the system's models that are trained at random and have only one seed."""
    is_too_short: bool = False
    """Whether the system's lists end before the metric's cut-off."""
    scale: str = ""
    """A label that two systems must share to be comparable, such as a perplexity's tokenization."""
    unknown_within: tuple[float, float] | None = None
    """For a plain mean whose undefined cases have a score that is only unknown: its range."""

    @classmethod
    def mean(
        cls, values: ArrayLike, units: Units, weights: ArrayLike = 1.0, **others: Any
    ) -> "Measured":
        """Measure a weighted mean over cases, leaving out those with NaN or without weight."""
        values = np.asarray(values, np.float64)
        weights = np.where(np.asarray(weights) > 0, weights, np.nan) * np.ones(len(values))
        return cls(np.array([values * weights, weights]).T, units, **others)

    @cached_property
    def is_defined(self) -> Flags:
        return np.asarray(~np.isnan(self.counts.sum(axis=1)))

    @cached_property
    def values(self) -> Numbers:
        """The metric's value for each single case."""
        return self.statistic(self.counts).round(12)

    @cached_property
    def estimate(self) -> Estimate | None:
        return self.estimate_on(self.is_defined)

    def estimate_on(self, chosen: Flags) -> Estimate | None:
        """Estimate the metric from some of the cases. None if none of them has it."""
        if not (chosen := chosen & self.is_defined).any():
            return None
        cases = slice(None) if chosen.all() else chosen  # A slice copies nothing.
        value, deviations = jackknife(self.counts[cases], self.units[cases], self.statistic)
        if self.perfect is None:
            extremes = value + float(deviations.min()), value + float(deviations.max())
            return Estimate(value, deviations, extremes, (self.spread,))
        highest = max(self.perfect, float(self.values[cases].max()))
        return Estimate(value, deviations, (0.0, highest), (self.spread,), (0.0, max(highest, 1.0)))

    def filled(self, score: float) -> "Measured":
        """Give each undefined case of a plain mean this score."""
        return replace(self, counts=np.where(self.is_defined[:, None], self.counts, [score, 1.0]))

    def columns(self, name: str) -> dict[str, float | None]:
        """Return the estimate and its 95% interval as the columns NAME, NAME_low and NAME_high."""
        low, high = (self.estimate and self.estimate.interval) or (None, None)
        value = self.estimate.value if self.estimate else None
        return {name: value, f"{name}_low": low, f"{name}_high": high}
