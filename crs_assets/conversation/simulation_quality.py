"""The tables `simulation` and `simulation_comparison`: how soon pipelines find a user's target."""

from collections import defaultdict
from functools import cache
from typing import Annotated, Any

import numpy as np
import polars as pl
from rich.console import Console

from crs_assets.catalog.titles import listed
from crs_assets.columns import LIST_LENGTH, PIPELINE, flag, integer, number, with_interval
from crs_assets.conversation.measuring import (
    COMPARISON,
    COST,
    STAND_IN_CELLS,
    STAND_IN_COUNTS,
    about_stand_ins,
    differences_table,
    lead_of_the_best,
    measured_columns,
    paired_rows,
    print_verdicts,
    stand_in_counts,
)
from crs_assets.conversation.section import ATTRIBUTE_USER, SimulationSpec
from crs_assets.conversation.simulation import Spec, Starts, simulated_turns
from crs_assets.conversation.study import BY_SIMULATED, ConversationStudy, RandomParts, random_parts
from crs_assets.conversation.transcripts import transcripts
from crs_assets.core.builder import Builder
from crs_assets.core.checks import Finding, check
from crs_assets.core.needs import FromSetup, Given, Need
from crs_assets.core.part_inputs import Gathered, Parts, rows_of
from crs_assets.core.step import step
from crs_assets.core.storage.formats import Table
from crs_assets.evaluation.estimates import Measured, units_of
from crs_assets.evaluation.figures import (
    Figure,
    chart_of,
    legend_of,
    lines,
    whole_numbers,
)
from crs_assets.evaluation.paper_table import (
    CellWriter,
    PaperTable,
    estimate_cell,
    number_cell,
    text_cell,
)
from crs_assets.evaluation.pass_k import pass_k
from crs_assets.evaluation.topic import (
    Headline,
    ReportSection,
    SummaryLines,
    Topic,
    print_table,
    require,
)
from crs_assets.llm.replies import total_cost
from crs_assets.study.partitionings import only_if
from crs_assets.text.languages import Language, language_of

_CUTOFFS = (10, 50)
_LACK = "It takes a `simulation`."
_MEASURES = {"Success": "success_rate", "Recall@10": "recall_10", "Recall@50": "recall_50"}
_COLUMNS = {
    **PIPELINE,
    "round": integer("The number of replies that the pipeline has had"),
    "n_cases": integer("The cases, with those whose conversations have ended"),
    "n_repeats": integer("The conversations that were held for each case"),
    **with_interval("success_rate", "The share in which a target has been offered"),
    **with_interval("recall_10", "The share of targets among the latest ranking's first 10"),
    **with_interval("recall_50", "And among its first 50"),
    "has_own_ranking": flag("False for a class or a service: its ranking is its latest offer"),
    "mean_length": number("The mean length of those rankings"),
    "rounds_to_success": number("The mean round of the successes so far"),
    "n_user_turns": integer("The simulated user's messages so far"),
    "n_naming_target": integer("How many of them name a target"),
    "n_broken_off": integer("Conversations in which the user said nothing. They are failures"),
    "n_cut_lists": integer("Replies that listed more than the ten items that are offered"),
    "n_asking_offers": integer("Replies that offered items, and whose questions were withheld"),
    "cost": COST,
    **STAND_IN_COUNTS,
}


@cache
def _simulation_table(n_repeats: int) -> Table:
    columns = dict(_COLUMNS)
    for k in _tries(n_repeats):
        columns |= with_interval(
            f"pass_{k}", f"pass^{k}: the chance that {k} of {k} repeats succeed"
        )
    about = "How far each pipeline has got with the simulated user by the end of each round."
    return Table("simulation", about, columns)


def simulation_table(study: Any) -> Table:
    """Give the table `simulation` of a study. With repeats, it has a column for each pass^k."""
    return _simulation_table(study.simulation.repeats if study.simulation else 1)


def _tries(n_repeats: int) -> range:
    return range(1, n_repeats + 1) if n_repeats > 1 else range(0)


SIMULATION = _simulation_table(1)
SIMULATION_COMPARISON = Table(
    "simulation_comparison", "Each two pipelines compared after the last round.", COMPARISON
)


@step(SIMULATION, "converse", BY_SIMULATED, table_in=simulation_table)
def simulation(simulated_turns: pl.DataFrame, spec: Spec, starts: Starts) -> pl.DataFrame:
    rounds = range(1, spec.rounds + 1)
    rows = [round_row(simulated_turns, starts, spec.repeats, n) for n in rounds]
    return _simulation_table(spec.repeats).frame(rows)


@step(SIMULATION_COMPARISON, "report", only_if(lambda study: study.simulated_pipelines))
def simulation_comparison(
    turns: Annotated[Parts, Gathered(simulated_turns)],
    starts: Starts,
    spec: Spec,
    parts: Annotated[
        RandomParts, lambda study, part: random_parts(study, study.simulated_pipelines)
    ],
) -> pl.DataFrame:
    measures = {k: simulation_measures(rows, starts, spec.repeats) for (k,), rows in turns.items()}
    for own in measures.values():
        own.pop("pass_1", None)  # It is the success rate.
    return SIMULATION_COMPARISON.frame(paired_rows(measures, parts))


