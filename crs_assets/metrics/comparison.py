"""A comparison says whether two runs over the same cases differ in a metric, and by how much."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl

from crs_assets.components.metric import Numbers
from crs_assets.components.metric_registry import Columns
from crs_assets.components.queries import Example
from crs_assets.errors import InputError
from crs_assets.metrics.leaderboard import case_weights
from crs_assets.metrics.seeds import Spread, error_with_seeds
from crs_assets.metrics.statistics import ALPHA, holm, resampled_means, totals_by, wilcoxon_p

POWER = 0.8
VERDICTS = {
    "shown": "{better} is better.",
    "if planned": "{better} is better only if this pair was chosen before the results were seen.",
    "not shown": "These cases do not show a difference, which does not prove that there is none.",
    "unfair": "The lists of {short} end before this cut-off, so it is no fair test.",
}
_ERRORS_TO_DETECT = NormalDist().inv_cdf(1 - ALPHA / 2) + NormalDist().inv_cdf(POWER)


@dataclass(frozen=True)
class Comparison:
    n_cases: int
    n_dialogues: int
    mean_a: float
    mean_b: float
    difference: float
    low: float
    high: float
    p_value: float
    p_holm: float
    n_tests: int
    wins: int
    ties: int
    losses: int
    detectable: float | None
    """The smallest true difference that a test at `ALPHA` would find with a chance of `POWER`."""
    n_seeds_a: int
    n_seeds_b: int

    @property
    def verdict(self) -> str:
        """The key of `VERDICTS` that says whether there is a difference."""
        if not (self.low > 0 or self.high < 0) or self.p_value >= ALPHA:
            return "not shown"
        return "shown" if self.p_holm < ALPHA else "if planned"


@dataclass(frozen=True)
class Measured:
    """One run's value of one metric for each case, with all that a test needs beside."""

    values: Numbers
    weights: Numbers
    spread: Spread
    lower_is_better: bool

    @classmethod
    def of(
        cls,
        scores: pl.DataFrame,
        name: str,
        columns: Columns,
        cases: Sequence[Example],
        row: dict[str, Any] | None = None,
    ) -> "Measured":
        """Take a metric from a run's scores, and the spread of seeds from its leaderboard row."""
        metric, spread = columns[name].metric, Spread.of(row, name) if row else Spread()
        weights = case_weights(scores, metric, cases)
        return cls(scores[name].to_numpy(), weights, spread, metric.lower_is_better)


def require_same_cases(ours: Sequence[Example], theirs: Sequence[Example]) -> None:
    if (ours[0].turn is None) != (theirs[0].turn is None):
        raise InputError("Runs under different protocols cannot be compared.")
    if [(c.name, sorted(c.targets)) for c in ours] != [(c.name, sorted(c.targets)) for c in theirs]:
        raise InputError(
            f"Runs over different cases cannot be compared: {len(ours)} and {len(theirs)} cases, "
            "or other targets. Give both studies the same `dataset` and `limit`."
        )


def compare(runs: Sequence[Measured], cases: Sequence[Example]) -> Comparison:
    """Compare the first two runs on the cases that both have. Holm corrects for all pairs."""
    if comparison := Comparer(runs, cases).compare(0, 1, tuple(range(len(runs)))):
        return comparison
    raise InputError("No case of this study has that metric in both runs. Choose another --metric.")


def paired_p(
    a: Measured, b: Measured, cases: Sequence[Example], alternative: str = "two-sided"
) -> float:
    return Comparer([a, b], cases).p_value(0, 1, alternative)


