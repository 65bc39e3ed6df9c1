"""The assets `tables` and `figures`, which have a part for each topic that a subject defines."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from textwrap import wrap
from typing import Annotated, Any, NamedTuple

from crs_assets.core.needs import Derived, Given, Inputs, Need
from crs_assets.core.step import Partitioning, step
from crs_assets.core.storage.formats import Documents, Encoded
from crs_assets.evaluation.cells import TopicNotes
from crs_assets.evaluation.paper_table import PaperTable
from crs_assets.evaluation.topic import CHOSEN_METRIC, ResultOf, Topic
from crs_assets.report.labels import LABELS, Labels
from crs_assets.report.rendering import render_chart
from crs_assets.report.typesetting import typeset
from crs_assets.report.vega_lite import renamed
from crs_assets.study.subjects import defined_by_subjects

_STYLE = {
    "font": "Liberation Sans, Arial, sans-serif",
    "view": {"stroke": None},
    "axis": {"labelFontSize": 11, "titleFontSize": 12, "titleFontWeight": 400, "gridColor": "#eee"},
    "legend": {"labelFontSize": 11, "titleFontSize": 11, "labelLimit": 320, "symbolLimit": 0},
    "title": {"anchor": "start", "fontSize": 14, "subtitleColor": "#555", "offset": 12},
}


@cache
def topics() -> dict[str, Topic]:
    """Find every topic that a subject defines, by its name."""
    found: dict[str, Topic] = {}
    for topic in sorted(defined_by_subjects(Topic), key=lambda topic: topic.place):
        if found.setdefault(topic.name, topic) is not topic:
            raise ValueError(f"Two topics have the name '{topic.name}'.")
    return found


@cache
def table_needs() -> dict[str, Need[PaperTable]]:
    return {
        name: Derived(Labels.in_table, LABELS, ResultOf(topic.table))
        for name, topic in topics().items()
        if topic.table
    }


@cache
def chart_needs() -> dict[str, Need["Chart"]]:
    return {name: _Drawn(topic) for name, topic in topics().items() if topic.figure}


class Chart(NamedTuple):
    """A topic's figure as a Vega-Lite specification, with its title and method kept apart."""

    specification: dict[str, Any]
    title: str
    method: str

    def with_heading(self, notes: Sequence[str]) -> dict[str, Any]:
        """Make the specification of a figure that stands alone, with its title and notes in it."""
        subtitle = [line for note in (self.method, *notes) for line in wrap(note, 105)]
        return self.specification | {"title": {"text": self.title, "subtitle": subtitle}}


@dataclass(frozen=True)
class _Drawn(Need[Chart]):
    """The need for a topic's figure, turned into a `Chart`."""

    topic: Topic

    def needs(self) -> list[Need[Any]]:
        assert self.topic.figure
        return [ResultOf(self.topic.figure), LABELS]

    def build(self, inputs: Inputs) -> Chart:
        return draw(self.topic, inputs.get)


def draw(topic: Topic, get: Callable[[Need[Any]], Any], metric: str | None = None) -> Chart:
    """Draw a topic's figure with a study's labels. `get` gives the value of a need in the study."""
    from altair.utils.schemapi import debug_mode

    assert topic.figure
    needs = ResultOf(topic.figure).needs()
    arguments = [metric if metric and need == CHOSEN_METRIC else get(need) for need in needs]
    with debug_mode(False):  # Checking each piece against the schema takes most of the time.
        chart, method = topic.figure(*arguments)
    specification = renamed(chart.to_dict(validate=False), get(LABELS).of)
    return Chart(dict(specification, config=_STYLE), topic.title, method)


Name = Annotated[str, lambda study, part: Given("name", part[0])]
Notes = Annotated[list[str], lambda study, part: TopicNotes(topics()[part[0]])]
ThisTable = Annotated[PaperTable, lambda study, part: table_needs()[part[0]]]
ThisChart = Annotated[Chart, lambda study, part: chart_needs()[part[0]]]


def _applying(study: Any, names: Iterable[str]) -> list[str]:
    return [name for name in names if topics()[name].applies_to(study)]


_BY_TABLE = Partitioning({"table": lambda study: _applying(study, table_needs())})
_BY_FIGURE = Partitioning({"figure": lambda study: _applying(study, chart_needs())})


@step(Documents((".csv", ".md", ".tex")), "report", _BY_TABLE, needs_cases=False)
def tables(name: Name, table: ThisTable, notes: Notes) -> Encoded:
    """The tables of the four research questions and more, as CSV, Markdown and LaTeX."""
    return typeset(name, table, notes)


@step(Documents((".html", ".png", ".pdf")), "report", _BY_FIGURE, needs_cases=False)
def figures(chart: ThisChart, notes: Notes) -> Encoded:
    """Figures of the research questions and more, as HTML, PNG and PDF."""
    return render_chart(chart.with_heading(notes))
