"""Measures that are resampled by dialogue, and the paired differences between pipelines."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Resampled(NamedTuple):
    """One measure of some cases, and then of each resample. All pipelines share the resamples."""

    values: NDArray[np.float64]
    n_cases: int
    scale: str = ""
    """Two measures can be compared only if this is the same, as perplexities by tokens."""

    def columns(self, name: str) -> dict[str, float | None]:
        """The value and its 95% percentile interval. With nothing to count, they are null."""
        names = name, f"{name}_low", f"{name}_high"
        if np.isnan(self.values[0]):
            return dict.fromkeys(names)
        ends = np.nanpercentile(self.values[1:], [2.5, 97.5])
        return dict(zip(names, map(float, [self.values[0], *ends]), strict=True))


def paired_rows(measures: Mapping[str, Mapping[str, Resampled]]) -> list[dict[str, Any]]:
    """Compare each two pipelines, which have the same cases, in each measure that both have."""
    return [
        {
            **{"a": a, "b": b, "metric": metric, "n_cases": ours.n_cases},
            **{"value_a": float(ours.values[0]), "value_b": float(theirs.values[0])},
            **Resampled(ours.values - theirs.values, ours.n_cases).columns("difference"),
        }
        for a, b in combinations(measures, 2)
        for metric, ours in measures[a].items()
        if (theirs := measures[b][metric]).scale == ours.scale
        and not np.isnan(ours.values[0] - theirs.values[0])
    ]


def ratios(totals: NDArray[np.float64]) -> NDArray[np.float64]:
    """Divide each row's first column by its second."""
    return totals[:, 0] / np.where(totals[:, 1] > 0, totals[:, 1], np.nan)
