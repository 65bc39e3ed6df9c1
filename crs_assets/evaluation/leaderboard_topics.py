"""The tables and figures of the leaderboard's accuracy, scorings, exposure, cost and baselines."""

from typing import Annotated, Any

import polars as pl

from crs_assets.columns import SCORINGS, TURN_CUTOFFS
from crs_assets.core.needs import FromSetup, Given, Need, Resource
from crs_assets.errors import Skipped
from crs_assets.evaluation.figures import (
    Figure,
    chart_of,
    distinct,
    legend_of,
    lines,
    points,
    whole_numbers,
)
from crs_assets.evaluation.paper_table import (
    MODEL_LABEL,
    RUN_LABELS,
    PaperTable,
    by_pool,
    interval_cell,
    metric_cell,
    metric_heading,
    number_cell,
    starred_cell,
    text_cell,
)
from crs_assets.evaluation.standings import Standings
from crs_assets.evaluation.topic import (
    MAIN_CELLS,
    ChosenMetric,
    ReportSection,
    Topic,
    measured_in,
    require,
)
from crs_assets.study.components.component import seeded
from crs_assets.study.components.learner import RECOMMEND
from crs_assets.study.components.metric import metric_columns
from crs_assets.study.study import Study


def _accuracy(standings: Standings) -> PaperTable:
    main = standings.study.main_metric
    others = [f"{name}_10" for name in ("ndcg", "hit", "mrr", "precision", "recall", "f1")]
    columns = {
        metric_heading(main): starred_cell(main),
        "95% interval": interval_cell(f"{main}_low", f"{main}_high"),
        **{metric_heading(name): number_cell(name) for name in others if name != main},
    }
    return PaperTable(f"All runs. {standings.method}", standings.runs, RUN_LABELS | columns, 2)


def _own_metrics(standings: Standings) -> PaperTable:
    if not (names := [n for n in standings.study.metric_columns if n not in metric_columns()]):
        raise Skipped("The study has no `metrics` and no `cutoffs`.")
    ends = [name + end for name in names for end in ("", "_low", "_high")]
    columns = {metric_heading(name): metric_cell(name) for name in names}
    caption = f"The study's own metrics and cut-offs, with 95% intervals. {standings.scope}"
    rows = standings.runs.select("model", "pool", *ends)
    return PaperTable(caption, rows, RUN_LABELS | columns, 2)


def _seeds(standings: Standings) -> PaperTable:
    rows = require(standings.runs.filter(pl.col("n_seeds") > 1), "No model has several `seeds`.")
    name = standings.study.main_metric
    columns = {
        "Seeds": text_cell("n_seeds"),
        metric_heading(name): number_cell(name),
        "SD": number_cell(f"{name}_sd"),
    }
    caption = f"The mean and the sample standard deviation over seeds. {standings.scope}"
    data = rows.select("model", "pool", "n_seeds", name, f"{name}_sd")
    return PaperTable(caption, data, RUN_LABELS | columns, 2)


def _scorings(standings: Standings) -> PaperTable:
    run, name = ["model", "pool"], standings.study.main_metric
    rows = standings.runs.select(*run, "n_empty", "n_truncated")
    for scoring in SCORINGS:
        shares = ["in_pool_share", "in_catalog_share"] if scoring == "raw" else []
        scored = standings.leaderboard.filter(scoring=scoring)
        scored = scored.select(*run, *shares, pl.col(name).alias(f"{scoring}_{name}"))
        rows = rows.join(scored, run, maintain_order="left")
    heading = metric_heading(name)
    columns = {
        **{f"{s.capitalize()} {heading}": number_cell(f"{s}_{name}") for s in SCORINGS},
        "In pool": number_cell("in_pool_share"),
        "In catalogue": number_cell("in_catalog_share"),
        "Empty": number_cell("n_empty", 0),
        "Cut off": number_cell("n_truncated", 0),
    }
    caption = "The three scorings, and the share of listed titles that are valid."
    return PaperTable(caption, rows, RUN_LABELS | columns, 2)


