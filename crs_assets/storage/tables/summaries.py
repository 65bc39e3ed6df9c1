"""Tables that span cells."""

from crs_assets.storage.formats import Table
from crs_assets.storage.tables.common import MODEL, POOL, flag, integer, number, text

CELLS = Table(
    "cells",
    "The state of every model × pool and model × temperature cell.",
    {
        "job": text("evaluate or stability"),
        **MODEL,
        **POOL,
        "temperature": number("The temperature of a stability cell"),
        "status": text("done; skipped if it does not exist; missing if not run, stale or failed"),
        "reason": text("Why it is skipped, or why its calls failed"),
    },
)

SIGNIFICANCE = Table(
    "significance",
    "Paired one-sided Wilcoxon tests of strict NDCG@10 against the baseline.",
    {
        **MODEL,
        **POOL,
        "baseline": text("The model that is to be beaten"),
        "baseline_pool": text("The pool on which it ran"),
        "n_cases": integer("Number of paired cases"),
        "difference": number("Mean NDCG@10 minus the baseline's"),
        "p_value": number("One-sided p-value; cases with no difference are dropped"),
        "p_holm": number("After Holm's correction over the language models of this pool"),
        "n_compared": integer("How many models that correction covers"),
    },
)

AGREEMENT = Table(
    "agreement",
    "Each published figure of the study beside the one computed here.",
    {
        "table_name": text("The table that holds the computed figure"),
        "row_key": text("Its row: model and pool, model and temperature, or pool"),
        "metric": text("Its column"),
        "published": number("The published figure"),
        "computed": number("The figure computed here; null if that cell has not run"),
        "tolerance": number("The largest difference that counts as agreement"),
        "agrees": flag("Whether they agree; null if there is nothing to compare"),
    },
)
