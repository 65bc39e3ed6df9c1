"""The demo as a user gets it: from the wheel, with no extras, in an empty folder."""

import os
import subprocess
import sys
from importlib.metadata import distribution, distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from crs_assets.report.topics import chart_needs, table_needs
from crs_assets_tests.support.browser import browser_page, needs_chromium, ui_of
from crs_assets_tests.support.topics import topics_of_other_studies
from crs_assets_tests.support.workspace import Workspace

pytestmark = pytest.mark.system
CHECKOUT = Path(__file__).parents[1]
STUDY = "shorter.yaml"


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """A new environment with the wheel, and only the packages that it requires without extras.

    Those are linked from this environment, since installing and compiling them takes minutes.
    """
    folder = tmp_path_factory.mktemp("environment")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    build = [sys.executable, "-m", "build", "--no-isolation", "-qo", folder, CHECKOUT]
    subprocess.run(build, check=True)
    (wheel,), (packages,) = folder.glob("*.whl"), folder.glob("lib/*/site-packages")
    (metadata,) = distributions(path=[str(wheel)])
    for name, path in files_of(required_by(metadata)).items():
        (packages / name).symlink_to(path)
    # Without an index, pip fails if a requirement is not met.
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "--quiet"]
    subprocess.run([*pip, "--no-index", wheel], check=True, env=os.environ | {"PYTHONPATH": ""})
    return folder


def required_by(package):
    """The installed packages that a package requires, however indirectly."""
    found, waiting = {}, [(package, "")]
    while waiting:
        package, extra = waiting.pop()
        for needed in map(Requirement, package.requires or ()):
            if needed.marker is None or needed.marker.evaluate({"extra": extra}):
                for key in {(needed.name, each) for each in ("", *needed.extras)} - found.keys():
                    found[key] = distribution(needed.name)
                    waiting.append((found[key], key[1]))
    return found.values()


def files_of(packages):
    """Each file and folder that these packages have at the top of site-packages, by its name."""
    return {
        name: package.locate_file(name)
        for package in packages
        for name in {line.split(",")[0].split("/")[0] for line in records_of(package)}
        if name not in ("..", "__pycache__")
    }


def records_of(package):
    return package.read_text("RECORD").splitlines()


@pytest.fixture(scope="module")
def demo(environment, tmp_path_factory):
    """The built-in study on real models, with fewer cases and steps, and its output."""
    unset = dict.fromkeys(("CRS_HOME", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE"), "")
    workspace = Workspace(tmp_path_factory.mktemp("demo"), unset, f"{environment}/bin/crs", ".")
    adapters = {"brief": {"max_steps": 1, "limit": 1}}
    workspace.write(STUDY, name="demo", extends="demo", limit=4, adapters=adapters)
    assert workspace.start("run", STUDY).wait() == 0, workspace.log
    return workspace, workspace.log


def test_the_wheel_has_every_file_of_the_package(environment):
    def files(root):
        paths = (path.relative_to(root) for path in root.rglob("*") if path.is_file())
        return {path for path in paths if "__pycache__" not in path.parts}

    (installed,) = environment.glob("lib/*/site-packages/crs_assets")
    assert files(installed) == files(CHECKOUT / "crs_assets")


def test_every_cell_runs_and_the_ending_fits_a_screen(demo):
    workspace, output = demo
    assert workspace.value("SELECT count(*) FROM demo.cells WHERE status = 'done'") == 23
    ending = output[output.index("demo: NDCG@10") :]
    assert len(ending.splitlines()) <= 24
    assert "Checks" not in ending, "it lists those that failed"
    assert str(workspace.home.reports / "demo/report.html") in ending


def test_each_model_lists_candidates_and_temperature_unsettles_it(demo):
    workspace, _ = demo
    own = "WHERE model LIKE 'smollm2%' AND scoring = 'raw'"
    assert workspace.column(f"SELECT in_pool_share FROM demo.leaderboard {own}") == [1, 1]
    cold, *_, hot = workspace.column(
        f"SELECT jaccard_distance FROM demo.stability {own} ORDER BY temperature"
    )
    assert cold == 0 < hot


def test_the_model_favours_the_top_of_the_list(demo):
    workspace, _ = demo
    bands = "FROM demo.position_bias WHERE model = 'smollm2-135m' AND pool = 'ease-15'"
    top, *_, bottom = workspace.column(f"SELECT lift {bands} ORDER BY band")
    assert top > 1 > bottom


def test_every_output_says_that_the_dialogues_are_simulated(demo):
    workspace, output = demo
    files = [*workspace.home.reports.glob("demo/tables/*"), *workspace.home.reports.rglob("*.html")]
    absent = {"next_turn", "quality_cost", "own_metrics", "seeds", "sweeps"}
    absent |= {"baseline_loss"}  # It has no such training.
    absent |= {"reply_comparison"}  # Only one of its pipelines calls no language model.
    absent |= {"preferences"}  # Nobody has voted.
    absent |= topics_of_other_studies(workspace, STUDY)
    tables, figures = table_needs().keys() - absent, chart_needs().keys() - absent
    assert {file.name for file in files} == {
        "report.html",
        *(f"{name}.html" for name in figures),
        *(f"{name}.{ending}" for name in tables for ending in ("csv", "md", "tex")),
    }
    comments = workspace.column("SELECT comment FROM duckdb_views() WHERE schema_name = 'demo'")
    for text in (output, *comments, *(file.read_text() for file in files)):
        assert "dialogues are simulated" in text


@needs_chromium
def test_the_report_opens(demo):
    workspace, _ = demo
    with browser_page() as page:
        page.goto((workspace.home.reports / "demo/report.html").as_uri())
        assert page.get_by_role("cell", name="smollm2-135m").first.is_visible()


@needs_chromium
def test_the_ui_shows_what_the_shell_made(demo):
    with ui_of(demo[0], STUDY) as ui:
        ui.open("/assets/demo/tables")
        heading = ui.page.get_by_role("columnheader", name="Oracle NDCG@10", exact=True)
        heading.wait_for()
        assert heading.is_visible()


def test_a_missing_extra_is_named(demo):
    workspace, _ = demo
    assert workspace.start("chat", STUDY).wait() == 2
    assert "needs the extra `chat`" in workspace.log
