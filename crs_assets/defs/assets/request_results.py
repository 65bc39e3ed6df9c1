"""How the runs meet their requests. It uses the cells that are up to date."""

import polars as pl

from crs_assets.defs.assets.cases import cases, cases_of, requests
from crs_assets.defs.assets.data import catalog, catalog_of
from crs_assets.defs.assets.evaluate import rankings
from crs_assets.defs.assets.partitionings import IF_REQUESTS
from crs_assets.engine.step import step, whatever_has_run
from crs_assets.engine.task import Task
from crs_assets.metrics.requests import breakdown_table, request_scores_table, summary_table
from crs_assets.storage.tables import requests as tables


@step(
    tables.REQUEST_SCORES,
    partitioning=IF_REQUESTS,
    needs=[catalog, requests, cases, *whatever_has_run(rankings)],
)
def request_scores(task: Task) -> pl.DataFrame:
    asked = cases_of(task), task.read(requests), catalog_of(task)
    return request_scores_table(task.gather(rankings), *asked)


@step(tables.REQUEST_SUMMARY, partitioning=IF_REQUESTS, needs=[request_scores])
def request_summary(task: Task) -> pl.DataFrame:
    return summary_table(task.read(request_scores))


@step(tables.REQUEST_BREAKDOWN, partitioning=IF_REQUESTS, needs=[request_scores])
def request_breakdown(task: Task) -> pl.DataFrame:
    return breakdown_table(task.read(request_scores))
