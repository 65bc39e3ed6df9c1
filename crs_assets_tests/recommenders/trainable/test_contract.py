"""The contract of trainable recommenders, and more, for every one that is built in."""

import numpy as np
import pytest
import torch

from crs_assets.recommenders.trainable.recbole.trainable import RecBole
from crs_assets.recommenders.training import ROWS_ALONE
from crs_assets.study.components.assets import EXAMPLES
from crs_assets.study.components.kinds import TRAINABLES
from crs_assets.testing import TrainableContract
from crs_assets_tests.support import networks
from crs_assets_tests.support.contracts import for_each
from crs_assets_tests.support.workspace import Workspace

# RecBole's sixty models are one component. These are the paper's, and one with user embeddings.
OF_RECBOLE = ["pop", "random", "itemknn", "bpr", "lightgcn", "neumf", "fpmc"]
OF_RECBOLE += ["sasrec", "gru4rec", "narm", "srgnn"]
NAMES = [*(name for name, spec in TRAINABLES.items() if spec is not RecBole), *OF_RECBOLE]
BY_USER_ID = {"bpr", "lightgcn", "neumf", "fpmc"}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    workspace = Workspace.with_small_study(tmp_path_factory.mktemp("tastes"))
    networks.write_corpus(workspace.folder)
    return workspace.folder


class BuiltIn(TrainableContract):
    dataset = networks.DATASET

    @pytest.fixture(scope="class")
    @classmethod
    def folder(cls, corpus):
        return corpus

    def shortened(self, spec):
        if isinstance(spec, RecBole):
            return spec.model_copy(update={"settings": spec.settings | {"epochs": 1}})
        return super().shortened(spec)

    def test_a_personal_model_learns_the_tastes(self, fitted):
        pairs = zip(fitted.builder.get(EXAMPLES), fitted.lists(5), strict=True)
        found = [int(case.targets[0]) - 100 in items for case, items in pairs]
        is_personal = not fitted.spec.ranks_all_alike and fitted.name != "random"
        assert (np.mean(found) > 0.6) == is_personal  # Chance is 5 in 27.

    def test_the_kept_weights_are_those_of_the_best_epoch(self, fitted):
        scores = [epoch.validation_ndcg_10 for epoch in fitted.card.epochs]
        if fitted.name in OF_RECBOLE:
            assert bool(scores) == (fitted.name not in ("pop", "random", "itemknn"))
        if scores and not fitted.spec.reads_text:
            assert fitted.builder.get(ROWS_ALONE).judge(fitted.model.scorer) == max(scores)

    def test_what_it_says_of_itself_is_as_expected(self, fitted):
        assert fitted.card.serves_new_users == (fitted.name not in BY_USER_ID)
        assert fitted.spec.ranks_all_alike == fitted.name.startswith("pop")
        assert not torch.is_anomaly_enabled()


def settings_of(name):
    of_recbole = {"settings": networks.recbole_settings(name)} if name in OF_RECBOLE else {}
    return of_recbole | networks.SETTINGS.get(name, {})


for_each(globals(), BuiltIn, {name: {"settings": settings_of(name)} for name in NAMES})
