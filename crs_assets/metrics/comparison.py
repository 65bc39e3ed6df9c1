"""A comparison says whether two runs over the same cases differ in a metric, and by how much."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl

from crs_assets.components.metric_registry import metric_columns
from crs_assets.components.queries import Example
from crs_assets.errors import InputError
from crs_assets.metrics.leaderboard import case_weights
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


def require_same_cases(ours: Sequence[Example], theirs: Sequence[Example]) -> None:
    if (ours[0].turn is None) != (theirs[0].turn is None):
        raise InputError("Runs under different protocols cannot be compared.")
    if [(c.name, sorted(c.targets)) for c in ours] != [(c.name, sorted(c.targets)) for c in theirs]:
        raise InputError(
            f"Runs over different cases cannot be compared: {len(ours)} and {len(theirs)} cases, "
            "or other targets. Give both studies the same `dataset` and `limit`."
        )


def compare(runs: Sequence[pl.DataFrame], metric: str, cases: Sequence[Example]) -> Comparison:
    """Compare the first two runs' scores. The p-value is corrected for all pairs of `runs`."""
    from scipy.stats import norm

    values = np.column_stack([run[metric].to_numpy() for run in runs])
    weights = case_weights(runs[0], metric_columns()[metric].metric, cases)
    dialogues = [c.dialogue_id for c in cases]
    if np.isnan(gaps := values[:, 0] - values[:, 1]).all():
        raise InputError(f"No case of this study has a `{metric}`. Choose another --metric.")
    both = np.column_stack([values[:, :2], gaps])
    means, resampled = resampled_means(both, dialogues, weights[:, None])
    totals = totals_by(dialogues, np.nan_to_num(values) * weights[:, None])
    p_values = [wilcoxon_p((a - b).round(12), "two-sided") for a, b in combinations(totals.T, 2)]
    error = float(np.nanstd(resampled[:, 2]))
    low, high = np.nanpercentile(resampled[:, 2], [2.5, 97.5]).tolist()
    return Comparison(
        n_cases=int((~np.isnan(gaps)).sum()),
        n_dialogues=len(totals),
        mean_a=float(means[0]),
        mean_b=float(means[1]),
        difference=float(means[2]),
        low=low,
        high=high,
        p_value=p_values[0],
        p_holm=holm(p_values)[0],
        n_tests=len(p_values),
        wins=int((gaps > 0).sum()),
        ties=int((gaps == 0).sum()),
        losses=int((gaps < 0).sum()),
        detectable=float(norm.ppf([1 - ALPHA / 2, POWER]).sum() * error) if error > 1e-12 else None,
    )
