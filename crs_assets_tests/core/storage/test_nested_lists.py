"""A table builds its columns of nested lists as Polars would build them row by row."""

import polars as pl
import pytest

from crs_assets.catalog.dialogues import DIALOGUES

SAID = {"role": "user", "content": "Hi"}


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        *(("messages", rows) for rows in ([], [[]], [None], [[SAID, SAID], [], None, [SAID]])),
        *(("strategies", rows) for rows in ([], [[], []], [None, None], [[[]], [[], []]])),
        ("strategies", [[["a", "b"], []], None, [], [None, ["c"]]]),
    ],
)
def test_empty_and_missing_lists_stay_as_they_are(name, rows):
    built = DIALOGUES.from_columns({name: rows})
    assert built.schema == pl.Schema({name: DIALOGUES.schema[name]})
    assert built[name].to_list() == rows
