"""A project that is moved or copied keeps its results, and then reads its own files."""

import re
import shutil
import sys
from contextlib import contextmanager

import pytest

from crs_assets.core.settings.fields import as_written
from crs_assets.errors import InputError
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

class Diarist(Logging):
    def reply(self, messages):
        return {"text": "This.", "items": self.rank(None)}

class Bot:
    def __init__(self, lists):
        self.lists = Path(lists)

    def reply(self, messages):
        return {"text": "This.", "items": (self.lists / "best").read_text().split()}
"""
LISTS = {"options": {"lists": "./lists"}}
PIPELINES = {
    "bot": {"class": "mine:Bot", **LISTS},
    "diarist": {"class": "mine:Diarist", "options": {"logs": "./diary"}},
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
    for name in ("lists", "logs", "diary"):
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


def saved(workspace, key="bot"):
    return workspace.home.models / "cinema/pipelines" / key


def test_a_copy_makes_nothing_again_and_its_pipelines_read_its_own_files(original, copy):
    assert build(copy, ASSETS) == {}
    with moved_away(original.folder):
        for key in PIPELINES:
            assert recommended(saved(copy, key)) == ["3"]


@contextmanager
def moved_away(folder):
    away = folder.rename(folder.with_name("away"))
    try:
        yield
    finally:
        away.rename(folder)


def test_a_home_that_moves_by_itself_only_has_its_pipelines_saved_again(copy):
    copy.home.root.rename(copy.folder.parent / "results")
    copy.home_folder = "../results"
    assert build(copy, ASSETS) == {"pipelines": len(PIPELINES)}
    (copy.folder / "lists/best").write_text("5")
    assert recommended(saved(copy)) == ["5"]


def test_a_class_may_write_to_its_folder_in_a_chat_also_after_a_move(copy, tmp_path):
    (copy.folder / "diary/note").write_text("So that it is saved again, in the copy.")
    assert build(copy, "pipelines") == {"pipelines": 1}
    assert recommended(saved(copy, "diarist")) == ["3"]
    moved = Workspace(copy.folder.rename(tmp_path / "moved"))
    assert recommended(saved(moved, "diarist")) == ["3"]


@pytest.mark.parametrize(("key", "file"), [("bot", "lists/best"), ("social", "talk-gpt2/notes")])
def test_another_projects_files_are_used_only_if_the_user_says_so(copy, key, file):
    (copy.folder / file).write_text("5")
    with pytest.raises(
        InputError, match=rf"paths.yaml:\d+: .*{file.split('/')[0]} has other files"
    ):
        load_pipeline(saved(copy, key))
    paths = saved(copy, key) / "paths.yaml"
    paths.write_text(re.sub(r" +sha256: .*\n", "", paths.read_text()))
    assert recommended(saved(copy, key)) == ["5" if key == "bot" else "3"]


@pytest.mark.parametrize("key", ["bot", "social"])
def test_a_pipeline_that_lacks_a_folder_names_the_file_of_paths(original, copy, tmp_path, key):
    shutil.copytree(saved(original, key), alone := tmp_path / "a/b/c/d/alone")
    with pytest.raises(InputError, match=r"paths.yaml:\d+: .*there is no"):
        load_pipeline(alone)
    (alone / "paths.yaml").unlink()
    with pytest.raises(InputError, match=r"lacks paths\.yaml"):
        load_pipeline(alone)
    load_pipeline(saved(original, key)).save(alone)
    assert recommended(alone) == ["3"]


def test_no_file_of_a_pipeline_names_the_users_folder(original, copy, tmp_path, monkeypatch):
    files = [path for path in saved(original).parent.rglob("*") if path.is_file()]
    assert not [path for path in files if original.folder.name.encode() in path.read_bytes()]

    monkeypatch.setenv("HOME", str(user := copy.folder.parent.rename(tmp_path / "alice")))
    project = Workspace(user / "copy", home_folder="../../results")
    bot = {"class": "mine:Bot", "options": {"lists": str(project.folder / "lists")}}
    small_talk.write_study(project, pipelines={"bot": bot})
    build(project, "pipelines")
    files = [path for path in saved(project).rglob("*") if path.is_file()]
    assert not [path for path in files if b"alice" in path.read_bytes()]
    assert recommended(saved(project)) == ["3"]


def test_a_pipeline_that_was_saved_in_the_project_moves_with_it(copy, tmp_path):
    load_pipeline(saved(copy)).save(copy.folder / "saved")
    study = {"pipelines": {"bot": {"folder": "./saved"}}, "replies": {"pipelines": ["bot"]}}
    small_talk.write_study(copy, **study)
    assert build(copy, "replies,pipelines")["replies"] == 1
    moved = Workspace(copy.folder.rename(tmp_path / "moved"))
    assert build(moved, "replies,pipelines") == {}
    for folder in (moved.folder / "saved", saved(moved)):
        assert recommended(folder) == ["3"]


def test_the_settings_that_a_report_shows_name_no_folder_of_the_machine(original):
    shown = as_written(load_study(str(original.folder / "study.yaml")))
    assert shown["generators"]["inspired"]["language_model"] == "./talk-gpt2"
    assert str(original.folder) not in repr(shown)
