"""Scores ranked lists against their cases' targets, by every registered metric."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
import polars as pl

from crs_assets.catalog.items import Catalog
from crs_assets.columns import LIST_LENGTH
from crs_assets.recommenders.rankings import RANKINGS, has_only_ranks
from crs_assets.recommenders.ranks import ScoringRetriever
from crs_assets.study.components.metric import (
    NO_TARGET,
    Columns,
    Numbers,
    Positions,
    RankedLists,
    metric_columns,
)
from crs_assets.study.components.queries import Example
from crs_assets.study.components.training_data import Scorer


def ranked_lists(
    rankings: pl.DataFrame,
    cases: Sequence[Example],
    catalog: Catalog,
    facts: pl.DataFrame | None = None,
) -> RankedLists:
    """Put each row of a rankings table beside the targets of its case."""
    rows, lists, depth = rankings["case_index"].to_numpy(), rankings["item_ids"], cases[0].depth
    targets, new = (target_grid(cases, catalog, only_new)[rows] for only_new in (False, True))
    lengths = lists.list.len().clip(0, depth).to_numpy()
    items, new_items = catalog.position_grid(lists, depth), None
    if "new_item_ids" in rankings.columns and rankings["new_item_ids"].count():
        new_items = catalog.position_grid(rankings["new_item_ids"], depth)
    by_index = {case.index: case for case in cases}
    of_rows = [by_index[index] for index in rows.tolist()]
    answers = rankings["text"].to_list() if "text" in rankings.columns else None
    return RankedLists(catalog, items, targets, new, lengths, facts, new_items, of_rows, answers)


def with_answers(rankings: pl.DataFrame, answers: pl.DataFrame) -> pl.DataFrame:
    """Add each list's `text`, which a study's own metrics may read."""
    case = [name for name in ("seed", "case_index") if name in rankings.columns]
    return rankings.join(answers.select(*case, "text"), case, "left", maintain_order="left")


def score(
    rankings: pl.DataFrame,
    cases: Sequence[Example],
    catalog: Catalog,
    columns: Columns | None = None,
    facts: pl.DataFrame | None = None,
) -> pl.DataFrame:
    """Compute the row of `scores` for each row of a rankings table, in the same order."""
    lists, is_by_turn = ranked_lists(rankings, cases, catalog, facts), cases[0].turn is not None
    columns = columns or metric_columns()
    values = dict.fromkeys(columns, np.full(rankings.height, np.nan))
    is_of_ranks = has_only_ranks(rankings)
    for name, column in columns.items():
        if is_of_ranks and not column.metric.needs_only_ranks:
            continue
        if is_by_turn or not column.next_turn_only:
            values[name] = np.asarray(column.metric.measure(lists, column.k), np.float64)
        if is_of_ranks:
            values[name] = np.where(rankings["ranks_to"] >= column.k, values[name], np.nan)
    counts = {"n_targets": lists.n_targets, "n_new_targets": lists.n_new_targets}
    measured = [pl.Series(name, v, nan_to_null=True) for name, v in (values | counts).items()]
    return rankings["scoring", "case_index"].hstack(measured)


def mean_over_unnamed(values: Numbers, cases: Sequence[Example]) -> float | None:
    """Average one value for each case over the cases whose text does not name a target."""
    kept = values[np.array([not case.names_target for case in cases]) & ~np.isnan(values)]
    return float(kept.mean()) if len(kept) else None


def target_grid(cases: Sequence[Example], catalog: Catalog, only_new: bool = False) -> Positions:
    """Make an array with a row per case index, of the distinct targets' catalogue positions."""
    return _grid(tuple(cases), catalog, only_new)


@lru_cache(maxsize=4)
def _grid(cases: tuple[Example, ...], catalog: Catalog, only_new: bool) -> Positions:
    shape = max(case.index for case in cases) + 1, max(len(case.targets) for case in cases)
    grid, same = np.full(shape, NO_TARGET), catalog.scored_as
    for case in cases:
        distinct = {same[target] for target in case.targets}
        if only_new:
            distinct.difference_update(map(same.get, (*case.liked, *case.mentioned)))
        grid[case.index, : len(distinct)] = catalog.positions(sorted(distinct))
    return grid


def validation_ndcg(scorer: Scorer, examples: Sequence[Example], catalog: Catalog) -> float:
    """Compute a scorer's mean NDCG@10 on some examples, ranking the whole catalogue."""
    cases = [replace(example, index=number) for number, example in enumerate(examples)]
    found = ScoringRetriever(catalog, scorer).retrieve([case.query for case in cases], LIST_LENGTH)
    lists = [
        list(dict.fromkeys(catalog.scored_as[catalog.ids[item]] for item in items))
        for items in found
    ]
    rankings = RANKINGS.from_columns({"case_index": range(len(cases)), "item_ids": lists})
    scores = score(rankings.with_columns(scoring=pl.lit("raw")), cases, catalog)
    return float(scores["ndcg_10"].to_numpy().mean())
