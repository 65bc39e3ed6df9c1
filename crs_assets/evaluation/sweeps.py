"""The table `sweeps`, which says what each variant of a swept model was given."""

from typing import Annotated, Any

import polars as pl

from crs_assets.columns import MODEL, integer, number, text
from crs_assets.core.needs import Given, Need
from crs_assets.core.step import step
from crs_assets.core.storage.formats import Table
from crs_assets.core.storage.store import Part
from crs_assets.study.partitionings import only_if
from crs_assets.study.study import Study

SWEEPS = Table(
    "sweeps",
    "One row for each model that a sweep stands for, and each setting that is swept.",
    {
        **MODEL,
        "parent": text("The key of the entry that has the sweep"),
        "setting": text("The setting's name, as the sweep has it"),
        "value": text("The model's value of the setting, or the name that the sweep gives it"),
        "number": number("The value, if it is a number"),
        "position": integer("The value's place in the sweep's list, from 0"),
    },
)


def sweep_rows(study: Study) -> list[dict[str, Any]]:
    return [
        {"model": key, "parent": variant.parent, "setting": swept.setting, "value": swept.text}
        | {"number": swept.number, "position": swept.position}
        for key, variant in study.variants.items()
        for swept in variant.values
    ]


def _rows(study: Study, part: Part) -> Need[list[dict[str, Any]]]:
    return Given("sweeps", sweep_rows(study))


@step(SWEEPS, "report", only_if(lambda study: study.variants))
def sweeps(rows: Annotated[list[dict[str, Any]], _rows]) -> pl.DataFrame:
    return SWEEPS.frame(rows)
