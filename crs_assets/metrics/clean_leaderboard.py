"""The leaderboard once more, over the cases that have no flag."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from crs_assets.components.queries import Example
from crs_assets.metrics.leaderboard import mean_scores
from crs_assets.storage.tables.audit import CLEAN_LEADERBOARD, CLEAN_METRICS, FLAGS_OF_A_CASE


def clean_leaderboard_table(
    scores: pl.DataFrame, flags: pl.DataFrame, cases: Sequence[Example]
) -> pl.DataFrame:
    keys = ["model", "pool", "scoring"]
    flagged = scores.select(*keys, "case_index", "n_targets", *CLEAN_METRICS).join(
        flags, "case_index", maintain_order="left"
    )
    without = {
        f"ndcg_10_without_{f}": pl.col("ndcg_10").filter(~pl.col(f)) for f in FLAGS_OF_A_CASE
    }
    table = flagged.group_by(keys, maintain_order=True).agg(
        n_cases=pl.col("is_clean").sum().cast(pl.Int64),
        **{name: values.mean().round(12) for name, values in without.items()},
    )
    clean = [case for case, is_clean in zip(cases, flags["is_clean"], strict=True) if is_clean]
    means = CLEAN_LEADERBOARD.frame(list(_means(flagged.filter("is_clean"), keys, clean)))
    others = means.drop(*table.drop(keys).columns, strict=False)
    return table.join(others, keys, "left", maintain_order="left")


def _means(
    scores: pl.DataFrame, keys: list[str], cases: Sequence[Example]
) -> Iterator[dict[Any, Any]]:
    for values, run in scores.group_by(keys, maintain_order=True):
        yield dict(zip(keys, values, strict=True)) | mean_scores(run, list(CLEAN_METRICS), cases)
