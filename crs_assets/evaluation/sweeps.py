"""The table `sweeps`, and the table and the figure of a metric against each swept setting."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import polars as pl

from crs_assets.columns import MODEL, integer, number, text
from crs_assets.core.needs import Derived, FromSetup, Given, Need, skip
from crs_assets.core.step import step
from crs_assets.core.storage.formats import Table
from crs_assets.evaluation.figures import Figure, Legend, chart_of, distinct, legend_of
from crs_assets.evaluation.paper_table import (
    PaperTable,
    estimate_cell,
    metric_heading,
    number_cell,
    text_cell,
)
from crs_assets.evaluation.run_scores import OUTLINE
from crs_assets.evaluation.standings import LEADERBOARD
from crs_assets.evaluation.topic import (
    MAIN_CELLS,
    ChosenMetric,
    ReportSection,
    Topic,
    measured_in,
    require,
)
from crs_assets.study.partitionings import only_if
from crs_assets.study.study import Study
from crs_assets.study.variants import Variant

SWEEPS = Table(
    "sweeps",
    "One row for each model that a sweep stands for, and each setting that is swept.",
    {
        **MODEL,
        "parent": text("The key of the entry that has the sweep"),
        "setting": text("The setting's name, as the sweep has it"),
        "value": text("The model's value of the setting, or the name that the sweep gives it"),
        "number": number("The value, if it is a number"),
        "position": integer("The value's place in the sweep's list, from 0"),
    },
)
_RATIO_FOR_A_LOG_AXIS = 16
_SERIES_GAP, _WIDEST_SPREAD = 3, 12
"""How far two series, and all of them, stand apart in pixels, so that each interval shows."""


def _rows_of(variants: Mapping[str, Variant]) -> list[dict[str, Any]]:
    return [
        {"model": key, "parent": variant.parent, "setting": swept.setting, "value": swept.text}
        | {"number": swept.number, "position": swept.position}
        for key, variant in variants.items()
        for swept in variant.values
    ]


@step(SWEEPS, "report", only_if(lambda study: study.variants))
def sweeps(
    rows: Annotated[list[Any], lambda study, part: Given("sweeps", _rows_of(study.variants))],
) -> pl.DataFrame:
    return SWEEPS.frame(rows)


@dataclass(frozen=True)
class SweptRuns:
    """The leaderboard's rows of the models that come from sweeps."""

    study: Study
    variants: Mapping[str, Variant]
    leaderboard: pl.DataFrame

    @property
    def runs(self) -> pl.DataFrame:
        """The variants' runs under the main scoring: by sweep, pool and the sweep's order."""
        rows = self.leaderboard.filter(
            pl.col("model").is_in(list(self.variants)), scoring=self.study.scoring
        )
        parents = {key: variant.parent for key, variant in self.variants.items()}
        rows = require(rows, "No model of a sweep has run.")
        orders = {"parent": parents.values(), "pool": self.study.pools, "model": self.variants}
        return rows.with_columns(parent=pl.col("model").replace_strict(parents)).sort(
            pl.col(name).cast(pl.Enum(list(dict.fromkeys(keys)))) for name, keys in orders.items()
        )

    @property
    def scope(self) -> str:
        return f"{self.study.scoring.capitalize()} scoring over {self.runs['n_cases'][0]} cases."

    def on_one_pool_each(self, metric: str) -> pl.DataFrame:
        """Keep each sweep's runs on the pool of `significance`, or else on its first pool."""
        runs, test = measured_in(self.runs, metric), self.study.significance
        is_tested = pl.col("pool") == (test.pool if test else "")
        is_first = pl.col("pool") == pl.col("pool").first()
        return runs.filter((is_tested | (is_first & ~is_tested.any())).over("parent"))

    def axes_of(self, parent: str) -> list[str]:
        """List the settings that a sweep is drawn against. Switches only tell its lines apart."""
        values: dict[str, dict[str, Any]] = {}
        for variant in (each for each in self.variants.values() if each.parent == parent):
            for swept in variant.values:
                values.setdefault(swept.setting, {})[swept.identity] = swept.value
        varied = [setting for setting in values if len(values[setting]) > 1] or list(values)
        is_switch = {s: all(isinstance(v, bool) for v in values[s].values()) for s in varied}
        return [setting for setting in varied if not is_switch[setting]] or varied[:1]


def _swept_runs(study: Study) -> Need[SweptRuns]:
    if not study.variants:
        return skip("No model has a `sweep`.")
    shown = _rows_of(study.variants), [variant.label for variant in study.variants.values()]
    variants = Given("sweeps", study.variants, fact=[*shown, study.protocol])
    return Derived(SweptRuns, OUTLINE, variants, LEADERBOARD)


Swept = Annotated[SweptRuns, FromSetup(_swept_runs)]


