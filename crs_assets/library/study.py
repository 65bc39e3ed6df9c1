"""A study as a Python object. Each method loads only the code that it needs."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from crs_assets.columns import SCORINGS
from crs_assets.core.hardware import system_errors_explained
from crs_assets.core.network import keep_loopback_direct
from crs_assets.core.storage.formats import Table
from crs_assets.core.storage.home import Home
from crs_assets.core.storage.views import declared_views
from crs_assets.core.tracebacks import tracebacks_collected
from crs_assets.errors import InputError, suggestion
from crs_assets.library.running import RunResult, conclude, run_selection
from crs_assets.runs.graph import builder_of
from crs_assets.runs.selection import Selection
from crs_assets.study.loading import find_study, load_study

if TYPE_CHECKING:
    from crs_assets.library.bundle import Bundle
    from crs_assets.library.comparison import Comparison
    from crs_assets.library.edit_loop import EditLoop
    from crs_assets.library.evaluation import Evaluation
    from crs_assets.library.figure import PaperFigure
    from crs_assets.library.planning import CostEstimate, Prompts
    from crs_assets.library.systems_table import SystemsTable

Names = Sequence[str]
"""Several names, or a single one as a string."""
File = str | os.PathLike[str]
EXPORT_FORMATS = ("trec", "csv", "parquet", "chats")


def open_study(study: File) -> "OpenStudy":
    """Open a study file, or a built-in study by its name. Its results are in CRS_HOME."""
    keep_loopback_direct()
    path = str(find_study(os.fspath(study)).resolve())
    load_study(path)  # So that a mistake in the file shows at once.
    return OpenStudy(path)


@dataclass(frozen=True)
class OpenStudy:
    """A study whose file is read afresh for each call, so that edits count.

    Its methods do what the commands of the same names do. A failure raises a `CrsError`.
    """

    path: str
    """The study's file, or the name of a built-in study."""

    @property
    def name(self) -> str:
        return load_study(self.path).name

    @system_errors_explained()
    def run(
        self,
        models: Names = (),
        pools: Names = (),
        select: Names = (),
        accept_upgrade: bool = False,
        *,
        temperatures: Sequence[float] = (),
        rerun: Names = (),
        traceback: bool = False,
    ) -> RunResult:
        """Make what is missing or stale, and print the progress and the summary.

        With `traceback`, the whole traceback of each failure in your own code is printed too.
        """
        with tracebacks_collected(are_shown=traceback):
            builder = builder_of(load_study(self.path), Home.from_environment())
            selection = _selection(models, pools, temperatures, select, rerun)
            outcome, built = run_selection(self.path, builder, selection, accept_upgrade)
            report = None
            if builder.study.report and outcome.succeeded and selection == Selection():
                from crs_assets.library.outputs import renew_report

                report = renew_report(builder)
            result = RunResult.printed(self.path, builder, outcome, built, report)
            conclude(outcome)
        return result

    @system_errors_explained()
    def examples(self, split: str = "train") -> list[dict[str, Any]]:
        """List the examples of "train" or "validation", as `fit` gets them, or the "test" cases.

        Each is a request with its `targets`. The data is made first if it is missing.
        """
        return self._edit_loop().examples(split)

    def evaluate(
        self,
        system: Any,
        limit: int | None = None,
        pool: str | None = None,
        *,
        options: Mapping[str, Any] | None = None,
        uses: Mapping[str, str] | None = None,
    ) -> "Evaluation":
        """Score a recommender in this process, one case at a time, and store nothing.

        Args:
            system: an object with `rank`, or a class, which is constructed and fitted as in a run.
            limit: the most cases to score, which are chosen as by the study's own `limit`.
            pool: the key of the pool. By default there are no candidates, if the study allows that.
            options: further arguments of a class's constructor.
            uses: the key of a model or a pool for each argument that takes a handle.

        Example:
            >>> study.evaluate(MyRanker, limit=5).metrics["ndcg_10"]
        """
        return self._edit_loop().evaluate(system, limit, pool, options, uses)

    def construct(
        self,
        cls: type[Any],
        *,
        options: Mapping[str, Any] | None = None,
        uses: Mapping[str, str] | None = None,
    ) -> Any:
        """Make an object of a class, with all that a run would give its constructor. No `fit`."""
        return self._edit_loop().construct(cls, options, uses)

    @system_errors_explained()
    def handle(self, key: str) -> Any:
        """Give the handle on a model or a pool that `uses` would give a class.

        A live model's calls go through the ledger and the study's budget.
        """
        return self._edit_loop().handle(key)

    def _edit_loop(self) -> "EditLoop":
        from crs_assets.library.edit_loop import EditLoop
        from crs_assets.library.workbench import open_workbench

        return EditLoop(open_workbench(self.path))

    def plan(
        self, models: Names = (), pools: Names = (), *, temperatures: Sequence[float] = ()
    ) -> "CostEstimate":
        """Count the calls, tokens and cost of a run, without calling a model."""
        from crs_assets.library.planning import estimate_cost

        return estimate_cost(self.path, _selection(models, pools, temperatures))

    def prompts(
        self,
        case: int = 0,
        models: Names = (),
        pools: Names = (),
        *,
        temperatures: Sequence[float] = (),
    ) -> "Prompts":
        """Give the finished prompt of each live model for one case."""
        from crs_assets.library.planning import prompts_for

        _require_between(0, inf, case=case)
        return prompts_for(self.path, _selection(models, pools, temperatures), case)

    def table(self, name: str) -> pl.DataFrame:
        """Read a table: the rows of a built-in one that are up to date, or one of your own."""
        builder = builder_of(load_study(self.path), Home.from_environment())
        study = builder.study.name
        steps = {step.name: step for step in builder.graph.steps if isinstance(step.format, Table)}
        named = [step for step in builder.graph.all_steps if step.name == name]
        guests = [guest for step in named for guest in builder.graph.guests_of(step)]
        if name in steps or guests:
            shown = [*named, *guests]
            if not any(builder.fresh(s, part) for s in shown for part in builder.graph.parts(s)):
                raise InputError(f"{study}.{name} is missing or stale. Call `run` first.")
            return pl.concat(map(builder.gather, shown), how="diagonal")
        stored = [view.name for view in declared_views(builder.home) if view.schema == study]
        if name not in stored:
            raise InputError(f"There is no table '{name}'. {suggestion(name, {*steps, *stored})}")
        files = sorted((builder.home.tables / study / name).glob("*.parquet"))
        return pl.concat((pl.read_parquet(f.read_bytes()) for f in files), how="diagonal_relaxed")

    def compare(
        self,
        a: str,
        b: str,
        metric: str | None = None,
        pool: str | None = None,
        scoring: str | None = None,
        slice: str | None = None,
        *,
        b_from: File | None = None,
        cases: int = 5,
    ) -> "Comparison":
        """Test the difference between two runs, each named as MODEL or MODEL:POOL."""
        from crs_assets.library.comparison import ComparisonRequest

        other, scoring = os.fspath(b_from) if b_from else None, _checked(scoring)
        _require_between(0, inf, cases=cases)
        request = ComparisonRequest(self.path, a, b, pool, metric, scoring, other, cases, slice)
        return request.result()

    def systems_table(
        self,
        metrics: Names = (),
        models: Names = (),
        pools: Names = (),
        *,
        beside: Sequence[File] = (),
        baseline: str | None = None,
        scoring: str | None = None,
        slice: str | None = None,
        decimals: int = 3,
    ) -> "SystemsTable":
        """Make the table of `crs table`. `beside` names further studies for its columns."""
        from crs_assets.library.systems_table import TableRequest

        studies = [self.path, *map(str, _listed(beside))]
        _require_between(1, 8, decimals=decimals)
        names = _listed(metrics), _listed(models), _listed(pools)
        return TableRequest(studies, *names, baseline, _checked(scoring), slice, decimals).table()

    @system_errors_explained()
    def figure(
        self,
        name: str | None = None,
        out: File | None = None,
        width: str = "3.33in",
        metric: str | None = None,
        *,
        beside: Sequence[File] = (),
    ) -> "PaperFigure":
        """Write one figure at a paper's size. `beside` names further studies for it to show."""
        from crs_assets.library.figure import FigureRequest

        request = FigureRequest([self.path, *map(str, _listed(beside))], name, metric)
        return request.write(Path(out) if out else None, width)

    @system_errors_explained()
    def report(self, out: File | None = None) -> Path:
        """Write the HTML report, and return its path."""
        from crs_assets.library.outputs import make_report

        return make_report(self.path, Path(out) if out else None)

    @system_errors_explained()
    def export(
        self, formats: Names = (), out: File | None = None, *, scoring: str | None = None
    ) -> list[Path]:
        """Write the results for other tools, and return the files. By default, all but `chats`."""
        from crs_assets.library.outputs import export

        for name in set(formats := _listed(formats) or EXPORT_FORMATS[:3]) - set(EXPORT_FORMATS):
            raise InputError(f"There is no format '{name}'. {suggestion(name, EXPORT_FORMATS)}")
        return export(self.path, formats, Path(out) if out else None, _checked(scoring))

    @system_errors_explained()
    def bundle(self, out: File | None = None) -> "Bundle":
        """Pack the finished study into a zip file for a reviewer."""
        from crs_assets.library.bundle import make_bundle

        return make_bundle(self.path, Path(out) if out else None)


def _selection(
    models: Names,
    pools: Names,
    temperatures: Sequence[float] = (),
    select: Names = (),
    rerun: Names = (),
) -> Selection:
    assets = ",".join(_listed(select))
    return Selection(_listed(models), _listed(pools), _listed(temperatures), assets, _listed(rerun))


def _listed(given: Any) -> tuple[Any, ...]:
    """Turn one value, several values or None into a tuple."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        return () if given is None else (given,)
    return tuple(given)


def _require_between(least: int, most: float, **given: int) -> None:
    for name, number in given.items():
        if not least <= number <= most:
            raise InputError(f"`{name}` must be from {least} to {most}, and not {number}.")


def _checked(scoring: str | None) -> str | None:
    if scoring is not None and scoring not in SCORINGS:
        raise InputError(f"There is no scoring '{scoring}'. {suggestion(scoring, SCORINGS)}")
    return scoring
