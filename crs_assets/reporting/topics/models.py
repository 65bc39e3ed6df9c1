"""The paper's first question is how models do zero-shot, and on the main pool."""

import polars as pl

from crs_assets.reporting.figures import Figure, chart_of, distinct, legend_of, points
from crs_assets.reporting.registry import Topic
from crs_assets.reporting.results import Results
from crs_assets.reporting.tables import MODEL, PaperTable, by_pool, interval, number, starred


def table(results: Results) -> PaperTable:
    rows, main = results.main_runs(), results.main_pool
    metrics = ["ndcg_10", "ndcg_10_low", "ndcg_10_high", "p_holm"]
    wide = by_pool(rows, [*metrics, "hit_10", "coverage_10", "popularity_10"], f"ndcg_10:{main}")
    columns = {
        **{f"NDCG@10, {p}": starred(f"ndcg_10:{p}", f"p_holm:{p}") for p in rows["pool"]},
        "95% interval": interval(f"ndcg_10_low:{main}", f"ndcg_10_high:{main}"),
        "Hit@10": number(f"hit_10:{main}"),
        "Coverage@10": number(f"coverage_10:{main}"),
        "Popularity@10": number(f"popularity_10:{main}", 2),
    }
    caption = f"Models zero-shot and on a pool. The last four columns are for {main}."
    return PaperTable(f"{caption} {results.method}", wide, MODEL | columns)


def figure(results: Results) -> Figure:
    import altair as alt

    rows = results.main_runs()
    legend = legend_of(rows, "pool")
    order = distinct(rows.sort(pl.col("pool") != results.main_pool, maintain_order=True), "model")
    base = chart_of(rows, "model", "pool", "ndcg_10", "ndcg_10_low", "ndcg_10_high").encode(
        y=alt.Y("model:N", sort=order, title=None, axis=alt.Axis(grid=True, labelLimit=240)),
        yOffset=alt.YOffset("pool:N", sort=distinct(rows, "pool")),
    )
    low = alt.X("ndcg_10_low:Q", title="NDCG@10")
    bars = base.mark_rule(strokeWidth=1.5).encode(x=low, x2="ndcg_10_high:Q", color=legend["color"])
    chart = bars + points(base, legend, 60, x="ndcg_10:Q")
    method = f"{results.scope} Lines are 95% bootstrap intervals."
    return chart.properties(width=400, height=28 * len(order)), method


TOPIC = Topic(table, figure, "Models zero-shot and on a pool", uses=Results.main_cells)
