import pytest

from crs_assets.reporting.charts import CHARTS
from crs_assets.reporting.paper_tables import TABLES
from crs_assets_tests.support.workspace import Workspace


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The built-in study on real models, with fewer cases and shorter answers."""
    workspace = Workspace(tmp_path_factory.mktemp("demo"))
    models = {"smollm2-135m": {"max_tokens": 30}, "smollm2-tuned": {"max_tokens": 5}}
    adapters = {"brief": {"max_steps": 1, "limit": 1}}
    study = workspace.write(name="demo", extends="demo", limit=2, models=models, adapters=adapters)
    return workspace, workspace.run(study=study)


def test_every_cell_runs_and_every_check_passes(demo):
    workspace, result = demo
    assert workspace.value("SELECT count(*) FROM demo.cells WHERE status = 'done'") == 27
    checks, audit = result.out.split("Audit: ")
    assert (checks.count("✓"), checks.count("!")) == (7, 0)
    assert "! cut_off" in audit
    assert "Try next" in result.out


def test_the_model_ranks_candidates_and_temperature_unsettles_it(demo):
    workspace, _ = demo
    own = "WHERE model = 'smollm2-135m' AND scoring = 'raw'"
    assert workspace.value(f"SELECT max(in_pool_share) FROM demo.leaderboard {own}") > 0.3
    cold, *_, hot = workspace.column(
        f"SELECT jaccard_distance FROM demo.stability {own} ORDER BY temperature"
    )
    assert cold == 0 < hot


def test_the_model_favours_the_top_of_the_list(demo):
    workspace, _ = demo
    bands = "FROM demo.position_bias WHERE model = 'smollm2-135m' AND pool = 'semantic-15'"
    top, *_, bottom = workspace.column(f"SELECT lift {bands} ORDER BY band")
    assert top > 2 > bottom


def test_every_output_says_that_the_dialogues_are_simulated(demo):
    workspace, result = demo
    files = [*workspace.home.reports.glob("demo/tables/*"), *workspace.home.reports.rglob("*.html")]
    absent = {"next_turn", "quality_cost", "linking"}
    absent |= {name for name in TABLES if name.startswith(("crag", "request"))}
    assert len(files) == 3 * len(TABLES.keys() - absent) + len(CHARTS.keys() - absent)
    comments = workspace.column("SELECT comment FROM duckdb_views() WHERE schema_name = 'demo'")
    for text in (result.out, *comments, *(file.read_text() for file in files)):
        assert "dialogues are simulated" in text
