"""The tables and figures that compare models, sizes of pool and retrievers.

They answer the first three research questions of the paper that the study `paper` reproduces.
"""

import polars as pl

from crs_assets.errors import Skipped
from crs_assets.evaluation.figures import Figure, chart_of, colour_of, distinct, legend_of, points
from crs_assets.evaluation.paper_table import (
    MODEL_LABEL,
    PaperTable,
    by_pool,
    interval_cell,
    metric_heading,
    number_cell,
    starred_cell,
    text_cell,
)
from crs_assets.evaluation.standings import Standings
from crs_assets.evaluation.topic import ChosenMetric, Topic, measured_in, require


def _models_table(standings: Standings) -> PaperTable:
    rows, main, name = standings.main_runs(), standings.main_pool, standings.study.main_metric
    metrics = [name, f"{name}_low", f"{name}_high", "p_holm", "is_better"]
    wide = by_pool(rows, [*metrics, "hit_10", "coverage_10", "popularity_10"], f"{name}:{main}")
    heading = metric_heading(name)
    columns = {
        **{f"{heading}, {p}": starred_cell(f"{name}:{p}", f"is_better:{p}") for p in rows["pool"]},
        "95% interval": interval_cell(f"{name}_low:{main}", f"{name}_high:{main}"),
        "Hit@10": number_cell(f"hit_10:{main}"),
        "Coverage@10": number_cell(f"coverage_10:{main}"),
        "Popularity@10": number_cell(f"popularity_10:{main}", 2),
    }
    caption = f"Models zero-shot and on a pool. The last four columns are for {main}."
    return PaperTable(f"{caption} {standings.method}", wide, MODEL_LABEL | columns)


def _models_figure(standings: Standings, name: ChosenMetric) -> Figure:
    import altair as alt

    rows = measured_in(standings.main_runs(), name)
    legend = legend_of(rows, "pool")
    order = distinct(rows.sort(pl.col("pool") != standings.main_pool, maintain_order=True), "model")
    base = chart_of(rows, "model", "pool", name, f"{name}_low", f"{name}_high").encode(
        y=alt.Y("model:N", sort=order, title=None, axis=alt.Axis(grid=True, labelLimit=240)),
        yOffset=alt.YOffset("pool:N", sort=distinct(rows, "pool")),
    )
    low = alt.X(f"{name}_low:Q", title=metric_heading(name))
    bars = base.mark_rule(strokeWidth=1.5).encode(x=low, x2=f"{name}_high:Q", color=legend["color"])
    chart = bars + points(base, legend, 60, x=f"{name}:Q")
    method = f"{standings.scope} Lines are 95% intervals."
    return chart.properties(width=400, height=28 * len(order)), method


def _main_cells(standings: Standings) -> pl.Expr:
    return standings.cells_on(standings.main_pools)


MODELS = Topic(
    "rq1_models",
    _models_table,
    _models_figure,
    "Models zero-shot and on a pool",
    cells=_main_cells,
    place=10,
)


def _pools_by_size(standings: Standings) -> list[str]:
    pools, retriever = standings.study.pools, standings.study.pools[standings.main_pool].retriever
    sizes = {key: p.size for key, p in pools.items() if p.size and p.retriever == retriever}
    whole = [key for key, pool in pools.items() if pool.retriever == "catalog"]
    return [*standings.open_pools, *sorted(sizes, key=sizes.__getitem__), *whole]


def _runs_by_size(standings: Standings) -> pl.DataFrame:
    rows = standings.runs_on(_pools_by_size(standings))
    if len({*rows["pool"]} - {*standings.open_pools}) < 2:
        raise Skipped("It takes results on two sizes of pool.")
    return rows


def _sizes_table(standings: Standings) -> PaperTable:
    rows, name = _runs_by_size(standings), standings.study.main_metric
    wide = by_pool(rows, [name, "p_holm", "is_better"], sort_by=f"{name}:{standings.main_pool}")
    columns = {pool: starred_cell(f"{name}:{pool}", f"is_better:{pool}") for pool in rows["pool"]}
    caption = f"{metric_heading(name)} by size of pool. {standings.method}"
    return PaperTable(caption, wide, MODEL_LABEL | columns)


