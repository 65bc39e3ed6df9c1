"""Significance tests say whether each language model beats the study's baseline."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from crs_assets.components.queries import Example
from crs_assets.errors import InputError, Skipped
from crs_assets.metrics.statistics import holm, totals_by, wilcoxon_p
from crs_assets.storage.tables.summaries import SIGNIFICANCE
from crs_assets.study.study import Study


def significance_table(
    study: Study, scores: pl.DataFrame, cases: Sequence[Example]
) -> pl.DataFrame:
    if (test := study.significance) is None:
        raise Skipped("The study has no `significance` section.")
    runs = scores.filter(scoring="strict").partition_by("model", "pool", as_dict=True)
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
    family: dict[str, pl.DataFrame], baseline: pl.DataFrame | None, cases: Sequence[Example]
) -> dict[str, dict[str, Any]]:
    if baseline is None:
        return {}
    rows = {key: _compare(run, baseline, cases) for key, run in family.items()}
    corrected = holm([row["p_value"] for row in rows.values()])
    return {key: rows[key] | {"p_holm": p} for key, p in zip(rows, corrected, strict=True)}


def _compare(run: pl.DataFrame, baseline: pl.DataFrame, cases: Sequence[Example]) -> dict[str, Any]:
    """Test a run against the baseline on each dialogue's sum, since turns are not independent."""
    if not run["case_index"].equals(baseline["case_index"]):
        raise InputError("Runs over different cases cannot be compared.")
    differences = (run["ndcg_10"] - baseline["ndcg_10"]).to_numpy()
    return {
        "n_cases": len(differences),
        "difference": float(differences.mean()),
        "p_value": wilcoxon_p(totals_by([case.dialogue_id for case in cases], differences)),
    }
