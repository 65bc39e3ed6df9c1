import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from crs_assets.catalog.embeddings import Encoder
from crs_assets.language.bm25 import Bm25
from crs_assets.recommenders.passages import conversation_queries
from crs_assets.recommenders.ranks import ScoringRetriever, StoredRanks, rank_items
from crs_assets.recommenders.retrievers.nearest import NearestRetriever, taste_queries
from crs_assets.recommenders.retrievers.vector_index import VectorIndex
from crs_assets.recommenders.trainable.linear import Linear, count_matrix, fit_ease, fit_popularity
from crs_assets.settings.fields import Weights
from crs_assets_tests.support import films, plugins
from crs_assets_tests.support.workspace import MINILM

CASES = [
    replace(
        films.case(n, liked=[str(100 + n)], disliked=["129"]),
        turns=[films.title(n)] * (n % 4),
        roles=["user"] * (n % 4),
    )
    for n in range(25)
]


def interactions(n_items=30):
    users, items = np.random.default_rng(0).integers([40, n_items], size=(300, 2)).T
    return pl.DataFrame({"user_id": users.astype(str), "item_id": (items + 100).astype(str)})


def semantic(catalog, vectors, dislike_weight=0.5, kind="auto"):
    queries = taste_queries(catalog, vectors, dislike_weight)
    return NearestRetriever(catalog, VectorIndex(vectors, kind), queries)


@pytest.fixture(
    scope="module", params=["auto", "approximate", "dense", "lexical", "ease", "popular", "class"]
)
def retriever(request, tmp_path_factory):
    catalog = films.catalog()
    if request.param == "class":
        return plugins.own_class(tmp_path_factory.mktemp("own"), "range(129, 99, -1)")
    if request.param in ("auto", "approximate"):
        vectors = np.random.default_rng(0).normal(size=(30, 8)).astype(np.float32)
        return semantic(catalog, vectors, kind=request.param)
    if request.param == "dense":
        encoder = Encoder(Weights(MINILM))
        index = VectorIndex(encoder.embed(catalog.titles))
        return NearestRetriever(catalog, index, conversation_queries(encoder))
    if request.param == "lexical":
        return ScoringRetriever(catalog, Bm25(catalog.titles))
    counts = count_matrix(interactions(), catalog)
    arrays = fit_ease(counts, 10.0) if request.param == "ease" else fit_popularity(counts)
    return StoredRanks(catalog, rank_items(Linear(catalog, arrays), CASES, 30))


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
    assert semantic(catalog, vectors, 0.0).retrieve([case], 2) == [[2, 3]]
    assert semantic(catalog, vectors, 0.5).retrieve([case], 2) == [[3, 2]]


def test_the_end_of_a_long_conversation_is_read_too():
    encoder = Encoder(Weights(MINILM))
    small_talk = ["Hello, how are you doing today?"] * 80
    endings = ["I want a dragon. " * 20, "I want a wedding. " * 20]
    queries = conversation_queries(encoder)(
        [replace(CASES[0], turns=[*small_talk, e]) for e in endings]
    )
    assert (queries @ encoder.embed(["dragon", "wedding"]).T).argmax(axis=1).tolist() == [0, 1]


def test_ease_equals_a_ridge_regression_of_each_item_on_the_others():
    rows, catalog = interactions(n_items=25), films.catalog()
    counts = np.zeros((40, 30))
    np.add.at(counts, (rows["user_id"].cast(int), rows["item_id"].cast(int) - 100), 1)
    expected = []
    for item in range(30):
        others = counts * (np.arange(30) != item)
        weights = np.linalg.solve(others.T @ others + 10 * np.eye(30), others.T @ counts[:, item])
        expected.append(weights[[0, 1, 27]].sum())
    ease = Linear(catalog, fit_ease(count_matrix(rows, catalog), 10.0))
    (scores,) = ease.scores([films.case(liked=["100", "101", "127"])])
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
