"""Catalogues as people have them: with faulty rows, in other encodings, and in other forms."""

import json
from operator import attrgetter

import pytest
from pydantic import ValidationError

from crs_assets.catalog.items import Catalog, described_items
from crs_assets.core.settings.fields import without_defaults
from crs_assets.data.datasets.custom import Custom
from crs_assets.data.sources import Sources
from crs_assets.errors import InputError
from crs_assets.evaluation.checks import catalog_rows
from crs_assets.recommenders.trainable.recbole.models import package_file

LOCATE = attrgetter("path")
SAID = [{"role": "user", "content": "我想看电影"}]


@pytest.fixture
def dataset(tmp_path):
    def dataset(content, name="items.csv", **keys):
        talks = json.dumps({"messages": SAID, "targets": [1]}, ensure_ascii=False)
        (tmp_path / "talks.jsonl").write_text(talks, "utf-8")
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        files = {"catalog": str(tmp_path / name), "dialogues": str(tmp_path / "talks.jsonl")}
        return Custom(format="custom", **files | keys)

    return dataset


def described(dataset):
    table = dataset.read_catalog(LOCATE)
    return described_items(table, dataset.read_metadata(LOCATE, Catalog(table)))


def test_faulty_rows_are_passed_over_and_counted(dataset):
    faulty = dataset("id,title,year\n1,Emma,1815\n2,,1900\n3,Kim,soon\n1,Emma,1815\n4,...,\n")
    assert described(faulty)["item_id", "year"].rows() == [("1", 1815), ("3", None)]
    finding = catalog_rows.find(faulty, LOCATE)
    assert "rows without a title: 2; unreadable years: 1; repeated rows: 1." in finding.summary
    assert [place[-1] for place in finding.offenders] == ["3", "6", "4", "5"]
    assert catalog_rows.find(dataset("id,title\n1,Emma"), LOCATE).passed


def test_some_records_may_lack_the_title_but_not_most(dataset):
    titled, untitled = '{"id": 1, "title": "Emma"}', '{"id": 2, "name": "Kim"}'
    assert described(dataset(untitled + titled))["title"].to_list() == ["Emma"]
    with pytest.raises(InputError, match=r"items.csv:1: the record lacks the field `title`"):
        described(dataset(untitled))
    with pytest.raises(InputError, match=r"items.csv:1: `title` is empty here, and in most rows"):
        described(dataset(untitled + titled + untitled))


@pytest.mark.parametrize(
    ("written", "overview"),
    [
        (["One, two.", "", "Three."], "One, two. Three."),
        ("['One, two.' 'Three.']", "One, two. Three."),
        ("[]", None),
        ("[...] and so on", "[...] and so on"),
        ("['Tis the season] A tale", "['Tis the season] A tale"),
    ],
)
def test_a_description_may_be_a_list(dataset, written, overview):
    item = {"id": 1, "title": "Emma", "description": written, "director": "['A' 'B']"}
    read = described(dataset(json.dumps(item), columns={"overview": "description"}))
    assert read["overview", "director"].row(0) == (overview, "A, B")


@pytest.mark.parametrize(
    "content",
    [
        {"7": {"title": "Emma"}, "9": {"title": "Kim"}},
        {"7": "Emma", "9": "Kim"},
        {"0": {"item_id": 7, "title": "Emma"}, "1": {"item_id": 9, "title": "Kim"}},
        {"id": {"0": 7, "1": 9}, "title": {"0": "Emma", "1": "Kim"}},
    ],
)
def test_json_may_be_keyed_by_id_or_as_pandas_writes_it(dataset, content):
    read = described(dataset(json.dumps(content, indent=1), "items.json"))
    assert read["item_id", "title"].rows() == [("7", "Emma"), ("9", "Kim")]


def test_recboles_own_catalogue_is_read_as_it_is(dataset):
    path = package_file("dataset_example/ml-100k/ml-100k.item")
    read = described(dataset(None, catalog=str(path)))
    genres = ["Animation", "Children's", "Comedy"]
    assert read["title", "year", "genres"].row(0) == ("Toy Story", 1995, genres)


@pytest.mark.parametrize("encoding", ["gbk", {"catalog": "gbk"}])
def test_gbk_is_refused_until_it_is_named(dataset, encoding):
    content = "id,title\n1,长夜列车\n".encode("gbk")
    with pytest.raises(InputError, match=r"items.csv:2: this is not UTF-8.*`encoding: gbk`"):
        described(unnamed := dataset(content))
    named = dataset(content, encoding=encoding)
    catalog = Catalog(named.read_catalog(LOCATE))
    assert catalog.titles == ["长夜列车"]
    assert named.read_dialogues(LOCATE, catalog)["messages"].to_list() == [SAID]
    facts = [without_defaults(each.settings_for("catalog")) for each in (named, unnamed)]
    assert facts[0] != facts[1]


@pytest.mark.parametrize(
    ("name", "encoding", "message"),
    [
        ("items.csv", "chinese please", "is no encoding"),
        ("items.csv", "base64", "is no encoding"),
        ("items.csv", {"catalogue": "gbk"}, "Did you mean 'catalog'"),
        ("items.json", "gbk", "Write `encoding: {catalog: gbk}`"),
    ],
)
def test_an_encoding_that_would_do_nothing_is_refused(dataset, name, encoding, message):
    with pytest.raises(ValidationError, match=message):
        dataset("", name, encoding=encoding)


def test_folders_that_datasets_saved_are_read(dataset, tmp_path, home):
    from datasets import ClassLabel, Dataset, DatasetDict

    items = Dataset.from_dict({"id": [1, 2], "title": ["Emma", "Kim"], "genres": [1, 0]})
    items = items.cast_column("genres", ClassLabel(names=["Spy", "Romance"]))
    items.save_to_disk(tmp_path / "items", num_shards=2)
    talks = Dataset.from_list([{"messages": SAID, "targets": [1]}])
    DatasetDict(train=talks, test=talks).save_to_disk(tmp_path / "talks")
    saved = dataset(None, "items", dialogues=str(tmp_path / "talks"))
    assert described(saved)["title", "genres"].rows() == [("Emma", ["Romance"]), ("Kim", ["Spy"])]
    read = saved.read_dialogues(LOCATE, Catalog(saved.read_catalog(LOCATE)))
    assert read["split", "messages"].rows() == [("train", SAID), ("test", SAID)]

    before = Sources(home).obtain(saved.catalog)
    next((tmp_path / "items").glob("*.arrow")).write_bytes(b"cut")
    assert Sources(home).checksum(saved.catalog) != before["sha256"]
    with pytest.raises(InputError, match="not a whole dataset"):
        described(saved)
    with pytest.raises(ValidationError, match="not one that `save_to_disk` wrote"):
        dataset(None, ".")
