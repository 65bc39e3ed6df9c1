"""What every baseline must do. All but the closed forms are really trained by RecBole."""

import os
from contextlib import chdir
from dataclasses import replace

import numpy as np
import pytest
import torch
from crs_assets.recommenders.trainable.fitting import fit_baseline, load_scorer
from crs_assets.study.baselines import BaselineSettings, family_of

from crs_assets.components.checkpoint import Checkpoint
from crs_assets.errors import InputError
from crs_assets.metrics.validation import judge_on
from crs_assets.recommenders.ranks import ScoringRetriever, StoredRanks, rank_items
from crs_assets.storage.formats import Arrays
from crs_assets_tests.support import tastes

ELEVEN = ["pop", "random", "itemknn", "ease", "bpr", "lightgcn", "neumf"]
ELEVEN += ["sasrec", "gru4rec", "narm", "srgnn"]
BY_USER_ID = {"bpr", "lightgcn", "neumf", "fpmc"}
QUICKLY = {"epochs": 6, "learning_rate": 0.01, "train_batch_size": 128}
CASES = tastes.cases()


@pytest.fixture(scope="module", params=[*ELEVEN, "popularity", "fpmc"])
def fitted(request, tmp_path_factory):
    name, folder = request.param, tmp_path_factory.mktemp("current")
    section = {name: {"settings": QUICKLY}} if family_of(name) else {}
    data, variables = tastes.training_data(name), os.environ.get("CUDA_VISIBLE_DEVICES")
    with chdir(folder):
        checkpoint = fit_baseline(name, BaselineSettings(**section).of(name), data, judge_on(data))
    assert list(folder.iterdir()) == []
    assert os.environ.get("CUDA_VISIBLE_DEVICES") == variables
    assert not torch.is_anomaly_enabled()
    stored = Arrays().decode(Arrays().encode(checkpoint.stored))
    return name, Checkpoint.from_stored(stored), data


def lists(fitted, cases, size):
    _, checkpoint, data = fitted
    return ScoringRetriever(data.catalog, load_scorer(checkpoint, data)).retrieve(cases, size)


def test_a_personal_model_learns_the_tastes(fitted):
    found = [
        int(case.targets[0]) - 100 in items
        for case, items in zip(CASES, lists(fitted, CASES, 5), strict=True)
    ]
    is_personal = fitted[0] not in ("pop", "popularity", "random")
    assert (np.mean(found) > 0.6) == is_personal  # Chance is 5 in 27.


def test_the_history_is_in_no_list_and_all_else_can_be(fitted):
    for case, items in zip(CASES, lists(fitted, CASES, 100), strict=True):
        assert sorted(items) == [n for n in range(30) if str(100 + n) not in case.liked]


def test_stored_ranks_give_the_same_lists_under_a_limit(fitted):
    _, checkpoint, data = fitted
    ranks = StoredRanks(data.catalog, rank_items(load_scorer(checkpoint, data), CASES[:3], 30))
    assert ranks.retrieve(CASES[:3], 10) == lists(fitted, CASES, 10)[:3]


def test_the_kept_weights_are_those_of_the_best_epoch(fitted):
    name, checkpoint, data = fitted
    scores = [epoch.validation_ndcg_10 for epoch in checkpoint.card.epochs]
    assert bool(scores) == (name not in ("pop", "popularity", "random", "itemknn", "ease"))
    if scores:
        assert judge_on(data)(load_scorer(checkpoint, data)) == max(scores)


def test_a_new_user_is_served_or_refused_by_name(fitted):
    name, checkpoint, _ = fitted
    stranger = replace(CASES[0], user_id=None)
    assert checkpoint.card.serves_new_users == (name not in BY_USER_ID)
    if name in BY_USER_ID:
        with pytest.raises(InputError, match=f"{name} can serve only the users"):
            lists(fitted, [stranger], 5)
    else:
        assert lists(fitted, [stranger], 5) == lists(fitted, CASES[:1], 5)


def test_only_popularity_gives_everyone_one_order(fitted):
    name, checkpoint, data = fitted
    orders = np.unique(rank_items(load_scorer(checkpoint, data), CASES, 30), axis=0)
    assert (len(orders) == 1) == (name in ("pop", "popularity"))
