"""Items with equal scores are listed by their popularity in the training rows."""

import json
from collections import Counter

import numpy as np
import pytest

from crs_assets.catalog.ties import TieOrder
from crs_assets.conversation.pipeline.saved import ModelCaller, SavedPipeline, read_manifest
from crs_assets.core.needs import Ref
from crs_assets.core.storage.home import Home
from crs_assets.recommenders import stored_ranks
from crs_assets.recommenders.retrievers.semantic import VectorIndex, by_taste
from crs_assets.recommenders.stored_ranks import ranks_by
from crs_assets.recommenders.uses import handle_on
from crs_assets.study.components.assets import CATALOG, INTERACTIONS, QUERIES
from crs_assets.study.loading import load_study
from crs_assets.testing.contract import Laboratory, make
from crs_assets_tests.support import films

ITEMS = list("abcdefghijkl")
SUGGESTED = "kkkkjjjhhg" + "c" * 10
"""The target of each training dialogue. The later half is held out, so `c` has no training row."""
POPULAR = list("lkjhgabcdefi")
OWN = """
import numpy as np
from crs_assets.components import CATALOG, RetrieverSpec, ScoringRetriever

class Flat(RetrieverSpec):
    def needs(self):
        return [CATALOG]

    def build(self, inputs):
        return ScoringRetriever(inputs.get(CATALOG), self)

    def scores(self, queries):
        return np.ones((len(queries), 12), np.float32)
"""
STUDY = {
    "protocol": "next-turn",
    "baselines": {"sasrec": {"settings": {"epochs": 1, "hidden_size": 4, "n_layers": 1}}},
    "pools": {
        "none": {},
        "words": {"retriever": "lexical", "size": 12},
        "own": {"retriever": "flat_scores:Flat", "size": 12},
        "ease-12": {"retriever": "ease", "size": 12},
    },
    "models": {
        **{name: {"backend": "baseline", "model": name} for name in ("ease", "itemknn", "sasrec")},
        "imported": {"backend": "file", "path": "run.jsonl"},
        "first": {"backend": "file", "path": "first.jsonl"},
        "second": {"backend": "file", "path": "second.jsonl"},
        "fused": {"backend": "fusion", "of": ["first", "second"]},
    },
    "pipelines": {"talk": {"recommender": "own"}},
}


def dialogue(name, split, said, suggested):
    messages = [{"role": "user", "content": said}, {"role": "assistant", "content": suggested}]
    return {"dialogue_id": name, "split": split, "messages": messages}


@pytest.fixture(scope="module")
def laboratory(tmp_path_factory):
    folder, case = tmp_path_factory.mktemp("ties"), {"dialogue_id": "t", "turn": 1}
    training = [dialogue(f"{n:02}", "train", "@l", f"@{i}") for n, i in enumerate(SUGGESTED)]
    files = {
        "catalog": [{"id": item, "title": f"Film {item * 3}"} for item in ITEMS],
        "dialogues": [*training, dialogue("t", "test", "Hello", "@d")],
        "run": [case | {"item_id": item, "score": 1} for item in ITEMS],
        "first": [case | {"item_ids": ["a"]}],
        "second": [case | {"item_ids": ["k"]}],
    }
    for name, rows in files.items():
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (folder / "flat_scores.py").write_text(OWN)
    dataset = {"format": "custom", "catalog": "catalog.jsonl", "dialogues": "dialogues.jsonl"}
    dataset |= {"validate_on": "latest", "validation_share": 0.5}
    return Laboratory(folder, Home(folder / "home"), dataset)


@pytest.fixture(scope="module", params=[({}, POPULAR), ({"ties": "catalog"}, ITEMS)])
def ordered(laboratory, request):
    keys, order = request.param
    return laboratory.builder(**STUDY, **keys), order


def listed(builder, asset, *part):
    make(builder, asset, *part)
    return builder.get(Ref(asset, part))["item_ids"][0].to_list()


@pytest.mark.parametrize("model", ["ease", "itemknn", "imported"])
def test_a_model_with_equal_scores_lists_the_items_in_the_studys_order(ordered, model):
    builder, order = ordered
    assert listed(builder, "responses", model, "none") == order


@pytest.mark.parametrize("pool", ["words", "own", "ease-12"])
def test_so_does_a_pool_and_a_search_of_it(ordered, pool):
    builder, order = ordered
    assert listed(builder, "pools", pool) == order
    assert builder.get(handle_on(builder.study, pool)).search("Hello") == order


def test_so_does_a_fusion(ordered):
    builder, order = ordered
    assert listed(builder, "responses", "fused", "none") == [i for i in order if i in "ak"]


def test_a_validation_target_does_not_count(laboratory):
    make(builder := laboratory.builder(**STUDY), "pools", "own")
    assert Counter(builder.get(INTERACTIONS)["item_id"])["c"] == 10
    assert listed(builder, "pools", "own").index("c") > POPULAR.index("b")


def test_a_sequential_model_has_no_say_without_a_history(laboratory):
    assert listed(laboratory.builder(**STUDY), "responses", "sasrec", "none") == POPULAR


def test_a_table_of_only_the_best_items_goes_on_in_that_order(laboratory, monkeypatch):
    make(builder := laboratory.builder(**STUDY), "item_ranks", "ease")
    model, queries = builder.get(stored_ranks.searcher_of("ease")), builder.get(QUERIES) * 2
    monkeypatch.setattr(stored_ranks, "MOST_RANKS", 0)
    monkeypatch.setattr(stored_ranks, "N_BEST", 2)
    heads = stored_ranks.order_to_store(model, queries, "")["best"]
    cut = stored_ranks.StoredBest(model.catalog, heads, lambda: (model, queries))
    whole = builder.get(ranks_by("ease"))
    assert cut.retrieve(queries[:1], 12) == whole.retrieve(queries[:1], 12)


def test_a_saved_pipeline_keeps_the_order_without_the_training_rows(ordered):
    builder, order = ordered
    make(builder, "pipelines", "talk")
    folder = builder.home.models / builder.study.name / "pipelines/talk"
    saved = SavedPipeline(folder, read_manifest(folder, True), ModelCaller(builder.machine))
    (found,) = saved.get(saved.manifest.pools["own"].as_used).retrieve(builder.get(QUERIES), 12)
    assert found == builder.get(CATALOG).positions(order)
    assert not list(folder.glob("interactions*"))


def test_the_order_makes_lists_stale_and_no_weights(laboratory):
    new, old = (laboratory.builder(**STUDY, ties=ties).graph for ties in ("popularity", "catalog"))

    def differs(asset, *part):
        facts = (graph.requirements_of(graph.step(asset), part).facts for graph in (new, old))
        return next(facts) != next(facts)

    assert differs("item_ranks", "sasrec") and differs("pools", "own")
    assert not differs("baselines", "sasrec")


def test_a_semantic_pool_without_a_like_is_in_that_order_too():
    catalog = films.catalog()
    vectors = np.random.default_rng(0).random((len(catalog.ids), 4), np.float32)
    backwards = np.arange(len(catalog.ids))[::-1]
    retriever = by_taste(catalog, VectorIndex(vectors), 0.5).with_ties(TieOrder(backwards))
    assert retriever.retrieve([films.case(liked=[])], 3) == [backwards[:3].tolist()]


def test_the_paper_keeps_the_catalogues_order():
    assert [load_study(name).ties for name in ("paper", "redial")] == ["catalog", "popularity"]