def simulation_measures(turns: pl.DataFrame, cases: Starts, n_repeats: int) -> dict[str, Measured]:
    """Measure success and recall by each conversation's latest reply, even if it ended early.

    A case's repeats are summed, so that they count as no further cases in an interval.
    """
    latest = defaultdict(list)
    for reply in _latest_replies(turns)["case_index", "is_success", "ranking"].to_dicts():
        latest[reply["case_index"]].append(reply)
    units = units_of(case.unit for case in cases)
    successes = [sum(reply["is_success"] for reply in latest[case.case_index]) for case in cases]
    measures = {"success_rate": pass_k(successes, n_repeats, 1, units)}
    for k in _CUTOFFS:
        found = [
            sum(len({*reply["ranking"][:k]} & {*case.targets}) for reply in latest[case.case_index])
            for case in cases
        ]
        counts = np.array([found, [len(case.targets) * n_repeats for case in cases]], np.float64)
        scale = "ranked" if _has_own_ranking(turns) else "offered"
        measures[f"recall_{k}"] = Measured(counts.T, units, perfect=1.0, scale=scale)
    return measures | {
        f"pass_{k}": pass_k(successes, n_repeats, k, units) for k in _tries(n_repeats)
    }


def _has_own_ranking(turns: pl.DataFrame) -> bool:
    return not turns["n_listed"].count()


def round_row(turns: pl.DataFrame, cases: Starts, n_repeats: int, round: int) -> dict[str, Any]:
    has_own_ranking, turns = (
        _has_own_ranking(turns),
        turns.filter(pl.col("round").is_between(1, round)),
    )
    measures, users = simulation_measures(turns, cases, n_repeats), turns.filter(role="user")
    return {
        "round": round,
        "n_cases": len(cases),
        "n_repeats": n_repeats,
        **measured_columns(measures),
        "has_own_ranking": has_own_ranking,
        "mean_length": _latest_replies(turns)["ranking"].list.len().mean(),
        "rounds_to_success": turns.filter(is_success=True)["round"].mean(),
        "n_user_turns": users.height,
        "n_naming_target": users["names_target"].sum(),
        "n_broken_off": users.filter(content="").height,
        "n_cut_lists": (turns["n_listed"] > LIST_LENGTH).sum(),
        "n_asking_offers": turns["heard"].count(),
        "cost": total_cost(turns["cost"].to_list()),
        **stand_in_counts(turns.filter(role="assistant")),
    }


def _latest_replies(turns: pl.DataFrame) -> pl.DataFrame:
    replies = turns.filter(pl.col("round") > 0, role="assistant")
    return replies.unique(["case_index", "repeat"], keep="last", maintain_order=True)


def last_round(simulation: pl.DataFrame) -> pl.DataFrame:
    return simulation.filter(pl.col("round") == pl.col("round").max().over("pipeline"))


def _user_name(study: ConversationStudy) -> Need[str | None]:
    return Given("simulation.user", described_user(study.simulation) if study.simulation else None)


def described_user(spec: SimulationSpec) -> str:
    """Name the simulated user for a caption."""
    is_unsure = spec.user == ATTRIBUTE_USER and spec.unsure
    unsure = f", who is unsure of {spec.unsure:.0%} of what it is asked" if is_unsure else ""
    return f"the user '{spec.user_name}'{unsure}"


UserName = Annotated[str | None, FromSetup(_user_name)]


def about_own_systems(rows: pl.DataFrame) -> str:
    """Say what the figures of classes and services mean, given each pipeline's last row."""
    sentences = []
    if names := rows.filter(has_own_ranking=False)["pipeline"].to_list():
        sentences.append(
            f"For {listed(names)}, recall is that of the latest list offered, and is not tested "
            "against that of a pipeline with a ranking of its own."
        )
    for name, count in rows.filter(pl.col("n_cut_lists") > 0)["pipeline", "n_cut_lists"].rows():
        sentences.append(f"{count:,} lists of {name} were cut to their first {LIST_LENGTH} items.")
    for name, count in rows["pipeline", "n_asking_offers"].rows():
        if count:
            sentences.append(f"{count:,} offers of {name} had questions, which the user never got.")
    return " ".join(filter(None, [*sentences, about_stand_ins(rows)]))


def size_of(rows: pl.DataFrame) -> str:
    n_cases, n_repeats = rows["n_cases", "n_repeats"].row(0)
    if n_repeats == 1:
        return f"{n_cases:,} conversations"
    return f"{n_repeats} conversations for each of {n_cases:,} cases"


def _pass_columns(rows: pl.DataFrame) -> dict[str, CellWriter]:
    """Give the columns of pass^k to show: those of powers of two, and of all the repeats."""
    tries = [k for k in _tries(rows["n_repeats"][0])[1:] if f"pass_{k}" in rows.columns]
    shown = [k for k in tries if k.bit_count() == 1 or k == tries[-1]]
    return {f"pass^{k}": estimate_cell(f"pass_{k}") for k in shown}


