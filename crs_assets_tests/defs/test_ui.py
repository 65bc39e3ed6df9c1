import pytest

from crs_assets_tests.support.browser import needs_chromium, ui_of
from crs_assets_tests.support.workspace import Workspace, wait_until

pytestmark = needs_chromium


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return Workspace.with_small_study(tmp_path_factory.mktemp("ui"))


@pytest.fixture(scope="module")
def ui(workspace):
    whole = workspace.write("whole.yaml", name="whole", extends="study.yaml", limit=7)
    with ui_of(workspace, "study.yaml", whole) as ui:
        yield ui


def test_a_backfill_of_one_temperature_from_a_clean_start_reaches_duckdb(ui, workspace):
    choices = {"model": ["sharp", "blunt"], "temperature": ["2"]}
    assert ui.launch("/locations/small/jobs/stability", **choices) == "COMPLETED_SUCCESS"
    rows = "SELECT model, temperature FROM small.stability WHERE scoring = 'strict'"
    assert workspace.column(rows) == ["blunt", 2]

    table = workspace.home.reports / "small/tables/rq4_stability.md"
    wait_until(table.exists, pause=1)  # Nobody asked for it: the sensor does that.
    assert "Missing cells: sharp × none" in table.read_text()

    ui.open("/assets/small/stability?view=partitions&partition=sharp|2")
    ui.page.get_by_text("does not support temperatures above 1").wait_for()
    ui.screenshot("skipped")


def test_materialize_all_from_a_clean_start_shows_tables_and_figures(ui, workspace):
    assert ui.launch("/locations/whole/asset-groups/whole") == "COMPLETED_SUCCESS"
    assert workspace.value("SELECT count(*) FROM whole.cells WHERE status = 'missing'") == 0
    assert workspace.value("SELECT count(*) FROM whole.leaderboard WHERE n_cases = 7") == 16
    ui.open("/locations/whole/asset-groups/whole")
    ui.screenshot("graph")

    ui.open("/assets/whole/cases")
    ui.page.get_by_text("the right answers").wait_for()
    ui.screenshot("cases")
    for asset, element in {"tables": "table", "figures": "img[src^='data:image/png']"}.items():
        ui.open(f"/assets/whole/{asset}")
        ui.page.get_by_role("row", name="rq1_models").get_by_text("Show Markdown").click()
        ui.page.get_by_role("dialog").locator(element).wait_for()
        ui.screenshot(asset)

    ui.page.goto((workspace.home.reports / "whole/figures/rq4_stability.html").as_uri())
    assert ui.page.locator("svg.marks").text_content().count("Temperature") == 3


def test_demo_and_paper_are_always_loaded(ui):
    found = ui.ask(
        "{ repositoriesOrError { ... on RepositoryConnection { nodes { location { name } } } } }"
    )
    assert {node["location"]["name"] for node in found["nodes"]} == {
        "demo",
        "paper",
        "small",
        "whole",
    }
