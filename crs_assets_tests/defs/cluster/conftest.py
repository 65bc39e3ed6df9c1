import pytest

from crs_assets_tests.support.cluster import cluster_of, running_services


@pytest.fixture(scope="session")
def services():
    with running_services() as services:
        yield services


@pytest.fixture
def cluster(services, workspace, with_dagster):
    with cluster_of(workspace, services) as cluster:
        yield cluster
