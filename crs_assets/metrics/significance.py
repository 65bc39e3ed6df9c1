"""Significance tests say whether each language model beats the study's baseline."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from crs_assets.components.metric_registry import metric_columns
from crs_assets.components.queries import Example
from crs_assets.errors import Skipped
from crs_assets.metrics.comparison import Measured, paired_p
from crs_assets.metrics.statistics import holm
from crs_assets.storage.tables.summaries import SIGNIFICANCE
from crs_assets.study.study import Study


def significance_table(
    study: Study, scores: pl.DataFrame, leaderboard: pl.DataFrame, cases: Sequence[Example]
) -> pl.DataFrame:
    if (test := study.significance) is None:
        raise Skipped("The study has no `significance` section.")
    summaries = leaderboard.filter(scoring="strict").rows_by_key(["model", "pool"], named=True)
    runs = {
        key: Measured.of(own, "ndcg_10", metric_columns(), cases, summaries[key][0])
        for key, own in scores.filter(scoring="strict").group_by("model", "pool")
        if key in summaries
    }
    if (baseline := runs.get((test.baseline, test.pool))) is None:
        raise Skipped(f"The baseline, {test.baseline} on {test.pool}, has not run.")
    rows = []
    for pool in study.pools:
        family = {
            key: runs[key, pool]
            for key, model in study.models.items()
            if model.is_language_model and (key, pool) in runs.keys() - {(test.baseline, test.pool)}
        }
        shared = {"baseline": test.baseline, "baseline_pool": test.pool, "n_compared": len(family)}
        on_same_pool = runs.get((test.baseline, pool))
        tests, same_pool = (_tests(family, other, cases) for other in (baseline, on_same_pool))
        rows += [
            {"model": key, "pool": pool, **shared, **tests[key]}
            | {"p_holm_same_pool": same_pool.get(key, {}).get("p_holm")}
            for key in family
        ]
    return SIGNIFICANCE.frame(rows)


def _tests(
    family: dict[str, Measured], baseline: Measured | None, cases: Sequence[Example]
) -> dict[str, dict[str, Any]]:
    if baseline is None:
        return {}
    rows = {key: _compare(run, baseline, cases) for key, run in family.items()}
    corrected = holm([row["p_value"] for row in rows.values()])
    return {key: rows[key] | {"p_holm": p} for key, p in zip(rows, corrected, strict=True)}


def _compare(run: Measured, baseline: Measured, cases: Sequence[Example]) -> dict[str, Any]:
    return {
        "n_cases": len(cases),
        "difference": float((run.values - baseline.values).mean()),
        "p_value": paired_p(run, baseline, cases, "greater"),
    }
