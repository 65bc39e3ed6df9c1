"""What a run does about an upgrade: find out what it would cost, stop, or note the agreement.

The builder itself refuses each purchase and training, however it is run. This module finds all
the refusals before a run starts, so that the user can decide on the whole.
"""

from collections.abc import Collection, Iterator

from crs_assets.conversation.plans import is_rehearsed, planned_talks
from crs_assets.conversation.study import language_models_of
from crs_assets.core.builder import Builder
from crs_assets.core.executor import Executor, Watcher
from crs_assets.core.plan import plan_of, stale_parts
from crs_assets.core.step import Node
from crs_assets.core.upgrade_gate import HOW_TO_AGREE, HeldByUpgrade
from crs_assets.errors import CrsError
from crs_assets.llm.asking import CallEstimate
from crs_assets.llm.budget import dollars
from crs_assets.llm.hosted.batch_collection import about_open_batches
from crs_assets.llm.hosted.litellm_backend import collect_leftover_batches
from crs_assets.llm.language_model import Live
from crs_assets.recommenders.rehearsals import parts_to_rehearse
from crs_assets.runs.estimates import cells_to_run, estimates, planned_rehearsals
from crs_assets.runs.graph import trains_long
from crs_assets.runs.upkeep import refresh_cells


def accept_upgrade(builder: Builder, wanted: Collection[Node]) -> None:
    """Accept an upgrade's cost for the wanted parts only, as the user has seen no other cost."""
    if not builder.gate.is_open:
        builder.gate.hold_only(node for node in held_parts(builder) if node not in wanted)


def release_what_is_up_to_date(builder: Builder) -> None:
    """Release the parts that an upgrade left up to date, so that later edits are not held back."""
    if builder.gate.is_open:
        return
    held = held_parts(builder)
    is_due = any(step.partitioning.is_made_by_default(builder.study, part) for step, part in held)
    # Until the user has decided, a renamed model must not slip through as a new one.
    if not (builder.gate.holds_all and is_due):
        builder.gate.hold_only(held)


def held_parts(builder: Builder) -> list[Node]:
    """List the costly parts that are not up to date, and to which the user has not agreed."""
    return [
        node
        for node in (() if builder.gate.is_open else builder.graph.nodes())
        if builder.gate.holds(node) and not builder.fresh(*node) and is_costly(builder, node)
    ]


def stop_if_upgrade_costs(builder: Builder, wanted: Collection[Node], watcher: Watcher) -> None:
    """Raise an error that lists what the upgrade would buy or train for the wanted parts.

    Only the true prompts show what the ledger lacks, so the free parts before them are made first.
    """
    if not builder.gate.is_open:  # What a batch has bought already is no further purchase.
        builder.notes += collect_leftover_batches(builder.study, builder.machine)
    graph, held = builder.graph, [node for node in held_parts(builder) if node in wanted]
    trial = plan_of(graph, stale_parts(builder, graph.with_inputs(held)))
    # The run itself reports any error other than a refusal, when it comes to that part.
    errors = Executor(builder, trial, [watcher], awaits_batches=False).run()
    if refused := {n: error for n, error in errors.items() if isinstance(error, HeldByUpgrade)}:
        refresh_cells(builder)
        opening = (
            "crs-assets or one of its libraries has changed since this study last ran. Nothing "
            "has been bought or trained, because bringing it up to date would take:"
        )
        batches = about_open_batches(builder.home, builder.study.name)
        lines = opening, *_costs(builder, held, refused), batches, HOW_TO_AGREE
        raise CrsError("\n".join(filter(None, lines)))


def _costs(builder: Builder, held: list[Node], refused: dict[Node, HeldByUpgrade]) -> Iterator[str]:
    counted = _estimates(builder, refused)
    for node in (node for node in held if not builder.fresh(*node)):
        models = ", ".join(paid_models(builder, node))
        if refusal := refused.get(node):
            cost = _described(counted[node], models) if node in counted else refusal.cost
            line = f"{cost}, because {refusal.reason}"
        else:
            step, part = node
            while gaps := builder.gaps(step, part):
                step, part = gaps[0]
            cost = "training" if trains_long(builder.graph, node) else f"calls to {models}"
            line = f"perhaps {cost}, which cannot be known before {step.label(part)} is made"
        yield f"  {node[0].label(node[1])}: {line}."
    if len(counted) > 1:
        yield f"Counted so far: {_described(CallEstimate.total(list(counted.values())), 'models')}."


def _estimates(builder: Builder, refused: Collection[Node]) -> dict[Node, CallEstimate]:
    """Count the calls of cells and simulated users, as a plan does."""
    found, cells = {}, cells_to_run(builder, refused)
    node_of = {id(cell): node for node, cell in cells.items()}
    for planned in estimates(builder, cells):
        if planned.estimate:
            found[node_of[id(planned.cell)]] = planned.estimate
    for part in parts_to_rehearse(builder, refused):
        talks = list(planned_rehearsals(builder, [part]))
        found[part.node] = CallEstimate.total([talk.estimate for talk in talks])
    for node in refused:
        if talks := list(planned_talks(builder, [node])):
            study, key = builder.study, talks[0].pipeline
            if is_rehearsed(study, key) or not language_models_of(study, key):  # Or it lacks some.
                found[node] = CallEstimate.total([talk.estimate for talk in talks])
    return found


def _described(estimate: CallEstimate, models: str) -> str:
    cost = "at an unknown price" if estimate.cost is None else f"for {dollars(estimate.cost)}"
    return f"up to {estimate.calls:,} calls to {models} {cost}"


def paid_models(builder: Builder, node: Node) -> list[str]:
    """Name the models that a part may call, and whose calls are not known to be free."""
    needs = builder.graph.requirements_of(*node).declared
    hosted = (Live(n.spec) for n in needs if isinstance(n, Live) and n.spec.calls_a_server)
    models = map(builder.get, hosted)
    return sorted({model.backend.identity["model"] for model in models if model.is_paid})


def is_costly(builder: Builder, node: Node) -> bool:
    return trains_long(builder.graph, node) or bool(paid_models(builder, node))
