"""The table `traces`: each step that a class took on each case, or in a conversation."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from crs_assets.columns import CASE, MODEL, PIPELINE, POOL, REPEAT, integer, text
from crs_assets.core.step import step
from crs_assets.core.storage.formats import Column, Table
from crs_assets.recommenders.conversations import Held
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


_STEP = {**_PLACE, **SUMMARY, **DETAILS}
_MESSAGE = {
    "message_index": integer("In a conversation: the place of the message that the step led to"),
    "role": text("In a conversation: who took the step, the user or the assistant"),
}
STEPS_OF_A_MESSAGE = {
    "steps": Column(
        pl.List(pl.Struct({name: column.dtype for name, column in _STEP.items()})),
        "The steps that led to the message, as in `traces`",
    )
}


def conversation_traces(name: str, system: Mapping[str, Column] = PIPELINE) -> Table:
    """Declare a table for the steps of some conversations. Its rows show in `traces` too."""
    columns = {**system, **CASE, **REPEAT, **_MESSAGE, **_STEP}
    description = "Each step that was taken in these conversations. `traces` has the same rows."
    return Table(name, description, columns, also_in=TRACES.name)


def steps_by_message(held: Held) -> list[list[dict[str, Any]] | None]:
    """Give the value of `STEPS_OF_A_MESSAGE` for each message of a conversation."""
    return [
        [{name: step[name] for name in _STEP} for step in held.steps if step["message_index"] == at]
        or None
        for at in range(len(held.messages))
    ]


def unnested_steps(table: Table, messages: pl.DataFrame) -> pl.DataFrame:
    """Make a row of each step in a frame of messages with the column `STEPS_OF_A_MESSAGE`."""
    places = [name for name in table.columns if name in (*CASE, *REPEAT, *_MESSAGE)]
    return messages.drop_nulls("steps").select(*places, "steps").explode("steps").unnest("steps")