class Comparer:
    """Compares runs, which go by their index. What many pairs share is worked out once."""

    def __init__(self, runs: Sequence[Measured], cases: Sequence[Example]) -> None:
        self.runs = runs
        self._dialogues = np.unique([case.dialogue_id for case in cases], return_inverse=True)[1]
        self.p_value, self._corrected = cache(self._p_value), cache(self._holm)
        self._resampled_alone = cache(lambda run: self._resample(runs[run].values, runs[run]))

    def compare(self, first: int, second: int, family: tuple[int, ...]) -> Comparison | None:
        """Holm corrects for all pairs in `family`. None if no case has a value in both runs."""
        a, b, pair = self.runs[first], self.runs[second], (min(first, second), max(first, second))
        if not (is_shared := ~np.isnan(gaps := a.values - b.values)).any():
            return None
        mean_a, mean_b, resampled = self._resampled_difference(first, second)
        difference, error = round(mean_a - mean_b, 12), float(resampled.std())
        if _has_seeds(a, b):
            error, distribution = self._with_seeds(error, a, b)
            low, high = (difference + error * distribution.ppf([0.025, 0.975])).tolist()
        else:
            low, high = np.percentile(resampled, [2.5, 97.5]).tolist()
        leads, corrected = -gaps if a.lower_is_better else gaps, self._corrected(family)
        return Comparison(
            n_cases=int(is_shared.sum()),
            n_dialogues=self._n_shared_dialogues(a, b),
            mean_a=mean_a,
            mean_b=mean_b,
            difference=difference,
            low=low,
            high=high,
            p_value=self.p_value(*pair),
            p_holm=corrected[pair],
            n_tests=len(corrected),
            wins=int((leads > 0).sum()),
            ties=int((leads == 0).sum()),
            losses=int((leads < 0).sum()),
            detectable=_ERRORS_TO_DETECT * error if error > 1e-12 else None,
            n_seeds_a=a.spread.n_seeds,
            n_seeds_b=b.spread.n_seeds,
        )

    def _p_value(self, first: int, second: int, alternative: str = "two-sided") -> float:
        """Test one run against another on each dialogue's sum, since turns are not independent.

        If either has seeds, their variance must count too, which no test of ranks can do.
        """
        a, b = self.runs[first], self.runs[second]
        gaps = a.values - b.values
        if not _has_seeds(a, b) or np.isnan(gaps).all():
            totals = totals_by(self._dialogues, np.where(np.isnan(gaps), 0, gaps) * a.weights)
            return wilcoxon_p(totals.round(12), alternative)
        mean_a, mean_b, resampled = self._resampled_difference(first, second)
        if abs(difference := mean_a - mean_b) < 1e-12:
            return 1.0
        error, distribution = self._with_seeds(float(resampled.std()), a, b)
        above = float(distribution.sf(difference / max(error, 1e-12)))
        return above if alternative == "greater" else 2 * min(above, 1 - above)

    def _holm(self, family: tuple[int, ...]) -> dict[tuple[int, int], float]:
        pairs = list(combinations(sorted(family), 2))
        return dict(zip(pairs, holm([self.p_value(*pair) for pair in pairs]), strict=True))

    def _resampled_difference(self, first: int, second: int) -> tuple[float, float, Numbers]:
        """Give both means over the cases that both runs have, and their gap in each resample."""
        a, b = self.runs[first], self.runs[second]
        if (np.isnan(a.values) == np.isnan(b.values)).all():
            both = [self._resampled_alone(run) for run in (first, second)]
        else:
            is_missing = np.isnan(a.values - b.values)
            both = [self._resample(np.where(is_missing, np.nan, run.values), a) for run in (a, b)]
        (mean_a, of_a), (mean_b, of_b) = both
        gaps = (of_a - of_b).round(12)
        return mean_a, mean_b, gaps[~np.isnan(gaps)]

    def _resample(self, values: Numbers, run: Measured) -> tuple[float, Numbers]:
        (mean,), resampled = resampled_means(values[:, None], self._dialogues, run.weights[:, None])
        return float(mean), resampled[:, 0]

    def _n_shared_dialogues(self, a: Measured, b: Measured) -> int:
        return int(np.count_nonzero(np.bincount(self._dialogues[~np.isnan(a.values - b.values)])))

    def _with_seeds(self, error: float, a: Measured, b: Measured) -> tuple[float, Any]:
        """Give the difference's standard error over dialogues and seeds, and its distribution."""
        from scipy.stats import t

        n_dialogues = self._n_shared_dialogues(a, b)
        error, freedom = error_with_seeds(error, n_dialogues, [a.spread, b.spread])
        return error, t(freedom)


def _has_seeds(a: Measured, b: Measured) -> bool:
    return max(a.spread.n_seeds, b.spread.n_seeds) > 1
