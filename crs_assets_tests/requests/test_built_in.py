"""The study `requests` on the real data gives the figures of docs/results/requests.md."""

import pytest

from crs_assets_tests.support.workspace import Workspace


@pytest.mark.system
def test_the_graph_meets_the_conditions_of_held_out_wordings(real_sources, tmp_path):
    workspace = Workspace(tmp_path, {"CRS_SOURCES": str(real_sources)})
    options = "--model", "graph", "--pool", "none", "--select", "request_summary"
    workspace.run(*options, study="requests")
    kinds = workspace.sql("FROM requests.request_summary ORDER BY kind")
    matching = [kind["condition_match_rate"] for kind in kinds]
    assert matching == pytest.approx([1.00, 0.98, 0.98], abs=0.005)
    unanswered = [kind["fail_to_recommend_rate"] for kind in kinds]
    assert unanswered == pytest.approx([0.01, 0.02, 0.03], abs=0.006)
