"""tau-rec's section of the report, and its lines of a run's summary."""

from pathlib import Path
from typing import Annotated, Any

import polars as pl
from rich.console import Console

from crs_assets.core.builder import Builder
from crs_assets.core.needs import FromSetup, Given, Need, setting
from crs_assets.errors import Skipped
from crs_assets.evaluation.figures import Figure, chart_of, distinct, legend_of
from crs_assets.evaluation.paper_table import PaperTable, estimate_cell, number_cell, text_cell
from crs_assets.evaluation.topic import (
    Headline,
    ReportSection,
    SummaryLines,
    Topic,
    Widget,
    print_table,
    require,
)
from crs_assets.evaluation.verdicts import TEST, Gap
from crs_assets.tau_rec.published import LEADERBOARD, SOURCE, TRIES
from crs_assets.tau_rec.scores import ALL, DIFFICULTIES, PASSES, tau_comparison, tau_scores
from crs_assets.tau_rec.steps import TheBenchmark, tau_tasks
from crs_assets.tau_rec.study import TauRecStudy
from crs_assets.tau_rec.trial import TOOL

_LACK = "It takes `tau_rec`."
_TEMPLATES = Path(__file__).with_name("templates")
_AGENT = {"Agent": text_cell("agent")}
_OF_PASSES = (
    "pass^k is the chance that all of k tries at a task succeed. Intervals are 95%, over tasks."
)


def _caveat(study: TauRecStudy) -> Need[str]:
    return Given("caveat", study.about_the_person)


Caveat = Annotated[str, FromSetup(_caveat)]


def _passes(rows: pl.DataFrame) -> dict[str, Any]:
    """The columns of pass^k, for each k that the repeats allow."""
    measured = (k for k in TRIES if rows[f"pass_{k}"].is_not_null().any())
    return {f"pass^{k}": estimate_cell(f"pass_{k}") for k in measured}


def _size(rows: pl.DataFrame) -> str:
    n_tasks, n_trials = rows["n_tasks"][0], rows["n_trials"][0]
    return f"{n_trials:,} trials of {n_tasks:,} tasks"


def _ceilings(tasks: pl.DataFrame) -> str:
    if tasks.is_empty():
        return ""
    volunteered, asked = tasks.select("chance_volunteer", "chance_on_ask").mean().row(0)
    return (
        "By calculation, an agent that knows the catalogue and the person's services, keeps every "
        f"rule and learns nothing from refusals has a pass^1 of {volunteered:.3f} with the "
        f"volunteered conditions, and of {asked:.3f} with those on request too."
    )


def _scores_table(tau_scores: pl.DataFrame, tau_tasks: pl.DataFrame, caveat: Caveat) -> PaperTable:
    rows = require(tau_scores.filter(slice=ALL), _LACK)
    columns = _AGENT | _passes(rows)
    columns |= {"Conditions met": number_cell("meets_conditions", 3)}
    columns |= {"Policy kept": number_cell("keeps_policy", 3), "Timeouts": text_cell("n_timeouts")}
    caption = f"{_size(rows)} for each agent. {_OF_PASSES} {caveat} {_ceilings(tau_tasks)}"
    return PaperTable(caption, rows, columns)


def _slices_table(tau_scores: pl.DataFrame, caveat: Caveat) -> PaperTable:
    rows = require(tau_scores.filter(pl.col("slice") != ALL), _LACK)
    columns = _AGENT | {"Tasks that are": text_cell("slice"), "Tasks": text_cell("n_tasks")}
    caption = "By how a task's conditions are revealed, and by how many it has."
    return PaperTable(f"{caption} {caveat}", rows, columns | _passes(rows), 2)


def _figure(tau_scores: pl.DataFrame, caveat: Caveat) -> Figure:
    import altair as alt

    rows = require(tau_scores.filter(pl.col("slice").is_in([ALL, *DIFFICULTIES])), _LACK)
    base = chart_of(rows, "agent", "slice", "pass_1", "pass_1_low", "pass_1_high").encode(
        x=alt.X("slice:N", title="Tasks", sort=[ALL, *DIFFICULTIES], axis={"labelAngle": 0}),
        xOffset=alt.XOffset("agent:N", sort=distinct(rows, "agent")),
        color=legend_of(rows, "agent")["color"],
    )
    y = alt.Y("pass_1:Q", title="pass^1", scale={"domain": [0, 1]})
    spans = base.mark_rule().encode(y="pass_1_low:Q", y2="pass_1_high:Q")
    chart = base.mark_point(filled=True, size=60, opacity=1).encode(y=y) + spans
    return chart.properties(width=320, height=190), f"Lines are 95% intervals. {caveat}"


def _effort_table(tau_scores: pl.DataFrame) -> PaperTable:
    rows = require(tau_scores.filter(slice=ALL), _LACK)
    columns = {
        **_AGENT,
        "Tool calls": number_cell("tool_calls", 1),
        "Median": number_cell("median_tool_calls", 1),
        "Repeated": text_cell("repeated_share", ".1%"),
        "Messages": number_cell("messages", 2),
        "Rejections": number_cell("rejections", 2),
        "Seconds": number_cell("latency", 1),
        "Total cost, $": text_cell("cost", ".3g"),
    }
    caption = (
        "The means of a trial. Repeated calls are the same as an earlier one. Messages are the "
        "agent's before its last step, and seconds are those of its calls of a model."
    )
    return PaperTable(caption, rows, columns)