def _table(swept: Swept) -> PaperTable:
    main, variants = swept.study.main_metric, swept.variants
    others = [name for name in swept.study.evaluation.usual_metrics if name != main]
    rows = swept.runs.select(
        "model",
        "parent",
        "pool",
        *(f"{name}{end}" for name in (main, *others) for end in ("", "_low", "_high")),
        settings=pl.col("model").replace_strict({k: v.settings for k, v in variants.items()}),
    )
    columns = {
        "Model": text_cell("parent"),
        "Setting": text_cell("settings"),
        **({"Pool": text_cell("pool")} if rows["pool"].n_unique() > 1 else {}),
    }
    metrics = {metric_heading(main): estimate_cell(main)}
    metrics |= {metric_heading(name): number_cell(name, 3) for name in others}
    caption = f"Accuracy at each value of the swept settings, with 95% intervals. {swept.scope}"
    return PaperTable(caption, rows, columns | metrics, len(columns))


def _points(swept: SweptRuns, runs: pl.DataFrame, metric: str) -> Iterator[dict[str, Any]]:
    """Yield a point for each run and each setting that its sweep is drawn against."""
    axes = {parent: swept.axes_of(parent) for parent in distinct(runs, "parent")}
    for run in runs["model", metric, f"{metric}_low", f"{metric}_high"].to_dicts():
        variant = swept.variants[run.pop("model")]
        for each in (each for each in variant.values if each.setting in axes[variant.parent]):
            place = {"value": each.brief_text, "number": None if each.name else each.number}
            series = variant.without(each.setting).label
            yield {"setting": each.setting, "series": series, **place, **run}


def _figure(swept: Swept, metric: ChosenMetric) -> Figure:
    import altair as alt

    runs = swept.on_one_pool_each(metric)
    rows = pl.DataFrame(list(_points(swept, runs, metric)), infer_schema_length=None)
    rows = rows.sort(
        pl.col("setting").cast(pl.Enum(distinct(rows, "setting"))), maintain_order=True
    )
    legend = legend_of(rows, "series")
    legend = {channel: encoding.title(None) for channel, encoding in legend.items()}
    panels = [
        _panel(rows.filter(setting=setting), metric, legend)
        for setting in distinct(rows, "setting")
    ]
    pools = " and ".join(swept.study.label_of("pool", key) for key in distinct(runs, "pool"))
    where = f" Pool: {pools}." if len(swept.study.pools) > 1 else ""
    return alt.concat(*panels, columns=2), f"{swept.scope}{where} Bars are 95% intervals."


def _panel(rows: pl.DataFrame, metric: str, legend: Legend) -> Any:
    """Draw a metric against one setting. Only points whose values are numbers are joined."""
    import altair as alt

    low, high, series = f"{metric}_low", f"{metric}_high", distinct(rows, "series")
    is_numeric = not rows["number"].has_nulls()
    gap = min(_SERIES_GAP, _WIDEST_SPREAD / len(series))
    shifts = {name: (at - (len(series) - 1) / 2) * gap for at, name in enumerate(series)}
    rows = rows.with_columns(shift=pl.col("series").replace_strict(shifts))
    base = chart_of(rows, "series", "number" if is_numeric else "value", metric, low, high, "shift")
    base = base.encode(x=_axis(rows, is_numeric))
    # Vega-Lite has no channel that moves marks aside on a continuous axis.
    shifted: dict[str, Any] = {"xOffset": alt.ExprRef("datum.shift")}

    def y(field: str) -> Any:
        return alt.Y(f"{field}:Q", title=metric_heading(metric)).scale(zero=False)

    colour = legend["color"]
    chart = base.mark_rule(strokeWidth=1, **shifted).encode(y=y(low), y2=f"{high}:Q", color=colour)
    if is_numeric:
        chart += base.mark_line(strokeWidth=1.5, **shifted).encode(y=y(metric), color=colour)
    dots = base.mark_point(filled=True, size=45, opacity=1, **shifted).encode(y=y(metric), **legend)
    return (chart + dots).properties(width=280, height=200)


def _axis(rows: pl.DataFrame, is_numeric: bool) -> Any:
    """Make the axis of a setting, with a tick at each value. Values far apart get a log scale."""
    import altair as alt

    title = rows["setting"][0]
    if not is_numeric:
        order = distinct(rows, "value")
        x = alt.X("value:N", title=title).scale(type="point", domain=order, padding=0.5)
        return x.axis(labelAngle=0 if sum(map(len, order)) < 40 else -40)
    values = sorted(distinct(rows, "number"))
    positive = [value for value in values if value > 0]
    scale: dict[str, Any] = {"zero": False}
    if values[0] >= 0 and positive and positive[-1] >= _RATIO_FOR_A_LOG_AXIS * positive[0]:
        scale = {"type": "log"} if values[0] else {"type": "symlog", "constant": positive[0]}
    x = alt.X("number:Q", title=title).scale(nice=False, padding=12, **scale)
    return x.axis(values=values, labelExpr="format(datum.value, '~g')", labelOverlap="greedy")


def _cells(swept: Swept) -> pl.Expr:
    return MAIN_CELLS & pl.col("model").is_in(list(swept.variants))


TOPIC = Topic(
    "sweeps",
    _table,
    _figure,
    "Sensitivity to the swept settings",
    cells=_cells,
    section=ReportSection("Sweeps", 25),
    place=85,
)
