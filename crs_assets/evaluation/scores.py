"""The tables `scores` and `seed_scores`: every metric of every list, for each case."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import polars as pl

from crs_assets.catalog.items import Catalog
from crs_assets.columns import CASE, MODEL, POOL, SCORING, integer, number
from crs_assets.core.needs import Derived, FromSetup, Given, Need, Ref
from crs_assets.core.step import Pick, Step, step
from crs_assets.core.storage.formats import Table
from crs_assets.evaluation.responses import by_seed, for_each_seed, has_seeds
from crs_assets.recommenders.accuracy import score, with_answers
from crs_assets.study.components.assets import CATALOG, EXAMPLES, ITEM_FACTS
from crs_assets.study.components.metric import Columns, columns_of, metric_columns
from crs_assets.study.components.queries import Example
from crs_assets.study.partitionings import RUNS
from crs_assets.study.study import Study


def scores_schema(columns: Columns | None = None) -> Table:
    """Declare `scores` with these metrics' columns, or else with the built-in ones."""
    metrics = columns or metric_columns()
    return Table(
        "scores",
        "Each metric at each of its cut-offs, for each case.",
        {
            **MODEL,
            **POOL,
            **SCORING,
            **CASE,
            **{name: number(column.description) for name, column in metrics.items()},
            "n_targets": integer("Number of distinct targets"),
            "n_new_targets": integer(
                "Those that are not among the case's liked or mentioned items"
            ),
        },
    )


@dataclass(frozen=True)
class Scoring:
    """A study's cases, and the metrics by which it scores their lists."""

    cases: Sequence[Example]
    catalog: Catalog
    columns: Columns
    facts: pl.DataFrame | None = None

    def scores(self, rankings: pl.DataFrame) -> pl.DataFrame:
        return score(rankings, self.cases, self.catalog, self.columns, self.facts)


def _scoring(study: Study) -> Need[Scoring]:
    columns = Derived(columns_of, Given("cutoffs", study.cutoffs), Given("metrics", study.metrics))
    facts = [ITEM_FACTS] if study.metrics else []
    return Derived(Scoring, EXAMPLES, CATALOG, columns, *facts)


STUDYS_SCORING = FromSetup(_scoring)
StudysScoring = Annotated[Scoring, STUDYS_SCORING]


def _for_own_metrics(asset: str) -> Pick:
    """Pick a run's answers if the study has `metrics`, which may read their text."""
    return lambda study, part: Ref(asset, part) if study.metrics else None


def step_with_metrics(
    declare: Callable[[Columns], Table], exists_in: Callable[[Study], object] | None = None
) -> Callable[[Callable[..., Any]], Step]:
    """Declare a step with a part for each run, whose table has the study's metrics as columns."""
    return step(
        declare(metric_columns()),
        "evaluate",
        RUNS,
        exists_in=exists_in,
        table_in=lambda study: declare(study.metric_columns),
    )


@step_with_metrics(lambda columns: by_seed(scores_schema(columns)), has_seeds)
def seed_scores(
    seed_rankings: pl.DataFrame,
    scoring: StudysScoring,
    answers: Annotated[pl.DataFrame | None, _for_own_metrics("seed_responses")],
) -> pl.DataFrame:
    if seed_rankings.is_empty():
        return by_seed(scores_schema(scoring.columns)).frame([])
    lists = seed_rankings if answers is None else with_answers(seed_rankings, answers)
    return for_each_seed(lists, scoring.scores)


@step_with_metrics(scores_schema)
def scores(
    rankings: pl.DataFrame,
    seed_scores: pl.DataFrame | None,
    scoring: StudysScoring,
    answers: Annotated[pl.DataFrame | None, _for_own_metrics("responses")],
) -> pl.DataFrame:
    """Score each list. A model that has seeds gets each case's mean over them."""
    if seed_scores is None or seed_scores.is_empty():
        return scoring.scores(rankings if answers is None else with_answers(rankings, answers))
    # Rounded, so that cases on which two models tie stay ties whatever the order of the sum.
    means = pl.col(*scoring.columns).mean().round(12)
    cases = seed_scores.group_by("scoring", "case_index", maintain_order=True)
    return cases.agg(means, pl.first("n_targets", "n_new_targets"))