def _comparison_table(tau_comparison: pl.DataFrame, caveat: Caveat) -> PaperTable:
    rows = require(tau_comparison, "It takes `tau_rec` with two agents.")
    columns = {"A": text_cell("a"), "B": text_cell("b"), "Metric": text_cell("metric")}
    columns |= {"A − B": estimate_cell("difference"), "Corrected p": text_cell("p_holm", ".2g")}
    caption = (
        f"Differences between the agents, by a {TEST} over tasks, with Holm's correction for all "
        f"pairs of agents. Intervals are 95%, and not corrected. {caveat}"
    )
    return PaperTable(caption, rows, columns | {"A's lead is": text_cell("conclusion")}, 3)


def _published_table(
    tau_scores: pl.DataFrame,
    caveat: Caveat,
    is_published: Annotated[bool, setting("has_published_tasks")],
) -> PaperTable:
    require(tau_scores, _LACK)
    if not is_published:
        raise Skipped("tau-rec's leaderboard is about its own films, tasks and policy.")
    rows = [(agent, *values) for agent, values in LEADERBOARD.items()]
    columns = {"Published agent": text_cell("agent")}
    columns |= {f"pass^{k}": number_cell(f"pass_{k}", 3) for k in TRIES}
    caption = (
        f"Quoted from tau-rec ({SOURCE}), and not measured here. These agents talked to gpt-5-mini "
        f"in 240 trials of 60 tasks. About the agents of this study: {caveat}"
    )
    return PaperTable(caption, pl.DataFrame(rows, ["agent", *PASSES], orient="row"), columns)


def _headline(tau_scores: pl.DataFrame, tau_comparison: pl.DataFrame) -> str | None:
    if (rows := tau_scores.filter(slice=ALL)).is_empty():
        return None
    best, *others = rows.sort(-pl.col("pass_1"), "agent").to_dicts()
    sentences = [f"On tau-rec, {best['agent']} succeeds in {best['pass_1']:.1%} of {_size(rows)}."]
    two = [row["agent"] for row in (best, *others[:1])]
    pairs = tau_comparison.filter(pl.col("a").is_in(two), pl.col("b").is_in(two), metric="pass_1")
    for gap in pairs[
        "conclusion", "difference", "difference_low", "difference_high", "p_holm"
    ].rows():
        sentences.append(Gap(*gap).as_lead_over(f"the next, {two[1]},"))
    return " ".join(sentences)


def _transcripts(
    tau_tasks: pl.DataFrame,
    tau_trials: pl.DataFrame,
    tau_messages: pl.DataFrame,
    benchmark: TheBenchmark,
) -> Widget:
    """Make the browser of trials. Results of tools recur, so each is stored once, by its number."""
    titles = {id: film["title"] for id, film in benchmark.films.by_id.items()}
    data: dict[str, Any] = {"tau-tasks": {row["case_index"]: row for row in tau_tasks.to_dicts()}}
    for (agent,), messages in tau_messages.group_by("agent", maintain_order=True):
        results: dict[str, int] = {}
        trials = {
            (row["case_index"], row["repeat"]): row
            | {"said": [], "titles": [titles.get(id, id) for id in row["recommendations"]]}
            for row in tau_trials.filter(agent=agent).to_dicts()
        }
        for row in messages.iter_rows(named=True):
            calls = [
                [s["step"], s["input"], results.setdefault(s["output"], len(results)), s["outcome"]]
                for s in row["steps"] or ()
                if s["kind"] == TOOL
            ]
            if trial := trials.get((row["case_index"], row["repeat"])):
                trial["said"].append([row["role"], row["content"], calls])
        data[f"tau:{agent}"] = {"trials": list(trials.values()), "results": list(results)}
    values = {"agents": distinct(tau_trials, "agent")}
    return Widget(_TEMPLATES / "trials.html", values, _TEMPLATES / "trials.js", data)


def _print_scores(out: Console, builder: Builder) -> None:
    if (rows := builder.gather(tau_scores).filter(slice=ALL)).is_empty():
        return
    columns = {"agent": text_cell("agent"), **_passes(rows)}
    print_table(out, f"tau-rec: {_size(rows)} for each agent", rows, columns)
    out.print(_headline(rows, builder.gather(tau_comparison)))
    if n_timeouts := rows["n_timeouts"].sum():
        out.print(f"{n_timeouts} trials ended as timeouts. `tau_trials` says at which limit.")
    if ceilings := _ceilings(builder.gather(tau_tasks)):
        out.print(ceilings)


_SECTION = ReportSection(
    "Agents", 70, _transcripts, needs_cases=False, exists_in=lambda study: study.tau_rec
)
_SHARED: dict[str, Any] = {"cells": False, "section": _SECTION}
SCORES_TOPIC = Topic("tau_scores", _scores_table, place=400, **_SHARED)
SLICES_TOPIC = Topic(
    "tau_difficulty", _slices_table, _figure, "Success by difficulty", place=401, **_SHARED
)
EFFORT_TOPIC = Topic("tau_effort", _effort_table, place=402, **_SHARED)
COMPARISON_TOPIC = Topic("tau_comparison", _comparison_table, place=403, **_SHARED)
PUBLISHED_TOPIC = Topic("tau_published", _published_table, place=404, **_SHARED)
HEADLINE = Headline(_headline, _SECTION, place=50)
SUMMARY = SummaryLines(results=_print_scores)
