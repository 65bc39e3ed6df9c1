"""A dry run for `crs plan`: the calls that a run would make, their cost and their prompts."""

import re
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass
from itertools import chain
from typing import Any

from rich.console import Console
from rich.progress import track

from crs_assets.conversation.plans import (
    PlannedTalk,
    conversations_to_hold,
    planned_talks,
    uncounted_calls,
)
from crs_assets.conversation.simulation import simulated_turns
from crs_assets.conversation.study import ConversationStudy
from crs_assets.core.builder import Builder
from crs_assets.core.preview import Preview
from crs_assets.core.printing import Printable, console, plain_table, printable
from crs_assets.core.settings.plugins import Plugin
from crs_assets.core.step import Node
from crs_assets.core.storage.home import Home
from crs_assets.core.storage.store import WHOLE
from crs_assets.core.upgrade_gate import HOW_TO_AGREE
from crs_assets.errors import InputError
from crs_assets.evaluation.responses import responses
from crs_assets.finetuning.steps import adapters
from crs_assets.judges.plans import (
    ABOUT_STAND_INS,
    PlannedJudge,
    own_classes_to_run,
    planned_judges,
    prompts_of_judges,
)
from crs_assets.llm.asking import CallEstimate, Plan
from crs_assets.llm.budget import Budget, dollars
from crs_assets.llm.hosted.batch_collection import about_open_batches
from crs_assets.recommenders.dry_run import METHOD
from crs_assets.recommenders.own_class import OwnClass
from crs_assets.recommenders.rankers.llm import LiveRanker
from crs_assets.recommenders.rehearsals import parts_to_rehearse, rehearsed_parts
from crs_assets.recommenders.retrieval import pools
from crs_assets.requests.generating import requests, reworder_of
from crs_assets.runs.estimates import (
    PlannedCell,
    cells_to_run,
    conversing_cells,
    estimates,
    is_free,
    live_models,
    may_call_a_model,
    obstacles,
    planned_rehearsals,
    prepare,
    rehearsed,
)
from crs_assets.runs.graph import builder_of
from crs_assets.runs.selection import Selection
from crs_assets.runs.upgrading import held_parts
from crs_assets.runs.upkeep import publish
from crs_assets.study.components.assets import QUERIES
from crs_assets.study.loading import load_study
from crs_assets.study.partitionings import run_cell, why_absent
from crs_assets.study.study import temperature_key
from crs_assets.study.uses import UsesOthers

_HEADINGS = ("calls", "stored", "tokens in", "tokens out", "cost")
_CLIENTS = re.compile(
    "openai|anthropic|litellm|ollama|groq|cohere|mistralai|together|boto3|google|vertexai|dspy|"
    r"langchain\w*|llama_index|pydantic_ai|requests|httpx|aiohttp|urllib3?|http|socket|subprocess"
)
"""The top-level modules through which code commonly reaches a model's server."""


@dataclass(repr=False)
class CostEstimate(Printable):
    """The calls, tokens and cost of what a run still has to ask. It prints as `crs plan` does."""

    warnings: list[str]
    """What may go wrong in the run, such as a missing key or a prompt that is too long."""
    _builder: Builder
    _cells: list[PlannedCell]
    _simulations: list[PlannedTalk]
    _wanted: set[Node]
    _judges: list[PlannedJudge]

    @property
    def rows(self) -> list[dict[str, object]]:
        """A row for each cell that is still to run, and for each simulation and judge."""
        rows = [*map(_as_row, self._cells), *map(_simulation_row, self._simulations)]
        return [*rows, *map(_judge_row, self._judges)]

    def print(self, out: Console) -> None:
        _print_plan(out, self._builder, self._cells, self._simulations, self._wanted, self._judges)
        for warning in self.warnings:
            out.print(f"! {warning}", style="yellow")


def open_preview(reference: str, selection: Selection) -> tuple[Preview, set[Node]]:
    """Open a study for a dry run, and find the selected parts. A model must have a known price."""
    builder = Preview(builder_of(load_study(reference), Home.from_environment()))
    wanted = selection.wanted(builder.graph)
    for note in publish(builder):
        console(stderr=True).print(f"! {note}", style="yellow")
    for cell in (*cells_to_run(builder, wanted).values(), *conversing_cells(builder, wanted)):
        for model in live_models(builder, cell):
            model.check_price()
    return builder, wanted


