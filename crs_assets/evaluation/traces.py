"""The table `traces`: each step that a class took on each case."""

import polars as pl

from crs_assets.columns import CASE, MODEL, POOL, integer
from crs_assets.core.step import step
from crs_assets.core.storage.formats import Table
from crs_assets.recommenders.trace import DETAILS, SUMMARY
from crs_assets.study.partitionings import RUNS
from crs_assets.study.study import Study

_PLACE = {"step_index": integer("The step's place within its case, from 0")}
TRACES = Table(
    "traces",
    "Each step that a class took on each case: its calls, its searches and its own notes.",
    {**MODEL, **POOL, **CASE, **_PLACE, **SUMMARY, **DETAILS},
)


def has_classes(study: Study) -> bool:
    return any(model.backend == "python" for model in study.models.values())


@step(TRACES, "evaluate", RUNS, exists_in=has_classes)
def traces(responses: pl.DataFrame) -> pl.DataFrame:
    return traces_table(responses)


def traces_table(responses: pl.DataFrame) -> pl.DataFrame:
    """Make a row of each step in one cell's answers."""
    traced = responses.filter(pl.col("step_details").is_not_null())
    places = pl.int_ranges(pl.col("steps").list.len())
    lists = traced.select("case_index", "steps", "step_details", step_index=places)
    return lists.explode("step_index", "steps", "step_details").unnest("steps", "step_details")
