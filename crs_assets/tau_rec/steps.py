"""The tables of tau-rec's tasks, and of each agent's messages and tool calls."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any, cast

import polars as pl

from crs_assets.columns import CASE, REPEAT, flag, integer, number, text, texts
from crs_assets.core.checks import Finding, check
from crs_assets.core.needs import LOCATE, Derived, FromSetup, Given, Need, setting
from crs_assets.core.part_inputs import rows_of
from crs_assets.core.step import Partitioning, step
from crs_assets.core.storage.formats import Table
from crs_assets.evaluation.traces import (
    STEPS_OF_A_MESSAGE,
    conversation_traces,
    steps_by_message,
    unnested_steps,
)
from crs_assets.recommenders.conversations import USER, Held, hold
from crs_assets.recommenders.trace import ASK
from crs_assets.study.components.assets import Locator, OwnInputs
from crs_assets.study.partitionings import only_if
from crs_assets.tau_rec.dataset import Benchmark, TauRec
from crs_assets.tau_rec.scoring import chance_of_success
from crs_assets.tau_rec.study import TauRecSpec, TauRecStudy
from crs_assets.tau_rec.tasks import films_meeting
from crs_assets.tau_rec.tools import Films
from crs_assets.tau_rec.trial import Trials

AGENT = {"agent": text("The agent's key in the study")}
BY_AGENT = Partitioning({"agent": lambda study: list(study.agents)}, job="simulate")
IF_TAU_REC = only_if(lambda study: study.tau_rec)
TAU_TASKS = Table(
    "tau_tasks",
    "The tasks of tau-rec that the study runs.",
    {
        "case_index": integer("The task's position among all tasks, from 0"),
        "task_id": text("The task's id in the benchmark"),
        "difficulty": text("How its conditions are revealed: volunteer, mixed or hidden"),
        "complexity": text("simple, medium or complex, by the number of conditions"),
        "is_impossible": flag("Whether no film meets it, so that an agent must abstain"),
        "conditions": texts("Each condition, and when the person reveals it"),
        "services": texts("The person's streaming services. Without any, all films are available"),
        "rules": texts("The rules of the policy that are checked"),
        "solutions": texts("The ids of the films that meet the conditions, by our own check"),
        "chance_volunteer": number(
            "The calculated chance of a careful agent that knows the catalogue, the services and "
            "the volunteered conditions, and picks at random among the films that fit"
        ),
        "chance_on_ask": number("The same, if it knows the `on_ask` conditions too"),
    },
)
TAU_MESSAGES = Table(
    "tau_messages",
    "Every message of every trial of tau-rec, with the steps that led to it.",
    {
        **AGENT,
        **CASE,
        **REPEAT,
        "message_index": integer("The message's place in its trial. The fixed greeting has 0"),
        "role": text("user for the person, and assistant for the agent"),
        "content": text("The text"),
        "cost": number("What the calls behind it cost in US dollars; null if a price is unknown"),
        "limit": text("On a trial's last message: steps, tool calls or context, if that ended it"),
        **STEPS_OF_A_MESSAGE,
    },
)
TAU_TRACES = conversation_traces("tau_traces", AGENT)

_NOT_WHOLE = {
    "truncated": "cut off. Raise `max_tokens` or `thinking_tokens`",
    "cut_prompt": "given to a prompt that the server cut short. Raise its context length",
    "filtered": "withheld by a content filter",
    "empty": "empty",
}
"""The statuses of a model's replies that a trial takes as they are, though they are not whole."""

DATASET = setting("dataset")
BENCHMARK: Need[Benchmark] = Derived(TauRec.read, DATASET, LOCATE)
TASK_INDEXES: Need[list[int]] = setting("task_indexes")
TheBenchmark = Annotated[Benchmark, BENCHMARK]


def _films_of(benchmark: Benchmark) -> Films:
    return benchmark.films


def trials_of(study: TauRecStudy, agent: str) -> Need[Trials]:
    """The need for what holds one agent's trials. Only the person is offered the films."""
    spec = cast(TauRecSpec, study.tau_rec)
    person = spec.person.speaker({"films": Derived(_films_of, BENCHMARK)})
    limits = Given("max_steps", spec.max_steps), Given("max_tool_calls", spec.max_tool_calls)
    # The speakers' own settings have the same names, so this tells apart who has which.
    roles = Given("speakers", None, {"agent": spec.agents[agent], "person": spec.person})
    return Derived(_trials, roles, BENCHMARK, spec.agents[agent].speaker(), person, *limits)


