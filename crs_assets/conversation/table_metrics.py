"""The pipelines' reply and simulation metrics, as `crs table` shows them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import polars as pl

from crs_assets.conversation.measuring import about_stand_ins, pipelines_in
from crs_assets.conversation.replies import (
    NGRAM_LENGTHS,
    REPLY_QUALITY,
    replies,
    reply_measures,
    reply_quality,
)
from crs_assets.conversation.simulation import STARTS, simulated_turns
from crs_assets.conversation.simulation_quality import (
    SIMULATION,
    last_round,
    simulation,
    simulation_measures,
)
from crs_assets.conversation.study import ConversationStudy, random_parts_of_pipeline
from crs_assets.core.builder import Builder
from crs_assets.core.part_inputs import Gathered
from crs_assets.core.storage.formats import Table
from crs_assets.core.storage.store import Part
from crs_assets.evaluation.estimates import Measured
from crs_assets.evaluation.table_metrics import (
    Better,
    MetricFamily,
    Results,
    TableMetric,
    Values,
    plain_columns,
)
from crs_assets.evaluation.verdicts import Verdicts
from crs_assets.study.study import Study

_FAMILY = "all pairs of the study's pipelines"


@dataclass(frozen=True)
class _Measurement:
    """The scored replies or the simulation of one study."""

    rows: pl.DataFrame
    """One row for each pipeline that has results."""
    measures: Mapping[str, Mapping[str, Measured]]
    """Each of these pipelines' metrics that have a test."""
    pipelines: list[str]
    """All the pipelines whose pairs Holm's correction covers."""
    cases: str


def _of_replies(builder: Builder) -> _Measurement:
    rows = builder.gather(reply_quality)
    written = builder.get(Gathered(replies))
    measures = {key: reply_measures(written[key,]) for key in rows["pipeline"]}
    cases = f"Replies are scored at {rows['n_cases'][0]:,} turns." if rows.height else ""
    return _Measurement(rows, measures, list(builder.study.pipelines), cases)


def _of_simulation(builder: Builder) -> _Measurement:
    study = ConversationStudy.of(builder.study)
    if not study.simulation or (rows := last_round(builder.gather(simulation))).is_empty():
        return _Measurement(SIMULATION.frame([]), {}, [], "")
    turns, starts = builder.get(Gathered(simulated_turns)), builder.get(STARTS)
    measures = {key: simulation_measures(turns[key,], starts) for key in rows["pipeline"]}
    cases = (
        f"Simulation results are after round {rows['round'][0]} of {rows['n_cases'][0]:,} "
        "conversations."
    )
    return _Measurement(rows, measures, study.simulated_pipelines, cases)


def _values(measure: Callable[[Builder], _Measurement], name: str, results: Results) -> Values:
    builder = results.builder
    found = builder.remember(measure, lambda: measure(builder))
    if found.rows.is_empty():
        return Values({})
    labelled = found.rows.with_columns(pl.col("pipeline").replace(builder.study.labels["pipeline"]))
    about = f"{found.cases} {about_stand_ins(labelled)}".rstrip()
    if name not in next(iter(found.measures.values())):
        return Values({(key,): v for key, v in found.rows["pipeline", name].rows()}, about=about)
    parts = {key: random_parts_of_pipeline(builder.study, key) for key in found.pipelines}
    systems = pipelines_in(name, found.measures, parts)
    return Values.tested(Verdicts[Part]({(key,): m for key, m in systems.items()}), _FAMILY, about)


_OF_REPLIES: dict[str, tuple[str, Better]] = {
    "bleu_4": ("BLEU-4", "higher"),
    **{f"distinct_{n}": (f"Distinct-{n}", "higher") for n in NGRAM_LENGTHS},
    "perplexity": ("Perplexity", "lower"),
    "joint_perplexity": ("Joint perplexity", "lower"),
    "mean_words": ("Words", None),
    "recommends_when_due": ("Recommends when due", "higher"),
    "recommends_otherwise": ("Recommends otherwise", "lower"),
    "names_ranked": ("Names ranked", "higher"),
    "cost": ("Cost of replies ($)", "lower"),
}
_OF_SIMULATION: dict[str, tuple[str, Better]] = {
    "success_rate": ("Success", "higher"),
    "recall_10": ("Simulated Recall@10", "higher"),
    "recall_50": ("Simulated Recall@50", "higher"),
    "rounds_to_success": ("Rounds, if successful", "lower"),
    "cost": ("Cost of simulation ($)", "lower"),
}
_SHARES = (
    *("success_rate", "recall_10", "recall_50"),
    *("recommends_when_due", "recommends_otherwise", "names_ranked"),
)


def _metrics(
    family: str,
    table: Table,
    measure: Callable[[Builder], _Measurement],
    described: Mapping[str, tuple[str, Better]],
    study: Study,
) -> dict[str, TableMetric]:
    metrics = {}
    for name, form in plain_columns(table).items():
        heading, better = described.get(name, (f"{family}.{name}", None))
        metrics[f"{family}.{name}"] = TableMetric(
            heading,
            partial(_values, measure, name),
            better,
            "significant" if name == "cost" else form,
            of_pipelines=True,
            has_slices=False,
            most=1.0 if name in _SHARES else None,
        )
    return metrics


OF_REPLIES = MetricFamily(partial(_metrics, "replies", REPLY_QUALITY, _of_replies, _OF_REPLIES))
OF_SIMULATION = MetricFamily(
    partial(_metrics, "simulation", SIMULATION, _of_simulation, _OF_SIMULATION)
)
