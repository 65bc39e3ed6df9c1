"""The Altair chart of each figure, with a line on its method."""

from typing import Any

import altair as alt
import polars as pl

from crs_assets.errors import Skipped
from crs_assets.reporting.results import Results

Drawn = tuple[Any, str]

# Paul Tol's colours, which colour-blind readers can tell apart. Shapes back them up in print.
_COLOURS = (
    *("#332288", "#CC6677", "#117733", "#88CCEE", "#882255"),
    *("#DDCC77", "#44AA99", "#AA4499", "#999933", "#777777"),
    *("#EE7733", "#000000", "#0077BB", "#CC3311", "#EE3377"),
)
_SHAPES = ("circle", "square", "triangle-up", "diamond", "cross", "triangle-down", "triangle-left")
_LOSS_LINES: dict[str, dict[str, Any]] = {
    "train": {"strokeWidth": 1, "opacity": 0.6},
    "held out": {"strokeWidth": 2, "point": True},
}
_NDCG = "NDCG@10"


def rq1_models(results: Results) -> Drawn:
    rows = results.models()
    pools = _distinct(rows, "pool")
    order = _distinct(rows.sort(pl.col("pool") != results.main_pool, maintain_order=True), "model")
    base = _chart(rows, "model", "pool", "ndcg_10", "ndcg_10_low", "ndcg_10_high").encode(
        y=alt.Y("model:N", sort=order, title=None, axis=alt.Axis(grid=True, labelLimit=240)),
        yOffset=alt.YOffset("pool:N", sort=pools),
    )
    marks = _identifying("pool", pools, pools)
    bars = base.mark_rule(strokeWidth=1.5).encode(
        x=alt.X("ndcg_10_low:Q", title=_NDCG), x2="ndcg_10_high:Q", color=marks["color"]
    )
    points = base.mark_point(filled=True, size=60, opacity=1).encode(x="ndcg_10:Q", **marks)
    chart = (bars + points).properties(width=400, height=28 * len(order))
    return chart, f"{_scope(rows)} Lines are 95% bootstrap intervals."


def rq2_pool_size(results: Results) -> Drawn:
    rows = results.pool_sizes()
    rows = rows.with_columns(has_pool=~pl.col("pool").is_in(results.open_pools))
    order = _distinct(rows.sort("ndcg_10", descending=True), "model")
    marks = _identifying("model", order, results.featured)
    base = _chart(rows, "model", "pool", "ndcg_10", "has_pool").encode(
        x=alt.X("pool:N", title="Pool")
        .scale(domain=_distinct(rows, "pool"), padding=0.3)
        .axis(labelAngle=0),
        y=alt.Y("ndcg_10:Q", title=_NDCG),
    )
    lines = base.mark_line().encode(color=marks["color"], detail="has_pool:N")
    chart = lines + base.mark_point(filled=True, size=60, opacity=1).encode(**marks)
    return chart.properties(width=440, height=300), _scope(rows)


def rq3_retrievers(results: Results) -> Drawn:
    rows = results.retrievers()
    oracle = rows.unique("pool", maintain_order=True).select(
        "pool", model=pl.lit("oracle: a perfect order"), ndcg_10="oracle_ndcg_10"
    )
    bars = pl.concat([oracle, rows.select("pool", "model", "ndcg_10")]).drop_nulls()
    order, models = _distinct(bars, "model"), results.featured
    colours = [_colour(model, models) if model in models else "#cccccc" for model in order]
    base = _chart(bars, "pool", "model", "ndcg_10").encode(
        y=alt.Y("pool:N", sort=_distinct(rows, "pool"), title=None),
        yOffset=alt.YOffset("model:N", sort=order),
        x=alt.X("ndcg_10:Q", title=_NDCG).axis(tickCount=6),
    )
    colour = alt.Color("model:N", title=None).scale(domain=order, range=colours)
    values = base.mark_text(align="left", dx=3).encode(text=alt.Text("ndcg_10:Q", format=".3f"))
    chart = base.mark_bar().encode(color=colour) + values
    return chart.properties(width=400, height=20 * len(order) * oracle.height), _scope(rows)


def rq4_stability(results: Results) -> Drawn:
    rows = results.temperatures()
    marks = _identifying("model", _distinct(rows, "model"), results.featured)
    panels = []
    for metric, title in {
        "ndcg_10": _NDCG,
        "jaccard_distance": "Jaccard distance between trials",
        "position_distance": "Position distance between trials",
    }.items():
        scale = alt.Scale() if metric == "ndcg_10" else alt.Scale(domain=[0, 1])
        base = _chart(rows, "model", "temperature", metric).encode(
            x=alt.X("temperature:Q", title="Temperature").axis(
                values=_distinct(rows, "temperature"), format="~g"
            ),
            y=alt.Y(f"{metric}:Q", title=title, scale=scale),
        )
        panels.append(_lines(base, marks).properties(width=190, height=240))
    method = f"{_scope(rows)} {rows['n_trials'][0]} trials each; two empty lists count as agreeing."
    return alt.hconcat(*panels), method


