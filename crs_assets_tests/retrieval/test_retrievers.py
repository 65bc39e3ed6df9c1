import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from crs_assets.retrieval.baselines import Baseline, fit_baseline
from crs_assets.retrieval.semantic import SemanticRetriever

from crs_assets_tests.support import films

CASES = [films.case(n, liked=[str(100 + n)], disliked=["129"]) for n in range(25)]


def interactions(n_items=30):
    users, items = np.random.default_rng(0).integers([40, n_items], size=(300, 2)).T
    return pl.DataFrame({"user_id": users.astype(str), "item_id": (items + 100).astype(str)})


@pytest.fixture(params=["semantic", "ease", "popularity"])
def retriever(request):
    catalog = films.catalog()
    if request.param == "semantic":
        vectors = np.random.default_rng(0).normal(size=(30, 8)).astype(np.float32)
        return SemanticRetriever(catalog, vectors, 0.5)
    settings = {"regularization": 10.0} if request.param == "ease" else {}
    return Baseline(catalog, fit_baseline(request.param, settings, interactions(), catalog))


def test_every_retriever_gives_distinct_unseen_items(retriever):
    for case, items in zip(CASES, retriever.retrieve(CASES, 7), strict=True):
        assert len(set(items) - {case.index, 29}) == len(items) == 7


def test_a_pool_larger_than_the_catalogue_holds_what_there_is(retriever):
    assert sorted(retriever.retrieve(CASES[:1], 100)[0]) == list(range(1, 29))


def test_a_list_depends_neither_on_other_cases_nor_on_the_size(retriever):
    assert retriever.retrieve(CASES, 9)[3][:4] == retriever.retrieve(CASES[3:4], 4)[0]


def test_shuffling_keeps_the_members_and_is_the_same_under_a_limit(retriever):
    def shown(cases, order):
        pool = films.pool(cases, found_by=retriever, retriever="ease", size=9, order=order)
        return pool.titles_shown(CASES[2])

    assert shown(CASES, "ranked") == list(map(films.title, retriever.retrieve(CASES, 9)[2]))
    assert shown(CASES, "shuffled") == shown(CASES[:3], "shuffled") != shown(CASES, "ranked")
    assert sorted(shown(CASES, "shuffled")) == sorted(shown(CASES, "ranked"))


def test_dislikes_push_the_query_away():
    catalog = films.catalog({"1": "liked", "2": "disliked", "3": "between", "4": "beyond"})
    vectors = np.array([[1, 0], [0, 1], [0.96, 0.28], [0.8, -0.6]], np.float32)
    case = films.case(liked=["1"], disliked=["2"])
    assert SemanticRetriever(catalog, vectors, 0.0).retrieve([case], 2) == [[2, 3]]
    assert SemanticRetriever(catalog, vectors, 0.5).retrieve([case], 2) == [[3, 2]]


def test_ease_equals_a_ridge_regression_of_each_item_on_the_others():
    rows, catalog = interactions(n_items=25), films.catalog()
    counts = np.zeros((40, 30))
    np.add.at(counts, (rows["user_id"].cast(int), rows["item_id"].cast(int) - 100), 1)
    expected = []
    for item in range(30):
        others = counts * (np.arange(30) != item)
        weights = np.linalg.solve(others.T @ others + 10 * np.eye(30), others.T @ counts[:, item])
        expected.append(weights[[0, 1, 27]].sum())
    ease = Baseline(catalog, fit_baseline("ease", {"regularization": 10.0}, rows, catalog))
    scores = ease.scores(films.case(liked=["100", "101", "127"]))
    assert scores == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("modules", ["faiss, torch", "torch, faiss"])
def test_faiss_and_torch_work_in_either_order(modules):
    program = (
        "from crs_assets.hardware import configure_libraries; configure_libraries()\n"
        f"import {modules}\n"
        "x = torch.eye(300); x = (x @ x).numpy(); index = faiss.IndexFlatIP(300); index.add(x)\n"
        "print(index.search(x, 1)[1][7, 0])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "7\n"
