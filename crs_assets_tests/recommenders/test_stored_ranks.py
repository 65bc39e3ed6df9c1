"""A table of each case's best items gives the same lists as a table of every item's rank."""

from dataclasses import dataclass

import numpy as np
import pytest

from crs_assets.catalog.ties import TieOrder
from crs_assets.core.needs import Ref
from crs_assets.core.storage.home import Home
from crs_assets.recommenders import stored_ranks
from crs_assets.recommenders.ranks import ScoringRetriever, best
from crs_assets.recommenders.stored_ranks import order_to_store, ranks_by
from crs_assets.study.components.assets import QUERIES
from crs_assets.study.components.queries import Query
from crs_assets.testing.contract import Laboratory, make
from crs_assets.testing.toy_data import toy_dataset
from crs_assets_tests.support import films

STUDY = {
    "pools": {
        "all": {"retriever": "catalog"},
        "popular": {"retriever": "popularity", "size": 8},
        "deep": {"retriever": "ease", "size": 20, "leave_out_named": True},
    },
    "models": {"ease": {"backend": "baseline", "model": "ease"}},
}


@pytest.fixture
def stores_only_the_best(monkeypatch):
    def begin():
        monkeypatch.setattr(stored_ranks, "MOST_RANKS", 0)
        monkeypatch.setattr(stored_ranks, "N_BEST", 3)

    return begin


def built(folder):
    folder.mkdir()
    builder = Laboratory(folder, Home(folder / "home"), toy_dataset(folder)).builder(**STUDY)
    for pool in STUDY["pools"]:
        make(builder, "responses", "ease", pool)
    make(builder, "retriever_recall", "ease")
    return builder


@pytest.mark.parametrize("seed", range(20))
def test_the_best_are_those_of_a_stable_sort_however_many_tie(seed):
    random = np.random.default_rng(seed)
    candidates, size = random.permutation(60)[:40], int(random.integers(1, 45))
    scores = random.choice([-np.inf, -0.0, 0.0, 0.0, 1.0, 2.0, random.random()], 40)
    expected = candidates[np.lexsort((candidates, -scores))][:size].tolist()
    assert best(scores, candidates, size) == expected

    order = random.permutation(60).tolist()
    pairs = sorted(zip(candidates, scores, strict=True), key=lambda p: (-p[1], order.index(p[0])))
    assert best(scores, candidates, size, TieOrder(np.array(order))) == [p[0] for p in pairs[:size]]


def test_pools_and_answers_are_the_same_from_either_table(tmp_path, stores_only_the_best):
    whole = built(tmp_path / "whole")
    stores_only_the_best()
    cut = built(tmp_path / "cut")
    assert "ranks" in whole.get(Ref("item_ranks", ("ease",)))
    assert {*cut.get(Ref("item_ranks", ("ease",)))} == {"item_ids", "best", "made_from"}
    for asset in map(whole.graph.step, ("pools", "responses", "retriever_recall")):
        assert whole.gather(asset).height and cut.gather(asset).equals(whole.gather(asset))

    ranks, queries = cut.get(ranks_by("ease")), cut.get(QUERIES)
    ranks._load = None  # A list within the stored items needs no model.
    assert ranks.retrieve(queries, 3) == whole.get(ranks_by("ease")).retrieve(queries, 3)


class Drawing:
    def __init__(self, draws_its_scores):
        self.draws_its_scores = draws_its_scores

    def scores(self, queries):
        return np.random.default_rng(0).random((len(queries), len(films.catalog().ids)))


def test_a_model_that_cannot_give_its_scores_again_has_all_its_ranks_stored(stores_only_the_best):
    stores_only_the_best()
    queries = [Query(0, "a", liked=["1", "2"]), Query(1, "b")]
    catalog = films.catalog()
    steady, drawing = (ScoringRetriever(catalog, Drawing(draws)) for draws in (False, True))
    assert order_to_store(steady, queries, "")["best"].shape == (2, 5)
    assert order_to_store(drawing, queries, "")["ranks"].shape == (2, len(catalog.ids))


def test_a_subclass_of_the_retriever_may_add_a_required_field():
    @dataclass(frozen=True)
    class Boosted(ScoringRetriever):
        boost: float

    retriever = Boosted(films.catalog(), None, 2.0)
    assert (retriever.boost, retriever.ties) == (2.0, None)