def _sizes_figure(standings: Standings, name: ChosenMetric) -> Figure:
    import altair as alt

    rows = measured_in(_runs_by_size(standings), name)
    rows = rows.with_columns(has_pool=~pl.col("pool").is_in(standings.open_pools))
    legend = legend_of(rows.sort(name, descending=True), "model", standings.featured)
    x = alt.X("pool:N", title="Pool").scale(domain=distinct(rows, "pool"), padding=0.3)
    base = chart_of(rows, "model", "pool", name, "has_pool")
    base = base.encode(x=x.axis(labelAngle=0), y=alt.Y(f"{name}:Q", title=metric_heading(name)))
    joins = base.mark_line().encode(color=legend["color"], detail="has_pool:N")
    return (joins + points(base, legend, 60)).properties(width=440, height=300), standings.scope


def _cells_by_size(standings: Standings) -> pl.Expr:
    return standings.cells_on(_pools_by_size(standings))


POOL_SIZE = Topic(
    "rq2_pool_size",
    _sizes_table,
    _sizes_figure,
    "Accuracy by size of pool",
    cells=_cells_by_size,
    place=20,
)


def _pools_of_main_size(standings: Standings) -> list[str]:
    pools, size = standings.study.pools, standings.study.pools[standings.main_pool].size
    return [key for key, pool in pools.items() if size and pool.size == size]


def _runs_by_retriever(standings: Standings, pool_quality: pl.DataFrame) -> pl.DataFrame:
    rows = standings.runs_on(_pools_of_main_size(standings)).filter(pl.len().over("model") > 1)
    rows = require(rows, "It takes a model's results on two pools of the same size.")
    quality = pool_quality.select("pool", "recall", "oracle_ndcg_10")
    return rows.join(quality, on="pool", how="left", maintain_order="left")


def _retrievers_table(standings: Standings, pool_quality: pl.DataFrame) -> PaperTable:
    rows = _runs_by_retriever(standings, pool_quality)
    rows = rows.with_columns(column="ndcg_10:" + pl.col("model"))
    wide = rows.pivot("column", index=["pool", "recall", "oracle_ndcg_10"], values="ndcg_10")
    columns = {"Pool": text_cell("pool"), "Recall": number_cell("recall")}
    columns["Oracle NDCG@10"] = number_cell("oracle_ndcg_10")
    columns |= {model: number_cell(f"ndcg_10:{model}") for model in rows["model"]}
    caption = "What each retriever's pool holds, and the NDCG@10 of each model that reranks it."
    return PaperTable(f"{caption} {standings.scope}", wide, columns)


def _retrievers_figure(standings: Standings, pool_quality: pl.DataFrame) -> Figure:
    import altair as alt

    rows = _runs_by_retriever(standings, pool_quality)
    oracle = rows.unique("pool", maintain_order=True).select(
        "pool", model=pl.lit("oracle: a perfect order"), ndcg_10="oracle_ndcg_10"
    )
    bars = pl.concat([oracle, rows.select("pool", "model", "ndcg_10")]).drop_nulls()
    order, models = distinct(bars, "model"), standings.featured
    colours = [colour_of(model, models) if model in models else "#cccccc" for model in order]
    base = chart_of(bars, "pool", "model", "ndcg_10").encode(
        y=alt.Y("pool:N", sort=distinct(rows, "pool"), title=None),
        yOffset=alt.YOffset("model:N", sort=order),
        x=alt.X("ndcg_10:Q", title="NDCG@10").axis(tickCount=6),
    )
    colour = alt.Color("model:N", title=None).scale(domain=order, range=colours)
    values = base.mark_text(align="left", dx=3).encode(text=alt.Text("ndcg_10:Q", format=".3f"))
    chart = base.mark_bar().encode(color=colour) + values
    return chart.properties(width=400, height=20 * len(order) * oracle.height), standings.scope


def _cells_by_retriever(standings: Standings) -> pl.Expr:
    return standings.cells_on(_pools_of_main_size(standings))


RETRIEVERS = Topic(
    "rq3_retrievers",
    _retrievers_table,
    _retrievers_figure,
    "What the retriever allows, and what rerankers reach",
    cells=_cells_by_retriever,
    place=30,
)
