"""A comparison says whether two runs over the same cases differ in a metric, and by how much."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, compress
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
    from scipy.stats import norm

    a, b = runs[:2]
    if np.isnan(gaps := a.values - b.values).all():
        raise InputError(
            "No case of this study has that metric in both runs. Choose another --metric."
        )
    dialogues = [case.dialogue_id for case in cases]
    both = np.where(np.isnan(gaps)[:, None], np.nan, np.column_stack([a.values, b.values, gaps]))
    means, resampled = resampled_means(both, dialogues, a.weights[:, None])
    p_values = [paired_p(*pair, cases) for pair in combinations(runs, 2)]
    error = float(np.nanstd(resampled[:, 2]))
    low, high = np.nanpercentile(resampled[:, 2], [2.5, 97.5]).tolist()
    if _has_seeds(a, b):
        error, distribution = _with_seeds(error, a, b, cases)
        low, high = (means[2] + error * distribution.ppf([0.025, 0.975])).tolist()
    leads = -gaps if a.lower_is_better else gaps
    return Comparison(
        n_cases=int((~np.isnan(gaps)).sum()),
        n_dialogues=_n_shared_dialogues(a, b, cases),
        mean_a=float(means[0]),
        mean_b=float(means[1]),
        difference=float(means[2]),
        low=low,
        high=high,
        p_value=p_values[0],
        p_holm=holm(p_values)[0],
        n_tests=len(p_values),
        wins=int((leads > 0).sum()),
        ties=int((leads == 0).sum()),
        losses=int((leads < 0).sum()),
        detectable=float(norm.ppf([1 - ALPHA / 2, POWER]).sum() * error) if error > 1e-12 else None,
        n_seeds_a=a.spread.n_seeds,
        n_seeds_b=b.spread.n_seeds,
    )


def paired_p(
    a: Measured, b: Measured, cases: Sequence[Example], alternative: str = "two-sided"
) -> float:
    """Test A against B on each dialogue's sum, since turns are not independent.

    If either has seeds, their variance must count too, which no test of ranks can do.
    """
    dialogues, gaps = [case.dialogue_id for case in cases], a.values - b.values
    if not _has_seeds(a, b):
        totals = totals_by(dialogues, np.nan_to_num(gaps) * a.weights)
        return wilcoxon_p(totals.round(12), alternative)
    (difference,), resampled = resampled_means(gaps[:, None], dialogues, a.weights[:, None])
    if np.isnan(difference) or abs(difference) < 1e-12:
        return 1.0
    error, distribution = _with_seeds(float(np.nanstd(resampled)), a, b, cases)
    above = float(distribution.sf(difference / max(error, 1e-12)))
    return above if alternative == "greater" else 2 * min(above, 1 - above)


def _n_shared_dialogues(a: Measured, b: Measured, cases: Sequence[Example]) -> int:
    return len({case.dialogue_id for case in compress(cases, ~np.isnan(a.values - b.values))})


def _has_seeds(a: Measured, b: Measured) -> bool:
    return max(a.spread.n_seeds, b.spread.n_seeds) > 1


def _with_seeds(
    error: float, a: Measured, b: Measured, cases: Sequence[Example]
) -> tuple[float, Any]:
    """Give the difference's standard error over dialogues and seeds, and its t distribution."""
    from scipy.stats import t

    error, freedom = error_with_seeds(error, _n_shared_dialogues(a, b, cases), [a.spread, b.spread])
    return error, t(freedom)
