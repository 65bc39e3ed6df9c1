"""A training split in the files of the paper's archive."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from crs_assets.catalog.items import Catalog
from crs_assets.datasets.interactions import histories
from crs_assets.errors import InputError
from crs_assets.storage.reading import csv_rows, json_file, record_at
from crs_assets.storage.tables.inputs import INTERACTIONS, VALIDATION


@dataclass(frozen=True)
class SplitReader:
    catalog: Catalog

    def interactions(self, rows_path: Path, users_path: Path) -> pl.DataFrame:
        dialogue_of = {user: dialogue for dialogue, user in read_test_users(users_path).items()}
        with record_at(users_path, 1):
            listed = json_file(users_path).get("train_targets", {})
            targets = {(user, str(item)) for user, items in listed.items() for item in items}
        rows = [
            {
                "user_id": user,
                "item_id": item,
                "dialogue_id": dialogue_of.get(user),
                "is_target": (user, item) in targets,
            }
            for user, item in self._pairs(rows_path)
        ]
        return INTERACTIONS.frame(rows)

    def validation(self, path: Path, interactions: pl.DataFrame) -> pl.DataFrame:
        users = {user["user_id"]: user for user in histories(interactions).to_dicts()}
        targets: dict[str, list[str]] = {}
        for user, item in self._pairs(path):
            if user not in users or users[user]["dialogue_id"]:
                raise InputError(f"{path}: user {user} is a test user, or has no training row.")
            targets.setdefault(user, []).append(item)
        return VALIDATION.frame([users[user] | {"targets": held} for user, held in targets.items()])

    def _pairs(self, path: Path) -> Iterator[tuple[str, str]]:
        for line, row in csv_rows(path, ["user_id:token", "item_id:token"], "\t"):
            user, item = row.values()
            if item not in self.catalog.position:
                raise InputError(f"{path}:{line}: item {item} is not in the catalogue. Add it.")
            yield user, item


def read_test_users(path: Path) -> dict[str, str]:
    """The archive's user for each test dialogue, in the order of its cases."""
    with record_at(path, 1):
        users = json_file(path)["test_dialogue_to_user"]
        return {dialogue: str(user) for dialogue, user in users.items()}
