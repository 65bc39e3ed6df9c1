"""Which queue a partition, or a whole run, goes to."""

from collections.abc import Iterable

import dagster as dg

from crs_assets.defs.assets.cases import requests, reworder_of
from crs_assets.defs.assets.evaluate import run_cell
from crs_assets.defs.assets.graph import graph_of
from crs_assets.defs.assets.partitionings import BY_ADAPTER
from crs_assets.defs.assets.stability import repeat_cell
from crs_assets.defs.keys import requested_parts
from crs_assets.engine.step import Partitioning
from crs_assets.storage.store import Part
from crs_assets.study.cells import Cell
from crs_assets.study.cluster import QUEUES
from crs_assets.study.study import Study

CPU, GATEWAY, GPU = QUEUES


def queue_of(study: Study, partitioning: Partitioning, part: Part) -> str:
    if not partitioning.has_cells:
        return GPU if partitioning is BY_ADAPTER else CPU
    cell_at = repeat_cell if "temperature" in partitioning.dimensions else run_cell
    return _of_cell(cell_at(study, part))


def queue_of_run(study: Study, run: dg.DagsterRun) -> str:
    graph, names = graph_of(study), {key.path[-1] for key in run.asset_selection or ()}
    steps = [
        step
        for step in graph.steps
        if (step.name in names if names else step.partitioning.job == run.job_name)
    ]
    queues = [
        queue_of(study, step.partitioning, part)
        for step in {step.partitioning: step for step in steps if step.partitioning.job}.values()
        for part in requested_parts(graph, step, run.tags)
    ]
    if not queues and requests in steps and (reworder := reworder_of(study)):
        return _of_cell(reworder)
    return _most_demanding(queues)


def _of_cell(cell: Cell) -> str:
    """A fusion asks its members for the answers that are missing."""
    if cell.is_live:
        return GPU if cell.model.is_local else GATEWAY
    return CPU if cell.why_absent else _most_demanding(_of_cell(m) for m, _ in cell.members)


def _most_demanding(queues: Iterable[str]) -> str:
    return max(queues, key=QUEUES.index, default=CPU)
