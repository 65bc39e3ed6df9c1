"""Reads the training and validation split from the files of the paper's archive."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from crs_assets.catalog.interactions import INTERACTIONS, VALIDATION, histories
from crs_assets.catalog.items import Catalog
from crs_assets.core.readers.files import csv_rows, json_file, record_at
from crs_assets.core.readers.records import Record
from crs_assets.errors import InputError

_MOST_GIVEN_AWAY = 0.02


def read_interactions(rows_path: Path, users_path: Path, catalog: Catalog) -> pl.DataFrame:
    """Read the table `interactions` from the archive's training rows and its file of users."""
    dialogue_of = {user: dialogue for dialogue, user in read_test_users(users_path).items()}
    with record_at(users_path, 1):
        listed = json_file(users_path).get("train_targets", {})
        targets = {
            _ids(f"{users_path}:1", user, item) for user, items in listed.items() for item in items
        }
    rows = [
        {"user_id": user, "item_id": item, "dialogue_id": dialogue_of.get(user)}
        | {"is_target": (user, item) in targets}
        for _, user, item in _pairs(rows_path, catalog)
    ]
    return INTERACTIONS.frame(rows)


def read_validation(path: Path, interactions: pl.DataFrame, catalog: Catalog) -> pl.DataFrame:
    """Read the table `validation` from the archive's held-out rows."""
    users = {user["user_id"]: user for user in histories(interactions).to_dicts()}
    targets: dict[str, list[str]] = {}
    n_given = 0
    for place, user, item in _pairs(path, catalog):
        if user not in users or users[user]["dialogue_id"]:
            raise InputError(f"{place}: user {user} is a test user, or has no training row.")
        targets.setdefault(user, []).append(item)
        n_given += item in users[user]["liked"]
    # A few are the data's fault: a title that was both liked and accepted, under two ids.
    if n_given > _MOST_GIVEN_AWAY * sum(map(len, targets.values())):
        raise InputError(
            f"{path}: {n_given} of its rows are in `split.interactions` too, so they are not "
            "held out. Remove them there."
        )
    return VALIDATION.frame([users[user] | {"targets": held} for user, held in targets.items()])


def _pairs(path: Path, catalog: Catalog) -> Iterator[tuple[str, str, str]]:
    for line, row in csv_rows(path, ["user_id:token", "item_id:token"]):
        user, item = _ids(place := f"{path}:{line}", *row.values())
        check_row(user, item, catalog, place)
        yield place, user, item


def _ids(place: str, user: Any, item: Any) -> tuple[str, str]:
    """Normalise a row's ids, so that the user 7.0 of one file is the user 7 of another."""
    record = Record(place, {"user": user, "item": item})
    return (record.id("user"), record.id("item")) if "" not in (user, item) else ("", "")


def check_row(user: str, item: str, catalog: Catalog, place: str) -> None:
    if not (user and item):
        raise InputError(f"{place}: each row needs a user and an item.")
    if item not in catalog.position:
        raise InputError(f"{place}: item {item} is not in the catalogue. Add it.")


def read_test_users(path: Path) -> dict[str, str]:
    """Read the archive's user id for each test dialogue, in the order of the archive's cases."""
    with record_at(path, 1):
        users = json_file(path)["test_dialogue_to_user"]
        place = f"{path}:1"
        return {id: Record(place, {"user": user}).id("user") for id, user in users.items()}
