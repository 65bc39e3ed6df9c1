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
    from crs_assets.library.leaderboard import StoredResults
    from crs_assets.library.planning import CostEstimate, Prompts
    from crs_assets.library.systems_table import SystemsTable

Names = Sequence[str]
"""Several names, or a single one as a string."""
File = str | os.PathLike[str]
EXPORT_FORMATS = ("trec", "csv", "parquet", "chats")


def open_study(study: File) -> "OpenStudy":
    """Open a study, whose results are in the home that CRS_HOME names.

    Args:
        study: the path of a study file, or the name of a built-in study.

    Raises:
        InputError: there is no such study, or its file has a mistake.

    Example:
        After `crs init books`:

        >>> from crs_assets import open_study
        >>> study = open_study("books/study.yaml")
        >>> study.name
        'books'
    """
    keep_loopback_direct()
    path = str(find_study(os.fspath(study)).resolve())
    load_study(path)  # So that a mistake in the file shows at once.
    return OpenStudy(path)


@dataclass(frozen=True)
class OpenStudy:
    """A study, as `open_study` gives it. Its file is read afresh for each call, so edits count.

    Its methods do what the commands of the same names do. A failure raises a `CrsError`. Wherever
    several names may be given, one string will do, and none means all.
    """

    path: str
    """The study's file, or the name of a built-in study."""

    @property
    def name(self) -> str:
        """The study's `name`, under which its results are stored."""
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

        Args:
            models: the keys of the models whose cells are made.
            pools: the keys of the pools whose cells are made.
            select: the assets to make, with what they need. "scores+" adds all that follows.
            accept_upgrade: agree to the paid calls and the training that an upgrade needs.
            temperatures: only the stability cells at these temperatures.
            rerun: assets to compute again, with all that follows them. Stored calls are reused.
            traceback: also print the whole traceback of each failure in your own code.

        Raises:
            RunFailed: some parts failed. The others have been made, and are kept.

        Example:
            >>> study.run(models=["pop"], pools=["none"]).leaderboard["model", "ndcg_10"]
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
        """List a split's examples, each a request with its `targets`. Missing data is made first.

        Args:
            split: "train" or "validation", as `fit` gets them, or "test" for the cases.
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
            >>> class InCatalogOrder:
            ...     def __init__(self, catalog):
            ...         self.ids = catalog["item_id"].to_list()
            ...
            ...     def rank(self, request):
            ...         return self.ids
            >>> study.evaluate(InCatalogOrder, limit=5).metrics["ndcg_10"]
        """
        return self._edit_loop().evaluate(system, limit, pool, options, uses)

    def construct(
        self,
        cls: type[Any],
        *,
        options: Mapping[str, Any] | None = None,
        uses: Mapping[str, str] | None = None,
    ) -> Any:
        """Make an object with all that a run would give its constructor, and do not call `fit`.

        Args:
            cls: the class.
            options: further arguments of its constructor.
            uses: the key of a model or a pool for each argument that takes a handle.
        """
        return self._edit_loop().construct(cls, options, uses)

    @system_errors_explained()
    def handle(self, key: str) -> Any:
        """Give the `LanguageModelHandle` or `RecommenderHandle` that `uses` would give a class.

        A live model's calls go through the ledger and the study's budget.

        Args:
            key: the key of a model or a pool.
        """
        return self._edit_loop().handle(key)

    def _edit_loop(self) -> "EditLoop":
        from crs_assets.library.edit_loop import EditLoop
        from crs_assets.library.workbench import open_workbench

        return EditLoop(open_workbench(self.path))

    def plan(
        self, models: Names = (), pools: Names = (), *, temperatures: Sequence[float] = ()
    ) -> "CostEstimate":
        """Count the calls, tokens and cost of a run, without calling a model.

        Args:
            models: the keys of the models to count.
            pools: the keys of the pools to count.
            temperatures: only the stability cells at these temperatures.
        """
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
        """Give the finished prompt of each live model for one case.

        Args:
            case: the case's index, from 0.
            models: the keys of the models whose prompts are wanted.
            pools: the keys of the pools.
            temperatures: only the stability cells at these temperatures.
        """
        from crs_assets.library.planning import prompts_for

        _require_between(0, inf, case=case)
        return prompts_for(self.path, _selection(models, pools, temperatures), case)

    def table(self, name: str) -> pl.DataFrame:
        """Read a table: the rows of a built-in one that are up to date, or one of your own.

        Args:
            name: the table's name in the warehouse, without the study's.

        Example:
            >>> study.table("scores").filter(model="pop", scoring="strict")
        """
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
        """Test the difference between two runs, or between two pipelines.

        Args:
            a: a run, as MODEL or MODEL:POOL, or a pipeline.
            b: the one that it is compared with.
            metric: the column of `scores` to compare. By default, the study's main metric.
            pool: the pool of a run that names none.
            scoring: "raw", "strict" or "resolved". By default, the study's.
            slice: the name of a slice, to compare only its cases.
            b_from: another study of the same cases, from which `b` is taken.
            cases: how many of the cases that differ most are shown for each side.

        Example:
            >>> study.compare("assistant", "pop")["conclusion"]
        """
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
        """Make the table for a paper, with a row for each system, as `crs table` does.

        Args:
            metrics: the columns. By default, the protocol's usual metrics.
            models: the rows, in this order: models, pipelines and quoted systems.
            pools: the keys of the pools whose runs are shown.
            beside: further studies, which get columns of their own.
            baseline: the row against which the others are tested.
            scoring: "raw", "strict" or "resolved". By default, each study's.
            slice: the name of a slice, to score only its cases.
            decimals: the digits after the point, from 1 to 8.

        Example:
            >>> print(study.systems_table(["ndcg_10"], baseline="pop:none").latex())
        """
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
        """Write one figure at a paper's size, with its Vega-Lite source.

        Args:
            name: the figure's name. Without one, the error lists those that the results allow.
            out: the file, whose suffix chooses the format. By default, NAME.pdf.
            width: the figure's width, with its unit.
            metric: the metric to draw, for a figure that can show several.
            beside: further studies for it to show.
        """
        from crs_assets.library.figure import FigureRequest

        request = FigureRequest([self.path, *map(str, _listed(beside))], name, metric)
        return request.write(Path(out) if out else None, width)

    @system_errors_explained()
    def report(self, out: File | None = None) -> Path:
        """Write the HTML report, and return its path.

        Args:
            out: the file. By default, one in the home.
        """
        from crs_assets.library.outputs import make_report

        return make_report(self.path, Path(out) if out else None)

    @system_errors_explained()
    def export(
        self, formats: Names = (), out: File | None = None, *, scoring: str | None = None
    ) -> list[Path]:
        """Write the results for other tools, and return the files.

        Args:
            formats: any of "trec", "csv", "parquet" and "chats". By default, the first three.
            out: the folder. By default, one in the home.
            scoring: the scoring whose lists go into the TREC files. By default, the study's.
        """
        from crs_assets.library.outputs import export

        for name in set(formats := _listed(formats) or EXPORT_FORMATS[:3]) - set(EXPORT_FORMATS):
            raise InputError(f"There is no format '{name}'. {suggestion(name, EXPORT_FORMATS)}")
        return export(self.path, formats, Path(out) if out else None, _checked(scoring))

    @system_errors_explained()
    def bundle(self, out: File | None = None) -> "Bundle":
        """Pack the finished study into a zip file for a reviewer.

        Args:
            out: the file. By default, STUDY.zip in the current folder.
        """
        from crs_assets.library.bundle import make_bundle

        return make_bundle(self.path, Path(out) if out else None)

    @system_errors_explained()
    def store_result(
        self,
        model: str,
        out: File | None = None,
        *,
        about: str | None = None,
        trained_on: Sequence[File] = (),
        reconstruction: bool = False,
        commit: str | None = None,
    ) -> "StoredResults":
        """Write a finished run's lists with their provenance, as `crs leaderboard store` does."""
        from crs_assets.library.leaderboard import declared_of, store_result

        declared = declared_of(about, list(map(str, _listed(trained_on))), reconstruction, commit)
        return store_result(self.path, model, Path(out) if out else None, declared)

    @system_errors_explained()
    def check_results(self, files: Sequence[File] = ()) -> "StoredResults":
        """Score stored results again on this study's cases, as `crs leaderboard check` does."""
        from crs_assets.library.leaderboard import check_results

        return check_results(self.path, list(map(Path, _listed(files))))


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
