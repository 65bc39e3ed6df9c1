"""The main table of a paper: systems in rows, and the metrics of several studies in columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from crs_assets.components.queries import Example
from crs_assets.metrics.comparison import Measured, paired_p
from crs_assets.metrics.statistics import ALPHA, holm
from crs_assets.reporting.tables import ABSENT, PaperTable, emphasised, metric_heading, text


@dataclass(frozen=True)
class MetricOfStudy:
    """One column of the table. It has only the systems for which the metric is defined."""

    study: str
    metric: str
    cases: Sequence[Example]
    means: dict[str, float]
    measured: dict[str, Measured]
    baseline: str | None
    decimals: int

    @property
    def key(self) -> str:
        return f"{self.study}:{self.metric}"

    def values_of(self, system: str) -> dict[str, Any]:
        """A system's unrounded values, as the CSV file has them."""
        spread = self.measured[system].spread if system in self.measured else None
        return {
            self.key: self.means.get(system),
            f"{self.key}_sd": spread.sd if spread and spread.n_seeds > 1 else None,
            f"{self.key}_p_holm": self._p_values.get(system),
        }

    def cell(self, system: str) -> str:
        if system not in self.means:
            return ABSENT
        mean, sd, p_value = self.values_of(system).values()
        written = f"{mean:.{self.decimals}f}" + ("" if sd is None else f" ± {sd:.{self.decimals}f}")
        if p_value is not None and p_value < ALPHA and self._reference:
            written += "*" if self._merit(system) > self._merit(self._reference) else "†"
        shown = sorted({round(self._merit(s), self.decimals) for s in self.means}, reverse=True)
        place = shown.index(round(self._merit(system), self.decimals))
        if place > 1 or len(shown) == 1:
            return written
        return emphasised(written, "underlined" if place else "bold")

    def _merit(self, system: str) -> float:
        return -self.means[system] if self.measured[system].lower_is_better else self.means[system]

    @cached_property
    def _reference(self) -> str | None:
        if self.baseline:
            return self.baseline if self.baseline in self.means else None
        return max(self.means, key=self._merit, default=None)

    @cached_property
    def _p_values(self) -> dict[str, float]:
        """Test each system against the reference.

        The best is known only afterwards, so for that the correction is over all pairs.
        """
        pairs = [
            p for p in combinations(self.means, 2) if self._reference in p or not self.baseline
        ]
        raw = [paired_p(self.measured[a], self.measured[b], self.cases) for a, b in pairs]
        return {
            b if a == self._reference else a: p_value
            for (a, b), p_value in zip(pairs, holm(raw), strict=True)
            if self._reference in (a, b)
        }


def systems_table(
    systems: Sequence[str], columns: Sequence[MetricOfStudy], scope: str, notes: Sequence[str]
) -> PaperTable:
    rows = [
        {"system": system}
        | {k: v for column in columns for k, v in column.values_of(system).items()}
        for system in systems
    ]
    schema = {name: pl.String if name == "system" else pl.Float64 for name in rows[0]}
    cells = {f"{c.study}: {metric_heading(c.metric)}": partial(_cell, c) for c in columns}
    caption = " ".join([scope, *_method(systems, columns), *notes])
    data = pl.DataFrame(rows, schema=schema)
    return PaperTable(caption, data, {"System": text("system"), **cells}, has_groups=True)


def _cell(column: MetricOfStudy, row: dict[str, Any]) -> str:
    return column.cell(row["system"])


def _method(systems: Sequence[str], columns: Sequence[MetricOfStudy]) -> list[str]:
    sentences = ["In each column the best is bold, and the second is underlined."]
    counts = {m.spread.n_seeds for column in columns for m in column.measured.values()} - {1}
    if counts:
        n_seeds = " or ".join(map(str, sorted(counts)))
        sentences.append(f"± is the sample standard deviation over {n_seeds} seeds.")
    if lower := {c.metric: 0 for c in columns for m in c.measured.values() if m.lower_is_better}:
        sentences.append(f"Lower is better for {', '.join(lower)}.")
    for column in columns:
        sizes = {int((~np.isnan(each.values)).sum()) for each in column.measured.values()}
        if len(sizes) > 1:
            sentences.append(
                f"In {column.study}, systems have {metric_heading(column.metric)} for "
                f"{min(sizes):,} to {max(sizes):,} cases, and a test takes those that both have."
            )
    if baseline := columns[0].baseline:
        marks, family = f"* is better and † worse than {baseline}", "those tests"
    else:
        marks, family = "† is worse than the best", "all pairs of systems"
    test = "two-sided Wilcoxon signed-rank test on each dialogue's sum"
    if counts:
        test += "; with seeds, a two-sided t-test over dialogues and seeds"
    if len(systems) > 1:
        sentences.append(
            f"{marks} at p < {ALPHA} ({test}; Holm's correction for {family} in a column)."
        )
    if any(system not in column.means for system in systems for column in columns):
        sentences.append("A dash is a system that has not run, or a cut-off beyond its lists.")
    return sentences
