"""What the figures share: colours, shapes and marks."""

from typing import Any

import altair as alt
import polars as pl

Drawn = tuple[Any, str]

# Paul Tol's colours, which colour-blind readers can tell apart. Shapes back them up in print.
_COLOURS = (
    *("#332288", "#CC6677", "#117733", "#88CCEE", "#882255"),
    *("#DDCC77", "#44AA99", "#AA4499", "#999933", "#777777"),
    *("#EE7733", "#000000", "#0077BB", "#CC3311", "#EE3377"),
)
_SHAPES = ("circle", "square", "triangle-up", "diamond", "cross", "triangle-down", "triangle-left")
NDCG = "NDCG@10"


def lines_with_points(base: Any, marks: dict[str, Any]) -> Any:
    points = base.mark_point(filled=True, size=45, opacity=1).encode(**marks)
    return base.mark_line(strokeWidth=1.5).encode(color=marks["color"]) + points


def chart_of(rows: pl.DataFrame, *columns: str) -> alt.Chart:
    shown = rows.select(columns)
    tips = [f"{name}:{'Q' if kind.is_numeric() else 'N'}" for name, kind in shown.schema.items()]
    return alt.Chart(alt.Data(values=shown.to_dicts())).encode(tooltip=tips)


def identifying(field: str, shown: list[str], everyone: list[str]) -> dict[str, Any]:
    """Going by its place among `everyone`, a model looks the same in every figure."""
    colours = [colour_of(name, everyone) for name in shown]
    shapes = [_SHAPES[everyone.index(name) % len(_SHAPES)] for name in shown]
    title = field.capitalize()
    return {
        "color": alt.Color(f"{field}:N", title=title).scale(domain=shown, range=colours),
        "shape": alt.Shape(f"{field}:N", title=title).scale(domain=shown, range=shapes),
    }


def colour_of(name: str, everyone: list[str]) -> str:
    return _COLOURS[everyone.index(name) % len(_COLOURS)]


def distinct(rows: pl.DataFrame, column: str) -> list[Any]:
    return rows[column].unique(maintain_order=True).to_list()
