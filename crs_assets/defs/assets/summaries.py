"""What spans cells. Each asset uses the cells that are up to date, and tolerates gaps."""

from typing import Any

import polars as pl

from crs_assets.defs.assets.cases import cases, cases_of
from crs_assets.defs.assets.data import catalog, catalog_of
from crs_assets.defs.assets.evaluate import leaderboard, rankings, responses, run_cell, scores
from crs_assets.defs.assets.partitionings import RUNS
from crs_assets.defs.assets.retrieval import pool_of, pool_quality, pools
from crs_assets.defs.assets.stability import (
    repeat_cell,
    stability,
    stability_rankings,
    stability_responses,
)
from crs_assets.engine.step import Need, step, whatever_has_run
from crs_assets.engine.task import Task
from crs_assets.metrics.agreement import agreement_table
from crs_assets.metrics.consensus import consensus_table
from crs_assets.metrics.position_bias import position_rows
from crs_assets.metrics.significance import significance_table
from crs_assets.reporting.results import outline
from crs_assets.storage.home import Home
from crs_assets.storage.store import Part, Store
from crs_assets.storage.tables import summaries
from crs_assets.study.cells import cells_table
from crs_assets.study.study import Study


def outline_of(study: Study, part: Part) -> Any:
    return outline(study)


def _failures(study: Study, part: Part, home: Home) -> dict[str, str]:
    """Why the answers of a cell were last found wanting, by its label."""
    return {
        answers.label(cell): stamp.failure
        for answers in (responses, stability_responses)
        for cell in answers.partitioning.parts(study)
        if (stamp := Store(home, study.name, answers.name, answers.format).stamp(cell))
        and stamp.failure
    }


@step(
    summaries.CELLS,
    needs=whatever_has_run(leaderboard, stability),
    settings=outline_of,
    observe=_failures,
)
def cells(task: Task) -> pl.DataFrame:
    failures = _failures(task.study, task.part, task.home)
    chains = ((responses, leaderboard, run_cell), (stability_responses, stability, repeat_cell))
    return cells_table(
        (cell_at(task.study, part), stamp, failures.get(answers.label(part)))
        for answers, last, cell_at in chains
        for part, stamp in task.stamps(last).items()
    )


@step(summaries.SIGNIFICANCE, needs=[cases, *whatever_has_run(scores)], settings=outline_of)
def significance(task: Task) -> pl.DataFrame:
    return significance_table(task.study, task.gather(scores), cases_of(task))


@step(
    summaries.AGREEMENT,
    needs=[cases, *whatever_has_run(leaderboard, stability, pool_quality)],
    settings=lambda study, part: study.published,
)
def agreement(task: Task) -> pl.DataFrame:
    computed = {table.name: task.gather(table) for table in (leaderboard, stability, pool_quality)}
    return agreement_table(task.study.published, task.read(cases).height, computed)


@step(
    summaries.CONSENSUS,
    needs=[catalog, cases, *whatever_has_run(stability_rankings, stability_responses)],
)
def consensus(task: Task) -> pl.DataFrame:
    lists, answers = task.gather(stability_rankings), task.gather(stability_responses)
    return consensus_table(lists, answers, cases_of(task), catalog_of(task))


def _cells_in_known_order(study: Study, part: Part) -> list[Part]:
    return [cell for cell in RUNS.parts(study) if run_cell(study, cell).knows_order_shown]


@step(
    summaries.POSITION_BIAS,
    needs=[
        catalog,
        cases,
        Need(pools, tolerates_gaps=True),
        Need(rankings, _cells_in_known_order, tolerates_gaps=True),
    ],
    settings=lambda study, part: {key: pool.is_shuffled for key, pool in study.pools.items()},
)
def position_bias(task: Task) -> pl.DataFrame:
    return summaries.POSITION_BIAS.frame(
        [
            {"model": model, "pool": pool, **row}
            for model, pool in task.finished(rankings)
            for row in position_rows(task.read(rankings, (model, pool)), pool_of(task, (pool,)))
        ]
    )
