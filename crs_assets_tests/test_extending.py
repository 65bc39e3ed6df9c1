"""The pages on extending, followed to the letter. Edits are made in a copy of the package."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest
import yaml

import crs_assets
from crs_assets_tests.support.guides import save_files_of, write_diary
from crs_assets_tests.support.package import copy_package, run_with
from crs_assets_tests.support.workspace import SMALL_STUDY, Workspace

pytestmark = pytest.mark.system

DOCS = Path(__file__).parents[1] / "docs/guides"


def edits_in(*pages):
    """List each edit that the pages ask for, as its registry (if any), its file and its code."""
    text = "".join((DOCS / page).read_text() for page in pages)
    pattern = r"(?:`([A-Z]+)` in )?`crs_assets/(\S+)`:\n\n```(?:python|text)\n(.*?)```"
    return re.findall(pattern, text, re.DOTALL)


def edited_copy(folder, edits):
    package = copy_package(folder)
    for registry, name, code in edits:
        path = package / name
        if registry:
            before, found, entries = re.split(rf"(\n{registry}\b)", path.read_text(), maxsplit=1)
            code = before + found + re.sub(r"\n    [})]", rf"\n{code}\g<0>", entries, count=1)
        path.write_text(code)
    return package


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    edits = edits_in("extending-results.md")
    assert [edit[0] for edit in edits[::2]] == [""] * 2
    assert [edit[0] for edit in edits[1::2]] == ["METRICS", "SUBJECT"]
    return edited_copy(tmp_path_factory.mktemp("code"), edits[:-2])


def write_two_models(workspace):
    small = yaml.safe_load(SMALL_STUDY)
    models = {key: small["models"][key] for key in ("sharp", "blunt")}
    workspace.write("study.yaml", name="small", dataset=small["dataset"], models=models)


def test_the_components_are_tuned_scored_talked_to_and_bundled(workspace, tmp_path_factory):
    save_files_of("extending.md", workspace.folder)
    package = Path(crs_assets.__file__).parent
    run_with(package, workspace, "run", "mine.yaml")

    assert workspace.value("SELECT count(DISTINCT validation_ndcg_10) FROM mine.tuning_trials") == 3
    assert workspace.value("SELECT mean_size FROM mine.pool_quality WHERE pool = 'facts-20'") == 20
    board = "FROM mine.leaderboard WHERE scoring = 'strict' AND pool = 'none'"
    assert workspace.value(f"SELECT ndcg_10 {board} AND model = 'words'") > 0.02  # Chance: 0.003.
    assert workspace.value(f"SELECT n_seeds {board} AND model = 'mean'") == 2
    with np.load(next(workspace.home.models.glob("mine/baselines/mean_kbrd*.npz"))) as weights:
        assert [name for name in weights if name.startswith("head.")] == ["head.bias"]
    saved = "home/models/mine/pipelines/talk"
    said = run_with(package, workspace, "recommend", saved, "I loved Toy Story", "--format", "json")
    of_toy_story = {"Animation", "Children's", "Comedy"}
    shared = [of_toy_story.intersection(each["genres"]) for each in json.loads(said.stdout)]
    assert len(shared) == 5 and min(map(len, shared)) >= 2  # The pool goes by shared facts.

    run_with(package, workspace, "bundle", "mine.yaml", "--out", "mine.zip")
    elsewhere = Workspace(tmp_path_factory.mktemp("elsewhere"))
    shutil.unpack_archive(workspace.folder / "mine.zip", elsewhere.folder)
    run_with(package, elsewhere, "run", "study.yaml", "--select", "leaderboard")
    query = f"SELECT ndcg_10 {board} ORDER BY model"
    assert elsewhere.column(query) == workspace.column(query)


def test_the_components_pass_the_contract_tests_in_a_users_file(tmp_path):
    save_files_of("extending.md", tmp_path)
    write_diary(tmp_path)
    path = {"PYTHONPATH": str(Path(crs_assets.__file__).parents[1])}
    command = [sys.executable, "-m", "pytest", "-q", "test_mine.py"]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | path, capture_output=True)
    assert done.returncode == 0, done.stdout.decode()


def test_the_metric_gives_columns_and_a_comparison(workspace, package):
    write_two_models(workspace)
    run_with(package, workspace, "run", "study.yaml", "--select", "leaderboard")

    # Each list has one film, its target. Five of the eight targets are from before 1985.
    where = "WHERE model = 'sharp' AND pool = 'none' AND scoring = 'strict'"
    per_case = workspace.column(f"SELECT classics_1 FROM small.scores {where} ORDER BY case_index")
    assert per_case == [1] * 5 + [0] * 3
    columns = "classics_10_low, classics_10, classics_10_high"
    low, mean, high = workspace.column(f"SELECT {columns} FROM small.leaderboard {where}")
    assert low < mean == pytest.approx(5 / 80) and mean < high

    arguments = "sharp:none", "blunt:none", "--metric", "classics_1", "--format", "json"
    compared = json.loads(run_with(package, workspace, "compare", "study.yaml", *arguments).stdout)
    assert (compared["mean_a"], compared["mean_b"], compared["wins"]) == (5 / 8, 0, 5)


def test_one_file_adds_a_stored_table_with_its_figure(workspace, tmp_path_factory):
    new_file, line_in_its_subject = edits_in("extending-results.md")[-2:]
    package = edited_copy(tmp_path_factory.mktemp("code"), [new_file, line_in_its_subject])
    write_two_models(workspace)
    run_with(package, workspace, "run", "study.yaml")

    with duckdb.connect(workspace.home.warehouse, read_only=True) as warehouse:
        query = "SELECT decade, n_listed FROM small.decades WHERE model = 'sharp' ORDER BY decade"
        stored = warehouse.sql(query).fetchall()
    # Each list has one film, its target. The eight targets are from 1980 to 1987.
    assert stored == [(1980, 8)]

    reports = workspace.home.reports / "small"
    table = pl.read_csv(reports / "tables/decades.csv").filter(model="sharp")
    assert table["decade", "n_listed"].rows() == stored
    assert "Decade" in (reports / "tables/decades.tex").read_text()
    assert (reports / "figures/decades.png").read_bytes().startswith(b"\x89PNG")

    run_with(package, workspace, "report", "study.yaml")
    assert '<section id="decades">' in workspace.home.report_page("small").read_text()
