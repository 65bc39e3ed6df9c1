"""What spans a study's CRAG models. It uses the cells that are up to date."""

from typing import Any

import polars as pl

from crs_assets.defs.assets.cases import cases, cases_of, requests, scored_dialogues
from crs_assets.defs.assets.data import catalog, catalog_of, detector_of, dialogues, interactions
from crs_assets.defs.assets.evaluate import rankings, responses
from crs_assets.defs.assets.partitionings import IF_CRAG, RUNS
from crs_assets.engine.step import Need, Step, step
from crs_assets.engine.task import Task
from crs_assets.metrics.crag import step_rows, sweep_rows
from crs_assets.metrics.linking import linking_table
from crs_assets.storage.store import Part
from crs_assets.storage.tables import crag as tables
from crs_assets.study.study import Study


def _of_crag_cells(needed: Step) -> Need:
    def pick(study: Study, part: Part) -> list[Part]:
        return [cell for cell in RUNS.parts(study) if cell[0] in study.crag_models]

    return Need(needed, pick, tolerates_gaps=True)


def _variants(study: Study, part: Part) -> Any:
    return {key: (spec.variant, spec.size) for key, spec in study.crag_models.items()}


@step(
    tables.CRAG_SWEEP,
    partitioning=IF_CRAG,
    needs=[catalog, cases, _of_crag_cells(rankings)],
    settings=_variants,
)
def crag_sweep(task: Task) -> pl.DataFrame:
    specs = task.study.crag_models
    return tables.CRAG_SWEEP.frame(
        [
            {"model": model, "pool": pool, "variant": specs[model].variant, "k": specs[model].size}
            | row
            for model, pool in task.finished(rankings)
            for row in sweep_rows(
                task.read(rankings, (model, pool)), cases_of(task), catalog_of(task)
            )
        ]
    )


@step(tables.CRAG_STEPS, partitioning=IF_CRAG, needs=[_of_crag_cells(responses)])
def crag_steps(task: Task) -> pl.DataFrame:
    return tables.CRAG_STEPS.frame(
        [
            {"model": model, "pool": pool, **row}
            for model, pool in task.finished(responses)
            for row in step_rows(task.read(responses, (model, pool)))
        ]
    )


@step(
    tables.LINKING,
    partitioning=IF_CRAG,
    needs=[catalog, dialogues, requests, interactions, cases, _of_crag_cells(responses)],
    settings=_variants,
)
def linking(task: Task) -> pl.DataFrame:
    specs, items = task.study.crag_models, catalog_of(task)
    cells = {specs[c[0]].origin: c for c in task.finished(responses) if specs[c[0]].runs("link")}
    answers = {name: task.read(responses, cell) for name, cell in cells.items()}
    return linking_table(answers, cases_of(task), scored_dialogues(task), items, detector_of(task))
