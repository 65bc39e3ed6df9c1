"""Makes a figure's series distinguishable without colour, and alike in all of its panels.

A series that has points is told by their shape. A line without points gets a pattern of dashes.
What has only a colour, such as a bar, gets one from a scale that runs from dark to light.
"""

from typing import Any

import numpy as np

from crs_assets.evaluation.figures import COLOURS, SHAPES
from crs_assets.report.vega_lite import Spec, encodings, mark_of, nodes, values_of

_DASHES = ([1, 0], [4, 2], [1, 1.5], [7, 2], [5, 1.5, 1, 1.5], [2, 4], [7, 1.5, 1, 1.5, 1, 1.5])
_DARK_TO_LIGHT = ("#2a0140", "#3b528b", "#21918c", "#5ec962", "#f5dc3c")  # As in viridis.


def tell_series_apart(figure: Spec) -> None:
    """Set the scales of a figure's colours, shapes and dashes, in place."""
    shaped = {shape["field"] for shape in encodings(figure, "shape")}
    has_lines = any(mark_of(node) == "line" for node in nodes(figure))
    for field in dict.fromkeys(each["field"] for each in encodings(figure, "color", "shape")):
        series = _series(figure, field)
        for shape in _showing(figure, "shape", field):
            shape["scale"] = _scale(series, SHAPES)
        for colour in _showing(figure, "color", field):
            if field not in shaped and not has_lines:
                colour["scale"] = {"domain": series, "range": _dark_to_light(len(series))}
            elif colour.get("scale", {}).get("domain") != series:
                colour["scale"] = _scale(series, COLOURS)
        if field not in shaped:
            _dash_lines(figure, field, series)
    for node in (node for node in nodes(figure) if mark_of(node) == "bar"):
        node["mark"] = {"type": "bar", "stroke": "white", "strokeWidth": 0.5}


def _showing(figure: Spec, channel: str, field: str) -> list[Spec]:
    return [each for each in encodings(figure, channel) if each["field"] == field]


def _series(figure: Spec, field: str) -> list[Any]:
    """List a field's values over all panels, in the order of their legends."""
    shown = [*_showing(figure, "color", field), *_showing(figure, "shape", field)]
    listed = [value for each in shown for value in each.get("scale", {}).get("domain", ())]
    return list(dict.fromkeys(listed)) or values_of(figure, field)


def _scale(series: list[Any], looks: tuple[Any, ...]) -> Spec:
    return {"domain": series, "range": [looks[n % len(looks)] for n in range(len(series))]}


def _dark_to_light(count: int) -> list[str]:
    """Choose colours whose greys are as far apart as their number allows."""
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in _DARK_TO_LIGHT])
    places = np.linspace(0, len(stops) - 1, count)
    channels = [np.interp(places, range(len(stops)), channel) for channel in stops.T]
    return [f"#{bytes(colour).hex()}" for colour in np.transpose(channels).astype(int).tolist()]


def _dash_lines(node: Spec, field: str, series: list[Any], colour: Spec | None = None) -> None:
    """Dash the lines that are coloured by a field. A layer inherits its parent's colour."""
    colour = node.get("encoding", {}).get("color", colour)
    if mark_of(node) == "line" and colour and colour.get("field") == field:
        dash = {key: colour[key] for key in ("field", "type", "title") if key in colour}
        legend = {"symbolType": "stroke", "symbolSize": 250, "symbolOpacity": 1}
        dash |= {"scale": _scale(series, _DASHES), "legend": legend}
        node.setdefault("encoding", {})["strokeDash"] = dash
    for child in (*node.get("concat", ()), *node.get("layer", ())):
        _dash_lines(child, field, series, colour)
