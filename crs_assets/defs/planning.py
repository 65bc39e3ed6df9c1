"""What a run would ask of live models, and what stands in its way, before anything is spent."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from crs_assets.defs.assets.adapt import adapters
from crs_assets.defs.assets.answers import live_ranker_of
from crs_assets.defs.assets.cases import cases_of
from crs_assets.defs.assets.evaluate import responses, run_cell
from crs_assets.defs.assets.stability import repeat_cell, stability_responses
from crs_assets.engine.builder import Builder
from crs_assets.engine.step import Node
from crs_assets.errors import InputError, Skipped
from crs_assets.llm.asking import Estimate, Plan
from crs_assets.recommenders.answers import as_asked
from crs_assets.study.cells import Cell


@dataclass(frozen=True)
class PlannedCell:
    cell: Cell
    estimate: Estimate
    awaits: str | None = None
    """An adapter that is still to be made, so that no stored call can count."""


def cells_to_run(builder: Builder, wanted: Collection[Node]) -> dict[Node, Cell]:
    """The cells whose answers are missing or stale."""
    return {
        (step, part): cell
        for step, cell_at in ((responses, run_cell), (stability_responses, repeat_cell))
        for part in step.partitioning.parts(builder.study)
        if (step, part) in wanted
        and not (cell := cell_at(builder.study, part)).why_absent
        and not builder.fresh(step, part)
    }


def check_models(builder: Builder, wanted: Collection[Node]) -> None:
    if problems := obstacles(builder, cells_to_run(builder, wanted).values()):
        raise InputError("\n".join(problems))


def obstacles(builder: Builder, cells: Collection[Cell]) -> list[str]:
    """A model that is in the ledger may need no call, and so neither its key nor its GPU.

    It is checked when a call turns out to be missing. On a cluster, its worker does that.
    """
    found: dict[str, list[str]] = defaultdict(list)
    for cell in cells:
        if cell.is_live and not any(cell.model_key in keys for keys in found.values()):
            model = as_asked(cell.live_model(builder.machine), cell.repeats)
            is_checked_later = model.series.has_begun or builder.home.cluster_file.exists()
            check = model.check_price if is_checked_later else model.check_ready
            try:
                check()
            except InputError as error:
                found[str(error)].append(cell.model_key)
    return [f"{', '.join(keys)}: {problem}" for problem, keys in found.items()]


def groundwork_of(builder: Builder, cells: Collection[Node]) -> list[Node]:
    """What counting these cells' tokens takes. A plan trains no adapter."""
    inputs = (ref for step, part in cells for ref in step.inputs(builder.study, part))
    return [ref for ref in inputs if ref[0] is not adapters]


def estimates(builder: Builder, cells: dict[Node, Cell]) -> Iterator[PlannedCell]:
    """The prompts and the pools of the live cells must be in place."""
    counted: dict[str | None, set[str]] = {}
    for ref, cell in cells.items():
        if not cell.is_live:
            yield PlannedCell(cell, Estimate())
            continue
        task = builder.view_of_inputs(*ref)
        try:
            chosen = cell.choose(cases_of(task))
        except Skipped:
            continue
        awaits = None if all(task.stamps(adapters).values()) else cell.adapter
        # Until they are made, all adapters look alike to the ledger.
        plan = Plan(counted.setdefault(awaits, set()), is_new=bool(awaits))
        ranker = live_ranker_of(task, cell)
        yield PlannedCell(cell, ranker.estimate(chosen, cell.repeats, plan), awaits)
