"""The table `agreement`, which puts each published figure beside the one computed here."""

from typing import Annotated, Any

import polars as pl

from crs_assets.columns import flag, number, text
from crs_assets.core.needs import Need, setting
from crs_assets.core.part_inputs import rows_of
from crs_assets.core.step import step
from crs_assets.core.storage.formats import Table
from crs_assets.core.storage.store import Part
from crs_assets.errors import Skipped
from crs_assets.evaluation.leaderboard import leaderboard
from crs_assets.evaluation.pool_quality import pool_quality
from crs_assets.evaluation.stability import stability
from crs_assets.evaluation.topic import table_named
from crs_assets.study.components.assets import MainScoring
from crs_assets.study.sections import PublishedFigures, PublishedSpec
from crs_assets.study.study import Study

AGREEMENT = Table(
    "agreement",
    "Each published figure of the study beside the one computed here.",
    {
        "table_name": text("The table that holds the computed figure"),
        "row_key": text("Its row: model and pool, model and temperature, pool, or judge"),
        "metric": text("Its column"),
        "published": number("The published figure"),
        "computed": number("The figure computed here; null if that cell has not run"),
        "tolerance": number("The largest difference that counts as agreement"),
        "agrees": flag("Whether they agree; null if there is nothing to compare"),
    },
)


def _of_judges(study: Study, part: Part) -> Need[pl.DataFrame] | None:
    tables = {figures.table for figures in study.published.figures} if study.published else ()
    return table_named("judge_agreement") if "judge_agreement" in tables else None


def _limit(study: Study, part: Part) -> Need[int | None] | None:
    return None if study.has_cases else setting("limit")


@step(AGREEMENT, "report", needs_cases=False)
def agreement(
    published: Annotated[PublishedSpec | None, setting("published")],
    cases: pl.DataFrame | None,
    limit: Annotated[int | None, _limit],
    runs: Annotated[pl.DataFrame, rows_of(leaderboard)],
    repeats: Annotated[pl.DataFrame, rows_of(stability)],
    pools: Annotated[pl.DataFrame, rows_of(pool_quality)],
    judges: Annotated[pl.DataFrame | None, _of_judges],
    scoring: MainScoring,
) -> pl.DataFrame:
    computed = {"leaderboard": runs, "stability": repeats, "pool_quality": pools}
    computed |= {} if judges is None else {"judge_agreement": judges}
    if published is None:
        raise Skipped("The study has no published figures.")
    n_cases = min(limit or published.cases, published.cases) if cases is None else cases.height
    if n_cases != published.cases:
        raise Skipped(f"The published figures are over {published.cases} cases, not {n_cases}.")
    rows = (_compare(figures, computed[figures.table], scoring) for figures in published.figures)
    return AGREEMENT.frame([row for of_figures in rows for row in of_figures])


def _compare(figures: PublishedFigures, table: pl.DataFrame, scoring: str) -> list[dict[str, Any]]:
    scoring, named = figures.scoring or scoring, f", {figures.scoring}" if figures.scoring else ""
    scored = table.filter(scoring=scoring) if "scoring" in table.columns else table
    found = {tuple(row[key] for key in figures.key_columns): row for row in scored.to_dicts()}
    rows = []
    for written in figures.rows:
        key, values = written[: len(figures.key_columns)], written[len(figures.key_columns) :]
        for metric, value in zip(figures.metrics, map(float, values), strict=True):
            computed = found.get(tuple(key), {}).get(metric)
            agrees = None if computed is None else abs(computed - value) <= figures.tolerance
            rows.append(
                {
                    "table_name": figures.table,
                    "row_key": " × ".join(map(str, key)) + named,
                    "metric": metric,
                    "published": value,
                    "computed": computed,
                    "tolerance": figures.tolerance,
                    "agrees": agrees,
                }
            )
    return rows
