"""Opens a study that has results, and finds its finished runs, their cases and their scores."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from crs_assets.core.builder import Builder
from crs_assets.core.part_inputs import Gathered, missing
from crs_assets.core.preview import ReadOnly
from crs_assets.core.step import Step
from crs_assets.core.storage.home import Home
from crs_assets.core.storage.store import Part
from crs_assets.core.storage.views import declared_views
from crs_assets.errors import InputError, suggestion
from crs_assets.evaluation.checks import reading_problems
from crs_assets.evaluation.leaderboard import leaderboard
from crs_assets.evaluation.run_scores import RUN_SCORES, RunScores
from crs_assets.evaluation.slices import slice_leaderboard, slices
from crs_assets.evaluation.table_metrics import Results
from crs_assets.runs.graph import builder_of
from crs_assets.study.components.assets import EXAMPLES
from crs_assets.study.components.queries import Example
from crs_assets.study.loading import load_study


def open_builder(reference: str) -> Builder:
    builder = builder_of(load_study(reference), Home.from_environment())
    return ReadOnly(builder) if builder.home.is_read_only else builder


def open_finished(reference: str, needs_a_run: bool = True) -> Builder:
    """Open a study that has results. Without `needs_a_run`, those of a pipeline will do."""
    builder = open_builder(reference)
    declared_views(builder.home)  # Or a later release's results would only seem stale.
    if not (_has_results(builder) or (not needs_a_run and _has_stage(builder, "converse"))):
        raise InputError(
            f"'{builder.study.name}' has no results that are up to date in {builder.home.root}. "
            f"Start with `crs run {reference}`, or set CRS_HOME."
        )
    return builder


def _has_results(builder: Builder) -> bool:
    if builder.study.has_cases:
        return any(finished_runs(builder))
    return _has_stage(builder, "converse", "judge")


def _has_stage(builder: Builder, *stages: str) -> bool:
    return any(builder.fresh(*node) for node in builder.graph.nodes() if node[0].stage in stages)


def open_ranked(reference: str, needs_a_run: bool = True) -> Builder:
    """Open a finished study for a command that compares its systems."""
    builder = open_finished(reference, needs_a_run)
    if not (builder.study.has_cases or builder.study.own_tasks):
        raise InputError(
            f"'{builder.study.name}' has no systems of its own to compare. Its results are in "
            f"`crs report {reference}`, and in the tables that `crs sql` reads."
        )
    return builder


def open_all(references: Sequence[str], needs_a_run: bool = True) -> list[Builder]:
    """Open the finished studies that one table or figure shows."""
    builders = [open_ranked(each, needs_a_run) for each in dict.fromkeys(references)]
    if len({builder.study.name for builder in builders}) < len(builders):
        raise InputError("Two of these studies have one name. Give each its own.")
    if len({builder.study.label or builder.study.name for builder in builders}) < len(builders):
        raise InputError("Two of these studies have one label. Give each its own.")
    return builders


def shared_sentences(by_study: Mapping[str, Sequence[str]]) -> list[str]:
    """List each distinct sentence once. One that is not about all studies names its own."""
    studies: dict[str, list[str]] = {}
    for study, sentences in by_study.items():
        for sentence in dict.fromkeys(sentences):
            studies.setdefault(sentence, []).append(study)
    return [
        sentence if len(names) == len(by_study) else f"{', '.join(names)}: {sentence}"
        for sentence, names in studies.items()
    ]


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

    @property
    def part(self) -> Part:
        return self.model, self.pool

    def rows(self, step: Step, scoring: str, slice_name: str | None = None) -> pl.DataFrame:
        if not (stamp := self.builder.fresh(step, self.part)):
            raise missing(step, self.part)
        table: pl.DataFrame = self.builder.read(step, self.part, stamp).filter(scoring=scoring)
        if slice_name is None:
            return table
        return table[[case.index for case in cases_of(self.builder, slice_name)]]

    @property
    def reading_problems(self) -> list[str]:
        runs = self.builder.get(RUN_SCORES)
        lists, rows = runs.rankings[self.part], runs.summaries[self.part]
        return list(reading_problems(lists, rows, runs.study.scoring))


def run_scores(builder: Builder, slice_name: str | None) -> RunScores:
    """The scores of the study's runs, on all cases or on those of one slice."""
    runs = builder.get(RUN_SCORES)
    if slice_name is None:
        return runs
    cases, of_slices = cases_of(builder, slice_name), builder.get(Gathered(slice_leaderboard))
    for run in runs.summaries.keys() - of_slices.keys():
        raise missing(slice_leaderboard, run)
    return runs.in_slice(cases, {run: of_slices[run].filter(slice=slice_name) for run in of_slices})


def results_of(builder: Builder, slice_name: str | None, scoring: str | None) -> Results:
    """What a table's metric is computed from, on all cases or tasks, or on those of one slice."""
    runs = run_scores(builder, slice_name) if builder.study.has_cases else None
    return Results(builder, scoring or builder.study.scoring, slice_name, runs)


def size_of(cases: Sequence[Example]) -> str:
    """Say how many dialogues or users some cases come from, as in "20 users"."""
    return f"{len({case.unit for case in cases}):,} {unit_of(cases)}s"


def unit_of(cases: Sequence[Example]) -> str:
    return "user" if cases[0].asked_by else "dialogue"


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
