"""A study's own metrics, cut-offs and slices, and tests that respect seeds."""

import json
from math import log2

import numpy as np
import polars as pl
import pytest

from crs_assets.errors import InputError
from crs_assets.recommenders.accuracy import ranked_lists
from crs_assets.recommenders.rankings import RANKINGS
from crs_assets.study.components.metric import OPTIONAL_METRICS
from crs_assets_tests.support import films
from crs_assets_tests.support.building import builder_in
from crs_assets_tests.support.shop import LEARNER, POP, study_of

SOURCE = """
def rank(ranked_ids, target_ids, catalog):
    assert catalog["popularity"].sum() > 0
    return next((n for n, item in enumerate(ranked_ids, 1) if item in target_ids), 11)

def text(ranked_ids, target_ids, catalog):
    return "high"
"""
MODELS = {"pop": POP, "learner": LEARNER}


def test_a_metric_and_a_cut_off_get_columns_intervals_tests_and_latex(shop):
    (shop.folder / "mine.py").write_text(SOURCE)
    metrics = {"rank": {"function": "mine:rank", "lower_is_better": True}, "novelty": "novelty"}
    shop.run(study=study_of(shop, models=MODELS, metrics=metrics, cutoffs=[3]))
    wrong = "rank != coalesce(round(1 / nullif(mrr_10, 0)), 11) OR hit_3 != (rank <= 3)::INT"
    assert shop.column(f"SELECT count(*), count(*) FILTER ({wrong}) FROM shop.scores") == [72, 0]
    assert shop.value("SELECT bool_and(rank_low < rank AND rank < rank_high) FROM shop.leaderboard")
    options = "learner", "pop", "--metric", "rank", "--format", "json"
    result = json.loads(shop.crs("compare", "study.yaml", *options).out)
    assert result["difference"] < 0 < result["wins"] - result["losses"]
    assert "NDCG@3" in (shop.home.reports / "shop/tables/own_metrics.tex").read_text()

    shop.edit("11)", "12)", file="mine.py")
    built = shop.run("--select", "leaderboard").built
    assert ("scores" in built, "responses" in built) == (True, False)


@pytest.mark.parametrize("kind", ["genres", "categories"])
def test_novelty_and_diversity_by_hand(kind):
    catalog = films.catalog({"1": "A", "2": "B", "3": "C"})
    a, b, c = catalog.ids
    facts = pl.DataFrame(
        {"popularity": [4, 1, 0], "genres": [[]] * 3} | {kind: [["x", "y"], ["y"], []]}
    )
    rankings = RANKINGS.from_columns(
        {"case_index": [0] * 3, "item_ids": [[a, b, c], [c, None], []]}
    )
    lists = ranked_lists(rankings, [films.case(0, targets=[a])], catalog, facts)
    novelty, diversity = (metric.measure(lists, 10) for metric in OPTIONAL_METRICS.values())
    assert novelty == pytest.approx([(log2(8 / 5) + 2 + 3) / 3, 3, np.nan], nan_ok=True)
    assert diversity == pytest.approx([0.5, np.nan, np.nan], nan_ok=True)


def test_slices_have_the_leaderboard_of_their_cases(shop):
    slices = {"long": "len(messages) > 4", "all": "true", "fame": "target_popularity"}
    shop.run(study=study_of(shop, models=MODELS, slices=slices))
    assert shop.sql(
        "SELECT * EXCLUDE slice FROM shop.slice_leaderboard WHERE slice = 'all' ORDER BY ALL"
    ) == shop.sql("FROM shop.leaderboard ORDER BY ALL")
    own = "model = 'learner' AND scoring = 'strict'"
    joined = "shop.scores JOIN shop.cases USING (case_index)"
    expected = f"SELECT count(*), avg(ndcg_10) FROM {joined} WHERE {own} AND len(messages) > 4"
    found = f"SELECT n_cases, ndcg_10 FROM shop.slice_leaderboard WHERE {own} AND slice = 'long'"
    assert shop.column(found) == pytest.approx(shop.column(expected))
    assert shop.column(
        "SELECT case_index FROM shop.slices WHERE slice LIKE 'fame.%' ORDER BY 1"
    ) == [*range(12)]
    assert (
        "over 6 cases" in shop.crs("compare", "study.yaml", "learner", "pop", "--slice", "long").out
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"metrics": {"ndcg_10": "novelty"}}, "their own use for this name"),
        ({"metrics": {"My Metric": "novelty"}}, "lower-case letters"),
        ({"metrics": ["novel"]}, "must be novelty or diversity, or an import path"),
        ({"cutoffs": [20]}, "only `protocol: next-turn` scores more than ten"),
        ({"slices": {"s": "len(mesages) > 1"}}, r"study.yaml:\d+: slices.s: .*mesages"),
        ({"slices": {"s": "1 IN (FROM 'catalog.csv')"}}, "slices.s: "),
    ],
)
def test_wrong_settings_are_explained(shop, settings, message):
    study_of(shop, models={"pop": POP}, **settings)
    with pytest.raises(InputError, match=message):
        builder_in(shop)


def test_a_metric_that_gives_no_number_is_named(shop):
    (shop.folder / "mine.py").write_text(SOURCE)
    study_of(shop, models={"pop": POP}, metrics={"m": "mine:text"})
    assert "mine:text returned high, and not a number" in shop.run(status=2).err


SEEING = """
def length(ranked_ids, target_ids, catalog, conversation):
    assert set(target_ids).isdisjoint(conversation["liked"]) and conversation["turn"] is None
    return len(conversation["messages"])

def letters(ranked_ids, target_ids, catalog, *, answer):
    return len(answer)
"""


def test_a_metric_can_read_the_conversation_and_the_answer(shop):
    (shop.folder / "mine.py").write_text(SEEING)
    models = {"pop": POP, "learner": LEARNER | {"seeds": [1, 2]}}
    study_of(shop, models=models, metrics={"n": "mine:length", "letters": "mine:letters"})
    shop.run("--select", "scores")
    for prefix, model in (("", "pop"), ("seed_", "learner")):
        joined = f"shop.{prefix}scores NATURAL JOIN shop.{prefix}responses"
        joined += " JOIN shop.cases USING (case_index)"
        right = "bool_and(n = len(messages) AND letters = len(text))"
        assert shop.value(f"SELECT {right} FROM {joined} WHERE model = '{model}'")
