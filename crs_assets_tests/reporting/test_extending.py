"""The page on adding a metric and a topic, followed to the letter on a copy of the package."""

import json
import re
from pathlib import Path

import polars as pl
import pytest
import yaml

from crs_assets_tests.support.package import copy_package, run_with
from crs_assets_tests.support.workspace import SMALL_STUDY

PAGE = Path(__file__).parents[2] / "docs/extending-results.md"
STEP = re.compile(r"(?:`([A-Z]+)` in )?`crs_assets/(\S+)`:\n\n```python\n(.*?)```", re.DOTALL)


def follow_the_page(package):
    steps = STEP.findall(PAGE.read_text())
    assert [registry for registry, _, _ in steps] == ["", "METRICS", "", "TOPICS"]
    for registry, name, code in steps:
        path = package / name
        if registry:
            before, entries = path.read_text().split(f"\n{registry}: ")
            code = f"{before}\n{registry}: " + entries.replace("    }\n", f"{code}    }}\n", 1)
        path.write_text(code)


def test_the_examples_give_columns_a_comparison_a_table_and_a_figure(workspace, tmp_path):
    follow_the_page(package := copy_package(tmp_path / "code"))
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
