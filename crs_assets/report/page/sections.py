"""Sorts the topics' tables and figures into the page's sections. An empty section is left out."""

from base64 import b64encode
from contextlib import suppress
from typing import Any, NamedTuple

from crs_assets.core.builder import Builder
from crs_assets.errors import Skipped, SkippedForNow
from crs_assets.evaluation.paper_table import PaperTable
from crs_assets.evaluation.topic import ReportSection, ResultOf, Widget
from crs_assets.report.rendering import convert
from crs_assets.report.topics import Chart, chart_needs, table_needs, topics

_PLOT_WIDTH, _BESIDE_LABELS = 280, 200
_ON_TWO_LINES = {"labelExpr": "split(datum.label, ' × ')", "labelOffset": -6}
_LEGEND = {"orient": "bottom", "direction": "vertical", "labelLimit": 290, "columns": 1}


class PageFigure(NamedTuple):
    """A figure as two SVG images in Base64, with the title and caption that the page prints."""

    title: str
    caption: str
    wide: str
    narrow: str


class FilledSection(NamedTuple):
    """A section of the page with what it shows for one study."""

    heading: str
    figures: list[PageFigure]
    tables: list[PaperTable]
    notes: list[str]
    """The reasons why figures could not be drawn on this machine."""
    widget: Widget | None


def sections(builder: Builder) -> list[FilledSection]:
    """Fill the section "Figures", for the topics that name no section, and then all others."""
    shown = dict.fromkeys(t.section for t in topics().values() if t.applies_to(builder.study))
    in_order = sorted(shown, key=lambda section: section.place if section else -1)
    return [filled for section in in_order if (filled := _filled(section, builder))]


def _filled(section: ReportSection | None, builder: Builder) -> FilledSection | None:
    figures, tables, notes = [], [], dict[str, None]()
    for name in (name for name, topic in topics().items() if topic.section == section):
        try:
            if name in chart_needs():
                figures.append(page_figure(builder.get(chart_needs()[name])))
        except SkippedForNow as reason:
            notes[str(reason)] = None
        except Skipped:
            pass
        if section and name in table_needs():
            with suppress(Skipped):
                tables.append(builder.get(table_needs()[name]))
    if not (figures or tables or notes):
        return None
    widget = builder.get(ResultOf(section.widget)) if section and section.widget else None
    heading = section.heading if section else "Figures"
    return FilledSection(heading, figures, tables, list(notes), widget)


def page_figure(chart: Chart) -> PageFigure:
    """Draw a chart twice: for a desk, and laid out again for a phone."""
    narrow = _narrowed(chart.specification)
    narrow["config"]["legend"] |= _LEGEND
    layouts = chart.specification, narrow
    images = (convert("vegalite_to_svg", layout).encode() for layout in layouts)
    return PageFigure(chart.title, chart.method, *(b64encode(svg).decode() for svg in images))


def _narrowed(chart: Any) -> Any:
    """Copy a Vega-Lite specification, with narrow panels that stand below each other."""
    if isinstance(chart, list):
        return list(map(_narrowed, chart))
    if not isinstance(chart, dict):
        return chart
    copy = {
        "vconcat" if key in ("hconcat", "concat") else key: value
        if key == "data"
        else _narrowed(value)
        for key, value in chart.items()
        if key != "columns"
    }
    if "facet" in copy:
        copy["columns"] = 1
    if "width" in copy:
        _fit_panel(copy)
    return copy


def _fit_panel(panel: dict[str, Any]) -> None:
    for x in _named_axes(panel, "x"):
        x["axis"] = x.get("axis", {}) | {"labelAngle": -45}
    rows = _named_axes(panel, "y")
    of_runs = [y for y in rows if y["field"] == "run"]
    for y in of_runs:
        y["axis"] = y.get("axis", {}) | _ON_TWO_LINES
    if of_runs:
        panel["height"] *= 1.7
    panel["width"] = _BESIDE_LABELS if rows else _PLOT_WIDTH


def _named_axes(panel: dict[str, Any], channel: str) -> list[dict[str, Any]]:
    """List a panel's encodings of one channel that show names, and not numbers."""
    axis = panel.get("encoding", {}).get(channel, {})
    inner = [found for layer in panel.get("layer", ()) for found in _named_axes(layer, channel)]
    return [axis, *inner] if axis.get("type") == "nominal" else inner
