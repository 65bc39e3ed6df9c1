"""The tables `simulation` and `simulation_comparison`: how soon pipelines find a user's target."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import polars as pl
from rich.console import Console

from crs_assets.columns import integer, number, with_interval
from crs_assets.conversation.measuring import (
    COMPARISON,
    COST,
    PIPELINE,
    STAND_IN_CELLS,
    STAND_IN_COUNTS,
    about_stand_ins,
    differences_table,
    lead_of_the_best,
    measured_columns,
    paired_rows,
    print_table,
    print_verdicts,
    stand_in_counts,
)
from crs_assets.conversation.simulation import Spec, Starts, simulated_turns
from crs_assets.conversation.study import BY_SIMULATED, ConversationStudy, RandomParts, random_parts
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
    distinct,
    legend_of,
    lines,
    whole_numbers,
)
from crs_assets.evaluation.paper_table import PaperTable, estimate_cell, number_cell, text_cell
from crs_assets.evaluation.topic import (
    Headline,
    ReportSection,
    SummaryLines,
    Topic,
    Widget,
    require,
)
from crs_assets.llm.replies import total_cost
from crs_assets.study.components.assets import Items
from crs_assets.study.partitionings import only_if
from crs_assets.text.languages import Language, language_of

_CUTOFFS = (10, 50)
_LACK = "It takes a `simulation`."
_MEASURES = {"Success": "success_rate", "Recall@10": "recall_10", "Recall@50": "recall_50"}
_TEMPLATES = Path(__file__).with_name("templates")
SIMULATION = Table(
    "simulation",
    "How far each pipeline has got with the simulated user by the end of each round.",
    {
        **PIPELINE,
        "round": integer("The number of replies that the pipeline has had"),
        "n_cases": integer("The conversations, with those that have ended"),
        **with_interval("success_rate", "The share in which a target has been offered"),
        **with_interval("recall_10", "The share of targets among the latest ranking's first 10"),
        **with_interval("recall_50", "And among its first 50"),
        "mean_length": number("The mean length of those rankings"),
        "rounds_to_success": number("The mean round of the successes so far"),
        "n_user_turns": integer("The simulated user's messages so far"),
        "n_naming_target": integer("How many of them name a target"),
        "n_broken_off": integer("Conversations in which the user said nothing. They are failures"),
        "cost": COST,
        **STAND_IN_COUNTS,
    },
)
SIMULATION_COMPARISON = Table(
    "simulation_comparison", "Each two pipelines compared after the last round.", COMPARISON
)


@step(SIMULATION, "converse", BY_SIMULATED)
def simulation(simulated_turns: pl.DataFrame, spec: Spec, starts: Starts) -> pl.DataFrame:
    rounds = range(1, spec.rounds + 1)
    return SIMULATION.frame([round_row(simulated_turns, starts, n) for n in rounds])


@step(SIMULATION_COMPARISON, "report", only_if(lambda study: study.simulated_pipelines))
def simulation_comparison(
    turns: Annotated[Parts, Gathered(simulated_turns)],
    starts: Starts,
    parts: Annotated[
        RandomParts, lambda study, part: random_parts(study, study.simulated_pipelines)
    ],
) -> pl.DataFrame:
    measures = {key: simulation_measures(rows, starts) for (key,), rows in turns.items()}
    return SIMULATION_COMPARISON.frame(paired_rows(measures, parts))


def simulation_measures(turns: pl.DataFrame, cases: Starts) -> dict[str, Measured]:
    """Measure success and recall by each conversation's latest reply, even if it ended early."""
    latest = {row["case_index"]: row for row in _latest_replies(turns).to_dicts()}
    replies = [latest.get(case.case_index, {"is_success": False, "ranking": []}) for case in cases]
    counts = {"success_rate": [(reply["is_success"], 1) for reply in replies]}
    for k in _CUTOFFS:
        counts[f"recall_{k}"] = [
            (len(set(reply["ranking"][:k]).intersection(case.targets)), len(case.targets))
            for reply, case in zip(replies, cases, strict=True)
        ]
    units = units_of(case.unit for case in cases)
    return {
        name: Measured(np.array(pairs, np.float64), units, perfect=1.0)
        for name, pairs in counts.items()
    }


def round_row(turns: pl.DataFrame, cases: Starts, round: int) -> dict[str, Any]:
    turns = turns.filter(pl.col("round").is_between(1, round))
    measures, users = simulation_measures(turns, cases), turns.filter(role="user")
    return {
        "round": round,
        "n_cases": len(cases),
        **measured_columns(measures),
        "mean_length": _latest_replies(turns)["ranking"].list.len().mean(),
        "rounds_to_success": turns.filter(is_success=True)["round"].mean(),
        "n_user_turns": users.height,
        "n_naming_target": users["names_target"].sum(),
        "n_broken_off": users.filter(content="").height,
        "cost": total_cost(turns["cost"].to_list()),
        **stand_in_counts(turns.filter(role="assistant")),
    }


