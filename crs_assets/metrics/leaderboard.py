"""The leaderboard sums up a run's answers, lists and scores in one row for each scoring."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from crs_assets.catalog.titles import TOKEN
from crs_assets.components.metric import Metric, Numbers
from crs_assets.components.metric_registry import leaderboard_schema, metric_columns
from crs_assets.components.queries import Example
from crs_assets.metrics.accuracy import mean_over_unnamed
from crs_assets.metrics.exposure import Exposure
from crs_assets.metrics.statistics import means_with_intervals, ratio


def leaderboard_rows(
    responses: pl.DataFrame,
    rankings: pl.DataFrame,
    scores: pl.DataFrame,
    exposure: Exposure,
    cases: Sequence[Example],
) -> pl.DataFrame:
    of_answers = _outcomes(responses) | _token_measures(responses)
    of_cases = {
        "protocol": "whole-dialogue" if cases[0].turn is None else "next-turn",
        "n_targets": scores.filter(scoring="raw")["n_targets"].sum(),
        "n_dialogues": len({case.dialogue_id for case in cases}),
        "n_unnamed": sum(not case.names_target for case in cases),
    }
    metrics = {name: column.metric for name, column in metric_columns().items()}
    rows, last_lists, of_lists = [], None, {}
    for scoring in rankings["scoring"].unique(maintain_order=True):
        lists = rankings["titles", "item_ids", "n_in_pool"].filter(rankings["scoring"] == scoring)
        if last_lists is None or not lists.equals(last_lists):  # A baseline's are all alike.
            own = scores.filter(scoring=scoring)
            of_lists = {
                **mean_scores(own, metrics, cases),
                "ndcg_10_unnamed": mean_over_unnamed(own["ndcg_10"].to_numpy(), cases),
                **exposure.measure(lists["item_ids"]),
                **_validity(lists),
            }
        rows.append({"scoring": scoring, **of_answers, **of_cases, **of_lists})
        last_lists = lists
    return leaderboard_schema().frame(rows)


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
