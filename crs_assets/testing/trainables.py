"""What every trainable recommender must do. It is really fitted."""

import os
from collections.abc import Mapping, Sequence
from contextlib import chdir
from dataclasses import replace
from typing import Any

import numpy as np
import pytest

from crs_assets.core.builder import Builder
from crs_assets.core.needs import Ref
from crs_assets.core.part_inputs import PartInputs
from crs_assets.core.settings.fields import plugins_in
from crs_assets.errors import InputError
from crs_assets.recommenders.ranks import ScoringRetriever, searcher_of
from crs_assets.recommenders.stored_ranks import rank_items, ranks_by
from crs_assets.recommenders.training import data_for
from crs_assets.study.components.assets import CATALOG, INTERACTIONS, QUERIES
from crs_assets.study.components.learner import Checkpoint
from crs_assets.study.components.queries import Query, with_users
from crs_assets.study.components.trainable import Trainable
from crs_assets.study.components.training_data import Scores
from crs_assets.testing.contract import (
    Contract,
    Laboratory,
    make,
    offered_in_a_chat,
    tables_with_targets,
)
from crs_assets.testing.retrievers import unseen


class FittedModel:
    """A trainable recommender that a study has fitted, with all that it was given."""

    def __init__(self, laboratory: Laboratory, name: str, settings: Mapping[str, Any]) -> None:
        self.name, self.laboratory = name, laboratory
        self.keys: dict[str, Any] = {
            "baselines": {name: settings},
            "models": {"tested": {"backend": "baseline", "model": name}},
        }
        if laboratory.study(**self.keys).trainable(name).serves_new_users:
            self.keys["pipelines"] = {"talk": {"recommender": "tested"}}
        self.builder = builder = laboratory.builder(**self.keys)
        make(builder, "item_ranks", name)
        self.catalog = builder.get(CATALOG)
        self.queries = with_users(builder.get(QUERIES), builder.get(INTERACTIONS))
        self.card = Checkpoint.from_stored(builder.get(Ref("baselines", (name,)))).card
        self.spec, graph = builder.study.trainable(name), builder.graph
        self.inputs = PartInputs(builder, graph.requirements_of(graph.step("baselines"), (name,)))
        self.data = self.inputs.get(data_for(self.spec, builder.study))

    @property
    def model(self) -> ScoringRetriever:
        """The stored model, loaded anew, since a random one draws on from where it was."""
        builder = Builder(self.builder.graph, self.builder.home, self.builder.write)
        return builder.get(searcher_of(self.name))

    def lists(self, size: int, queries: Sequence[Query] | None = None) -> list[list[int]]:
        return self.model.retrieve(queries or self.queries, size)

    def scores_after_fitting(self, spec: Trainable) -> Scores:
        return spec.load(spec.train(self.data, self.inputs), self.inputs).scores(self.queries)


class TrainableContract(Contract):
    """The tests of a trainable recommender. Choose `settings` with which it trains in seconds."""

    @pytest.fixture(scope="class")
    @classmethod
    def fitted(
        cls, laboratory: Laboratory, tmp_path_factory: pytest.TempPathFactory
    ) -> FittedModel:
        current, devices = tmp_path_factory.mktemp("current"), os.getenv("CUDA_VISIBLE_DEVICES")
        with chdir(current):
            fitted = FittedModel(laboratory, cls.component, cls.settings)
        assert list(current.iterdir()) == [], "Fitting has left files in the current folder."
        assert os.getenv("CUDA_VISIBLE_DEVICES") == devices
        return fitted

    def shortened(self, spec: Trainable) -> Trainable:
        """Give the model with the shortest training, for the tests that fit it again."""
        return spec.model_copy(update={"epochs": 1}) if hasattr(spec, "epochs") else spec

    def test_it_does_not_ask_for_targets(self, fitted: FittedModel) -> None:
        needs = [*fitted.spec.needs(), *fitted.spec.training_needs()]
        assert not tables_with_targets(fitted.builder, *needs)

    def test_the_history_is_in_no_list_and_all_else_can_be(self, fitted: FittedModel) -> None:
        lists = fitted.lists(len(fitted.catalog.ids) + 70)
        for query, items in zip(fitted.queries, lists, strict=True):
            assert sorted(items) == unseen(query, fitted.catalog)

    def test_stored_ranks_give_the_same_lists_under_a_limit(self, fitted: FittedModel) -> None:
        stored = fitted.builder.get(ranks_by(fitted.name))
        assert stored.retrieve(fitted.queries, 10)[:3] == fitted.lists(10, fitted.queries[:3])

    def test_a_new_user_is_served_or_refused_by_name(self, fitted: FittedModel) -> None:
        stranger = replace(fitted.queries[0], user_id=None)
        assert fitted.card.serves_new_users == fitted.spec.serves_new_users
        if fitted.card.serves_new_users:
            assert fitted.lists(5, [stranger]) == fitted.lists(5, fitted.queries[:1])
        else:
            with pytest.raises(InputError, match=f"{fitted.name} can serve only the users"):
                fitted.lists(5, [stranger])

    def test_it_says_whether_it_gives_everyone_one_order(self, fitted: FittedModel) -> None:
        ranks = rank_items(fitted.model, fitted.queries)
        assert (len(np.unique(ranks, axis=0)) == 1) == fitted.spec.ranks_all_alike

    def test_its_scores_depend_on_its_seed_and_on_no_other_chance(
        self, fitted: FittedModel
    ) -> None:
        names = fitted.name, fitted.name, f"{fitted.name}.seed-7"
        specs = [self.shortened(fitted.builder.study.trainable(name)) for name in names]
        first, again, reseeded = map(fitted.scores_after_fitting, specs)
        assert np.array_equal(first, again), "Two fits with one seed differ."
        is_random = not np.array_equal(first, reseeded)
        assert is_random == fitted.spec.is_trained_at_random, "It has a `seed`, and ignores it."

    def test_it_serves_a_saved_pipeline_unless_it_knows_users_by_id(
        self, fitted: FittedModel
    ) -> None:
        if fitted.spec.serves_new_users:
            message = "I loved " + " and ".join(fitted.catalog.titles[:2])
            offered = offered_in_a_chat(fitted.builder, "talk", message)
            assert offered and {*offered}.isdisjoint(fitted.catalog.ids[:2])

    def test_its_checkpoint_alone_restores_it(self, fitted: FittedModel) -> None:
        stored = fitted.builder.get(ranks_by(fitted.name)).retrieve(fitted.queries, 10)
        path = fitted.builder.store(fitted.builder.graph.step("baselines")).path(
            (fitted.name,), ".npz"
        )
        for plugin in plugins_in(fitted.spec):
            plugin.forget()  # With the module goes whatever `fit` has left in it.
        settings = {**self.settings, "checkpoint": path}
        restored = FittedModel(fitted.laboratory, fitted.name, settings)
        assert (restored.card.origin, restored.lists(10)) == ("restored", stored)
        assert restored.spec.is_trained_at_random == fitted.spec.is_trained_at_random
