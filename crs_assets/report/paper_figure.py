"""Lays a figure's panels out at the width of a paper's column or page.

All sizes are in points, since one of Vega's pixels is one point of a PDF. The figure is never
scaled: its plots shrink or wrap, and its type keeps its size.
"""

import re
from collections.abc import Sequence
from copy import deepcopy
from math import ceil, floor
from textwrap import wrap
from typing import Any

from crs_assets.errors import InputError
from crs_assets.report.greyscale import tell_series_apart
from crs_assets.report.rendering import convert
from crs_assets.report.vega_lite import Spec, encodings, nodes, renamed, title_of, values_of

TYPE_SIZE, _TITLE_SIZE = 7.5, 8
_LETTER = 0.54 * TYPE_SIZE
"""The usual width of a letter, by which text is wrapped before anything is drawn."""
_POINTS_IN = {"in": 72.0, "cm": 72 / 2.54, "mm": 72 / 25.4, "pt": 72 / 72.27, "bp": 1.0}
_NARROWEST, _WIDEST = 72, 1440
_SMALLEST_PANEL, _SMALLEST_BESIDE_NAMES, _SMALLEST_PLOT, _AXIS, _GAP = 110, 220, 40, 36, 8
_LEGEND_CHANNELS = ("color", "shape", "strokeDash")
_LABEL_SIZES = {"labelFontSize": TYPE_SIZE, "titleFontSize": _TITLE_SIZE, "titleFontWeight": 400}
_STYLE = {
    "font": "Liberation Sans, Arial, sans-serif",
    "lineBreak": "\n",
    "view": {"stroke": None},
    "text": {"fontSize": TYPE_SIZE},
    "point": {"size": 14},
    "line": {"strokeWidth": 1},
    "title": {"fontSize": _TITLE_SIZE, "fontWeight": 400, "offset": 3, "frame": "group"},
    "axis": _LABEL_SIZES
    | {"gridColor": "#e4e4e4", "gridWidth": 0.4, "domainWidth": 0.5, "tickWidth": 0.5}
    | {"domainColor": "#444", "tickColor": "#444", "tickSize": 2.5, "titlePadding": 3}
    | {"labelLimit": 0, "labelSeparation": 3, "labelLineHeight": TYPE_SIZE},
    "legend": _LABEL_SIZES
    | {"orient": "bottom", "direction": "horizontal", "offset": 5, "labelLimit": 0}
    | {"symbolLimit": 0, "symbolSize": 30, "columnPadding": 6, "rowPadding": 1, "labelOffset": 2}
    | {"layout": {"bottom": {"direction": "vertical", "margin": 3}}},
}


def points_of(width: str) -> float:
    """Read a width such as 3.33in or 8.5cm. As in TeX, an inch has 72.27pt and 72bp."""
    found = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*([a-z]+)\s*", str(width), re.ASCII)
    if not found or found[2] not in _POINTS_IN:
        raise InputError(
            f"--width: '{width}' is not a length. Write a number and one of the units "
            f"{', '.join(_POINTS_IN)}, as in 3.33in."
        )
    if not _NARROWEST <= (points := float(found[1]) * _POINTS_IN[found[2]]) <= _WIDEST:
        raise InputError(f"--width: it must be from 1in to 20in, and not {width}.")
    return points


def laid_out(panels: Sequence[Spec], width: float) -> tuple[Spec, str]:
    """Make one figure of these panels. Return its specification, and its SVG at that width."""
    figure = _with_short_lines({"concat": list(panels)}, width)
    tell_series_apart(figure)
    n_columns = _n_columns(figure, width)
    figure |= {"columns": n_columns, "spacing": _GAP, "padding": 1, "background": "white"}
    plot_width, room = (width + _GAP) / n_columns - _GAP - _AXIS, floor(width)
    # Only drawing tells how much room the axes' labels take.
    for attempt in range(8):
        spare = room - _width_of(_drawn(_sized(figure, plot_width, n_legend_columns=0)))
        if 0 <= spare <= n_columns or (spare >= 0 and attempt > 2):
            break
        plot_width += floor(spare / n_columns)
        if plot_width < _SMALLEST_PLOT:
            break
    for n_legend_columns in _legend_columns(figure, width) if plot_width >= _SMALLEST_PLOT else ():
        sized = _sized(figure, plot_width, n_legend_columns)
        if _width_of(svg := _drawn(sized)) <= room:
            return sized, _widened(svg, width)
    raise InputError(
        "The figure's text leaves no room for its plot at this width. Give a greater --width, or "
        "shorter labels in the study file."
    )


def _with_short_lines(figure: Spec, width: float) -> Spec:
    """Copy a figure with line breaks in the names that would crowd its plot or its legend."""
    limits = {each["field"]: 0.72 for each in encodings(figure, *_LEGEND_CHANNELS)}
    limits |= {each["field"]: 0.56 for each in _named_axes(figure, "y")}

    def broken(field: str, value: Any) -> Any:
        is_name = field in limits and isinstance(value, str)
        return _wrapped(value, limits[field] * width) if is_name else value

    return renamed(figure, broken)


def _wrapped(text: str, width: float) -> str:
    return "\n".join(wrap(text, max(8, int(width / _LETTER))))