def estimate_cost(reference: str, selection: Selection) -> CostEstimate:
    builder, wanted = open_preview(reference, selection)
    log = console(stderr=True)
    with log.status("preparing") as status:

        def show(done: int, total: int, detail: str = "") -> None:
            status.update(f"preparing: {done:,} of {total:,} {detail}")

        prepare(builder, wanted, show)
    builder.machine.release()
    if reworder_of(builder.study) and not builder.prepare(
        (requests, WHOLE), lambda node: node[0] is not requests
    ):
        raise InputError(
            "The prompts depend on the reworded requests, and a plan calls no model. Make those "
            f"first, at one call each and within `budget`: crs run {reference} --select requests"
        )
    cells = cells_to_run(builder, wanted)
    shown = {"console": log, "transient": True, "disable": not log.is_terminal}
    planned = list(track(estimates(builder, cells), "counting tokens", len(cells), **shown))  # type: ignore[arg-type]
    simulations = list(planned_talks(builder, wanted))
    simulations += planned_rehearsals(builder, parts_to_rehearse(builder, wanted))
    judges = list(planned_judges(builder, wanted))
    warnings = [
        *_retraining(builder),
        *_upgrade(builder, wanted),
        *_too_long(planned),
        *dict.fromkeys(f"{each.cell.model_key}: {w}" for each in planned for w in each.warnings),
        *dict.fromkeys(f"{each.place}: {w}" for each in simulations for w in each.warnings),
        *dict.fromkeys(f"{each.judge}: {w}" for each in judges for w in each.warnings),
        *uncounted_calls(builder, wanted),
        *_of_pools_and_training(builder, wanted),
        *_calling_out(builder, wanted),
        *obstacles(builder, [*cells.values(), *conversing_cells(builder, wanted)]),
    ]
    return CostEstimate(warnings, builder, planned, simulations, wanted, judges)


def _print_plan(
    out: Console,
    builder: Builder,
    planned: list[PlannedCell],
    simulations: list[PlannedTalk],
    wanted: Collection[Node],
    judges: list[PlannedJudge],
) -> None:
    users_code = list(dict.fromkeys(key for key, _ in _code_to_run(builder, wanted)))
    uncounted = any(_of_pools_and_training(builder, wanted))
    live = [each for each in planned if each.cell.model.calls_a_model]
    rows = [(each.cell.model_key, _where(each), each.estimate) for each in live]
    rows += [(each.model, each.place, each.estimate) for each in simulations]
    rows += [(each.models, f"{each.judge} on {each.pipeline}", each.estimate) for each in judges]
    total = CallEstimate.total([estimate or CallEstimate(cost=None) for *_, estimate in rows])
    if rows:
        table = plain_table("model", "cell", *_HEADINGS)
        for column in table.columns[2:]:
            column.justify = "right"
        for model, place, estimate in rows:
            table.add_row(model, place, *_figures(estimate))
        table.add_section()
        table.add_row("total", "", *_figures(total))
        out.print(table)
        out.print(
            "Stored calls are in the ledger already. Each other is counted at its longest answer, "
            "with all of its allowance for thinking."
        )
    else:
        out.print("No calls are counted." if users_code or uncounted else "No calls are needed.")
    if any(isinstance(each.cell.model, UsesOthers) for each in live):
        out.print(METHOD)
    if users_code:
        out.print(
            f"These run your own code: {', '.join(users_code)}. Only the calls that it makes "
            "through `uses` are counted, stored and held to `budget`."
        )
    methods = [each.rehearsal.method for each in parts_to_rehearse(builder, wanted) if each.models]
    for method in dict.fromkeys(methods):
        out.print(method)
    if simulations and conversations_to_hold(builder, wanted):
        out.print(
            "Replies and simulations are counted on made-up answers, as if no conversation ended "
            "early and no call were stored."
        )
    if any(each.has_stand_ins for each in judges):
        out.print(ABOUT_STAND_INS)
    if batched := dict.fromkeys(e.cell.model_key for e in live if e.cell.model.uses_batches):
        out.print(f"These go through batches, at the batch price: {', '.join(batched)}.")
    if untrained := [
        key for key in builder.study.adapters_in_use if any(each.awaits == key for each in live)
    ]:
        out.print(f"The run first makes these adapters: {', '.join(untrained)}.")
    others = (each.cell.model_key for each in planned if not each.cell.model.calls_a_model)
    if free := [key for key in others if key not in users_code]:
        out.print(f"{len(free)} cells need no model: those of {', '.join(dict.fromkeys(free))}.")
    budget = Budget(builder.home, builder.study.name, builder.study.budget)
    if budget.cap is not None:
        may_stop = budget.spent + (total.cost or 0) > budget.cap
        ending = " The run may reach the budget and stop." if may_stop else ""
        out.print(f"This study has spent {budget.described}.{ending}")
    if batches := about_open_batches(builder.home, builder.study.name):
        out.print(batches)


