"""A report of very many runs compares each only with the best ones."""

from itertools import combinations

from crs_assets.evaluation.run_scores import RUN_SCORES
from crs_assets.evaluation.standings import STANDINGS
from crs_assets.report.page import runs as runs_module
from crs_assets.report.page.runs import Runs
from crs_assets_tests.support.building import builder_in


def test_the_pairs_that_are_kept_have_their_places_and_the_same_tests(finished, monkeypatch):
    builder = builder_in(finished, "study.yaml")
    runs = Runs(builder.get(STANDINGS), builder.get(RUN_SCORES))
    name = f"pairs:{runs.metric}:{runs.scoring}"
    whole = runs.pieces()[name]
    monkeypatch.setattr(runs_module, "_MOST_COMPARISONS", 10)
    monkeypatch.setattr(runs_module, "_N_LEADERS", 1)
    places = (part := runs.pieces()[name]).pop("place")
    assert "place" not in whole
    assert part == {field: [values[at] for at in places] for field, values in whole.items()}

    pairs = list(combinations(runs.all, 2))
    assert len(places) < len(pairs)
    for pool in {run.pool for run in runs.all}:
        best = next(run for run in runs.all if run.pool == pool)
        assert {at for at, pair in enumerate(pairs) if best in pair} <= set(places)
