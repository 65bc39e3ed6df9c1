"""Whether each language model beats the study's baseline."""

from typing import Any

import polars as pl

from crs_assets.errors import InputError, Skipped
from crs_assets.metrics.statistics import holm, wilcoxon_greater
from crs_assets.storage.tables.summaries import SIGNIFICANCE
from crs_assets.study.model import Study


def significance_table(study: Study, scores: pl.DataFrame) -> pl.DataFrame:
    if (test := study.significance) is None:
        raise Skipped("The study has no `significance` section.")
    runs = scores.filter(scoring="strict").partition_by("model", "pool", as_dict=True)
    if (baseline := runs.pop((test.baseline, test.pool), None)) is None:
        raise Skipped(f"The baseline, {test.baseline} on {test.pool}, has not run.")
    rows = []
    for pool in study.pools:
        family = [
            {"model": key, "pool": pool, **_compare(runs[key, pool], baseline)}
            for key, model in study.models.items()
            if model.is_language_model and (key, pool) in runs
        ]
        shared = {"baseline": test.baseline, "baseline_pool": test.pool, "n_compared": len(family)}
        corrected = holm([row["p_value"] for row in family])
        rows += [row | shared | {"p_holm": p} for row, p in zip(family, corrected, strict=True)]
    return SIGNIFICANCE.frame(rows)


def _compare(run: pl.DataFrame, baseline: pl.DataFrame) -> dict[str, Any]:
    if not run["case_index"].equals(baseline["case_index"]):
        raise InputError("Runs over different cases cannot be compared.")
    differences = (run["ndcg_10"] - baseline["ndcg_10"]).to_numpy()
    return {
        "n_cases": len(differences),
        "difference": float(differences.mean()),
        "p_value": wilcoxon_greater(differences),
    }