def _method(simulation: pl.DataFrame, user: str | None) -> str:
    return (
        f"{size_of(simulation)}, simulated with {user or 'a user'}. A success is a target among "
        "the items offered, and recall is that of the latest ranking. "
        + about_own_systems(last_round(simulation))
    ).rstrip()


def _table(simulation: pl.DataFrame, user: UserName) -> PaperTable:
    rows = require(last_round(simulation), _LACK)
    measures = {heading: estimate_cell(name) for heading, name in _MEASURES.items()}
    columns = {
        "Pipeline": text_cell("pipeline"),
        "Success": measures.pop("Success"),
        **(passes := _pass_columns(rows)),
        **measures,
        "Rounds, if successful": number_cell("rounds_to_success", 2),
        "Cost, $": text_cell("cost", ".3g"),
        "Leaks": number_cell("n_naming_target", 0),
        "Broken off": number_cell("n_broken_off", 0),
        **STAND_IN_CELLS,
    }
    about_passes = " pass^k is the chance that k of k repeats succeed." if passes else ""
    caption = (
        f"After round {rows['round'][0]}: {_method(simulation, user)}{about_passes} A leak is a "
        "message of the user's that names a target. Intervals are 95%."
    )
    return PaperTable(caption, rows, columns)


def _figure(simulation: pl.DataFrame, user: UserName) -> Figure:
    import altair as alt

    rows = require(simulation, _LACK)
    legend, x = legend_of(rows, "pipeline"), whole_numbers("round")

    def panel(heading: str, name: str) -> Any:
        base = chart_of(rows, "pipeline", "round", name, f"{name}_low", f"{name}_high")
        low, high = alt.Y(f"{name}_low:Q", title=heading), f"{name}_high:Q"
        band = base.mark_area(opacity=0.1).encode(x=x, y=low, y2=high, color=legend["color"])
        return (band + lines(base, legend, x, f"{name}:Q")).properties(width=190, height=190)

    chart = alt.hconcat(*(panel(heading, name) for heading, name in _MEASURES.items()))
    return chart, f"{_method(simulation, user)} Bands are 95% intervals."


def _comparison_table(simulation_comparison: pl.DataFrame, simulation: pl.DataFrame) -> PaperTable:
    rows = require(simulation_comparison, "It takes a `simulation` of two pipelines.")
    stand_ins = about_own_systems(last_round(simulation))
    caption = f"Differences between the pipelines after the last round. {stand_ins}"
    return differences_table(caption, rows)


def _headline(simulation: pl.DataFrame, simulation_comparison: pl.DataFrame) -> str | None:
    if (rows := last_round(simulation)).is_empty():
        return None
    lead = lead_of_the_best(rows, simulation_comparison, "success_rate")
    success = (
        "With simulated users, {pipeline} offers what the user is after by round {round} in "
        "{success_rate:.0%} of {size}."
    ).format(
        size=size_of(rows), **rows.sort(-pl.col("success_rate"), "pipeline").row(0, named=True)
    )
    return " ".join(filter(None, (success, lead and lead.sentence, about_stand_ins(rows))))


def _print_last_round(out: Console, builder: Builder) -> None:
    if (rows := builder.gather(simulation)).is_empty():
        return
    title = f"Simulated users after round {rows['round'][-1]} ({size_of(rows)})"
    columns = {
        "pipeline": text_cell("pipeline"),
        "success": estimate_cell("success_rate"),
        **_pass_columns(rows),
        "Recall@10": number_cell("recall_10", 3),
        "Recall@50": number_cell("recall_50", 3),
        "rounds, if successful": number_cell("rounds_to_success", 1),
    }
    rows = rows.filter(round=rows["round"][-1])
    print_table(out, title, rows, columns)
    print_verdicts(out, rows, builder.gather(simulation_comparison), "success_rate", "success")
    if remarks := about_own_systems(rows).removesuffix(about_stand_ins(rows)):
        out.print(remarks.strip(), style="yellow")


SECTION = ReportSection("Simulation", 60, transcripts)
ROUNDS_TOPIC = Topic(
    "simulation",
    _table,
    _figure,
    "Success and recall by round",
    cells=False,
    section=SECTION,
    place=350,
)
COMPARISON_TOPIC = Topic(
    "simulation_comparison", _comparison_table, cells=False, section=SECTION, place=360
)
HEADLINE = Headline(_headline, SECTION, place=40)
SUMMARY = SummaryLines(results=_print_last_round)


@check(simulation_comparison)
def simulated_leaks(turns: Annotated[pl.DataFrame, rows_of(simulated_turns)]) -> Finding:
    """No message of the simulated user's names one of its targets."""
    said = turns.drop_nulls("names_target")
    places = said.filter("names_target")["pipeline", "case_index", "round"].rows()
    offenders = [f"{pipeline}, case {case}, round {round}" for pipeline, case, round in places]
    summary = f"{len(offenders):,} of the simulated user's {said.height:,} messages name a target."
    if language_of(said["content"]) is Language.OTHER:
        summary += " More may, since they are in a language that this check cannot judge."
        offenders = offenders or ["the language of the messages"]
    return Finding(summary, offenders)
