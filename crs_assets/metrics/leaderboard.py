"""One run's answers, lists and scores, summed up in a row for each scoring."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from crs_assets.datasets.cases import Case
from crs_assets.metrics.accuracy import mean_over_unnamed
from crs_assets.metrics.exposure import Exposure
from crs_assets.metrics.statistics import means_with_intervals
from crs_assets.storage.tables.results import ACCURACY, LEADERBOARD

_TOKEN = r"\w+|[^\w\s]"


def leaderboard_rows(
    responses: pl.DataFrame,
    rankings: pl.DataFrame,
    scores: pl.DataFrame,
    exposure: Exposure,
    cases: Sequence[Case],
) -> pl.DataFrame:
    of_answers = _outcomes(responses) | _token_measures(responses)
    return LEADERBOARD.frame(
        [
            {
                "scoring": scoring,
                **of_answers,
                **means_with_intervals(scores.filter(scoring=scoring).select(*ACCURACY)),
                **_over_unnamed(scores.filter(scoring=scoring), cases),
                **exposure.measure(lists["item_ids"]),
                **_validity(lists),
            }
            for (scoring,), lists in rankings.group_by("scoring", maintain_order=True)
        ]
    )


def _over_unnamed(scores: pl.DataFrame, cases: Sequence[Case]) -> dict[str, Any]:
    return {
        "n_unnamed": sum(not case.names_target for case in cases),
        "ndcg_10_unnamed": mean_over_unnamed(scores["ndcg_10"].to_numpy(), cases),
    }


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
        "in_catalog_share": in_catalog / listed if listed else None,
        "in_pool_share": int(lists["n_in_pool"].sum()) / listed if listed and has_pool else None,
    }


def _token_measures(responses: pl.DataFrame) -> dict[str, Any]:
    """Tokens are words and marks, whatever the model, so that models can be compared."""
    per_answer = (
        responses.lazy()
        .filter(pl.col("item_ids").is_null())
        .select("case_index", token=pl.col("text").str.extract_all(_TOKEN))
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
    return (
        per_answer.drop("case_index").mean().select(pl.all().round(9)).collect().row(0, named=True)
    )
