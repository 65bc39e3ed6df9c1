"""The package as a user installs it: with no extras, outside the checkout, in an empty folder."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from crs_assets_tests.support.browser import browser_page, ui_of
from crs_assets_tests.support.workspace import Workspace

SOURCE = os.environ.get("CRS_INSTALL")
CHECKOUT = Path(__file__).parents[1]
pytestmark = pytest.mark.skipif(not SOURCE, reason="`make test-wheel` runs it")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    scripts = tmp_path_factory.mktemp("environment") / "bin"
    subprocess.run([sys.executable, "-m", "venv", scripts.parent], check=True)
    pip = [scripts / "pip", "install", "--quiet", "--no-compile"]
    subprocess.run([*pip, "--constraint", "requirements.lock", SOURCE], cwd=CHECKOUT, check=True)
    variables = {"PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": "", "CRS_HOME": ""}
    return Workspace(tmp_path_factory.mktemp("empty"), variables, str(scripts / "crs"))


@pytest.fixture(scope="module")
def demo(installed):
    """With fewer cases and shorter answers."""
    models = {"smollm2-135m": {"max_tokens": 12}, "smollm2-tuned": {"max_tokens": 2}}
    shorter = {"adapters": {"brief": {"max_steps": 1, "limit": 1}}, "stability": {"cases": 1}}
    study = installed.write(name="short", extends="demo", limit=1, models=models, **shorter)
    assert installed.start("run", study).wait() == 0, installed.log
    return study


def test_every_file_of_the_package_is_installed(installed):
    (package,) = Path(installed.program).parents[1].glob("lib/*/site-packages/crs_assets")

    def files(root):
        paths = (path.relative_to(root) for path in root.rglob("*") if path.is_file())
        return {path for path in paths if "__pycache__" not in path.parts}

    assert files(package) == files(CHECKOUT / "crs_assets")


def test_the_report_opens(installed, demo):
    assert installed.start("report", demo).wait() == 0, installed.log
    with browser_page() as page:
        page.goto((installed.folder / "data/reports/short/report.html").as_uri())
        assert page.get_by_role("cell", name="smollm2-135m").first.is_visible()


def test_the_ui_shows_what_the_shell_made(installed, demo):
    with ui_of(installed, demo) as ui:
        ui.open("/assets/short/tables")
        table = ui.page.get_by_role("columnheader", name="NDCG@10, ease-15", exact=True).first
        table.wait_for()
        assert table.is_visible()


def test_a_missing_extra_is_named(installed, demo):
    assert installed.start("chat", demo).wait() == 2
    assert "needs the extra `chat`" in installed.log
