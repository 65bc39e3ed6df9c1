"""The resource through which assets reach the study, the home and whoever is watching."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from logging import Logger

from crs_assets.defs.assets.cases import cases
from crs_assets.defs.assets.graph import STEPS, steps_of
from crs_assets.defs.assets.summaries import cells
from crs_assets.engine.builder import Builder
from crs_assets.engine.step import Node, Step
from crs_assets.errors import CrsError
from crs_assets.readers.files import parquet_columns
from crs_assets.storage import warehouse
from crs_assets.storage.formats import Table
from crs_assets.storage.store import WHOLE, Part, Stamp
from crs_assets.storage.tables.ledger import declare_ledger
from crs_assets.storage.views import declare_table, declared_views

_SECONDS_BETWEEN_LOGS = 5


class Watcher:
    """Told of a run's progress. The shell has one that prints."""

    def started(self, step: Step, part: Part) -> None: ...

    def advanced(self, done: int, total: int, detail: str) -> None: ...

    def finished(self, step: Step, part: Part, outcome: Stamp | Exception) -> None: ...

    def awaiting(self, done: int, total: int, detail: str) -> None:
        """Of the runs that were sent to workers."""


@dataclass
class Bench:
    builder: Builder
    only: Mapping[Node, Stamp | None] | None = None
    """The parts that the shell asks for, each with its stamp from before the command began.

    A run from the UI goes by its partitions.
    """
    watcher: Watcher = field(default_factory=Watcher)

    def includes(self, step: Step, part: Part) -> bool:
        """The shell leaves out a part whose inputs were made again and came out the same."""
        if self.only is None or (step, part) not in self.only:
            return self.only is None
        stamp = self.builder.fresh(step, part)
        return stamp is None or stamp != self.only[step, part]

    def materialize(self, step: Step, part: Part, log: Logger) -> Stamp | Exception:
        """An error is handed back, so that the other parts can go on."""
        last_logged = time.monotonic()

        def progress(done: int, total: int, detail: str = "") -> None:
            nonlocal last_logged
            self.watcher.advanced(done, total, detail)
            if done == total or time.monotonic() - last_logged > _SECONDS_BETWEEN_LOGS:
                last_logged = time.monotonic()
                log.info(f"{step.label(part)}: {done:,} of {total:,} {detail}")

        self.watcher.started(step, part)
        outcome: Stamp | Exception
        try:
            outcome = self.builder.materialize(step, part, progress)
        except OSError as error:
            outcome = CrsError(f"{error}. What was finished is kept; mend this and run it again.")
        except Exception as error:
            outcome = error
        if isinstance(outcome, Exception):
            self._withdraw_what_follows(step, part)
        self.watcher.finished(step, part, outcome)
        return outcome

    def _withdraw_what_follows(self, step: Step, part: Part) -> None:
        """Earlier scores must not stand beside the answers of a cell that has now failed."""
        for later in STEPS:
            if (
                later.partitioning.job
                and later.partitioning is step.partitioning
                and step in self.builder.graph.ancestors(later)
            ):
                self.builder.store(later).remove(part)


def open_study(builder: Builder) -> list[str]:
    """Make the warehouse show this study as its file now has it. Returns notes for the user."""
    declared_views(builder.home)  # Before anything is removed from a home that is too new.
    _drop_results_of_the_other_protocol(builder)
    for step in STEPS:
        if not step.outlives_its_entry:
            builder.store(step).keep_only(step.partitioning.parts(builder.study))
    for step in steps_of(builder.study):
        if isinstance(step.format, Table):
            declare_table(builder.home, builder.study.name, step.format, builder.study.notice)
    declare_ledger(builder.home)
    return warehouse.publish(builder.home)


def _drop_results_of_the_other_protocol(builder: Builder) -> None:
    """A stale cell keeps its rows until it runs again, and would stand beside the new ones."""
    store = builder.store(cases)
    if not store.stamp(WHOLE):
        return
    turns = parquet_columns(store.path(WHOLE, ".parquet"), optional=["turn"])
    if (turns.width > 0 and not turns["turn"].has_nulls()) != builder.study.is_by_turn:
        for step in reversed(
            [step for step in STEPS if cases in (step, *builder.graph.ancestors(step))]
        ):
            if not step.outlives_its_entry:
                builder.store(step).keep_only([])


def refresh_cells(builder: Builder) -> None:
    """Once `cells` exists it is kept true, also by runs that do not reach the report."""
    if builder.store(cells).stamp(WHOLE):
        builder.materialize(cells, WHOLE)
