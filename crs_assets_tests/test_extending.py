"""The pages on extending, followed to the letter on a copy of the package."""

import json
import re
from pathlib import Path

import polars as pl
import pytest
import yaml

from crs_assets_tests.support.package import copy_package, run_with
from crs_assets_tests.support.workspace import SMALL_STUDY

pytestmark = pytest.mark.system

DOCS = Path(__file__).parents[1] / "docs/guides"


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    package = copy_package(tmp_path_factory.mktemp("code"))
    pages = (DOCS / "extending.md").read_text() + (DOCS / "extending-results.md").read_text()
    steps = re.findall(
        r"(?:`([A-Z]+)` in )?`crs_assets/(\S+)`:\n\n```python\n(.*?)```", pages, re.DOTALL
    )
    assert [step[0] for step in steps] == [
        "",
        "RETRIEVERS",
        "",
        "TRAINABLES",
        "",
        "METRICS",
        "",
        "TOPICS",
    ]
    for registry, name, code in steps:
        path = package / name
        if registry:
            before, entries = path.read_text().split(f"\n{registry}: ")
            code = f"{before}\n{registry}: " + entries.replace("\n    }", f"\n{code}    }}", 1)
        path.write_text(code)
    return package


def test_the_retriever_and_the_trainable_are_tuned_scored_and_talked_to(workspace, package):
    (study,) = re.findall(r"```yaml\n(.*?)```", (DOCS / "extending.md").read_text(), re.DOTALL)
    (workspace.folder / "mine.yaml").write_text(study)
    run_with(
        package, workspace, "run", "mine.yaml", "--select", "leaderboard,pool_quality,pipelines"
    )

    assert workspace.value("SELECT count(DISTINCT validation_ndcg_10) FROM mine.tuning_trials") == 3
    assert workspace.value("SELECT mean_size FROM mine.pool_quality") == 20
    board = "SELECT ndcg_10 FROM mine.leaderboard WHERE scoring = 'strict' AND model = 'words'"
    assert workspace.value(f"{board} AND pool = 'none'") > 0.02  # Chance is about 0.003.
    saved = "home/models/mine/pipelines/talk"
    said = run_with(package, workspace, "recommend", saved, "I loved Toy Story", "--format", "json")
    assert all("Comedy" in each["genres"] for each in json.loads(said.stdout) or [{"genres": []}])


def test_the_metric_and_the_topic_give_columns_a_comparison_a_table_and_a_figure(
    workspace, package
):
    small = yaml.safe_load(SMALL_STUDY)
    models = {key: small["models"][key] for key in ("sharp", "blunt")}
    workspace.write("study.yaml", name="small", dataset=small["dataset"], models=models)
    run_with(package, workspace, "run", "study.yaml", "--select", "tables,figures")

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

    reports = workspace.home.reports / "small"
    table = pl.read_csv(reports / "tables/classics.csv").filter(model="sharp", pool="none")
    assert table["classics_10"].item() == mean
    assert "Classics@10" in (reports / "tables/classics.tex").read_text()
    assert (reports / "figures/classics.png").read_bytes().startswith(b"\x89PNG")
