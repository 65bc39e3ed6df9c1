"""`crs table` prints one table of systems, by studies and metrics."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from crs_assets.cli.finished import (
    FinishedRun,
    cases_of,
    column_named,
    finished_runs,
    open_finished,
)
from crs_assets.defs.assets.evaluate import leaderboard
from crs_assets.engine.builder import Builder
from crs_assets.errors import InputError, suggestion
from crs_assets.reporting.systems_table import MetricOfStudy, systems_table
from crs_assets.reporting.tables import PaperTable
from crs_assets.reporting.typesetting import as_text, typeset
from crs_assets.study.cells import run_cell, why_absent

_USUAL_METRICS = {
    False: ("ndcg_10", "hit_10", "mrr_10"),
    True: ("recall_1", "recall_10", "recall_50"),
}
_SUFFIXES = {"markdown": ".md", "latex": ".tex", "csv": ".csv"}


@dataclass(frozen=True)
class TableCommand:
    studies: Sequence[str]
    metrics: Sequence[str]
    models: Sequence[str]
    pools: Sequence[str]
    baseline: str | None
    scoring: str
    slice_name: str | None
    decimals: int
    style: str

    def run(self) -> None:
        table = self.table()
        if self.style == "text":
            print(as_text(table).replace("is bold", "is in brackets", 1), end="")
        else:
            notes = self._notes if self.style == "csv" else []  # Which has no caption.
            sys.stdout.write(typeset("systems", table, notes)[_SUFFIXES[self.style]].decode())

    def table(self) -> PaperTable:
        named = [column_named(written, *self._builders) for written in dict.fromkeys(self.metrics)]
        columns = [
            self._column(builder, metric)
            for builder in self._builders
            for metric in named or _USUAL_METRICS[builder.study.is_by_turn]
        ]
        systems = list(dict.fromkeys(map(self._label, self._runs)))
        return systems_table(systems, columns, self._scope, self._notes)

    @cached_property
    def _builders(self) -> list[Builder]:
        builders = [open_finished(reference) for reference in dict.fromkeys(self.studies)]
        if len({builder.study.name for builder in builders}) < len(builders):
            raise InputError("Two of these studies have one name. Give each its own.")
        return builders

    @cached_property
    def _runs(self) -> list[FinishedRun]:
        """The chosen runs, in the order of --model or else of the studies."""
        runs = [FinishedRun(each, *part) for each in self._builders for part in finished_runs(each)]
        for kind, chosen in (("model", self.models), ("pool", self.pools)):
            known = dict.fromkeys(getattr(run, kind) for run in runs)
            for name in (name for name in chosen if name not in known):
                raise InputError(f"--{kind}: '{name}' has no result. {suggestion(name, known)}")
            runs = [run for run in runs if not chosen or getattr(run, kind) in chosen]
        return sorted(runs, key=lambda run: self.models.index(run.model) if self.models else 0)

    def _label(self, run: FinishedRun) -> str:
        return str(run) if len({each.pool for each in self._runs}) > 1 else run.model

    @cached_property
    def _baseline(self) -> str | None:
        if self.baseline is None:
            return None
        labels = {self._label(run): run for run in self._runs}
        found = [label for label, run in labels.items() if self.baseline in (run.model, str(run))]
        if len(found) != 1:
            hint = suggestion(self.baseline, found or labels)
            raise InputError(f"--baseline: '{self.baseline}' is not one row of the table. {hint}")
        return found[0]

    def _column(self, builder: Builder, metric: str) -> MetricOfStudy:
        cases, name = cases_of(builder, self.slice_name), builder.study.name
        means, measured = {}, {}
        for run in (run for run in self._runs if run.builder is builder):
            mean = run.summary(self.scoring, self.slice_name).get(metric)
            if mean is not None and run.reaches_cutoff_of(metric):
                means[self._label(run)] = mean
                measured[self._label(run)] = run.measured(metric, self.scoring, self.slice_name)
        return MetricOfStudy(name, metric, cases, means, measured, self._baseline, self.decimals)

    @property
    def _scope(self) -> str:
        def sizes(builder: Builder) -> str:
            cases = cases_of(builder, self.slice_name)
            n_dialogues, split = len({c.dialogue_id for c in cases}), builder.study.evaluate_on
            return (
                f"{len(cases):,} {split} cases of {n_dialogues:,} dialogues in {builder.study.name}"
            )

        only = f", only the slice {self.slice_name}," if self.slice_name else ""
        studies = ", and ".join(map(sizes, self._builders))
        return f"{self.scoring.capitalize()} scoring{only} over {studies}."

    @property
    def _notes(self) -> list[str]:
        """Say each study's notice once, and which of its chosen cells lack results."""
        studies: dict[str, list[str]] = {}
        for builder in self._builders:
            study = builder.study
            absent = [
                ":".join(part)
                for part in builder.graph.parts(leaderboard)
                if not (
                    builder.fresh(leaderboard, part) or why_absent(study, run_cell(study, part))
                )
                and part[0] in (self.models or study.models)
                and part[1] in (self.pools or study.pools)
            ]
            for note in [*study.notices, absent and f"Missing or stale: {', '.join(absent)}."]:
                if note:
                    studies.setdefault(note, []).append(study.name)
        is_general = {note: len(names) == len(self._builders) for note, names in studies.items()}
        return [n if is_general[n] else f"{', '.join(names)}: {n}" for n, names in studies.items()]
