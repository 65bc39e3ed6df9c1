"""Opens a study that has results, and builds what a command that reads them still lacks."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

from crs_assets.cli.printing import console
from crs_assets.components.assets import CATALOG, EXAMPLES
from crs_assets.components.queries import Example
from crs_assets.defs.assets.evaluate import leaderboard, rankings, scores, slice_leaderboard, slices
from crs_assets.defs.assets.graph import builder_of
from crs_assets.engine.builder import Builder
from crs_assets.engine.read_only import ReadOnly
from crs_assets.engine.step import Node, Step
from crs_assets.engine.task import Gathered, missing
from crs_assets.errors import InputError, suggestion
from crs_assets.metrics.comparison import Measured
from crs_assets.metrics.reach import columns_out_of_reach
from crs_assets.metrics.readability import reading_problems
from crs_assets.storage.home import Home
from crs_assets.storage.store import Part
from crs_assets.storage.views import declared_views
from crs_assets.study.loading import load_study


def open_study(reference: str) -> Builder:
    builder = builder_of(load_study(reference), Home.from_environment())
    return ReadOnly(builder) if builder.home.is_read_only else builder


def open_finished(reference: str) -> Builder:
    builder = open_study(reference)
    declared_views(builder.home)  # Or a later release's results would only seem stale.
    if not any(finished_runs(builder)):
        raise InputError(
            f"'{builder.study.name}' has no results that are up to date in {builder.home.root}. "
            f"Start with `crs run {reference}`, or set CRS_HOME."
        )
    return builder


def finished_runs(builder: Builder) -> Iterator[Part]:
    for part in builder.graph.parts(leaderboard):
        if (stamp := builder.fresh(leaderboard, part)) and not stamp.skipped:
            yield part


class FinishedRun(NamedTuple):
    """A model on a pool whose results are up to date."""

    builder: Builder
    model: str
    pool: str

    def __str__(self) -> str:
        return f"{self.model}:{self.pool}"

    def rows(self, step: Step, scoring: str, slice_name: str | None = None) -> pl.DataFrame:
        if not (stamp := self.builder.fresh(step, self[1:])):
            raise missing(step, self[1:])
        table: pl.DataFrame = self.builder.read(step, self[1:], stamp).filter(scoring=scoring)
        if slice_name is None:
            return table
        return table[[case.index for case in cases_of(self.builder, slice_name)]]

    def summary(self, scoring: str, slice_name: str | None) -> dict[str, Any]:
        """Its row of the leaderboard, or of one slice's."""
        if slice_name is None:
            return self.rows(leaderboard, scoring).row(0, named=True)
        return self.rows(slice_leaderboard, scoring).filter(slice=slice_name).row(0, named=True)

    def reaches_cutoff_of(self, metric: str) -> bool:
        study, catalog = self.builder.study, self.builder.get(CATALOG)
        lists = self.builder.get(Gathered(rankings))
        return metric not in columns_out_of_reach(study, catalog, lists, self[1:])

    @property
    def reading_problems(self) -> list[str]:
        lists, rows = (self.builder.get(Gathered(step)) for step in (rankings, leaderboard))
        return list(reading_problems(lists[self[1:]], rows[self[1:]]))

    def measured(self, metric: str, scoring: str, slice_name: str | None) -> Measured:
        cases, columns = cases_of(self.builder, slice_name), self.builder.study.metric_columns
        per_case, row = self.rows(scores, scoring, slice_name), self.summary(scoring, slice_name)
        return Measured.of(per_case, metric, columns, cases, row)


def cases_of(builder: Builder, slice_name: str | None) -> list[Example]:
    """The study's cases, or those of one of its slices."""
    cases = builder.get(EXAMPLES)
    if slice_name is None:
        return cases
    members = builder.gather(slices)
    if slice_name not in (known := members["slice"].unique(maintain_order=True).to_list()):
        hint = suggestion(slice_name, known) if known else "Add it to `slices`, and run the study."
        raise InputError(f"{builder.study.name} has no case in a slice '{slice_name}'. {hint}")
    return [cases[index] for index in members.filter(slice=slice_name)["case_index"]]


def column_named(written: str, *builders: Builder) -> str:
    """Find the column of `scores` that a user means, also by a name such as NDCG@10."""
    name = written.lower().replace("@", "_")
    if name not in (known := [key for each in builders for key in each.study.metric_columns]):
        raise InputError(
            f"--metric: '{written}' is not known. {suggestion(name, dict.fromkeys(known))} A "
            "study's `metrics` and `cutoffs` add others."
        )
    return name


def refresh(builder: Builder) -> int:
    """Renew what spans cells, from those that are up to date. No model is asked."""
    return build_whole(builder, *(step for step in builder.graph.steps if step.stage == "report"))


def build_whole(builder: Builder, *steps: Step) -> int:
    return build_parts(
        builder, [(step, part) for step in steps for part in builder.graph.parts(step)]
    )


def build_parts(builder: Builder, parts: list[Node]) -> int:
    """Build these parts and all that they need, showing progress. Returns the exit status."""
    if isinstance(builder, ReadOnly):
        for node in parts:
            if not builder.prepare(node, lambda each: not each[0].is_trained):
                raise missing(*node)
        return 0

    from crs_assets.cli.running import report_problems
    from crs_assets.cli.watcher import ShellWatcher
    from crs_assets.defs.running import build

    watcher = ShellWatcher(log := console(stderr=True))
    with watcher.bar:
        outcome = build(builder, builder.graph.with_inputs(parts), watcher)
    return report_problems(log, outcome, watcher)