def _exposure(standings: Standings) -> PaperTable:
    metrics = {
        "Coverage@10": "coverage_10",
        "Popularity@10": "popularity_10",
        "Gini": "gini",
        "Entropy": "item_entropy",
        "Tail share": "tail_share",
        "Genre coverage": "genre_coverage",
        "Genre entropy": "genre_entropy",
        "Token entropy": "token_entropy",
        "Distinct tokens": "distinct_token_share",
    }
    columns = {heading: number_cell(metric, 3) for heading, metric in metrics.items()}
    rows = standings.runs.select("model", "pool", *metrics.values())
    caption = f"Which items each run lists. {standings.scope}"
    return PaperTable(caption, rows, RUN_LABELS | columns, 2)


def _next_turn(standings: Standings) -> PaperTable:
    if not standings.study.is_by_turn:
        raise Skipped("It takes `protocol: next-turn`.")
    recalls = {f"R@{k}, new": f"recall_{k}_no_repeats" for k in TURN_CUTOFFS}
    recalls |= {f"R@{k}": f"recall_{k}" for k in TURN_CUTOFFS}
    ends = [name + end for name in recalls.values() for end in ("", "_low", "_high")]
    rows, main = standings.runs.select("model", "pool", "mean_length", *ends), recalls["R@10, new"]
    columns = {heading: number_cell(name, 3) for heading, name in recalls.items()}
    columns["95% interval of R@10, new"] = interval_cell(f"{main}_low", f"{main}_high")
    columns["Titles"] = number_cell("mean_length", 0)
    caption = (
        "Recall of the new targets, in lists without the items that earlier turns name; and recall "
        f"of all targets. {standings.scope}"
    )
    return PaperTable(caption, rows, RUN_LABELS | columns, 2)


def _cost_figure(standings: Standings, name: ChosenMetric) -> Figure:
    import altair as alt

    runs = measured_in(standings.runs, name)
    rows = runs.drop_nulls("cost")
    require(rows.filter(pl.col("cost") > 0), "No run is known to have cost anything.")
    rows = rows.with_columns(cost_1000=1000 * pl.col("cost") / pl.col("n_cases"))
    colour = legend_of(rows, "pool")["color"]
    legend = legend_of(rows, "model") | {"color": colour}
    x = alt.X("cost_1000:Q", title="US dollars for 1,000 cases")
    base = chart_of(rows, "model", "pool", "cost_1000", name, f"{name}_low", f"{name}_high")
    base = base.encode(x=x.scale(type="sqrt", padding=12, nice=False).axis(tickCount=6))
    low = alt.Y(f"{name}_low:Q", title=metric_heading(name))
    bars = base.mark_rule(opacity=0.5).encode(y=low, y2=f"{name}_high:Q", color=colour)
    method = f"{standings.scope} Lines are 95% intervals. The axis of cost is a square root."
    if unknown := runs.height - rows.height:
        method += f" {unknown} runs of unknown cost are left out."
    chart = bars + points(base, legend, 70, y=f"{name}:Q")
    return chart.properties(width=420, height=300), method


ACCURACY = Topic("leaderboard", _accuracy, place=50)
OWN_METRICS = Topic("own_metrics", _own_metrics, section=ReportSection("Metrics", 10), place=60)
SEEDS = Topic("seeds", _seeds, section=ReportSection("Seeds", 20), place=80)
ALL_SCORINGS = Topic("scoring", _scorings, place=90)
BEYOND_ACCURACY = Topic("beyond_accuracy", _exposure, place=100)
NEXT_TURN = Topic("next_turn", _next_turn, place=180)
QUALITY_COST = Topic(
    "quality_cost",
    figure=_cost_figure,
    title="Accuracy against cost",
    section=ReportSection("Cost", 80),
    place=220,
)