def _trials(roles: None, *arguments: Any) -> Trials:
    return Trials(*arguments)


def _of_section(study: TauRecStudy, key: str) -> Need[Any]:
    return Given(f"tau_rec.{key}", getattr(study.tau_rec, key))


@step(TAU_TASKS, "data", IF_TAU_REC, needs_cases=False)
def tau_tasks(benchmark: TheBenchmark, chosen: Annotated[list[int], TASK_INDEXES]) -> pl.DataFrame:
    def row(index: int) -> dict[str, Any]:
        task, films = benchmark.tasks[index], benchmark.films
        return {
            "case_index": index,
            "task_id": task.id,
            "difficulty": task.reveal_difficulty,
            "complexity": task.complexity,
            "is_impossible": task.no_valid_recommendation,
            "conditions": [f"{condition} ({condition.reveal})" for condition in task.conditions],
            "services": task.user_services,
            "rules": task.policy_flags,
            "solutions": [film["id"] for film in films_meeting(task.conditions, films.all)],
            "chance_volunteer": chance_of_success(task, films, ["volunteer"]),
            "chance_on_ask": chance_of_success(task, films, ["volunteer", "on_ask"]),
        }

    return TAU_TASKS.frame(list(map(row, chosen)))


def _has_an_answer_key(study: TauRecStudy) -> bool:
    return isinstance(study.dataset, TauRec) and study.dataset.has_an_answer_key


@check(tau_tasks, is_error=True, exists_in=_has_an_answer_key)
def tau_answer_key(
    benchmark: TheBenchmark, dataset: Annotated[TauRec, DATASET], locate: Locator
) -> Finding:
    """Our check of the conditions finds the films of tau-rec's answer key, in every task."""
    key, tasks = dataset.read_answers(locate), benchmark.tasks
    found = {
        t.id: {film["id"] for film in films_meeting(t.conditions, benchmark.films.all)}
        for t in tasks
    }
    others = [id for id, films in found.items() if films != key.get(id)]
    n_equal = len(tasks) - len(others)
    summary = (
        f"Our check of the conditions equals the answer key in {n_equal} of {len(tasks)} tasks."
    )
    return Finding(summary, others)


@step(TAU_MESSAGES, "converse", BY_AGENT, version="1", needs_cases=False)
def tau_messages(
    trials: Annotated[Trials, lambda study, part: trials_of(study, part[0])],
    chosen: Annotated[list[int], TASK_INDEXES],
    repeats: Annotated[int, FromSetup(_of_section, ("repeats",))],
    seed: Annotated[int, FromSetup(_of_section, ("seed",))],
    inputs: OwnInputs,
) -> pl.DataFrame:
    held = hold(
        trials.hold,
        chosen,
        repeats=repeats,
        seed=seed,
        at_once=inputs.setup.tau_rec.trials_at_once,
        journal=inputs.unfinished_work(),
        progress=inputs.progress,
    )
    return messages_table(held)


def messages_table(trials: Sequence[Held]) -> pl.DataFrame:
    rows = [
        {"case_index": held.case_index, "repeat": held.repeat, "message_index": at, "steps": steps}
        | {name: message[name] for name in ("role", "content", "cost")}
        | {"limit": held.result if message is held.messages[-1] else None}
        for held in trials
        for at, (message, steps) in enumerate(
            zip(held.messages, steps_by_message(held), strict=True)
        )
    ]
    return TAU_MESSAGES.frame(rows)


@check(tau_messages, exists_in=lambda study: study.tau_rec and study.live_models)
def tau_whole_replies(messages: Annotated[pl.DataFrame, rows_of(tau_messages)]) -> Finding:
    """No reply of a model, as the agent or as the person, is cut off, filtered or empty."""
    counts = Counter(
        (f"the person of {agent}" if role == USER else agent, step["outcome"])
        for agent, role, steps in messages["agent", "role", "steps"].rows()
        for step in steps or ()
        if step["kind"] == ASK
    )
    faulty = {key: n for key, n in counts.items() if key[1] in _NOT_WHOLE}
    summary = f"{sum(faulty.values()):,} of the models' {counts.total():,} replies are not whole."
    return Finding(summary, [f"{who}, {n:,} {_NOT_WHOLE[why]}" for (who, why), n in faulty.items()])


@step(TAU_TRACES, "converse", BY_AGENT, needs_cases=False)
def tau_traces(tau_messages: pl.DataFrame) -> pl.DataFrame:
    return unnested_steps(TAU_TRACES, tau_messages)