def _latest_replies(turns: pl.DataFrame) -> pl.DataFrame:
    replies = turns.filter(pl.col("round") > 0, role="assistant")
    return replies.unique("case_index", keep="last", maintain_order=True)


def last_round(simulation: pl.DataFrame) -> pl.DataFrame:
    return simulation.filter(pl.col("round") == pl.col("round").max().over("pipeline"))


def _user_name(study: ConversationStudy) -> Need[str | None]:
    return Given("simulation.user", study.simulation.user if study.simulation else None)


UserName = Annotated[str | None, FromSetup(_user_name)]


def _method(simulation: pl.DataFrame, user: str | None) -> str:
    named = f"the user '{user}'" if user else "a user"
    return (
        f"{simulation['n_cases'][0]} simulated conversations with {named}. A success is a "
        "target among the items offered, and recall is that of the latest ranking. "
        + about_stand_ins(last_round(simulation))
    ).rstrip()


def _table(simulation: pl.DataFrame, user: UserName) -> PaperTable:
    rows = require(last_round(simulation), _LACK)
    columns = {
        "Pipeline": text_cell("pipeline"),
        **{heading: estimate_cell(name) for heading, name in _MEASURES.items()},
        "Rounds, if successful": number_cell("rounds_to_success", 2),
        "Cost, $": text_cell("cost", ".3g"),
        "Leaks": number_cell("n_naming_target", 0),
        "Broken off": number_cell("n_broken_off", 0),
        **STAND_IN_CELLS,
    }
    caption = (
        f"After round {rows['round'][0]}. {_method(simulation, user)} A leak is a message of the "
        "user's that names a target. Intervals are 95%."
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
    stand_ins = about_stand_ins(last_round(simulation))
    caption = f"Differences between the pipelines after the last round. {stand_ins}"
    return differences_table(caption, rows)


def _headline(simulation: pl.DataFrame, simulation_comparison: pl.DataFrame) -> str | None:
    if (rows := last_round(simulation)).is_empty():
        return None
    lead = lead_of_the_best(rows, simulation_comparison, "success_rate")
    success = (
        "With simulated users, {pipeline} offers what the user is after by round {round} in "
        "{success_rate:.0%} of {n_cases:,} conversations."
    ).format(**rows.sort(-pl.col("success_rate"), "pipeline").row(0, named=True))
    return " ".join(filter(None, (success, lead and lead.sentence, about_stand_ins(rows))))


def _transcripts(
    simulation: pl.DataFrame, simulated_turns: pl.DataFrame, starts: Starts, catalog: Items
) -> Widget:
    """Make the HTML report's browser of conversations, with items given as catalogue positions."""
    targets = {start.case_index: start.targets for start in starts}

    def conversation(case: int, rows: pl.DataFrame) -> dict[str, Any]:
        said = rows["role", "round", "content", "items", "names_target"].rows()
        return {
            "case": case,
            "targets": catalog.positions(targets[case]),
            "succeeded": rows["is_success"].any(),
            "messages": [[*m[:3], catalog.positions(m[3] or ()), m[4]] for m in said],
        }

    data = {
        f"simulation:{pipeline}": [
            conversation(case, rows)
            for (case,), rows in turns.group_by("case_index", maintain_order=True)
        ]
        for (pipeline,), turns in simulated_turns.group_by("pipeline", maintain_order=True)
    }
    values = {"pipelines": distinct(simulation, "pipeline")}
    return Widget(_TEMPLATES / "transcripts.html", values, _TEMPLATES / "transcripts.js", data)


def _printlast_round(out: Console, builder: Builder) -> None:
    if (rows := builder.gather(simulation)).is_empty():
        return
    title = f"Simulated users after round {rows['round'][-1]} ({rows['n_cases'][0]} cases)"
    columns = {
        "pipeline": text_cell("pipeline"),
        "success": estimate_cell("success_rate"),
        "Recall@10": number_cell("recall_10", 3),
        "Recall@50": number_cell("recall_50", 3),
        "rounds, if successful": number_cell("rounds_to_success", 1),
    }
    rows = rows.filter(round=rows["round"][-1])
    print_table(out, title, rows, columns)
    print_verdicts(out, rows, builder.gather(simulation_comparison), "success_rate", "success")


_SECTION = ReportSection("Simulation", 60, _transcripts)
ROUNDS_TOPIC = Topic(
    "simulation",
    _table,
    _figure,
    "Success and recall by round",
    cells=False,
    section=_SECTION,
    place=350,
)
COMPARISON_TOPIC = Topic(
    "simulation_comparison", _comparison_table, cells=False, section=_SECTION, place=360
)
HEADLINE = Headline(_headline, _SECTION, place=40)
SUMMARY = SummaryLines(results=_printlast_round)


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
