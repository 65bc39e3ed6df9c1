"""This figure shows each run's accuracy against what its answers cost."""

import polars as pl

from crs_assets.reporting.figures import Figure, chart_of, legend_of, points
from crs_assets.reporting.registry import Topic
from crs_assets.reporting.results import Results, require


def figure(results: Results) -> Figure:
    import altair as alt

    rows = results.runs.drop_nulls("cost")
    require(rows.filter(pl.col("cost") > 0), "No run is known to have cost anything.")
    rows = rows.with_columns(cost_1000=1000 * pl.col("cost") / pl.col("n_cases"))
    colour = legend_of(rows, "model", list(results.study.models))["color"]
    legend = legend_of(rows, "pool") | {"color": colour}
    x = alt.X("cost_1000:Q", title="US dollars for 1,000 cases")
    base = chart_of(rows, "model", "pool", "cost_1000", "ndcg_10", "ndcg_10_low", "ndcg_10_high")
    base = base.encode(x=x.scale(type="sqrt", padding=12, nice=False).axis(tickCount=6))
    low = alt.Y("ndcg_10_low:Q", title="NDCG@10")
    bars = base.mark_rule(opacity=0.5).encode(y=low, y2="ndcg_10_high:Q", color=colour)
    method = "Strict scoring, with 95% intervals. The axis of cost is a square root."
    if unknown := results.runs.height - rows.height:
        method += f" {unknown} runs of unknown cost are left out."
    chart = bars + points(base, legend, 70, y="ndcg_10:Q")
    return chart.properties(width=420, height=300), method


TOPIC = Topic(figure=figure, title="Accuracy against cost")
