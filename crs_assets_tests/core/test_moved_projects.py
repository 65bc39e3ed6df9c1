"""A project that is moved or copied keeps its results, and then reads its own files."""

import shutil
import sys

import pytest

from crs_assets.core.settings.fields import as_written
from crs_assets.pipelines import load_pipeline
from crs_assets.study.loading import load_study
from crs_assets_tests.support import small_talk
from crs_assets_tests.support.building import build
from crs_assets_tests.support.workspace import Workspace

MINE = """
from pathlib import Path

class Ranker:
    def __init__(self, lists):
        self.lists = Path(lists)

    def rank(self, request):
        return (self.lists / "best").read_text().split()

class Logging:
    def __init__(self, logs):
        self.logs = Path(logs)

    def rank(self, request):
        with (self.logs / "calls.log").open("a") as log:
            log.write("called\\n")
        return ["3"]

class Bot:
    def __init__(self, lists):
        self.lists = Path(lists)

    def reply(self, messages):
        return {"text": "This.", "items": (self.lists / "best").read_text().split()}
"""
LISTS = {"options": {"lists": "./lists"}}
PIPELINES = {
    "bot": {"class": "mine:Bot", **LISTS},
    "ranked": {"recommender": "mine", "size": 1},
    "social": {"recommender": "mine", "generator": "inspired", "size": 1},
}
GENERATOR = {"language_model": "./talk-gpt2", "strategies": False, "epochs": 1, "reply_tokens": 2}
ASSETS = "responses,replies,pipelines"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    workspace = Workspace(folder := tmp_path_factory.mktemp("project"))
    small_talk.write_pretrained(folder)
    (folder / "mine.py").write_text(MINE)
    for name in ("lists", "logs"):
        (folder / name).mkdir()
    (folder / "lists/best").write_text("3")
    logging = {"class": "mine:Logging", "options": {"logs": "./logs"}}
    small_talk.write_study(
        workspace,
        models={
            "mine": {"backend": "python", "class": "mine:Ranker", **LISTS},
            "logging": {"backend": "python", **logging},
        },
        generators={"inspired": GENERATOR},
        pipelines=PIPELINES,
        replies={"pipelines": list(PIPELINES), "cases": 1},
    )
    assert build(workspace, ASSETS)["replies"] == len(PIPELINES)
    return workspace


@pytest.fixture
def copy(original, tmp_path, monkeypatch):
    """A copy at another depth, whose files have other times."""
    monkeypatch.setattr(sys, "path", [*sys.path])
    folder = shutil.copytree(original.folder, tmp_path / "in/copy", copy_function=shutil.copy)
    monkeypatch.setenv("CRS_HOME", str(folder / "home"))
    return Workspace(folder)


def recommended(folder):
    return [each.item_id for each in load_pipeline(folder).recommend("I loved Alien")]


def test_a_copy_makes_nothing_again_and_its_pipelines_read_its_own_files(copy):
    assert build(copy, ASSETS) == {}
    (copy.folder / "lists/best").write_text("5")
    for key in PIPELINES:
        assert recommended(copy.home.models / "cinema/pipelines" / key) == ["5"]


def test_a_home_that_moves_by_itself_only_has_its_pipelines_saved_again(copy):
    copy.home.root.rename(copy.folder.parent / "results")
    copy.home_folder = "../results"
    assert build(copy, ASSETS) == {"pipelines": len(PIPELINES)}
    (copy.folder / "lists/best").write_text("5")
    assert recommended(copy.home.models / "cinema/pipelines/bot") == ["5"]


def test_a_pipeline_that_is_copied_by_itself_finds_the_folders(original, copy, tmp_path):
    shutil.copytree(original.home.models / "cinema/pipelines/bot", tmp_path / "bot")
    assert recommended(tmp_path / "bot") == ["3"]


def test_a_pipeline_that_was_saved_in_the_project_moves_with_it(copy, tmp_path):
    load_pipeline(copy.home.models / "cinema/pipelines/bot").save(copy.folder / "saved")
    study = {"pipelines": {"bot": {"folder": "./saved"}}, "replies": {"pipelines": ["bot"]}}
    small_talk.write_study(copy, **study)
    assert build(copy, "replies,pipelines")["replies"] == 1
    moved = Workspace(copy.folder.rename(tmp_path / "moved"))
    assert build(moved, "replies,pipelines") == {}
    (moved.folder / "lists/best").write_text("5")
    for folder in (moved.folder / "saved", moved.home.models / "cinema/pipelines/bot"):
        assert recommended(folder) == ["5"]


def test_the_settings_that_a_report_shows_name_no_folder_of_the_machine(original):
    shown = as_written(load_study(str(original.folder / "study.yaml")))
    assert shown["generators"]["inspired"]["language_model"] == "./talk-gpt2"
    assert str(original.folder) not in repr(shown)