def _code_to_run(builder: Builder, wanted: Collection[Node]) -> Iterator[tuple[str, Plugin]]:
    """Yield each class of the user's own that a run would call, with the key of its entry."""
    yield from own_classes_to_run(builder, wanted)
    study = builder.study
    entries = [(c.model_key, c.model) for c in cells_to_run(builder, wanted).values()]
    stale = (key for key in study.pools if (pools, (key,)) in wanted)
    entries += [(key, study.pools[key]) for key in stale if not builder.fresh(pools, (key,))]
    entries += [(key, study.entries[key]) for key in study.keys_used_by(*dict(entries).values())]
    for key, entry in entries:
        if isinstance(entry, OwnClass) and entry.runs_users_code:
            yield key, entry.plugin
    for each in parts_to_rehearse(builder, wanted):
        yield from ((key, s.plugin) for key, s in each.speakers.items() if not s.plugin.is_built_in)
    speakers = ConversationStudy.of(study).own_speakers
    for step, (key,) in conversations_to_hold(builder, wanted):
        user = [("simulation", "user")] if step is simulated_turns else []
        for place in speakers.keys() & {("pipelines", key), *user}:
            yield ".".join(place), speakers[place].plugin


def _calling_out(builder: Builder, wanted: Collection[Node]) -> Iterator[str]:
    for plugin in dict.fromkeys(plugin for _, plugin in _code_to_run(builder, wanted)):
        if names := sorted(filter(_CLIENTS.fullmatch, plugin.imported_names)):
            yield (
                f"{plugin} imports {', '.join(names)}, so it could call a model unseen, outside "
                "the ledger and `budget`. Give it the model through `uses` instead."
            )


def _of_pools_and_training(builder: Builder, wanted: Collection[Node]) -> Iterator[str]:
    for step, part in builder.graph.nodes():
        is_due = step.stage in ("training", "retrieval") and (step, part) in wanted
        if (
            is_due
            and may_call_a_model(builder.graph, (step, part))
            and not builder.fresh(step, part)
        ):
            yield (
                f"{step.label(part)} may call a model through `uses`. Those calls, and any that "
                "depend on them, are not counted here, but `budget` holds for them."
            )


def _retraining(builder: Preview) -> Iterator[str]:
    for (step, part), reason in builder.stale_weights.items():
        kept = " The earlier weights will be kept." if step.outlives_its_entry else ""
        yield f"{step.label(part)} is stale, and a run trains it again: {reason}.{kept}"


def _upgrade(builder: Preview, wanted: set[Node]) -> Iterator[str]:
    if wanted.intersection(held_parts(builder)):
        yield (
            "crs-assets or one of its libraries has changed since this study last ran, so a run "
            f"stops before any paid call or long training. {HOW_TO_AGREE}"
        )


def _figures(estimate: CallEstimate | None) -> list[str]:
    if estimate is None:
        return ["after training", *[""] * (len(_HEADINGS) - 2), "unknown"]
    counts = (estimate.calls, estimate.stored, estimate.prompt_tokens, estimate.completion_tokens)
    return [
        *(f"{n:,}" for n in counts),
        "unknown" if estimate.cost is None else dollars(estimate.cost),
    ]


