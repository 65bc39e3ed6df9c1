"""What a run would ask of live models, and what stands in its way, before anything is spent."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import cast

from crs_assets.conversation.plans import (
    PlannedTalk,
    conversations_to_hold,
    models_called,
    needs_of_a_plan,
)
from crs_assets.conversation.replies import replies
from crs_assets.conversation.simulation import simulated_turns
from crs_assets.core.builder import Builder
from crs_assets.core.graph import Graph
from crs_assets.core.preview import Preview
from crs_assets.core.progress import Progress
from crs_assets.core.step import Node
from crs_assets.errors import InputError, Skipped
from crs_assets.evaluation.responses import REPEATED_QUERIES, responses, stability_responses
from crs_assets.finetuning.steps import adapters
from crs_assets.judges.plans import cells_of_judges
from crs_assets.llm.asking import CallEstimate, LiveModel, Plan
from crs_assets.llm.language_model import LanguageModel, Live, PlannedRanker
from crs_assets.recommenders.answers import as_asked
from crs_assets.recommenders.dry_run import DryRun
from crs_assets.recommenders.rankers.python import PluginRanker
from crs_assets.recommenders.rehearsals import RehearsedPart, parts_to_rehearse, rehearsed_parts
from crs_assets.study.components.assets import CATALOG, QUERIES
from crs_assets.study.components.queries import Query
from crs_assets.study.components.ranker import Cell
from crs_assets.study.partitionings import repeat_cell, run_cell, why_absent
from crs_assets.study.uses import UsesOthers

_MAY_CALL_A_MODEL = responses, stability_responses, replies, simulated_turns


@dataclass(frozen=True)
class PlannedCell:
    cell: Cell
    estimate: CallEstimate | None
    """The cell's calls and cost, or None if its prompts depend on stale weights."""
    awaits: str | None = None
    """The key of an adapter that the cell needs and that is still to be made."""
    warnings: Sequence[str] = ()


def cells_to_run(builder: Builder, wanted: Collection[Node]) -> dict[Node, Cell]:
    """The cells whose answers are missing or stale."""
    return {
        (step, part): cell
        for step, cell_at in ((responses, run_cell), (stability_responses, repeat_cell))
        for part in builder.graph.parts(step)
        if (step, part) in wanted
        and not why_absent(builder.study, cell := cell_at(builder.study, part))
        and not builder.fresh(step, part)
        and not builder.migration.has(step, part)
    }


def live_models(builder: Builder, cell: Cell) -> list[LiveModel]:
    """The language models that a cell calls: its own model, or those that its class uses."""
    specs = cell.model.live_models if isinstance(cell.model, UsesOthers) else [cell.model]
    needs = (Live(spec) for spec in specs if isinstance(spec, LanguageModel))
    return [as_asked(builder.get(need), cell.repeats) for need in needs]


def check_models(builder: Builder, wanted: Collection[Node]) -> None:
    cells = [*cells_to_run(builder, wanted).values(), *conversing_cells(builder, wanted)]
    if problems := obstacles(builder, cells):
        raise InputError("\n".join(problems))


def conversing_cells(builder: Builder, wanted: Collection[Node]) -> list[Cell]:
    """A cell of each language model that missing replies, simulations or judgements will call."""
    study, keys = builder.study, dict[str, None]()
    for step, (key,) in conversations_to_hold(builder, wanted):
        keys |= dict.fromkeys(models_called(study, step, key))
    keys |= dict.fromkeys(key for each in parts_to_rehearse(builder, wanted) for key in each.models)
    return [*map(study.any_cell, keys), *cells_of_judges(builder, wanted)]


def obstacles(builder: Builder, cells: Collection[Cell]) -> list[str]:
    """List the problems that would stop these cells' models, such as a missing API key.

    A model that is in the ledger may need no call, and so neither its key nor its GPU. It is
    checked when a call turns out to be missing. On a cluster, its worker does that.
    """
    found: dict[str, list[str]] = defaultdict(list)
    for cell in cells:
        is_reported = any(cell.model_key in keys for keys in found.values())
        try:
            for model in () if is_reported else live_models(builder, cell):
                is_checked_later = model.series.has_begun or builder.home.cluster_file.exists()
                check = model.check_price if is_checked_later else model.check_ready
                check()
        except InputError as error:
            found[str(error)].append(cell.model_key)
    return [f"{', '.join(keys)}: {problem}" for problem, keys in found.items()]


