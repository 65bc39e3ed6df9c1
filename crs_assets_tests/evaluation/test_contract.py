"""What every registered metric promises, at each of its cut-offs."""

import numpy as np
import polars as pl
import pytest

from crs_assets.catalog.items import metadata_table
from crs_assets.columns import LONGEST_LIST
from crs_assets.evaluation.estimates import units_of
from crs_assets.evaluation.leaderboard import Exposure, RunTables, leaderboard_rows, measured_metric
from crs_assets.evaluation.scores import scores_schema
from crs_assets.evaluation.verdicts import Verdicts
from crs_assets.recommenders.accuracy import score
from crs_assets.recommenders.answers import answers_table
from crs_assets.recommenders.rankings import RANKINGS
from crs_assets.study.components import metric
from crs_assets.study.components.metric import METRICS, OPTIONAL_METRICS, metric_columns
from crs_assets.study.components.ranker import Answer
from crs_assets.testing import MetricContract
from crs_assets_tests.support import films
from crs_assets_tests.support.contracts import for_each
from crs_assets_tests.support.metrics import examples

CATALOG = films.catalog({str(n): f"Film {n} ({1940 + n})" for n in range(80)})
N_CASES = 40
each_column = pytest.mark.parametrize("name", metric_columns())


def random_lists(seed):
    """The first is empty, and the second begins with a title that is in no catalogue."""
    random = np.random.default_rng(seed)
    lists = [random.permutation(CATALOG.ids)[:LONGEST_LIST].tolist() for _ in range(N_CASES - 2)]
    return [[], [None, "3"], *lists]


def cases_under(protocol):
    random = np.random.default_rng(0)
    targets = [random.permutation(CATALOG.ids)[: 1 + n].tolist() for n in range(N_CASES)]
    return examples(targets, liked=["3"], turn=1 if protocol == "next-turn" else None)


TURNS, LISTS = cases_under("next-turn"), random_lists(1)


def rankings(lists):
    columns = {"case_index": range(len(lists)), "item_ids": lists, "n_in_pool": [0] * len(lists)}
    titles = [list(map(str, items)) for items in lists]
    return RANKINGS.from_columns(columns | {"titles": titles}).with_columns(scoring=pl.lit("raw"))


def scored(lists, cases=TURNS):
    return score(rankings(lists), cases, CATALOG)


@pytest.fixture(scope="module", params=["whole-dialogue", "next-turn"])
def run(request):
    """A run's cases, its scores and its row of the leaderboard."""
    cases = cases_under(request.param)
    responses = answers_table([Answer(n, 0, "ok", "text") for n in range(N_CASES)])
    exposure = Exposure(CATALOG, pl.DataFrame({"item_id": ["1"]}), metadata_table(CATALOG, {}))
    scores = scored(LISTS, cases)
    (row,) = leaderboard_rows(
        RunTables(responses, rankings(LISTS), scores), exposure, cases, metric_columns()
    ).to_dicts()
    return cases, scores, row


for_each(globals(), MetricContract, {name: {} for name in [*metric_columns(), *OPTIONAL_METRICS]})


@each_column
def test_it_is_a_described_column(name):
    values, declared = scored(LISTS)[name], scores_schema().columns[name]
    assert 1 <= metric_columns()[name].k <= LONGEST_LIST
    assert name.isidentifier() and declared.comment and values.dtype == declared.dtype


@each_column
def test_the_leaderboard_and_a_comparison_have_its_mean_unless_the_protocol_rules_it_out(run, name):
    (cases, scores, row), column = run, metric_columns()[name]
    low, mean, high = (row[name + end] for end in ("_low", "", "_high"))
    if column.next_turn_only and cases[0].turn is None:
        assert (scores[name].count(), low, mean, high) == (0, None, None, None)
        return
    kept, by = scores.drop_nulls(name), column.metric.weighted_by
    weights = kept[by] if by and cases[0].turn else None
    assert mean == pytest.approx(np.average(kept[name], weights=weights))
    assert low <= mean <= high
    other = scored(random_lists(2), cases)
    units, is_by_turn = units_of(case.unit for case in cases), cases[0].turn is not None
    runs = [measured_metric(each, name, column, units, is_by_turn) for each in (scores, other)]
    assert Verdicts(dict(enumerate(runs))).compare(0, 1).mean_a == pytest.approx(mean)


def test_two_metrics_cannot_share_a_column(monkeypatch):
    monkeypatch.setattr(metric, "METRICS", {**METRICS, "ndcg_5": METRICS["hit_{k}"]})
    with pytest.raises(ValueError, match="'ndcg_5' again"):
        metric_columns.__wrapped__()
