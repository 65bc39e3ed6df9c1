"""The files of a split: training rows, and the test dialogues' users."""

import json

import pytest

from crs_assets.data.datasets.archived_split import read_interactions
from crs_assets.errors import InputError
from crs_assets_tests.support import films


def read(folder, row, user):
    (folder / "rows.inter").write_text(f"user_id:token\titem_id:token\n{row}\n")
    users = {"test_dialogue_to_user": {"d": user}, "train_targets": {"7": [100.0]}}
    (folder / "users.json").write_text(json.dumps(users))
    return read_interactions(folder / "rows.inter", folder / "users.json", films.catalog())


@pytest.mark.parametrize(("row", "user"), [("7\t100", 7.0), ("7.0\t100.0", "7")])
def test_an_id_with_a_decimal_point_keeps_its_dialogue(tmp_path, row, user):
    assert read(tmp_path, row, user).rows() == [("7", "100", "d", True)]


@pytest.mark.parametrize(
    ("row", "user", "message"),
    [
        ("7E+00\t100", 7, r"inter:2: the id 7E\+00 has lost"),
        ("7\t100", None, "json:1: `user` is missing"),
        ("\t100", 7, "inter:2: each row needs a user and an item"),
    ],
)
def test_a_user_that_cannot_be_told_is_refused(tmp_path, row, user, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, row, user)