def recall_by_size(results: Results) -> Drawn:
    rows = results.recalls()
    order, sizes = _distinct(rows, "retriever"), _distinct(rows, "size")
    marks = _identifying("retriever", order, order)
    panels = []
    for metric, title in {
        "recall": "All cases",
        "recall_unnamed": "Cases whose text names no target",
    }.items():
        base = _chart(rows, "retriever", "size", metric).encode(
            x=alt.X("size:Q", title="Candidates")
            .scale(type="log", nice=False, padding=10)
            .axis(values=sizes, format="d", labelOverlap=False),
            y=alt.Y(f"{metric}:Q", title="Recall").scale(domain=[0, 1]),
        )
        heading = alt.Title(title, fontSize=12, fontWeight=400, offset=4)
        panels.append(_lines(base, marks).properties(width=280, height=320, title=heading))
    return alt.hconcat(
        *panels
    ), "Recall is the mean share of a case's targets that are in the pool."


def adapter_loss(results: Results) -> Drawn:
    if (rows := results.training_loss).is_empty():
        raise Skipped("No adapter has been trained.")
    order = _distinct(rows, "adapter")
    layers = [
        _chart(rows.filter(use=use), "adapter", "step", "loss", "use")
        .mark_line(**look)
        .encode(
            x=alt.X("step:Q", title="Step").axis(tickMinStep=1, format="d"),
            y=alt.Y("loss:Q", title="Loss, in nats for a token"),
            color=_identifying("adapter", order, order)["color"],
        )
        for use, look in _LOSS_LINES.items()
    ]
    method = "Thin lines are each step's batch, and points the held-out examples."
    return alt.layer(*layers).properties(width=440, height=260), method


def consensus(results: Results) -> Drawn:
    rows = results.fused_samples()
    temperature = min(_distinct(rows, "temperature"), key=lambda each: abs(each - 1))
    rows = rows.filter(temperature=temperature)
    marks = _identifying("model", _distinct(rows, "model"), results.featured)
    x = alt.X("samples:Q", title="Samples fused, and calls for an answer").axis(
        values=_distinct(rows, "samples")
    )
    panels = [
        _lines(_chart(rows, "model", "samples", metric, "cost").encode(x=x, y=y), marks)
        for metric, y in {
            "jaccard_distance": alt.Y(
                "jaccard_distance:Q", title="Jaccard distance between answers"
            ),
            "ndcg_10": alt.Y("ndcg_10:Q", title=_NDCG),
        }.items()
    ]
    chart = alt.hconcat(*(panel.properties(width=250, height=260) for panel in panels))
    return chart, f"From the stability trials at temperature {temperature:g}, with strict scoring."


def position_bias(results: Results) -> Drawn:
    rows = results.positions()
    rows = rows.with_columns(run=pl.format("{} on {} ({})", "model", "pool", "order"))
    runs = _distinct(rows, "run")
    marks = _identifying("run", runs, runs)
    x = alt.X("band:Q", title="Band of places, from the top").axis(tickMinStep=1, format="d")
    panels = []
    for metric, title in {
        "lift": "Lift in being listed",
        "first_choice_lift": "Lift in being first",
    }.items():
        base = _chart(rows, "run", "band", "first_place", "last_place", metric)
        even = alt.Chart(alt.Data(values=[{}])).mark_rule(strokeDash=[3, 3]).encode(y=alt.datum(1))
        lines = _lines(base.encode(x=x, y=alt.Y(f"{metric}:Q", title=title)), marks)
        panels.append((even + lines).properties(width=250, height=260))
    method = "At 1, the place makes no difference. In a ranked pool it also tells of relevance."
    return alt.hconcat(*panels), method


def _lines(base: Any, marks: dict[str, Any]) -> Any:
    points = base.mark_point(filled=True, size=45, opacity=1).encode(**marks)
    return base.mark_line(strokeWidth=1.5).encode(color=marks["color"]) + points


def _chart(rows: pl.DataFrame, *columns: str) -> alt.Chart:
    shown = rows.select(columns)
    tips = [f"{name}:{'Q' if kind.is_numeric() else 'N'}" for name, kind in shown.schema.items()]
    return alt.Chart(alt.Data(values=shown.to_dicts())).encode(tooltip=tips)


def _identifying(field: str, shown: list[str], everyone: list[str]) -> dict[str, Any]:
    """Going by its place among `everyone`, a model looks the same in every figure."""
    colours = [_colour(name, everyone) for name in shown]
    shapes = [_SHAPES[everyone.index(name) % len(_SHAPES)] for name in shown]
    title = field.capitalize()
    return {
        "color": alt.Color(f"{field}:N", title=title).scale(domain=shown, range=colours),
        "shape": alt.Shape(f"{field}:N", title=title).scale(domain=shown, range=shapes),
    }


def _colour(name: str, everyone: list[str]) -> str:
    return _COLOURS[everyone.index(name) % len(_COLOURS)]


def _distinct(rows: pl.DataFrame, column: str) -> list[Any]:
    return rows[column].unique(maintain_order=True).to_list()


def _scope(rows: pl.DataFrame) -> str:
    return f"Strict scoring over {rows['n_cases'][0]} cases."
