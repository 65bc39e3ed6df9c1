"""These assets evaluate each model on each pool: answers, lists, scores and leaderboard rows."""

from collections.abc import Callable
from typing import Annotated, Any

import polars as pl

from crs_assets.components.assets import CATALOG, INTERACTIONS, METADATA
from crs_assets.components.metric_registry import leaderboard_schema, scores_schema
from crs_assets.components.ranker import Answer, Cell, Ranker
from crs_assets.defs.assets.arguments import Examples, Items, Queries
from crs_assets.defs.assets.partitionings import RUNS
from crs_assets.engine.needs import Absent, Derived, Need, setting
from crs_assets.engine.step import Incomplete, Pick, step
from crs_assets.metrics.accuracy import score
from crs_assets.metrics.exposure import Exposure
from crs_assets.metrics.leaderboard import leaderboard_rows
from crs_assets.recommenders.answers import answers_table, failure_of
from crs_assets.recommenders.pools import Pool, candidates
from crs_assets.recommenders.rankings import rankings_table
from crs_assets.storage.store import Part
from crs_assets.storage.tables import results as tables
from crs_assets.study.cells import run_cell, why_absent
from crs_assets.study.study import Study

CellAt = Callable[[Study, Part], Cell]
MaxFailed = Annotated[float, setting("max_failed")]


def if_present(cell_at: CellAt, need_of: Callable[[Cell], Need[Any]] = lambda cell: cell) -> Pick:
    """Picks a cell's ranker, or another of its needs. A cell that does not exist is skipped."""

    def pick(study: Study, part: Part) -> Need[Any]:
        cell = cell_at(study, part)
        return Absent(reason) if (reason := why_absent(study, cell)) else need_of(cell)

    return pick


def checked(
    table: pl.DataFrame, answers: list[Answer], max_failed: float
) -> pl.DataFrame | Incomplete:
    failure = failure_of(answers, max_failed)
    return Incomplete(table, failure) if failure else table


@step(tables.RESPONSES, "evaluate", RUNS, version="1")
def responses(
    ranker: Annotated[Ranker, if_present(run_cell)], queries: Queries, max_failed: MaxFailed
) -> pl.DataFrame | Incomplete:
    answers = ranker.rank(queries)
    return checked(answers_table(answers).drop("trial"), answers, max_failed)


@step(tables.RANKINGS, "evaluate", RUNS)
def rankings(
    responses: pl.DataFrame, pool: Annotated[Pool, if_present(run_cell, candidates)]
) -> pl.DataFrame:
    return rankings_table(responses, pool)


@step(scores_schema(), "evaluate", RUNS)
def scores(rankings: pl.DataFrame, examples: Examples, items: Items) -> pl.DataFrame:
    return score(rankings, examples, items)


@step(leaderboard_schema(), "evaluate", RUNS)
def leaderboard(
    responses: pl.DataFrame,
    rankings: pl.DataFrame,
    scores: pl.DataFrame,
    exposure: Annotated[Exposure, Derived(Exposure, CATALOG, INTERACTIONS, METADATA)],
    examples: Examples,
) -> pl.DataFrame:
    return leaderboard_rows(responses, rankings, scores, exposure, examples)
