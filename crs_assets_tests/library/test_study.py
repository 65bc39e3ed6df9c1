"""A study in Python, as a script or a notebook uses it."""

import os
import sys
from importlib import import_module
from pathlib import Path

import pytest

from crs_assets import open_study
from crs_assets.errors import CrsError, InputError, RunFailed
from crs_assets_tests.support.docstrings import failed_examples
from crs_assets_tests.support.workspace import unrecorded

RANKER = """class Fixed:
    def __init__(self, catalog):
        self.ids = sorted(catalog["item_id"], reverse={reverse})

    def rank(self, request):
        return self.ids[:10]
"""


@pytest.fixture
def study(finished, monkeypatch):
    monkeypatch.setenv("CRS_HOME", str(finished.home.root))
    monkeypatch.chdir(finished.folder)
    with unrecorded({"figures"}):
        yield open_study("study.yaml")


def test_results_are_objects_that_show_as_their_commands_print_them(study, finished, capsys):
    result = study.run(models="blunt", select="leaderboard", rerun="scores")
    assert (result.built["scores"], repr(result)) == (3, capsys.readouterr().out)
    assert "blunt" in result._repr_html_()
    assert result.findings["split_overlap"].passed
    compared = study.compare("sharp", "blunt", pool="none")
    printed = finished.crs("compare", "study.yaml", "sharp", "blunt", "--pool=none").out
    assert (compared["difference"], repr(compared)) == (0.5, printed.strip("\n"))
    assert "| blunt" in study.systems_table("ndcg_10", pools="none")._repr_markdown_()
    assert "No calls are needed." in repr(study.plan())


def test_an_edit_counts_although_the_notebook_has_imported_the_module(study, finished, monkeypatch):
    def first_title():
        study.run(models="mine", pools="none", select="rankings")
        return study.table("rankings").filter(model="mine")["titles"][0][0]

    finished.edit("models:", 'models:\n  mine: {backend: python, class: "notebook_ranker:Fixed"}')
    (path := finished.folder / "notebook_ranker.py").write_text(RANKER.format(reverse=False))
    monkeypatch.syspath_prepend(finished.folder)
    import_module("notebook_ranker")
    path.write_text(RANKER.format(reverse=True))
    of_the_edit = first_title()
    path.write_text(RANKER.format(reverse=False))
    assert first_title() != of_the_edit
    del sys.modules["notebook_ranker"]


def test_an_edit_of_the_variables_file_counts_and_the_environment_wins(
    study, finished, monkeypatch
):
    monkeypatch.setattr(os, "environ", os.environ | {"GIVEN": "outside"})
    for value in ("wrong", "right"):
        (finished.folder / ".env").write_text(f"A_KEY={value}\nGIVEN={value}")
        study.table("cases")
    assert (os.environ["A_KEY"], os.environ["GIVEN"]) == ("right", "outside")


def test_a_failed_part_is_an_exception_and_the_other_parts_are_kept(study, finished):
    finished.edit("model: Sharp", "model: Nobody")
    with pytest.raises(RunFailed, match="Error in responses sharp × none"):
        study.run(select="leaderboard")
    assert set(study.table("leaderboard")["model"]) == {"blunt", "pop"}


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda study: study.run(temperatures=0.7), InputError, "0.7 is not in the study"),
        (lambda study: study.systems_table(decimals=-1), InputError, "`decimals` must be from 1"),
        (lambda study: study.prompts(-1), InputError, "`case` must be from 0"),
        (lambda study: study.export("pdf"), InputError, "no format 'pdf'"),
        (lambda study: study.export("trec", "study.yaml/out"), CrsError, "Not a directory"),
    ],
)
def test_a_wrong_argument_is_an_error_of_ours(study, call, error, message):
    with pytest.raises(error, match=message):
        call(study)


def test_the_examples_in_the_docstrings_work(sample, monkeypatch):
    monkeypatch.chdir(sample.folder.rename(sample.folder.with_name("books")).parent)
    monkeypatch.setenv("CRS_HOME", str(Path("books/home").resolve()))
    study = open_study("books/study.yaml")
    with unrecorded({"figures"}):
        assert failed_examples([open_study, type(study)], {"study": study}) == 0
