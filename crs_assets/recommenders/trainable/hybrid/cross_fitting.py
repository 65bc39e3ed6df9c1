"""Signals from rows that hold a dialogue's own targets would look better than they are."""

from collections.abc import Iterator, Mapping, Sequence
from math import ceil

import polars as pl

from crs_assets.catalog.interactions import histories, without_test_users
from crs_assets.catalog.items import Catalog
from crs_assets.components.queries import Example
from crs_assets.recommenders.trainable.hybrid.collaborative_signals import item_rows

_FOLDS = 5


def rows_without_tests(
    interactions: pl.DataFrame, validation: pl.DataFrame, dialogues: pl.DataFrame
) -> pl.DataFrame:
    """All that training and validation users liked or accepted, and nothing of test users."""
    held = validation.select("user_id", "dialogue_id", item_id="targets", is_target=True)
    held = held.explode("item_id").join(interactions, ["user_id", "item_id"], "anti")
    rows = pl.concat([interactions, held.sort("user_id", "item_id")], how="diagonal")
    return without_test_users(rows, dialogues)


def folds(
    cases: Sequence[Example], rows: pl.DataFrame, users: Mapping[str, list[str]]
) -> Iterator[tuple[Sequence[Example], pl.DataFrame]]:
    """Some dialogues' cases, and the rows of all other users. It costs at most a fifth of those."""
    dialogues = list(dict.fromkeys(case.dialogue_id for case in cases))
    n_folds = min(_FOLDS, ceil(_FOLDS * len(dialogues) / rows["user_id"].n_unique()))
    for fold in (set(dialogues[start::n_folds]) for start in range(n_folds)):
        own = [user for dialogue in fold for user in users[dialogue]]
        chosen = [case for case in cases if case.dialogue_id in fold]
        yield chosen, rows.filter(~pl.col("user_id").is_in(own))


def users_of(dialogues: pl.DataFrame, rows: pl.DataFrame, catalog: Catalog) -> dict[str, list[str]]:
    """Of each training dialogue: by its id, or in a split that lacks ids, those most like it."""
    table = histories(rows)
    by_dialogue = dict(table.select("dialogue_id", "user_id").rows())
    liked, targets = (item_rows(table[name].to_list(), catalog) for name in ("liked", "targets"))
    sizes = (liked + targets).sum(axis=1)

    def most_alike(*labels: list[str]) -> list[str]:
        own = item_rows(labels, catalog).toarray()
        shared = liked @ own[0] + targets @ own[1]
        overlap = shared / (sizes + own.sum() - shared)
        return table["user_id"].filter((overlap == overlap.max()) & (overlap > 0)).to_list()

    labelled = dialogues.filter(split="train").select("dialogue_id", "liked", "targets").rows()
    return {
        dialogue: [by_dialogue[dialogue]] if dialogue in by_dialogue else most_alike(*labels)
        for dialogue, *labels in labelled
    }
