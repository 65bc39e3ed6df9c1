"""CRAG's accuracy by the number of hints, and the outcomes of its steps."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from crs_assets.catalog.items import Catalog
from crs_assets.components.queries import Example
from crs_assets.metrics.accuracy import NO_TARGET, accuracy, relevance, target_grid
from crs_assets.metrics.leaderboard import mean_scores
from crs_assets.storage.tables.crag import CRAG_CUTOFFS, OUTCOMES


def sweep_rows(
    rankings: pl.DataFrame, cases: Sequence[Example], catalog: Catalog
) -> Iterator[dict[str, Any]]:
    lists, targets = rankings.filter(scoring="strict")["item_ids"], target_grid(cases, catalog)
    cutoffs = [k for k in CRAG_CUTOFFS if k <= cases[0].depth]
    n_targets = (targets != NO_TARGET).sum(axis=1)
    scores = accuracy(relevance(lists, targets, catalog, cutoffs[-1]), n_targets, cutoffs)
    for k in cutoffs:
        per_case = {name: scores[f"{name}_{k}"] for name in ("recall", "ndcg")}
        means = mean_scores(pl.DataFrame(per_case | {"n_targets": n_targets}), [*per_case], cases)
        yield {"cutoff": k, "n_cases": len(cases), **means}


def steps_taken(responses: pl.DataFrame) -> pl.DataFrame:
    return responses.select("case_index", "steps").explode("steps").drop_nulls().unnest("steps")


def step_rows(responses: pl.DataFrame) -> list[dict[str, Any]]:
    counts = {f"n_{outcome}": (pl.col("outcome") == outcome).sum() for outcome in OUTCOMES}
    by_step = steps_taken(responses).group_by("step", maintain_order=True)
    return by_step.agg(**counts, mean_items=pl.col("item_ids").list.len().mean()).to_dicts()
