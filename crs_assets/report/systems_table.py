"""The main table of a paper: systems in rows, and the metrics of several studies in columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from math import floor, log10
from typing import Any

import polars as pl

from crs_assets.catalog.titles import listed
from crs_assets.core.storage.store import Part
from crs_assets.evaluation.estimates import ALPHA
from crs_assets.evaluation.paper_table import ABSENT, QUOTED, PaperTable, cited, emphasised
from crs_assets.evaluation.table_metrics import TableMetric, Values
from crs_assets.evaluation.verdicts import TEST, Comparison

_DIGITS = 3
_PREFIXES = (1e9, "B"), (1e6, "M"), (1e3, "K")


@dataclass(frozen=True)
class System:
    """One row of the systems table."""

    key: str
    """MODEL, MODEL:POOL, a pipeline's key, or a quoted system's name."""
    label: str
    cites: tuple[str, ...] = ()
    """The papers that the row is quoted from. A row that was measured has none."""


@dataclass(frozen=True)
class MetricOfStudy:
    """One column of the systems table: a metric of one study."""

    key: str
    """STUDY:METRIC, which names the column in the CSV file."""
    study: str
    """The study's label."""
    metric: TableMetric
    values: Values
    parts: Mapping[System, Part]
    """This study's run or pipeline for each of the table's systems, where the study has one."""
    quoted: Mapping[System, float]
    baseline: System | None
    decimals: int

    @cached_property
    def means(self) -> dict[System, float]:
        """The values that were measured. Only they are compared."""
        found = {system: self.values.means.get(part) for system, part in self.parts.items()}
        return {system: mean for system, mean in found.items() if mean is not None}

    @cached_property
    def deviations(self) -> dict[System, tuple[float, int]]:
        known = self.values.deviations
        return {s: known[self.parts[s]] for s in self.means if self.parts[s] in known}

    @cached_property
    def comparisons(self) -> dict[System, Comparison]:
        """Each system's comparison with the baseline or, if there is none, the best system."""
        if not (verdicts := self.values.verdicts) or (reference := self._reference) is None:
            return {}
        return {
            system: found
            for system in self.means
            if system != reference
            and (found := verdicts.compare(self.parts[system], self.parts[reference]))
        }

    def value_of(self, system: System) -> float | None:
        return self.means.get(system, self.quoted.get(system))

    def values_of(self, system: System) -> dict[str, Any]:
        """Return a system's unrounded values, as the CSV file has them."""
        found = self.comparisons.get(system)
        return {
            self.key: self.value_of(system),
            f"{self.key}_sd": self.deviations[system][0] if system in self.deviations else None,
            f"{self.key}_p_holm": found.p_holm if found else None,
        }

    def cell(self, system: System) -> str:
        if (value := self.value_of(system)) is None:
            return ABSENT
        written = self._written(value)
        if system in self.deviations:
            written += f" ± {self._written(self.deviations[system][0])}"
        written += self._mark(system)
        if system not in self.means or not self.metric.better:
            return written
        top, own = self._two_best, self._rounded(self._merit(system))
        if len(top) == 1 or own not in top:
            return written
        return emphasised(written, "bold" if own == top[0] else "underlined")

    @cached_property
    def _two_best(self) -> list[float]:
        """The two best of the distinct values as they are printed."""
        return sorted({self._rounded(self._merit(s)) for s in self.means}, reverse=True)[:2]

    def _places(self, value: float) -> int:
        """How many digits follow the point. Significant digits never round a small value to 0."""
        if self.metric.form == "decimals":
            return self.decimals
        if self.metric.form == "count" or not value:
            return 0
        places = _DIGITS - 1 - floor(log10(abs(float(f"{value:.{_DIGITS}g}"))))
        return min(places, 0) if self.metric.form == "abbreviated" else max(places, 0)

    def _rounded(self, value: float) -> float:
        return round(value, self._places(value))

    def _written(self, value: float) -> str:
        if self.metric.form == "abbreviated":
            value = self._rounded(value)
            size, prefix = next((pair for pair in _PREFIXES if value >= pair[0]), (1, ""))
            return f"{value / size:g}{prefix}"
        separator = "" if self.metric.form == "decimals" else ","
        return f"{value:{separator}.{self._places(value)}f}"

    def _mark(self, system: System) -> str:
        """Mark a system as better or worse, if both its test and the printed means say so."""
        if not (found := self.comparisons.get(system)) or self._reference is None:
            return ""
        if self._merit(system) > self._merit(self._reference):
            return "*" if found.winner == "a" else ""
        return "†" if found.winner == "b" else ""

    def _merit(self, system: System) -> float:
        return -self.means[system] if self.metric.better == "lower" else self.means[system]

    @cached_property
    def _reference(self) -> System | None:
        if self.baseline:
            return self.baseline if self.baseline in self.means else None
        return max(self.means, key=self._merit, default=None)


