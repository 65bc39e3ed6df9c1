"""Each model on each pool: answers, lists, scores and leaderboard rows."""

import polars as pl

from crs_assets.components.metric_registry import leaderboard_schema, scores_schema
from crs_assets.defs.assets.answers import (
    answers_of,
    model_identity,
    needs_of_answers,
    pool_of_cell,
    settings_of_answers,
)
from crs_assets.defs.assets.cases import cases, cases_of
from crs_assets.defs.assets.data import catalog, catalog_of, interactions, metadata
from crs_assets.defs.assets.partitionings import RUNS
from crs_assets.defs.assets.retrieval import pool_of
from crs_assets.engine.step import step
from crs_assets.engine.task import Incomplete, Task
from crs_assets.metrics.accuracy import score
from crs_assets.metrics.exposure import Exposure
from crs_assets.metrics.leaderboard import leaderboard_rows
from crs_assets.recommenders.rankings import rankings_table
from crs_assets.storage.store import Part
from crs_assets.storage.tables import results as tables
from crs_assets.study.cells import Cell
from crs_assets.study.models import FusionSpec
from crs_assets.study.study import Study


def run_cell(study: Study, part: Part) -> Cell:
    return Cell(study, part[0], part[1])


def _fused_cells(study: Study, part: Part) -> list[Part]:
    if (
        not isinstance(study.models[part[0]], FusionSpec)
        or (cell := run_cell(study, part)).why_absent
    ):
        return []
    return [(member.model_key, member.pool_key) for member, _ in cell.members]


@step(
    tables.RESPONSES,
    partitioning=RUNS,
    needs=needs_of_answers(run_cell),
    settings=settings_of_answers(run_cell),
    observe=model_identity(run_cell),
    own_parts=_fused_cells,
    version="e78ee8009bec93cb",
)
def responses(task: Task) -> pl.DataFrame | Incomplete:
    return answers_of(task, run_cell(task.study, task.part))


@step(tables.RANKINGS, partitioning=RUNS, needs=[responses, catalog, cases, pool_of_cell(run_cell)])
def rankings(task: Task) -> pl.DataFrame:
    return rankings_table(task.read(responses), pool_of(task))


@step(scores_schema(), partitioning=RUNS, needs=[rankings, catalog, cases])
def scores(task: Task) -> pl.DataFrame:
    return score(task.read(rankings), cases_of(task), catalog_of(task))


@step(
    leaderboard_schema(),
    partitioning=RUNS,
    needs=[responses, rankings, scores, catalog, cases, interactions, metadata],
)
def leaderboard(task: Task) -> pl.DataFrame:
    exposure = task.remember(
        "exposure",
        [catalog, interactions, metadata],
        lambda: Exposure(catalog_of(task), task.read(interactions), task.read(metadata)),
    )
    answers, lists, per_case = map(task.read, (responses, rankings, scores))
    return leaderboard_rows(answers, lists, per_case, exposure, cases_of(task))
