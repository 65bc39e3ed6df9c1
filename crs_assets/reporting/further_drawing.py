"""The Altair charts of retrieval, training and decoding, each with a line on its method."""

from typing import Any

import altair as alt
import polars as pl

from crs_assets.errors import Skipped
from crs_assets.reporting.drawing_parts import (
    NDCG,
    Drawn,
    chart_of,
    distinct,
    identifying,
    lines_with_points,
)
from crs_assets.reporting.results import Results

_LOSS_LINES: dict[str, dict[str, Any]] = {
    "train": {"strokeWidth": 1, "opacity": 0.6},
    "held out": {"strokeWidth": 2, "point": True},
}


def recall_by_size(results: Results) -> Drawn:
    rows = results.recalls()
    order, sizes = distinct(rows, "retriever"), distinct(rows, "size")
    marks = identifying("retriever", order, order)
    panels = []
    for metric, title in {
        "recall": "All cases",
        "recall_unnamed": "Cases whose text names no target",
    }.items():
        base = chart_of(rows, "retriever", "size", metric).encode(
            x=alt.X("size:Q", title="Candidates")
            .scale(type="log", nice=False, padding=10)
            .axis(values=sizes, format="d", labelOverlap=False),
            y=alt.Y(f"{metric}:Q", title="Recall").scale(domain=[0, 1]),
        )
        heading = alt.Title(title, fontSize=12, fontWeight=400, offset=4)
        panels.append(
            lines_with_points(base, marks).properties(width=280, height=320, title=heading)
        )
    return alt.hconcat(
        *panels
    ), "Recall is the mean share of a case's targets that are in the pool."


def adapter_loss(results: Results) -> Drawn:
    if (rows := results.training_loss).is_empty():
        raise Skipped("No adapter has been trained.")
    order = distinct(rows, "adapter")
    layers = [
        chart_of(rows.filter(use=use), "adapter", "step", "loss", "use")
        .mark_line(**look)
        .encode(
            x=alt.X("step:Q", title="Step").axis(tickMinStep=1, format="d"),
            y=alt.Y("loss:Q", title="Loss, in nats for a token"),
            color=identifying("adapter", order, order)["color"],
        )
        for use, look in _LOSS_LINES.items()
    ]
    method = "Thin lines are each step's batch, and points the held-out examples."
    return alt.layer(*layers).properties(width=440, height=260), method


def consensus(results: Results) -> Drawn:
    rows = results.fused_samples()
    temperature = min(distinct(rows, "temperature"), key=lambda each: abs(each - 1))
    rows = rows.filter(temperature=temperature)
    marks = identifying("model", distinct(rows, "model"), results.featured)
    x = alt.X("samples:Q", title="Samples fused, and calls for an answer").axis(
        values=distinct(rows, "samples")
    )
    panels = [
        lines_with_points(
            chart_of(rows, "model", "samples", metric, "cost").encode(x=x, y=y), marks
        )
        for metric, y in {
            "jaccard_distance": alt.Y(
                "jaccard_distance:Q", title="Jaccard distance between answers"
            ),
            "ndcg_10": alt.Y("ndcg_10:Q", title=NDCG),
        }.items()
    ]
    chart = alt.hconcat(*(panel.properties(width=250, height=260) for panel in panels))
    return chart, f"From the stability trials at temperature {temperature:g}, with strict scoring."


def position_bias(results: Results) -> Drawn:
    rows = results.positions()
    rows = rows.with_columns(run=pl.format("{} on {} ({})", "model", "pool", "order"))
    runs = distinct(rows, "run")
    marks = identifying("run", runs, runs)
    x = alt.X("band:Q", title="Band of places, from the top").axis(tickMinStep=1, format="d")
    panels = []
    for metric, title in {
        "lift": "Lift in being listed",
        "first_choice_lift": "Lift in being first",
    }.items():
        base = chart_of(rows, "run", "band", "first_place", "last_place", metric)
        even = alt.Chart(alt.Data(values=[{}])).mark_rule(strokeDash=[3, 3]).encode(y=alt.datum(1))
        lines = lines_with_points(base.encode(x=x, y=alt.Y(f"{metric}:Q", title=title)), marks)
        panels.append((even + lines).properties(width=250, height=260))
    method = "At 1, the place makes no difference. In a ranked pool it also tells of relevance."
    return alt.hconcat(*panels), method


def crag_by_k(results: Results) -> Drawn:
    rows = results.crag_variants()
    marks = identifying("variant", variants := distinct(rows, "variant"), variants)
    x = alt.X("k:Q", title="Hints, K").axis(values=distinct(rows, "k"), format="d").scale(padding=8)

    def panel(label: str, cutoff: int) -> Any:
        metric = label.lower()
        base = chart_of(rows.filter(cutoff=cutoff), "variant", "k", metric)
        base = base.encode(x=x, y=alt.Y(f"{metric}:Q", title=f"{label}@{cutoff}"))
        return lines_with_points(base, marks).properties(width=150, height=140)

    grid = (
        alt.hconcat(*(panel(label, k) for k in distinct(rows, "cutoff"))).resolve_scale(y="shared")
        for label in ("Recall", "NDCG")
    )
    method = f"Over all {rows['n_cases'][0]} cases, with what the conversation names left out of "
    return alt.vconcat(*grid), f"{method}the lists. Variants that agree hide one another."


def request_summary(results: Results) -> Drawn:
    metric, kinds = "condition_match_rate", distinct(results.request_kinds(), "kind")
    rows = results.request_kinds().with_columns(run=pl.format("{} × {}", "model", "pool"))
    marks, runs = identifying("kind", kinds, kinds), distinct(rows, "run")
    base = chart_of(rows, "run", "kind", metric, f"{metric}_low", f"{metric}_high").encode(
        y=alt.Y("run:N", sort=runs, title=None).axis(labelLimit=260), yOffset="kind:N"
    )
    low = alt.X(f"{metric}_low:Q", title="Condition match rate").scale(domain=[0, 1])
    bars = base.mark_rule().encode(x=low, x2=f"{metric}_high:Q", color=marks["color"])
    points = base.mark_point(filled=True, size=55, opacity=1).encode(x=f"{metric}:Q", **marks)
    chart = (bars + points).properties(width=400, height=14 * len(kinds) * len(runs))
    return chart, "Over the requests that got a recommendation, with 95% intervals."
