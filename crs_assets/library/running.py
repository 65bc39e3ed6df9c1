"""Runs a study in this process, as a Dagster run that the UI shows, and sums the run up."""

import asyncio
import traceback
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import polars as pl

from crs_assets.core.builder import Builder
from crs_assets.core.checks import Finding
from crs_assets.core.executor import Watcher
from crs_assets.core.machine import Machine
from crs_assets.core.part_inputs import missing, rows_of
from crs_assets.core.plan import Plan
from crs_assets.core.preview import ReadOnly
from crs_assets.core.printing import console
from crs_assets.core.step import Node
from crs_assets.core.storage.home import Home
from crs_assets.errors import CrsError, RunFailed, exit_status_of
from crs_assets.evaluation.leaderboard import leaderboard
from crs_assets.library.progress_bar import ProgressBar
from crs_assets.report.summary import print_short_summary, print_summary
from crs_assets.runs.running import Errors, Outcome, bring_up_to_date
from crs_assets.runs.scheduling import other_cores
from crs_assets.runs.selection import Selection, with_followers

Counts = dict[str, int]
"""The number of parts of each asset that a run has made."""


@dataclass(repr=False)
class RunResult:
    """What a run has made and found. It prints as the summary of `crs run`."""

    built: Counts
    """How many parts of each asset the run has made."""
    findings: dict[str, Finding]
    """The result of each check, by its name."""
    report: Path | None
    """The HTML report, if the study has `report: true` and the run was a whole one."""
    leaderboard: pl.DataFrame
    """The leaderboard's rows that are up to date, under the study's scoring, the best first."""
    _main_metric: str
    _summary: str

    @classmethod
    def printed(
        cls, reference: str, builder: Builder, outcome: Outcome, built: Counts, report: Path | None
    ) -> "RunResult":
        """Print the summary of a run, and keep its results as they are now."""
        study, out = builder.study, console()
        with out.capture() as captured:
            if report:
                print_short_summary(out, builder, reference, outcome.findings, report)
            else:
                print_summary(out, builder, reference, outcome.findings)
        print(summary := captured.get(), end="", file=out.file, flush=True)
        rows = builder.get(rows_of(leaderboard)).filter(scoring=study.scoring)
        rows = rows.sort(study.main_metric, descending=True, nulls_last=True, maintain_order=True)
        return cls(built, outcome.findings, report, rows, study.main_metric, summary)

    def __repr__(self) -> str:
        return self._summary

    def _repr_html_(self) -> str:
        return self.leaderboard["model", "pool", self._main_metric, "n_cases"]._repr_html_()


def run_selection(
    reference: str, builder: Builder, selection: Selection, accepts_upgrade: bool
) -> tuple[Outcome, Counts]:
    """Bring what is selected up to date, and say what was made."""
    with ExitStack() as stack:
        if builder.study.assets:
            from crs_assets.defs.instance import open_instance
            from crs_assets.defs.user_ops import add_user_ops

            add_user_ops(builder, stack.enter_context(open_instance(builder.home)))
        wanted = selection.wanted(builder.graph)
        rerun = selection.to_rerun(builder.graph, wanted)
        outcome, built = _run(reference, builder, wanted, rerun, accepts_upgrade)
    if built:
        counts = [name if n == 1 else f"{name} ({n})" for name, n in built.items()]
        console(stderr=True).print(f"Materialised: {', '.join(counts)}.")
    elif outcome.succeeded:
        console(stderr=True).print("Everything is up to date.")
    return outcome, built


def build_parts(builder: Builder, nodes: Collection[Node]) -> None:
    """Make these parts and all that they need. In a read-only home, they are made in memory."""
    if isinstance(builder, ReadOnly):
        for node in nodes:
            if not builder.prepare(node, lambda needed: not needed[0].is_trained):
                raise missing(*node)
    else:
        wanted = with_followers(builder.graph, builder.graph.with_inputs(nodes))
        conclude(_run(None, builder, wanted)[0])


def conclude(outcome: Outcome) -> None:
    """Print a run's notes and raise its errors. An error that several parts share is shown once."""
    for note in outcome.notes:
        console(stderr=True).print(note)
    struck: dict[str, list[str]] = defaultdict(list)
    for (step, part), error in outcome.errors.items():
        is_expected = isinstance(error, CrsError)
        message = str(error) if is_expected else "".join(traceback.format_exception(error))
        struck[message].append(step.label(part))
    lines = [
        f"Error in {first}{f' and {len(others)} more' if others else ''}: {message}"
        for message, (first, *others) in struck.items()
    ]
    if lines:
        raise RunFailed("\n".join(lines), exit_status_of(outcome.errors.values()))


def execute_in_dagster(
    reference: str | None, builder: Builder, plan: Plan, watchers: Sequence[Watcher]
) -> Errors:
    """Run a plan as a Dagster run. With nothing to make or to record, Dagster is not loaded.

    A cluster's workers take part only if they can find the study by `reference`.
    """
    is_cluster = builder.home.cluster_file.exists()
    if not plan and not is_cluster and (builder.home.dagster / "history").exists():
        return {}
    with nullcontext() if is_cluster else other_cores(builder, plan) as pool:
        from crs_assets.defs.shell import execute_as_a_run  # The pool starts meanwhile.

        return execute_as_a_run(reference, builder, plan, watchers, pool)


def _run(
    reference: str | None,
    builder: Builder,
    wanted: set[Node],
    rerun: Collection[Node] = (),
    accepts_upgrade: bool = False,
) -> tuple[Outcome, Counts]:
    notebook_machine(builder.home).release()
    progress = ProgressBar(console(stderr=True), builder)
    execute = partial(execute_in_dagster, reference)
    with progress.bar, event_loop_set_aside():
        outcome = bring_up_to_date(builder, wanted, progress, execute, rerun, accepts_upgrade)
    return outcome, dict(progress.built)


@cache
def notebook_machine(home: Home) -> Machine:
    """The machine of all handles that a notebook holds.

    It is one, and a run first unloads its model, or this process would wait for its own GPU lock.
    """
    return Machine(home)


@contextmanager
def event_loop_set_aside() -> Iterator[None]:
    """Let hosted calls run an event loop of their own while a notebook's loop waits for the cell.

    Another thread would do too, but then an interrupt could not stop the paid calls.
    """
    if (loop := asyncio._get_running_loop()) is None:
        yield
        return
    asyncio._set_running_loop(None)
    try:
        yield
    finally:
        asyncio.set_event_loop(loop)
        asyncio._set_running_loop(loop)
