"""The Altair charts of misses and of cost, each with a line on its method."""

import altair as alt
import polars as pl

from crs_assets.reporting.drawing_parts import NDCG, Drawn, chart_of, distinct, identifying
from crs_assets.reporting.results import Results
from crs_assets.storage.tables.audit import CAUSES

_FATES = {
    "found": "#117733",
    "unmatched title": "#DDCC77",
    "cut off": "#EE7733",
    "call failed": "#CC3311",
    "not chosen": "#88CCEE",
    "not retrieved": "#BBBBBB",
}


def miss_causes(results: Results) -> Drawn:
    runs = results.models().select("model", "pool")
    shares = (
        runs.join(results.causes(), ["model", "pool"], maintain_order="left")
        .with_columns(found=pl.col("n_targets") - pl.sum_horizontal(CAUSES))
        .unpivot(list(_FATES), index=["model", "pool", "n_targets"], variable_name="fate")
        .with_columns(
            run=pl.format("{} × {}", "model", "pool"),
            share=pl.col("value") / pl.col("n_targets"),
            place=pl.col("fate").cast(pl.Enum(list(_FATES))).to_physical(),
        )
    )
    chart = chart_of(shares, "run", "fate", "share", "place").mark_bar()
    colours = alt.Scale(domain=list(_FATES), range=list(_FATES.values()))
    chart = chart.encode(
        y=alt.Y("run:N", sort=distinct(shares, "run"), title=None).axis(labelLimit=260),
        x=alt.X("share:Q", title="Share of the targets").axis(format="%").scale(domain=[0, 1]),
        color=alt.Color("fate:N", title=None, scale=colours),
        order="place:Q",
    )
    method = "Found is among the first ten, under strict scoring. Zero-shot and on the main pool."
    return chart.properties(width=360, height=17 * runs.height), method


def quality_cost(results: Results) -> Drawn:
    rows = results.costs()
    models, pools = distinct(rows, "model"), distinct(rows, "pool")
    marks = {
        "color": identifying("model", models, list(results.study.models))["color"],
        "shape": identifying("pool", pools, pools)["shape"],
    }
    shown = "model", "pool", "cost_1000", "ndcg_10", "ndcg_10_low", "ndcg_10_high"
    base = chart_of(rows, *shown).encode(
        x=alt.X("cost_1000:Q", title="US dollars for 1,000 cases")
        .scale(type="sqrt", padding=12, nice=False)
        .axis(tickCount=6)
    )
    bars = base.mark_rule(opacity=0.5).encode(
        y=alt.Y("ndcg_10_low:Q", title=NDCG), y2="ndcg_10_high:Q", color=marks["color"]
    )
    points = base.mark_point(filled=True, size=70, opacity=1).encode(y="ndcg_10:Q", **marks)
    unknown = results.runs.height - rows.height
    method = "Strict scoring, with 95% intervals. The axis of cost is a square root."
    method += f" {unknown} runs of unknown cost are left out." * bool(unknown)
    return (bars + points).properties(width=420, height=300), method