_PANELS_IN_A_ROW = 3


def _baselines(standings: Standings) -> PaperTable:
    rows = standings.runs.filter(pl.col("model").is_in(standings.baselines))
    first = require(rows, "No baseline has run.")["pool"][0]
    others = {"Hit@10": "hit_10", "MRR@10": "mrr_10", "Recall@10": "recall_10"}
    others["NDCG@10, unnamed"] = "ndcg_10_unnamed"
    name = standings.study.main_metric
    wide = by_pool(rows, [name, *others.values()], sort_by=f"{name}:{first}")
    columns = {pool: number_cell(f"{name}:{pool}") for pool in rows["pool"]}
    columns |= {heading: number_cell(f"{metric}:{first}") for heading, metric in others.items()}
    caption = (
        f"{metric_heading(name)} of the baselines by pool. The last four columns are for {first}; "
        f"unnamed are the {rows['n_unnamed'][0]} cases whose text names no target."
    )
    return PaperTable(f"{caption} {standings.scope}", wide, MODEL_LABEL | columns)


def _baseline_cells(standings: Standings) -> pl.Expr:
    return MAIN_CELLS & pl.col("model").is_in(standings.baselines)


BASELINES = Topic("baselines", _baselines, cells=_baseline_cells, place=110)


def _epochs(fits: pl.DataFrame) -> pl.DataFrame:
    rows = [
        {"stage": RECOMMEND, "validation_loss": None, **epoch, "baseline": baseline}
        for baseline, epochs, stages in fits["baseline", "epochs", "stages"].rows()
        for epoch in stages or epochs or ()
    ]
    table = pl.DataFrame(rows, infer_schema_length=None)
    require(table, "No baseline is trained in epochs.")
    return table.with_columns(epoch=pl.int_range(1, pl.len() + 1).over("baseline", "stage"))


def _labels_of_weights(study: Study) -> Need[dict[str, str]]:
    """The need for a label of each entry of `baselines` that is a labelled model's own."""
    labels: dict[str, str] = {}
    for key, label in study.labels["model"].items():
        if not (weights := (model := study.models[key]).own_weights):
            continue
        by_seed = {seeded(weights, [seed]): f"{label}, seed {seed}" for seed in model.seeds or ()}
        labels = (by_seed or {weights: label}) | labels
    return Given("labels of weights", labels) if labels else Resource(lambda _: {})


def _loss_figure(
    baseline_fits: pl.DataFrame, labels: Annotated[dict[str, str], FromSetup(_labels_of_weights)]
) -> Figure:
    import altair as alt

    rows = _epochs(baseline_fits).with_columns(pl.col("baseline").replace(labels))
    legend = legend_of(rows, "baseline")

    def panel(shown: pl.DataFrame, column: str, axis: str, title: str) -> Any:
        x = whole_numbers("epoch")
        y = alt.Y(f"{column}:Q", title=axis).scale(zero=False)
        chart = lines(chart_of(shown, "baseline", "epoch", column), legend, x, y)
        return chart.properties(width=200, height=150, title=alt.Title(title, fontSize=11))

    scored = rows.drop_nulls("validation_ndcg_10")
    panels = []
    if scored.height:  # A user's class may log only its loss.
        panels.append(panel(scored, "validation_ndcg_10", "NDCG@10", "On the validation examples"))
    for baseline in distinct(rows, "baseline"):
        epochs = rows.filter(baseline=baseline)
        for stage in distinct(epochs, "stage"):
            shown = epochs.filter(stage=stage)
            panels.append(panel(shown, "loss", "Loss", f"{baseline}: {stage}"))
    method = "Each stage has a loss of its own kind, so only the first panel compares baselines."
    return alt.concat(*panels, columns=_PANELS_IN_A_ROW), method


BASELINE_LOSS = Topic(
    "baseline_loss",
    figure=_loss_figure,
    title="Validation score and training loss in each epoch",
    cells=False,
    place=130,
)
