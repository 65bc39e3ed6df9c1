import pytest

from crs_assets.definitions import definitions_of


@pytest.fixture(autouse=True)
def _runs_are_dagsters(with_dagster):
    """These tests are about Dagster."""


@pytest.fixture
def defined(monkeypatch):
    """Loads a workspace's definitions, as "Reload definitions" does."""

    def load(workspace, study="study.yaml"):
        monkeypatch.setenv("CRS_HOME", str(workspace.home.root))
        return definitions_of(str(workspace.folder / study))

    return load