def _named_axes(figure: Spec, channel: str) -> list[Spec]:
    return [each for each in encodings(figure, channel) if each.get("type") == "nominal"]


def _n_columns(figure: Spec, width: float) -> int:
    """Choose how many panels stand in a row: as many as fit, in rows of even length."""
    least = _SMALLEST_BESIDE_NAMES if _named_axes(figure, "y") else _SMALLEST_PANEL
    n_panels = len(figure["concat"])
    return ceil(n_panels / ceil(n_panels / max(1, int(width / least))))


def _legend_columns(figure: Spec, width: float) -> list[int]:
    """List the numbers of columns to try for the legend, from the most that could fit."""
    fields = {each["field"] for each in encodings(figure, *_LEGEND_CHANNELS)}
    names = [str(name) for field in fields for name in values_of(figure, field)] or [""]
    mean_width = 12 + 0.8 * _LETTER * sum(map(len, names)) / len(names)
    return list(range(max(1, min(len(names), int(width / mean_width))), 0, -1))


def _sized(figure: Spec, plot_width: float, n_legend_columns: int) -> Spec:
    """Copy a figure with plots of this width. With no columns, it has no legend."""
    figure, config = deepcopy(figure), deepcopy(dict[str, Any](_STYLE))
    for panel in figure["concat"]:
        _size_panel(panel, floor(plot_width))
    for each in encodings(figure, *_LEGEND_CHANNELS):
        each["title"] = None  # The caption says what the series are.
        if not n_legend_columns:
            each["legend"] = None
    config["legend"]["columns"] = n_legend_columns
    return {
        "$schema": "https://vega.github.io/schema/vega-lite/v6.json",
        **figure,
        "config": config,
    }


def _size_panel(panel: Spec, width: int) -> None:
    height = round(min(max(0.62 * width, 84), 135))
    for rows in _named_axes(panel, "y")[:1]:
        names = values_of(panel, rows["field"])
        n_lines = max(str(name).count("\n") + 1 for name in names)
        height = ceil(max(0.57 * panel.get("height", 0), len(names) * (n_lines * TYPE_SIZE + 3)))
        for y in _named_axes(panel, "y"):
            y["axis"] = y.get("axis", {}) | {"labelLimit": 0}
            if n_lines > 1:  # Vega would centre only a label's first line.
                lines_below = "length(split(datum.value, '\\n')) - 1"
                y["axis"]["labelOffset"] = {"expr": f"-{TYPE_SIZE / 2} * ({lines_below})"}
    panel |= {"width": width, "height": height}
    if title := title_of(panel):
        panel["title"] = _wrapped(title, width)
    for channel, length in (("x", width), ("y", height)):
        for encoding in encodings(panel, channel):
            _fit_axis(encoding, length, values_of(panel, encoding["field"]), channel == "x")
    for mark in (node["mark"] for node in nodes(panel) if isinstance(node.get("mark"), dict)):
        for key, share in (("size", 0.4), ("strokeWidth", 0.65)):
            if key in mark:
                mark[key] *= share


def _fit_axis(encoding: Spec, length: int, values: list[Any], is_horizontal: bool) -> None:
    if isinstance(encoding.get("title"), str):
        encoding["title"] = _wrapped(encoding["title"], length).split("\n")
    if (axis := encoding.get("axis", {})) is None:
        return
    if axis.get("tickMinStep") == 1:  # With `tickCount`, Vega may put a tick between two counts.
        axis["labelExpr"] = "datum.value % 1 ? '' : datum.label"
    if "labelExpr" in axis:  # Vega cannot look for line breaks in a number.
        axis["labelExpr"] = f"toString({axis['labelExpr']})"
    if encoding.get("type") == "quantitative":
        n_ticks = min(axis.get("tickCount", 6), max(3, length // (32 if is_horizontal else 20)))
        ticks = {} if "values" in axis else {"tickCount": n_ticks}
        encoding["axis"] = axis | {"labelOverlap": "greedy", "labelFlush": False, **ticks}
    elif is_horizontal and values:
        fits = _LETTER * max(len(str(value)) for value in values) < length / len(values)
        encoding["axis"] = axis | {"labelAngle": 0 if fits else -40}


def _drawn(figure: Spec) -> str:
    return convert("vegalite_to_svg", figure)


_SIZE = re.compile(r'width="([\d.]+)" height="([\d.]+)" viewBox="[^"]*"')


def _width_of(svg: str) -> float:
    return float(_SIZE.findall(svg[:1000])[0][0])


def _widened(svg: str, width: float) -> str:
    """Add the last points of margin. Vega itself makes only widths of whole points."""
    size = rf'width="{width:.3f}" height="\2" viewBox="0 0 {width:.3f} \2"'
    return _SIZE.sub(size, svg, count=1).replace(
        f'<rect width="{_width_of(svg):g}"', f'<rect width="{width:.3f}"', 1
    )


def as_file(svg: str, suffix: str) -> bytes:
    """Convert a figure's SVG to the format of a file with this suffix, at its size in points."""
    import vl_convert

    if suffix == ".pdf":
        return vl_convert.svg_to_pdf(svg)
    if suffix == ".png":
        return vl_convert.svg_to_png(svg, ppi=600)
    return re.sub(
        r'width="([\d.]+)" height="([\d.]+)"', r'width="\1pt" height="\2pt"', svg, count=1
    ).encode()
