"""The leaderboard sums up a run's answers, lists and scores in one row for each scoring."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from crs_assets.catalog.titles import TOKEN
from crs_assets.components.metric import Metric, Numbers
from crs_assets.components.metric_registry import Columns, leaderboard_schema
from crs_assets.components.queries import Example
from crs_assets.metrics.accuracy import mean_over_unnamed
from crs_assets.metrics.exposure import Exposure
from crs_assets.metrics.statistics import means_with_intervals, ratio


@dataclass(frozen=True)
class Run:
    """One model's answers on one pool, with their lists and their scores."""

    responses: pl.DataFrame
    rankings: pl.DataFrame
    scores: pl.DataFrame

    def over(self, cases: Sequence[Example]) -> "Run":
        is_kept = pl.col("case_index").is_in([case.index for case in cases])
        return Run(*(t.filter(is_kept) for t in (self.responses, self.rankings, self.scores)))


def leaderboard_rows(
    run: Run, exposure: Exposure, cases: Sequence[Example], columns: Columns
) -> pl.DataFrame:
    of_answers = _outcomes(run.responses) | _token_measures(run.responses)
    of_cases = {
        "protocol": "whole-dialogue" if cases[0].turn is None else "next-turn",
        "n_targets": run.scores.filter(scoring="raw")["n_targets"].sum(),
        "n_dialogues": len({case.dialogue_id for case in cases}),
        "n_unnamed": sum(not case.names_target for case in cases),
    }
    schema, metrics = leaderboard_schema(columns), {n: c.metric for n, c in columns.items()}
    of_seeds = {"n_seeds": 1} | dict.fromkeys(n for n in schema.columns if n.endswith("_sd"))
    rows, last, of_lists = [], None, {}
    for scoring in run.rankings["scoring"].unique(maintain_order=True):
        own = run.scores.filter(scoring=scoring)
        lists = run.rankings.filter(scoring=scoring)["titles", "item_ids", "n_in_pool"]
        measured = lists.hstack(own[list(columns)])
        if last is None or not measured.equals(last):  # A baseline's are all alike.
            of_lists = {
                **mean_scores(own, metrics, cases),
                "ndcg_10_unnamed": mean_over_unnamed(own["ndcg_10"].to_numpy(), cases),
                **exposure.measure(lists["item_ids"]),
                **_validity(lists),
            }
        rows.append({"scoring": scoring, **of_answers, **of_cases, **of_lists, **of_seeds})
        last = measured
    return schema.frame(rows)


def mean_scores(
    scores: pl.DataFrame, metrics: Mapping[str, Metric], cases: Sequence[Example]
) -> dict[str, float | None]:
    """Average these columns of one run's scores, with intervals that resample dialogues."""
    if cases[0].turn is None:
        filled = scores[[name for name in metrics if scores[name].count()]]
        absent = {name + end: None for name in metrics for end in ("", "_low", "_high")}
        return absent | means_with_intervals(filled)
    weights = np.column_stack([case_weights(scores, each, cases) for each in metrics.values()])
    return means_with_intervals(scores[list(metrics)], [c.dialogue_id for c in cases], weights)


def case_weights(scores: pl.DataFrame, metric: Metric, cases: Sequence[Example]) -> Numbers:
    """Say how much each case counts in the metric's mean. Only under next-turn do cases differ."""
    if cases[0].turn is None or metric.weighted_by is None:
        return np.ones(scores.height)
    return scores[metric.weighted_by].to_numpy().astype(np.float64)


def _outcomes(responses: pl.DataFrame) -> dict[str, Any]:
    statuses = responses["status"].to_list()
    costs = responses.filter(pl.col("status") != "failed")["cost"]
    return {
        "n_cases": responses.height,
        **{f"n_{status}": statuses.count(status) for status in ("failed", "empty", "truncated")},
        "cost": None if costs.has_nulls() else costs.sum(),
    }


def _validity(lists: pl.DataFrame) -> dict[str, float | None]:
    listed = int(lists["titles"].list.len().sum())
    in_catalog = int(lists["item_ids"].list.drop_nulls().list.len().sum())
    has_pool = not lists["n_in_pool"].has_nulls()
    return {
        "mean_length": listed / lists.height,
        "in_catalog_share": ratio(in_catalog, listed),
        "in_pool_share": ratio(lists["n_in_pool"].sum(), listed) if has_pool else None,
    }


def _token_measures(responses: pl.DataFrame) -> dict[str, Any]:
    """Measure how varied an answer's tokens are. For every model, those are words and marks."""
    per_answer = (
        responses.lazy()
        .filter(pl.col("item_ids").is_null())
        .select("case_index", token=pl.col("text").str.extract_all(TOKEN))
        .explode("token")
        .drop_nulls("token")
        .group_by("case_index", "token")
        .len()
        .group_by("case_index")
        .agg(
            token_entropy=pl.col("len").entropy(base=2),
            distinct_token_share=pl.len() / pl.sum("len"),
        )
    )
    # Rounded, because the order of a parallel sum would otherwise show in the last digit.
    return per_answer.drop("case_index").mean().select(pl.all().round(9)).collect().to_dicts()[0]