def is_free(graph: Graph, node: Node) -> bool:
    """Tell whether making a part calls no language model and trains no adapter or generator."""
    step = node[0]
    calls_a_model = step.partitioning.has_cells or may_call_a_model(graph, node)
    return not (calls_a_model or step is adapters or step.stage in ("generate", "converse"))


def may_call_a_model(graph: Graph, node: Node) -> bool:
    return any(isinstance(need, Live) for need in graph.requirements_of(*node).declared)


def prepare(preview: Preview, wanted: Collection[Node], progress: Progress) -> None:
    """Make the free parts that an estimate needs, to find stale weights, answers and prompts."""
    graph, may_make = preview.graph, partial(is_free, preview.graph)
    nodes = [node for node in graph.nodes() if node in wanted]
    live = [
        node for node, cell in cells_to_run(preview, wanted).items() if cell.model.calls_a_model
    ]
    for step, (key,) in conversations_to_hold(preview, wanted):
        for ref in graph.requirements(*needs_of_a_plan(preview.study, step, key)).refs:
            preview.prepare(graph.node(ref), may_make, progress)
    for each in rehearsed_parts(preview, wanted):
        if each.models:
            preview.prepare(each.node, may_make, progress)
    for step, part in nodes:
        is_expensive = step.is_trained or step in _MAY_CALL_A_MODEL
        if (step, part) in live or (is_expensive and preview.store(step).has(part)):
            preview.prepare((step, part), may_make, progress)


def estimates(builder: Builder, cells: dict[Node, Cell]) -> Iterator[PlannedCell]:
    counted: dict[str | None, set[str]] = {}
    for node, cell in cells.items():
        gaps = {step for step, _ in builder.gaps(*node)}
        if not cell.model.calls_a_model or gaps - {adapters}:
            yield PlannedCell(cell, None if cell.model.calls_a_model else CallEstimate())
            continue
        try:
            queries = builder.get(REPEATED_QUERIES if cell.repeats else QUERIES)
        except Skipped:
            continue
        awaits = next((part[0] for _, part in builder.gaps(*node)), None)
        # Until they are made, all adapters look alike to the ledger.
        plan = Plan(counted.setdefault(awaits, set()), is_new=bool(awaits))
        try:
            if isinstance(cell.model, LanguageModel):
                ranker = cast(PlannedRanker, builder.get(cell))
                estimate = ranker.estimate(queries, cell.repeats, plan)
            else:
                estimate = rehearsed(builder, cell, queries, plan).estimate()
        except Skipped as reason:
            estimate = CallEstimate()
            plan.warnings.append(
                f"A run skips {'such repeats' if cell.repeats else 'it'}. {reason}"
            )
        yield PlannedCell(cell, estimate, awaits, plan.warnings)


def planned_rehearsals(builder: Builder, parts: Sequence[RehearsedPart]) -> Iterator[PlannedTalk]:
    """Count the calls to each model in these parts. A call that two of them make counts once."""
    counted = set[str]()
    for rehearsal, (step, part), _, models in (each for each in parts if each.models):
        dry_run = rehearsal.rehearse(builder, part, plan := Plan(counted, is_new=False), None)
        for model in models:
            estimate = dry_run.estimate(model)
            yield PlannedTalk(model, part[0], step.label(part), estimate, plan.warnings)


def rehearsed(builder: Builder, cell: Cell, queries: Sequence[Query], plan: Plan) -> DryRun:
    """Run a cell's class without buying a reply, to find out what it would ask."""
    dry_run = DryRun(plan, cell.repeats, builder.get(CATALOG).titles)
    ranker: PluginRanker = dry_run.constructed(lambda: builder.get(cell))
    ranker.rehearse(queries, dry_run)
    return dry_run