def systems_table(
    systems: Sequence[System],
    columns: Sequence[MetricOfStudy],
    scope: Sequence[str],
    notes: Sequence[str],
) -> PaperTable:
    texts: dict[str, list[str | None]] = {"system": [system.key for system in systems]}
    if any(system.label != system.key for system in systems):
        texts["label"] = [system.label for system in systems]
    if any(system.cites for system in systems):
        texts["cite"] = [",".join(system.cites) or None for system in systems]
    rows = [
        {name: value for column in columns for name, value in column.values_of(system).items()}
        for system in systems
    ]
    numbers = pl.DataFrame(rows, schema=dict.fromkeys(rows[0], pl.Float64))
    data = pl.DataFrame(texts, schema=dict.fromkeys(texts, pl.String)).hstack(numbers)
    by_name = {(system.key, ",".join(system.cites) or None): system for system in systems}

    def cell(column: MetricOfStudy | None, row: dict[str, Any]) -> str:
        system = by_name[row["system"], row.get("cite")]
        return column.cell(system) if column else _name_of(system)

    cells = {f"{c.study}: {c.metric.heading}": partial(cell, c) for c in columns}
    caption = " ".join([*scope, *_method(systems, columns), *notes])
    return PaperTable(caption, data, {"System": partial(cell, None), **cells}, has_groups=True)


def _name_of(system: System) -> str:
    return cited(system.label, system.cites) if system.cites else system.label


def _method(systems: Sequence[System], columns: Sequence[MetricOfStudy]) -> Iterator[str]:
    has_quotes = any(system.cites for system in systems)
    if any(column.metric.better for column in columns):
        best = "best measured here" if has_quotes else "best"
        yield f"In each column the {best} is bold, and the second is underlined."
    if counts := {n for column in columns for _, n in column.deviations.values()}:
        n_seeds = " or ".join(map(str, sorted(counts)))
        yield f"± is the sample standard deviation over {n_seeds} seeds."
    if lower := {c.metric.heading: 0 for c in columns if c.metric.better == "lower"}:
        yield f"Lower is better for {', '.join(lower)}."
    tested = [column for column in columns if column.values.verdicts]
    if tested and sum(not system.cites for system in systems) > 1:
        yield from _about_tests(tested, has_seeds=bool(counts))
        if untested := {c.metric.heading: 0 for c in columns if not c.values.verdicts and c.means}:
            yield f"There is no test of {', '.join(untested)}."
    if has_quotes:
        yield f"{QUOTED} is quoted from the cited paper, and was neither run nor tested here."
    if gaps := [c for c in columns if any(c.value_of(system) is None for system in systems)]:
        if has_quotes or any(c.metric.of_pipelines or not c.values.verdicts for c in gaps):
            yield "A dash is a value that is not known, or does not apply."
        else:
            yield "A dash is a system that has not run, or a cut-off beyond its lists."


def _about_tests(columns: Sequence[MetricOfStudy], has_seeds: bool) -> Iterator[str]:
    for column in columns:
        assert column.values.verdicts
        measured = (column.values.verdicts.systems[column.parts[s]] for s in column.means)
        if len(sizes := {int(m.is_defined.sum()) for m in measured if m}) > 1:
            yield (
                f"In {column.study}, systems have {column.metric.heading} for "
                f"{min(sizes):,} to {max(sizes):,} cases, and a test takes those that both have."
            )
    baseline = columns[0].baseline
    marks = (
        f"* is better and † worse than {baseline.label}" if baseline else "† is worse than the best"
    )
    test = f"{TEST}, allowing for seeds" if has_seeds else TEST
    families = " or ".join(dict.fromkeys(column.values.family for column in columns))
    yield f"{marks} at p < {ALPHA} ({test}; Holm's correction for {families}, shown here or not)."
    tests = [pair for column in columns for pair in column.comparisons.items()]
    if untested := {system.label: 0 for system, test in tests if test.conclusion == "one seed"}:
        yield (
            f"For {listed(list(untested))} there is no test, as one of the pair is trained at "
            "random and has one seed."
        )
