"""The charts, colours and shapes that figures share.

Altair is slow to load, so it is imported inside the functions.
"""

from typing import Any

import polars as pl

Figure = tuple[Any, str]
"""An Altair chart, and a sentence on its method, which becomes its subtitle."""
Legend = dict[str, Any]
"""The `color` and `shape` encodings that tell a chart's series apart."""

# Paul Tol's colours, which colour-blind readers can tell apart. Shapes back them up in print.
COLOURS = (
    *("#332288", "#CC6677", "#117733", "#88CCEE", "#882255"),
    *("#DDCC77", "#44AA99", "#AA4499", "#999933", "#777777"),
    *("#EE7733", "#000000", "#0077BB", "#CC3311", "#EE3377"),
)
SHAPES = (
    *("circle", "square", "triangle-up", "diamond", "cross", "triangle-down", "triangle-left"),
    "M0,-1.2L.3,-.4L1.15,-.4L.45,.15L.7,1L0,.5L-.7,1L-.45,.15L-1.15,-.4L-.3,-.4Z",  # A star.
    "M-1,-.6L-.6,-1L0,-.4L.6,-1L1,-.6L.4,0L1,.6L.6,1L0,.4L-.6,1L-1,.6L-.4,0Z",  # An X.
    "triangle-right",
    "M-1,-1L1,-1L-1,1L1,1Z",  # An hourglass.
    "M-1,-1L1,-1L1,1L-1,1ZM-.6,-.6L-.6,.6L.6,.6L.6,-.6Z",  # A hollow square.
    "M-1,-1L-1,1L1,-1L1,1Z",  # A bow tie.
    "M0,-1.3L1.3,0L0,1.3L-1.3,0ZM0,-.7L-.7,0L0,.7L.7,0Z",  # A hollow diamond.
    "M-.35,-1.2L.35,-1.2L.35,1.2L-.35,1.2Z",  # An upright bar.
)


def chart_of(rows: pl.DataFrame, *columns: str) -> Any:
    """Start a chart that holds these columns, and shows them in its tooltips."""
    import altair as alt

    shown = rows.select(columns)
    tips = [f"{name}:{'Q' if kind.is_numeric() else 'N'}" for name, kind in shown.schema.items()]
    return alt.Chart(alt.Data(values=shown.to_dicts())).encode(tooltip=tips)


def points(base: Any, legend: Legend, size: int, **encodings: Any) -> Any:
    return base.mark_point(filled=True, size=size, opacity=1).encode(**encodings, **legend)


def lines(base: Any, legend: Legend, x: Any, y: Any) -> Any:
    """Draw a line with points for each series."""
    base = base.encode(x=x, y=y)
    return base.mark_line(strokeWidth=1.5).encode(color=legend["color"]) + points(base, legend, 45)


def whole_numbers(field: str) -> Any:
    """Make a horizontal axis for a count, such as the epoch."""
    import altair as alt

    x = alt.X(f"{field}:Q", title=field.capitalize()).scale(nice=False, zero=False, padding=8)
    return x.axis(labelExpr="datum.value % 1 ? '' : datum.value", tickMinStep=1)


def legend_of(rows: pl.DataFrame, field: str, all_values: list[str] | None = None) -> Legend:
    """Give each value of a field a colour and a shape, by the value's place in `all_values`."""
    import altair as alt

    shown, title = distinct(rows, field), field.capitalize()
    order = shown if all_values is None else all_values
    colours = [colour_of(name, order) for name in shown]
    shapes = [SHAPES[order.index(name) % len(SHAPES)] for name in shown]
    solid = alt.Legend(symbolOpacity=1)  # It would otherwise be as pale as an interval's band.
    colour = alt.Color(f"{field}:N", title=title, legend=solid).scale(domain=shown, range=colours)
    shape = alt.Shape(f"{field}:N", title=title).scale(domain=shown, range=shapes)
    return {"color": colour, "shape": shape}


def colour_of(name: str, all_values: list[str]) -> str:
    return COLOURS[all_values.index(name) % len(COLOURS)]


def distinct(rows: pl.DataFrame, column: str) -> list[Any]:
    return rows[column].unique(maintain_order=True).to_list()
