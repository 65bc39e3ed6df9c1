"""Input that would take gigabytes, or never end, is refused at a stated limit."""

import json

import polars as pl
import pytest

from crs_assets.core.settings.document import read_document
from crs_assets.errors import InputError
from crs_assets.study.slices import cases_by_slice
from crs_assets_tests.support.shop import POP, study_of


def doubling(first, later):
    lines = (f"a{n + 1}: &a{n + 1} {later.replace('@', f'*a{n}')}" for n in range(40))
    return "\n".join([f"a0: &a0 {first}", *lines])


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        (doubling("{k: 1}", "{<<: [@, @]}"), "100,000 keys and values"),
        (doubling("{}", "{<<: [@, @]}"), "100,000 keys and values"),
        (doubling("[1]", "[@, @]"), "100,000 keys and values"),
        (doubling("{k: 1}", "{? [@, @] : 1}"), "100,000 keys and values"),
        (doubling("x" * 100_000, "[@, @]"), "10,000,000 characters"),
        ("a: " + "[" * 150, "100 levels"),
        ("a: &a {<<: *a}", "contains itself"),
    ],
    ids=["merges", "empty merges", "aliases", "keys", "text", "depth", "circle"],
)
def test_yaml_that_expands(tmp_path, text, limit):
    (path := tmp_path / "study.yaml").write_text(text)
    with pytest.raises(InputError, match=rf"study.yaml:\d+: .*{limit}"):
        read_document(path)


def test_ordinary_merges_still_work(tmp_path):
    (path := tmp_path / "a.yaml").write_text(
        "a: &a {x: 1}\nb: &b {<<: *a, y: 2}\nc: {<<: *b, x: 3}"
    )
    assert read_document(path).data["c"] == {"x": 3, "y": 2}


@pytest.mark.parametrize(
    "condition",
    [
        "0 < (SELECT sum(hash(a, b, c, d)) FROM cases a, cases b, cases c, cases d)",
        "0 < (WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n + 1 FROM r) FROM r SELECT max(n))",
        "len(range(1000000000)) > case_index",
    ],
    ids=["cross join", "recursion", "one function call"],
)
def test_a_slice_without_end(monkeypatch, condition):
    monkeypatch.setattr("crs_assets.study.slices._MOST_SECONDS", 0.3)
    monkeypatch.setattr("crs_assets.study.slices._MOST_GIGABYTES", 0.1)
    cases = pl.DataFrame({"case_index": range(1000), "targets": [["a"]] * 1000})
    items = pl.DataFrame({"item_id": ["a"], "popularity": [1]})
    with pytest.raises(InputError, match=r"slices\.endless: it takes over .* the limit"):
        cases_by_slice({"fine": "case_index < 3", "endless": condition}, cases, items)


def test_a_dialogue_of_too_many_messages(shop):
    turns = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "@comedy1"}]
    (shop.folder / "long.jsonl").write_text(json.dumps({"id": "long", "messages": turns * 501}))
    dataset = {"format": "custom", "catalog": "catalog.csv", "dialogues": "long.jsonl"}
    study_of(shop, dataset=dataset, protocol="next-turn", models={"pop": POP})
    assert "long has 1,002 messages, and the limit is 1,000" in shop.run(status=2).err
