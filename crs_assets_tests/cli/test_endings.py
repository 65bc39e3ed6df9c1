"""What `crs run` shows before its slow part, and the short ending of a study with a report."""

import shlex

import pytest

from crs_assets_tests.support.shop import POP, shop, study_of
from crs_assets_tests.support.workspace import MINILM


def test_a_study_with_a_report_writes_it_and_ends_on_one_screen(finished):
    mine = finished.write(name="small", extends="study.yaml", report=True)
    ending, report = finished.run(study=mine).out, finished.home.reports / "small/report.html"
    assert len(ending.splitlines()) <= 24
    assert "NDCG@10 is 1 if" in ending
    assert str(report) in ending
    assert "blunt" in report.read_text()


def test_a_part_of_a_study_writes_no_report(finished):
    mine = finished.write(name="small", extends="study.yaml", report=True)
    assert "crs report mine.yaml" in finished.run("--model", "pop", study=mine).out
    assert not (finished.home.reports / "small/report.html").exists()


@pytest.mark.parametrize(("name", "typed"), [("shop", "shop"), ("full", '"full"')])
def test_the_suggested_query_works_even_if_the_name_is_a_word_of_sql(tmp_path, name, typed):
    study_of(workspace := shop(tmp_path), name=name, models={"pop": POP})
    ending = workspace.run("--select", "leaderboard").out
    *_, query = shlex.split(next(line for line in ending.splitlines() if "crs sql" in line))
    assert query.endswith(f"FROM {typed}.leaderboard")
    assert {row["model"] for row in workspace.sql(query)} == {"pop"}
    failed = workspace.crs("sql", f"FROM {name.upper()}.leaderboard WHERE")
    assert ('Write it in quotes, as "full".' in failed.err) == (name == "full")


@pytest.mark.system
@pytest.mark.usefixtures("with_dagster")
def test_results_that_need_no_embeddings_are_shown_first(workspace, monkeypatch):
    monkeypatch.setattr("crs_assets.library.progress_bar._TEXTS_THAT_TAKE_MINUTES", 1)
    workspace.variables["CRS_CACHE"] = str(workspace.folder / "cache")
    pools = {"near": {"retriever": "semantic", "size": 5, "encoder": MINILM}}
    models = {"sharp": None, "pop": {"pools": ["none", "near"]}}
    mine = workspace.write(name="small", extends="study.yaml", pools=pools, models=models)
    result = workspace.run("--select", "leaderboard", study=mine)
    early = result.err.split("NDCG@10 by pool")[1].split("embeddings")[0]
    assert "blunt" in early
    assert "near" not in early
    assert "near" in result.out
