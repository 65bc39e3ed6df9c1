"""The pipelines' reply and simulation metrics, as `crs table` shows them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import polars as pl

from crs_assets.conversation.likeness import PEOPLE, user_likeness
from crs_assets.conversation.measuring import about_stand_ins, tested_values
from crs_assets.conversation.replies import (
    NGRAM_LENGTHS,
    REPLY_QUALITY,
    replies,
    reply_measures,
    reply_quality,
)
from crs_assets.conversation.section import MOST_REPEATS
from crs_assets.conversation.simulation import STARTS, simulated_turns
from crs_assets.conversation.simulation_quality import (
    SIMULATION,
    about_own_systems,
    described_user,
    last_round,
    simulation,
    simulation_measures,
    simulation_table,
    size_of,
)
from crs_assets.conversation.study import ConversationStudy, random_parts_of_pipeline
from crs_assets.core.builder import Builder
from crs_assets.core.part_inputs import Gathered
from crs_assets.evaluation.estimates import Measured
from crs_assets.evaluation.table_metrics import (
    Better,
    MetricFamily,
    Results,
    TableMetric,
    Values,
    metrics_of_columns,
)
from crs_assets.study.study import Study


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
    remarks: Callable[[pl.DataFrame], str] = about_stand_ins
    """Writes the caption's sentences on single pipelines, given their rows."""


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
    spec = study.simulation
    measures = {k: simulation_measures(turns[k,], starts, spec.repeats) for k in rows["pipeline"]}
    cases = (
        f"Simulation results are after round {rows['round'][0]}, over {size_of(rows)} with "
        f"{described_user(spec)}."
    )
    return _Measurement(rows, measures, study.simulated_pipelines, cases, about_own_systems)


def _values(measure: Callable[[Builder], _Measurement], name: str, results: Results) -> Values:
    builder = results.builder
    found = builder.remember(measure, lambda: measure(builder))
    if found.rows.is_empty():
        return Values({})
    labelled = found.rows.with_columns(pl.col("pipeline").replace(builder.study.labels["pipeline"]))
    about = f"{found.cases} {found.remarks(labelled)}".rstrip()
    if name not in next(iter(found.measures.values())):
        return Values({(key,): v for key, v in found.rows["pipeline", name].rows()}, about=about)
    parts = {key: random_parts_of_pipeline(builder.study, key) for key in found.pipelines}
    return tested_values(name, found.measures, parts, about)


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
    **{f"pass_{k}": (f"pass^{k}", "higher") for k in range(1, MOST_REPEATS + 1)},
    "recall_10": ("Simulated Recall@10", "higher"),
    "recall_50": ("Simulated Recall@50", "higher"),
    "rounds_to_success": ("Rounds, if successful", "lower"),
    "cost": ("Cost of simulation ($)", "lower"),
}
_SHARES = (
    *("success_rate", "recall_10", "recall_50"),
    *(f"pass_{k}" for k in range(1, MOST_REPEATS + 1)),
    *("recommends_when_due", "recommends_otherwise", "names_ranked"),
)


def _reply_metrics(study: Study) -> dict[str, TableMetric]:
    values = partial(_values, _of_replies)
    return metrics_of_columns("replies", REPLY_QUALITY, values, _OF_REPLIES, _SHARES)


def _simulation_metrics(study: Study) -> dict[str, TableMetric]:
    table, values = simulation_table(study), partial(_values, _of_simulation)
    return metrics_of_columns("simulation", table, values, _OF_SIMULATION, _SHARES)


OF_REPLIES, OF_SIMULATION = MetricFamily(_reply_metrics), MetricFamily(_simulation_metrics)


def _of_likeness(name: str, results: Results) -> Values:
    if (rows := results.builder.gather(user_likeness)).is_empty():
        return Values({})
    of_people = rows.filter(writer=PEOPLE)[name][0]
    about = "" if of_people is None else f"For people, {_OF_USERS[name]} is {of_people:.2f}."
    simulated = rows.drop_nulls("pipeline")["pipeline", name]
    return Values({(key,): value for key, value in simulated.rows()}, about=about)


_OF_USERS = {
    "mean_words": "User's words",
    "distinct_2": "User's Distinct-2",
    "asks": "User asks",
    "refuses": "User refuses",
    "names_no_genre": "User names no genre",
    "told_apart": "User told apart",
}
OF_USERS = MetricFamily(
    lambda study: {
        # The prefix keeps `distinct_2` and `mean_words` for the pipelines' own replies.
        f"likeness.user_{name}": TableMetric(
            heading, partial(_of_likeness, name), None, of_pipelines=True, has_slices=False
        )
        for name, heading in _OF_USERS.items()
    }
)
