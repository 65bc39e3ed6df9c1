"""He et al.'s layout, and INSPIRED on the catalogue that has that layout."""

import json

import pytest

from crs_assets.data.datasets.entity_files import film_titles
from crs_assets.errors import InputError
from crs_assets.study.loading import load_study
from crs_assets.testing.datasets import ReadDataset
from crs_assets_tests.support import he2023
from crs_assets_tests.support.he2023 import ALIEN, FARGO, JAWS, OLD_HEAT, UP
from crs_assets_tests.support.workspace import Workspace


@pytest.fixture
def folder(tmp_path):
    he2023.write_archive(tmp_path)
    return tmp_path


def read(folder, **keys):
    models = {"pop": {"backend": "baseline", "model": "popularity"}}
    file = Workspace(folder).write(name="s", dataset=he2023.DATASET | keys, models=models)
    return ReadDataset(load_study(str(folder / file)).dataset, lambda file: file.path)


def test_reddits_layout_gives_a_case_for_each_reply_and_no_target_as_named(folder):
    dataset = read(folder)
    assert dataset.catalog.titles == he2023.TITLES
    rows = dataset.dialogues
    assert rows["targets"].to_list() == [[JAWS, ALIEN], [FARGO], [UP], [OLD_HEAT]]
    assert rows["message_items"].to_list() == [[[ALIEN]], [[ALIEN]], [[]], [[], [FARGO], []]]
    assert [message["role"] for message in rows["messages"][3]] == ["user", "assistant", "user"]


def test_merged_namesakes_are_one_item(folder):
    titles = read(folder, namesakes="merged").catalog.titles
    assert titles == ["Alien", "Heat", "Up", "Fargo", "Jaws"]


def test_addresses_become_titles_that_tell_films_apart(tmp_path):
    names = ["Joker_(2019_film)", "Face/Off", "It_(novel)", "It_(miniseries)", "Why%3F_(film)", "X"]
    ids = {f"<http://dbpedia.org/resource/{name}>": n for n, name in enumerate(names)}
    (entities := tmp_path / "entities.json").write_text(json.dumps(ids))
    (items := tmp_path / "items.json").write_text("[0, 1, 2, 3, 4]")
    titles = list(film_titles(entities, items).values())
    assert titles == ["Joker (2019)", "Face/Off", "It (novel)", "It (miniseries)", "Why?"]


@pytest.mark.parametrize(
    ("file", "old", "new", "problem"),
    [
        ("items.json", JAWS, "tt9", "it has the id tt9, which entities.json lacks"),
        ("items.json", "[", "{", "must be a JSON list"),
        ("entities.json", f'"{UP}"', "null", "must map each entity's name"),
        ("cases.jsonl", UP, "Up (2009)", r"cases.jsonl:2: `rec` has Up \(2009\)"),
        ("cases.jsonl", "prev_entity", "earlier", "cases.jsonl:1: a case needs"),
    ],
)
def test_a_wrong_file_is_refused_with_its_place(folder, file, old, new, problem):
    Workspace(folder).edit(old, new, file=file)
    with pytest.raises(InputError, match=problem):
        read(folder).dialogues  # noqa: B018


TURNS = [
    {"role": "SEEKER", "text": "I liked Alien", "movie": ["Alien (1979)"]},
    {"role": "RECOMMENDER", "text": "Heat, or Ray?", "movie": ["Heat (1986)", "Ray (2004)"]},
]


def test_inspireds_copy_is_read_on_a_catalogue_that_does_not_grow(folder):
    (folder / "copy.jsonl").write_text(json.dumps(TURNS) + "\n")
    dataset = read(folder, format="inspired", dialogues="copy.jsonl")
    assert dataset.catalog.titles == he2023.TITLES
    assert dataset.dialogues["dialogue_id", "message_items"].rows() == [
        ("test-1", [[ALIEN], [OLD_HEAT]])
    ]


@pytest.mark.parametrize("line", ['{"role": "SEEKER"}', '[{"text": "Hi"}]', '[{"text": ', "[3]"])
def test_a_wrong_line_of_inspireds_copy_is_named(folder, line):
    (folder / "copy.jsonl").write_text(f"{json.dumps(TURNS)}\n{line}\n")
    with pytest.raises(InputError, match=r"copy\.jsonl:2: "):
        read(folder, format="inspired", dialogues="copy.jsonl").dialogues  # noqa: B018
