"""A topic is a table for a paper, a figure, or both, made from a study's stored tables.

A topic's functions say what they read as a step does. Each parameter is either `Annotated` with a
need, or named after a stored table, of which it gets the rows that are up to date.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cache
from inspect import signature
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

import polars as pl
from rich.console import Console
from rich.table import Table

from crs_assets.core.builder import Builder
from crs_assets.core.needs import Inputs, Need, setting
from crs_assets.core.part_inputs import rows_of
from crs_assets.core.printing import plain_table
from crs_assets.core.step import Step
from crs_assets.errors import Skipped, suggestion
from crs_assets.evaluation.figures import Figure
from crs_assets.evaluation.paper_table import CellWriter, PaperTable
from crs_assets.study.subjects import defined_by_subjects

Value = TypeVar("Value", covariant=True)
MAIN_CELLS, STABILITY_CELLS = pl.col("job") == "evaluate", pl.col("job") == "stability"
LAST = 1000
"""The default sort position of a topic, a section or a headline. Lower positions come first."""


class Widget(NamedTuple):
    """An interactive part of the HTML report, which stands at the end of its section."""

    template: Path
    """The widget's Jinja template, which receives the field `values` as the variable `values`."""
    values: Mapping[str, Any]
    script: Path
    data: Mapping[str, Any]
    """Named pieces of data, which the widget's script unpacks on demand."""


@dataclass(frozen=True)
class ReportSection:
    """A section of the HTML report, which shows the tables and figures of its topics."""

    heading: str
    place: int = LAST
    widget: Callable[..., Widget | None] | None = None
    needs_cases: bool = True
    """False for a section that also serves a study in which nothing is ranked."""
    exists_in: Callable[[Any], object] | None = None
    """A function that tells whether a study has the section. By default, every study may."""

    def applies_to(self, study: Any) -> bool:
        exists = self.exists_in is None or self.exists_in(study)
        return bool(exists and (study.has_cases or not self.needs_cases))

    @property
    def address(self) -> str:
        return f"#{self.heading.lower()}"


@dataclass(frozen=True)
class Headline:
    """A sentence among the findings that open the HTML report. It links to its section."""

    write: Callable[..., str | None]
    """Returns the sentence, or None if the study has nothing to say."""
    section: ReportSection
    place: int = LAST


@dataclass(frozen=True, eq=False)
class Topic:
    """A table for a paper, a figure, or both. A function that has no rows raises `Skipped`."""

    name: str
    """The name of the topic's files, and of its parts of the assets `tables` and `figures`."""
    table: Callable[..., PaperTable] | None = None
    figure: Callable[..., Figure] | None = None
    title: str = ""
    """The figure's title."""
    _: KW_ONLY
    cells: pl.Expr | bool | Callable[..., pl.Expr] = MAIN_CELLS
    """Selects the rows of `cells` that the topic shows. A note names any that are missing."""
    section: ReportSection | None = None
    """The topic's section of the HTML report. Without one, the report shows only its figure."""
    place: int = LAST

    def applies_to(self, study: Any) -> bool:
        return self.section.applies_to(study) if self.section else bool(study.has_cases)


CHOSEN_METRIC: Need[str] = setting("main_metric")
ChosenMetric = Annotated[str, CHOSEN_METRIC]
"""The column of `scores` that a figure shows: the study's main one, or that of `--metric`."""


@dataclass(frozen=True)
class ResultOf(Need[Value]):
    """The result of calling a function whose parameters say what it reads."""

    function: Callable[..., Value]

    def needs(self) -> list[Need[Any]]:
        return _parameter_needs(self.function)

    def build(self, inputs: Inputs) -> Value:
        return self.function(*map(inputs.get, self.needs()))


@cache
def _parameter_needs(function: Callable[..., Any]) -> list[Need[Any]]:
    return [
        getattr(parameter.annotation, "__metadata__", [None])[-1] or table_named(name)
        for name, parameter in signature(function).parameters.items()
    ]


def table_named(name: str) -> Need[pl.DataFrame]:
    """The need for the up-to-date rows of a stored table, given its name.

    A table of the stage "report" is required, because it can be made from whichever cells have run.
    """
    if name not in (steps := _steps_by_name()):
        raise TypeError(
            f"A topic's parameter '{name}' has no need, and names no table. "
            f"{suggestion(name, steps)}"
        )
    return rows_of(steps[name], is_required=steps[name].stage == "report")


@cache
def _steps_by_name() -> dict[str, Step]:
    return {step.name: step for step in defined_by_subjects(Step)}


def require(rows: pl.DataFrame, reason: str) -> pl.DataFrame:
    """Return the rows. If there are none, skip the table or figure with this reason."""
    if rows.is_empty():
        raise Skipped(reason)
    return rows


def measured_in(runs: pl.DataFrame, metric: str) -> pl.DataFrame:
    """Keep the runs that have a value of a metric. If none has, skip the figure."""
    return require(runs.drop_nulls(metric), f"No run has a value of {metric}.")


Printer = Callable[[Console, Builder], None]


@dataclass(frozen=True)
class SummaryLines:
    """A subject's part of a run's summary. Keep it fast: a run with nothing to do prints it too."""

    below_leaderboard: Printer | None = None
    """Prints further scores of the runs. It is called only if a model has run."""
    results: Printer | None = None
    """Prints results that need no leaderboard."""
    details: Printer | None = None
    """Prints what only the long summary has room for."""
    training_dialogues: Callable[[Builder], Mapping[str, int]] | None = None
    """Counts the dialogues from which each of the subject's trained models has learnt."""
    next_commands: Callable[[Any], Sequence[str]] | None = None
    """Names the commands to suggest for a study, such as "chat"."""


def print_table(
    out: Console, title: str, rows: pl.DataFrame, columns: Mapping[str, CellWriter]
) -> None:
    table = plain_table(*columns)
    for row in rows.to_dicts():
        table.add_row(*(write(row) for write in columns.values()))
    out.print(f"\n{title}")
    out.print(table)


def grid(rows: pl.DataFrame, columns: list[str] | None = None) -> Table:
    """Make a printable table with a row for each `model`, from its `column` and `shown` values."""
    columns = columns or rows["column"].unique(maintain_order=True).to_list()
    table = plain_table("model", *columns)
    for (model,), of_model in rows.group_by("model", maintain_order=True):
        shown = dict(of_model.select("column", "shown").rows())
        table.add_row(str(model), *(shown.get(column, "–") for column in columns))
    return table
