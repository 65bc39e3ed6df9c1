"""The Altair chart of each research question, with a line on its method."""

import altair as alt
import polars as pl

from crs_assets.reporting.drawing_parts import (
    NDCG,
    Drawn,
    chart_of,
    colour_of,
    distinct,
    identifying,
    lines_with_points,
)
from crs_assets.reporting.results import Results


def rq1_models(results: Results) -> Drawn:
    rows = results.models()
    pools = distinct(rows, "pool")
    order = distinct(rows.sort(pl.col("pool") != results.main_pool, maintain_order=True), "model")
    base = chart_of(rows, "model", "pool", "ndcg_10", "ndcg_10_low", "ndcg_10_high").encode(
        y=alt.Y("model:N", sort=order, title=None, axis=alt.Axis(grid=True, labelLimit=240)),
        yOffset=alt.YOffset("pool:N", sort=pools),
    )
    marks = identifying("pool", pools, pools)
    bars = base.mark_rule(strokeWidth=1.5).encode(
        x=alt.X("ndcg_10_low:Q", title=NDCG), x2="ndcg_10_high:Q", color=marks["color"]
    )
    points = base.mark_point(filled=True, size=60, opacity=1).encode(x="ndcg_10:Q", **marks)
    chart = (bars + points).properties(width=400, height=28 * len(order))
    return chart, f"{_scope(rows)} Lines are 95% bootstrap intervals."


def rq2_pool_size(results: Results) -> Drawn:
    rows = results.pool_sizes()
    rows = rows.with_columns(has_pool=~pl.col("pool").is_in(results.open_pools))
    order = distinct(rows.sort("ndcg_10", descending=True), "model")
    marks = identifying("model", order, results.featured)
    base = chart_of(rows, "model", "pool", "ndcg_10", "has_pool").encode(
        x=alt.X("pool:N", title="Pool")
        .scale(domain=distinct(rows, "pool"), padding=0.3)
        .axis(labelAngle=0),
        y=alt.Y("ndcg_10:Q", title=NDCG),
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
    order, models = distinct(bars, "model"), results.featured
    colours = [colour_of(model, models) if model in models else "#cccccc" for model in order]
    base = chart_of(bars, "pool", "model", "ndcg_10").encode(
        y=alt.Y("pool:N", sort=distinct(rows, "pool"), title=None),
        yOffset=alt.YOffset("model:N", sort=order),
        x=alt.X("ndcg_10:Q", title=NDCG).axis(tickCount=6),
    )
    colour = alt.Color("model:N", title=None).scale(domain=order, range=colours)
    values = base.mark_text(align="left", dx=3).encode(text=alt.Text("ndcg_10:Q", format=".3f"))
    chart = base.mark_bar().encode(color=colour) + values
    return chart.properties(width=400, height=20 * len(order) * oracle.height), _scope(rows)


def rq4_stability(results: Results) -> Drawn:
    rows = results.temperatures()
    marks = identifying("model", distinct(rows, "model"), results.featured)
    panels = []
    for metric, title in {
        "ndcg_10": NDCG,
        "jaccard_distance": "Jaccard distance between trials",
        "position_distance": "Position distance between trials",
    }.items():
        scale = alt.Scale() if metric == "ndcg_10" else alt.Scale(domain=[0, 1])
        base = chart_of(rows, "model", "temperature", metric).encode(
            x=alt.X("temperature:Q", title="Temperature").axis(
                values=distinct(rows, "temperature"), format="~g"
            ),
            y=alt.Y(f"{metric}:Q", title=title, scale=scale),
        )
        panels.append(lines_with_points(base, marks).properties(width=190, height=240))
    method = f"{_scope(rows)} {rows['n_trials'][0]} trials each; two empty lists count as agreeing."
    return alt.hconcat(*panels), method


def _scope(rows: pl.DataFrame) -> str:
    return f"Strict scoring over {rows['n_cases'][0]} cases."
