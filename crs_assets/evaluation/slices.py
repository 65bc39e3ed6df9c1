"""The tables `slices` and `slice_leaderboard`: subsets of the cases, each with a leaderboard."""

from typing import Annotated

import polars as pl

from crs_assets.catalog.titles import listed
from crs_assets.columns import CASE, text
from crs_assets.core.needs import setting
from crs_assets.core.step import step
from crs_assets.core.storage.formats import Table
from crs_assets.evaluation.leaderboard import Exposed, ThisRun, leaderboard_schema
from crs_assets.evaluation.paper_table import (
    RUN_LABELS,
    PaperTable,
    metric_cell,
    metric_heading,
    text_cell,
)
from crs_assets.evaluation.run_scores import Outline
from crs_assets.evaluation.scores import StudysScoring, step_with_metrics
from crs_assets.evaluation.topic import ReportSection, Topic, require
from crs_assets.study.components.assets import ITEM_FACTS
from crs_assets.study.partitionings import only_if
from crs_assets.study.slices import cases_by_slice

_SLICE = {"slice": text("The slice's key in the study, and for a built-in one its band")}
SLICES = Table("slices", "The cases in each of the study's `slices`.", {**_SLICE, **CASE})


def by_slice(leaderboard: Table) -> Table:
    description = "The leaderboard over the cases of each of the study's `slices`."
    return Table("slice_leaderboard", description, {**_SLICE, **leaderboard.columns})


@step(SLICES, "data", only_if(lambda study: study.slices))
def slices(
    conditions: Annotated[dict[str, str], setting("slices")],
    cases: pl.DataFrame,
    items: Annotated[pl.DataFrame, ITEM_FACTS],
) -> pl.DataFrame:
    found = cases_by_slice(conditions, cases, items).items()
    return pl.concat(
        SLICES.from_columns({"slice": [name] * len(indexes), "case_index": indexes})
        for name, indexes in found
    )


@step_with_metrics(
    lambda columns: by_slice(leaderboard_schema(columns)), lambda study: study.slices
)
def slice_leaderboard(
    run: ThisRun, slices: pl.DataFrame, exposure: Exposed, scoring: StudysScoring
) -> pl.DataFrame:
    rows = [by_slice(leaderboard_schema(scoring.columns)).frame([])]
    for (name,), members in slices.group_by("slice", maintain_order=True):
        cases = [scoring.cases[index] for index in members["case_index"]]
        means = run.over(cases).rows(exposure, cases, scoring.columns)
        rows.append(means.with_columns(slice=pl.lit(name)))
    return pl.concat(rows, how="diagonal")


def _table(study: Outline, slice_leaderboard: pl.DataFrame) -> PaperTable:
    lack = "No case is in any slice." if study.slices else "The study has no `slices`."
    rows = require(slice_leaderboard.filter(scoring=study.scoring), lack)
    name = study.main_metric
    in_order = pl.col("slice").cast(pl.Enum(rows["slice"].unique(maintain_order=True)))
    rows = rows.sort(in_order, -pl.col(name), "model")
    data = rows.select("slice", "model", "pool", "n_cases", name, f"{name}_low", f"{name}_high")
    columns = {"Cases": text_cell("n_cases"), metric_heading(name): metric_cell(name)}
    scoring = study.scoring.capitalize()
    caption = f"Each slice of the cases, with 95% intervals. {scoring} scoring."
    filled = {key for band in rows["slice"] for key in (band, band.rpartition(".")[0])}
    if empty := [key for key in study.slices if key not in filled]:
        caption += f" No case is in {listed(empty, 'or')}."
    return PaperTable(caption, data, {"Slice": text_cell("slice")} | RUN_LABELS | columns, 3)


TOPIC = Topic("slices", _table, section=ReportSection("Slices", 30), place=70)
