"""The tables of tau-rec's results: each trial's reward, each agent's figures, and their tests."""

import json
from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import Annotated, Any

import numpy as np
import polars as pl

from crs_assets.columns import CASE, REPEAT, flag, integer, number, text, texts, with_interval
from crs_assets.core.needs import FromSetup, Given
from crs_assets.core.part_inputs import Gathered, Parts
from crs_assets.core.step import step
from crs_assets.core.storage.formats import Table
from crs_assets.core.storage.store import Part
from crs_assets.evaluation.estimates import Measured, ratio, units_of
from crs_assets.evaluation.pass_k import pass_k
from crs_assets.evaluation.verdicts import Verdicts
from crs_assets.llm.replies import total_cost
from crs_assets.recommenders.conversations import ASSISTANT, USER
from crs_assets.recommenders.trace import ASK
from crs_assets.study.partitionings import only_if
from crs_assets.tau_rec.dataset import Benchmark
from crs_assets.tau_rec.published import TRIES
from crs_assets.tau_rec.scoring import TIMEOUT, Trial
from crs_assets.tau_rec.steps import AGENT, BY_AGENT, TheBenchmark
from crs_assets.tau_rec.tools import Called
from crs_assets.tau_rec.trial import TOOL
from crs_assets.tau_rec.wording import REJECTED

ALL = "all"
DIFFICULTIES, COMPLEXITIES = ("volunteer", "mixed", "hidden"), ("simple", "medium", "complex")
PASSES = [f"pass_{k}" for k in TRIES]
TAU_TRIALS = Table(
    "tau_trials",
    "How each trial of tau-rec ended, and its reward.",
    {
        **AGENT,
        **CASE,
        **REPEAT,
        "task_id": text("The task's id in the benchmark"),
        "difficulty": text("volunteer, mixed or hidden"),
        "complexity": text("simple, medium or complex"),
        "stop_reason": text("recommended, abstained or timeout"),
        "limit": text("Of a timeout: steps, tool calls or context"),
        "recommendations": texts("The ids that `recommend` was given, in order"),
        "reward": flag("Whether the conditions are met and the policy is kept"),
        "meets_conditions": flag("Whether the last film meets all, or the abstention is right"),
        "keeps_policy": flag("Whether none of the task's rules is broken"),
        "broken_conditions": texts("The conditions that the last film breaks"),
        "broken_rules": texts("The task's rules that are broken"),
        "tool_calls": integer("The calls of tools"),
        "repeated_calls": integer("Those that repeat an earlier call exactly"),
        "failed_calls": integer("Those that returned an error"),
        "messages": integer("The agent's messages before its last step, without the greeting"),
        "rejections": integer("The person's messages that refuse a proposal"),
        "latency": number("The seconds that the agent's calls of models took when they were made"),
        "cost": number("What the agent's and the person's calls cost in US dollars"),
    },
)
_MEANS = {
    "meets_conditions": "The share of trials that meet the conditions",
    "keeps_policy": "The share that keep the policy",
    "tool_calls": "The mean number of tool calls in a trial",
    "messages": "The mean number of the agent's messages before its last step",
    "rejections": "The mean number of refused proposals",
}
TAU_SCORES = Table(
    "tau_scores",
    "Each agent's figures on tau-rec, over all tasks and by their difficulty and complexity.",
    {
        **AGENT,
        "slice": text("all, or a difficulty or a complexity"),
        "n_tasks": integer("The tasks"),
        "n_trials": integer("The trials of all those tasks"),
        **{
            name: column
            for k in TRIES
            for name, column in with_interval(
                f"pass_{k}", f"The chance that all of {k} tries succeed. Null with fewer repeats"
            ).items()
        },
        **{n: c for name, about in _MEANS.items() for n, c in with_interval(name, about).items()},
        "median_tool_calls": number("The median number of tool calls in a trial"),
        "repeated_share": number("The share of tool calls that repeat an earlier one exactly"),
        "n_timeouts": integer("The trials that ended without `recommend`"),
        "latency": number("The mean seconds of the agent's calls of models in a trial"),
        "cost": number("What all those trials cost in US dollars; null if a price is unknown"),
    },
)
TAU_COMPARISON = Table(
    "tau_comparison",
    "Each two agents compared in pass^k.",
    {
        "a": text("The agent with the higher value"),
        "b": text("The other agent"),
        "metric": text("pass_1, pass_2 or pass_4"),
        "n_tasks": integer("The tasks, which are the same for both"),
        **with_interval("difference", "a minus b, paired by task"),
        "p_value": number("Two-sided"),
        "p_holm": number("After Holm's correction over all pairs of agents in this metric"),
        "conclusion": text("shown, if planned or not shown, as in `crs compare`"),
    },
)


@step(TAU_TRIALS, "converse", BY_AGENT, needs_cases=False)
def tau_trials(tau_messages: pl.DataFrame, benchmark: TheBenchmark) -> pl.DataFrame:
    trials = tau_messages.partition_by("case_index", "repeat", maintain_order=True)
    return TAU_TRIALS.frame([_trial_row(rows.to_dicts(), benchmark) for rows in trials])


