"""One of a study's figures at a paper's size, which `crs figure` writes."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from crs_assets.core.builder import Builder
from crs_assets.core.storage.files import write_atomically
from crs_assets.errors import CrsError, InputError, Skipped, suggestion
from crs_assets.evaluation.cells import TopicNotes
from crs_assets.evaluation.topic import CHOSEN_METRIC, ResultOf
from crs_assets.library.finished import column_named, open_all, shared_sentences
from crs_assets.report.paper_figure import as_file, laid_out, points_of
from crs_assets.report.topics import Chart, chart_needs, draw, topics
from crs_assets.report.typesetting import latex_figure
from crs_assets.report.vega_lite import Spec, panels_of, title_of

_SUFFIXES = (".pdf", ".svg", ".png")


@dataclass(frozen=True, repr=False)
class PaperFigure:
    """A figure that has been written for a paper, and the caption to set below it."""

    path: Path
    """The figure's file."""
    source: Path
    """The file with the figure's Vega-Lite specification."""
    caption: str
    """The caption, as plain text."""
    _width: float
    _svg: str

    def text(self) -> str:
        """Say which files were written, and give the caption."""
        return f"Wrote {self.path} and {self.source}. Its caption:\n\n{self.caption}\n"

    def latex(self) -> str:
        """Write the environment that sets the figure at its own size, with its caption."""
        return latex_figure(self.path, self.caption, self._width)

    def _repr_svg_(self) -> str:
        return self._svg

    __repr__ = text


@dataclass(frozen=True)
class FigureRequest:
    """A figure's name and the studies that it is to show, as a user names them."""

    studies: Sequence[str]
    name: str | None
    metric: str | None

    def write(self, out: Path | None, width: str) -> PaperFigure:
        name, points = self._known_name(), points_of(width)
        out = out or Path(f"{name}.pdf")
        if (suffix := out.suffix.lower()) not in _SUFFIXES or out.is_dir():
            raise InputError(f"--out: name a file that ends in {' or '.join(_SUFFIXES)}.")
        source = out.with_suffix(".vl.json")
        if out.exists() and not source.exists():
            raise InputError(
                f"{out} is no figure that crs wrote. Remove it, or give another --out."
            )
        charts = self._charts(name, self._metric(name))
        specification, svg = laid_out(_panels(charts), points)
        write_atomically(out, as_file(svg, suffix))
        write_atomically(source, json.dumps(specification, indent=1, ensure_ascii=False).encode())
        return PaperFigure(out, source, self._caption(name, charts), points, svg)

    @cached_property
    def _builders(self) -> list[Builder]:
        return open_all(self.studies)

    def _known_name(self) -> str:
        if self.name in chart_needs():
            return str(self.name)
        names = [name for name in chart_needs() if self._has_figure(name)]
        problem = "Name a figure."
        if self.name:
            hint = suggestion(self.name, chart_needs())
            problem = f"There is no figure '{self.name}'. {hint if '?' in hint else ''}".rstrip()
        if not names:
            raise InputError(f"{problem} None can be drawn before a whole `crs run`.")
        longest = max(map(len, names))
        lines = "".join(f"\n  {name:{longest}}  {topics()[name].title}" for name in names)
        raise InputError(f"{problem} These can be drawn from the results:{lines}")

    def _has_figure(self, name: str) -> bool:
        try:
            return bool(self._charts(name, None))
        except CrsError:
            return False

    def _charts(self, name: str, metric: str | None) -> dict[str, Chart]:
        """Draw the topic's chart for each study, by the study's label."""
        charts = {}
        for builder in self._builders:
            study = builder.study
            _require_inputs(builder, name)
            try:
                charts[study.label or study.name] = draw(topics()[name], builder.get, metric)
            except Skipped as reason:
                raise InputError(f"{study.name} has no figure '{name}'. {reason}") from None
        return charts

    def _metric(self, name: str) -> str | None:
        if self.metric is None:
            return None
        if not _takes_metric(name):
            able = ", ".join(filter(_takes_metric, chart_needs()))
            raise InputError(f"--metric: the metrics of '{name}' are fixed. It is for {able}.")
        (column,) = {column_named(self.metric, builder) for builder in self._builders}
        return column

    def _caption(self, name: str, charts: dict[str, Chart]) -> str:
        methods = {study: [chart.method] for study, chart in charts.items()}
        notes = {
            builder.study.label or builder.study.name: builder.get(TopicNotes(topics()[name]))
            for builder in self._builders
        }
        title = f"{topics()[name].title}."
        return " ".join([title, *shared_sentences(methods), *shared_sentences(notes)])


def _takes_metric(name: str) -> bool:
    figure = topics()[name].figure
    return bool(figure and CHOSEN_METRIC in ResultOf(figure).needs())


def _require_inputs(builder: Builder, name: str) -> None:
    graph = builder.graph
    for ref, is_required in graph.requirements(
        chart_needs()[name], TopicNotes(topics()[name])
    ).refs.items():
        if is_required and not builder.fresh(*graph.node(ref)):
            raise InputError(
                f"{builder.study.name}.{ref.asset} is missing or stale, and the figure needs it. "
                "Start with `crs run` on that study."
            )


def _panels(charts: dict[str, Chart]) -> list[Spec]:
    """List the charts' panels. If there are several studies, each panel names its study."""
    panels = []
    for study, chart in charts.items():
        for panel in panels_of(chart.specification):
            title = ": ".join(filter(None, [study, title_of(panel)]))
            panels.append(panel | {"title": title} if len(charts) > 1 else panel)
    return panels
