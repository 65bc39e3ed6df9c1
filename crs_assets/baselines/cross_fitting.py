"""Signals from rows that hold a dialogue's own targets would look better than they are."""

from collections.abc import Iterator, Sequence
from math import ceil

import polars as pl

from crs_assets.baselines.collaborative_signals import item_rows
from crs_assets.catalog.items import Catalog
from crs_assets.datasets.cases import Case
from crs_assets.datasets.interactions import histories

_FOLDS = 5


def rows_without_tests(
    interactions: pl.DataFrame, validation: pl.DataFrame, dialogues: pl.DataFrame
) -> pl.DataFrame:
    """All that training and validation users liked or accepted, and nothing of test users."""
    held = validation.select("user_id", "dialogue_id", item_id="targets", is_target=True)
    held = held.explode("item_id").join(interactions, ["user_id", "item_id"], "anti")
    rows = pl.concat([interactions, held.sort("user_id", "item_id")], how="diagonal")
    tests = dialogues.filter(split="test")["dialogue_id"].to_list()
    return rows.filter(~pl.col("dialogue_id").is_in(tests).fill_null(False))


def folds(
    cases: Sequence[Case], rows: pl.DataFrame, catalog: Catalog
) -> Iterator[tuple[Sequence[Case], pl.DataFrame]]:
    """Some cases, and the rows of all other users. A fold costs at most a fifth of the users."""
    users = users_of(cases, rows, catalog)
    n_folds = min(_FOLDS, ceil(_FOLDS * len(cases) / rows["user_id"].n_unique()))
    for fold in range(n_folds):
        own = [user for each in users[fold::n_folds] for user in each]
        yield cases[fold::n_folds], rows.filter(~pl.col("user_id").is_in(own))


def users_of(cases: Sequence[Case], rows: pl.DataFrame, catalog: Catalog) -> list[list[str]]:
    """By the dialogue's id; in a split that lacks those, all whose items are most like its own."""
    table = histories(rows)
    by_dialogue = dict(table.select("dialogue_id", "user_id").rows())
    liked, targets = (item_rows(table[name].to_list(), catalog) for name in ("liked", "targets"))
    sizes = (liked + targets).sum(axis=1)

    def most_alike(case: Case) -> list[str]:
        own = item_rows([case.liked, case.targets], catalog).toarray()
        shared = liked @ own[0] + targets @ own[1]
        overlap = shared / (sizes + own.sum() - shared)
        return table["user_id"].filter((overlap == overlap.max()) & (overlap > 0)).to_list()

    return [
        [by_dialogue[case.dialogue_id]] if case.dialogue_id in by_dialogue else most_alike(case)
        for case in cases
    ]