def _too_long(planned: list[PlannedCell]) -> list[str]:
    return [
        f"{each.cell.model_key} × {_where(each)}: {each.estimate.too_long:,} prompts are too long "
        "for the model's context. Use a smaller pool, or take this one out."
        for each in planned
        if each.estimate and each.estimate.too_long
    ]


def _where(planned: PlannedCell) -> str:
    repeats = planned.cell.repeats
    return (
        f"temperature {temperature_key(repeats.temperature)}" if repeats else planned.cell.pool_key
    )


def _as_row(planned: PlannedCell) -> dict[str, object]:
    cell = planned.cell
    temperature = cell.repeats.temperature if cell.repeats else None
    keys = {"model": cell.model_key, "pool": cell.pool_key, "temperature": temperature}
    figures = (
        asdict(planned.estimate) if planned.estimate else dict.fromkeys(asdict(CallEstimate()))
    )
    return keys | figures


def _simulation_row(planned: PlannedTalk) -> dict[str, object]:
    keys = {"model": planned.model, "pool": None, "temperature": None}
    return (
        keys | {"pipeline": planned.pipeline, "calls_of": planned.place} | asdict(planned.estimate)
    )


def _judge_row(planned: PlannedJudge) -> dict[str, object]:
    keys = {"model": planned.models, "pool": None, "temperature": None}
    return keys | {"pipeline": planned.pipeline, "judge": planned.judge} | asdict(planned.estimate)


class Prompts(Printable, list[dict[str, Any]]):
    """What each language model would be sent for one case: its `model`, `pool` and `messages`."""

    def print(self, out: Console) -> None:
        for prompt in self:
            step = f", step {printable(prompt['step'])}" if "step" in prompt else ""
            out.print("{model} × {pool}, case {case_index}".format(**prompt) + step, style="bold")
            for message in prompt["messages"]:
                out.print(f"[{message['role']}]", style="dim")
                out.print("\n".join(map(printable, (message["content"] or "").splitlines())))
            out.print()


def prompts_for(reference: str, selection: Selection, case: int) -> Prompts:
    opened = *open_preview(reference, selection), case
    finders = _prompts, prompts_of_judges, _prompts_of_rehearsals
    if not (prompts := Prompts(chain.from_iterable(find(*opened) for find in finders))):
        raise InputError("--show-prompt: no chosen cell calls a live model.")
    return prompts


def _prompts_of_rehearsals(
    builder: Preview, wanted: Collection[Node], case: int
) -> Iterator[dict[str, Any]]:
    """Yield the first prompt of each step in one case's conversations."""
    for rehearsal, node, _, models in rehearsed_parts(builder, wanted):
        if not models:
            continue
        builder.prepare(node, lambda each: is_free(builder.graph, each))
        asked = rehearsal.rehearse(builder, node[1], Plan(set(), is_new=False), case).questions
        for step in dict.fromkeys(each.step for each in asked):
            first = next(each for each in asked if each.step == step)
            keys = {"model": first.used, "pool": node[1][0], "case_index": case}
            yield keys | {"step": step, "messages": first.prompt}


def _prompts(builder: Preview, wanted: Collection[Node], case: int) -> Iterator[dict[str, Any]]:
    for part in builder.graph.parts(responses):
        cell, node = run_cell(builder.study, part), (responses, part)
        if node not in wanted or not cell.model.calls_a_model or why_absent(builder.study, cell):
            continue
        builder.prepare(node, lambda each: is_free(builder.graph, each))
        for step, other in (gap for gap in builder.gaps(*node) if gap[0] is not adapters):
            raise InputError(f"The prompt depends on {step.label(other)}. Run that first.")
        if case >= len(queries := builder.get(QUERIES)):
            raise InputError(f"--show-prompt: the cases are numbered 0 to {len(queries) - 1}.")
        keys = {"model": cell.model_key, "pool": cell.pool_key, "case_index": case}
        if isinstance(cell.model, UsesOthers):  # Later prompts rest on stored or guessed replies.
            asked = rehearsed(builder, cell, [queries[case]], Plan(set(), is_new=False)).questions
            yield from (keys | {"step": each.step, "messages": each.prompt} for each in asked)
        elif isinstance(ranker := builder.get(cell), LiveRanker):
            yield keys | {"messages": ranker.first_prompt(queries[case])}
