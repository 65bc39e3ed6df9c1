"""These assets measure how well the up-to-date cells meet their requests."""

from typing import Annotated

import polars as pl

from crs_assets.defs.assets.arguments import Examples, Items
from crs_assets.defs.assets.evaluate import rankings
from crs_assets.defs.assets.partitionings import IF_REQUESTS
from crs_assets.engine.step import step
from crs_assets.engine.task import rows_of
from crs_assets.metrics.requests import breakdown_table, request_scores_table, summary_table
from crs_assets.storage.tables import requests as tables


@step(tables.REQUEST_SCORES, "report", IF_REQUESTS)
def request_scores(
    lists: Annotated[pl.DataFrame, rows_of(rankings)],
    examples: Examples,
    requests: pl.DataFrame,
    items: Items,
) -> pl.DataFrame:
    return request_scores_table(lists, examples, requests, items)


@step(tables.REQUEST_SUMMARY, "report", IF_REQUESTS)
def request_summary(request_scores: pl.DataFrame) -> pl.DataFrame:
    return summary_table(request_scores)


@step(tables.REQUEST_BREAKDOWN, "report", IF_REQUESTS)
def request_breakdown(request_scores: pl.DataFrame) -> pl.DataFrame:
    return breakdown_table(request_scores)