def _trial_row(messages: list[dict[str, Any]], benchmark: Benchmark) -> dict[str, Any]:
    greeting, *others = messages
    task, of_agent = (
        benchmark.tasks[greeting["case_index"]],
        [m for m in others if m["role"] == ASSISTANT],
    )
    steps = [step for message in of_agent for step in message["steps"] or ()]
    calls = [
        Called(step["step"], json.loads(step["input"]), json.loads(step["output"]))
        for step in steps
        if step["kind"] == TOOL
    ]
    trial = Trial(
        task, benchmark.films, calls, [m["content"] for m in of_agent if m["content"].strip()]
    )
    before_the_end = of_agent if trial.stop_reason == TIMEOUT else of_agent[:-1]
    distinct = {json.dumps([call.name, call.arguments], sort_keys=True) for call in calls}
    return {
        "case_index": greeting["case_index"],
        "repeat": greeting["repeat"],
        "task_id": task.id,
        "difficulty": task.reveal_difficulty,
        "complexity": task.complexity,
        "stop_reason": trial.stop_reason,
        "limit": messages[-1]["limit"],
        "recommendations": trial.recommendations,
        "reward": trial.reward,
        "meets_conditions": trial.meets_conditions,
        "keeps_policy": not trial.broken_rules,
        "broken_conditions": trial.broken_conditions,
        "broken_rules": trial.broken_rules,
        "tool_calls": len(calls),
        "repeated_calls": len(calls) - len(distinct),
        "failed_calls": sum(call.has_failed for call in calls),
        "messages": sum(bool(message["content"].strip()) for message in before_the_end),
        "rejections": sum(REJECTED in m["content"] for m in others if m["role"] == USER),
        "latency": sum(step["latency"] or 0.0 for step in steps if step["kind"] == ASK),
        "cost": total_cost([message["cost"] for message in messages]),
    }


def in_slice(trials: pl.DataFrame, name: str) -> pl.DataFrame:
    is_in_it = (pl.col("difficulty") == name) | (pl.col("complexity") == name)
    return trials if name == ALL else trials.filter(is_in_it)


def measures_of(trials: pl.DataFrame) -> dict[str, Measured]:
    """Measure one agent on each task, so that intervals and tests count tasks, and not trials."""
    totals = pl.col("reward").sum(), pl.len(), pl.col(*_MEANS).mean()
    tasks = trials.group_by("task_id", maintain_order=True).agg(totals)
    units = units_of(tasks["task_id"])
    measures = {f"pass_{k}": pass_k(tasks["reward"].to_list(), tasks["len"], k) for k in TRIES}
    for name in _MEANS:
        is_a_share = trials.schema[name] == pl.Boolean
        perfect = 1.0 if is_a_share else float(np.max(tasks[name].to_numpy()))
        measures[name] = Measured.mean(
            tasks[name], units, perfect=perfect, lower_is_better=not is_a_share
        )
    return measures


def figures_of(trials: pl.DataFrame) -> dict[str, Any]:
    """Sum up some trials of one agent, as the columns of `tau_scores`."""
    return {
        "n_tasks": trials["task_id"].n_unique(),
        "n_trials": trials.height,
        **{
            k: v
            for name, each in measures_of(trials).items()
            for k, v in each.columns(name).items()
        },
        "median_tool_calls": trials["tool_calls"].median(),
        "repeated_share": ratio(trials["repeated_calls"].sum(), trials["tool_calls"].sum()),
        "n_timeouts": trials.filter(stop_reason=TIMEOUT).height,
        "latency": trials["latency"].mean(),
        "cost": total_cost(trials["cost"].to_list()),
    }


@step(TAU_SCORES, "converse", BY_AGENT, needs_cases=False)
def tau_scores(tau_trials: pl.DataFrame) -> pl.DataFrame:
    slices = {name: in_slice(tau_trials, name) for name in (ALL, *DIFFICULTIES, *COMPLEXITIES)}
    rows = [{"slice": name} | figures_of(rows) for name, rows in slices.items() if rows.height]
    return TAU_SCORES.frame(rows)


@step(TAU_COMPARISON, "report", only_if(lambda study: len(study.agents) > 1), needs_cases=False)
def tau_comparison(
    trials: Annotated[Parts, Gathered(tau_trials)],
    agents: Annotated[list[str], FromSetup(lambda study: Given("agents", list(study.agents)))],
) -> pl.DataFrame:
    measured, rows = {key: measures_of(rows) for (key,), rows in trials.items()}, []
    for metric in PASSES:
        verdicts = verdicts_in(metric, measured, agents)
        for a, b in combinations(measured, 2):
            if (found := verdicts.compare((a,), (b,))) and found.difference < 0:
                a, b, found = b, a, verdicts.compare((b,), (a,))
            if found:
                ends = {"difference_low": found.low, "difference_high": found.high}
                tested = {
                    k: vars(found)[k] for k in ("difference", "p_value", "p_holm", "conclusion")
                }
                rows.append(
                    {"a": a, "b": b, "metric": metric, "n_tasks": found.n_cases} | ends | tested
                )
    return TAU_COMPARISON.frame(rows)


def verdicts_in(
    metric: str, measured: Mapping[str, Mapping[str, Measured]], agents: Iterable[str]
) -> Verdicts[Part]:
    """Compare agents in one metric. Holm's correction covers those without results too."""
    return Verdicts({(key,): measured.get(key, {}).get(metric) for key in agents})
