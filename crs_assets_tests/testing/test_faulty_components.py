"""The contract tests pass sound components of a user's, and fail those with a fault."""

from functools import wraps

import pytest

from crs_assets import testing
from crs_assets_tests.support.contracts import for_each
from crs_assets_tests.support.guides import save_files_of, write_diary

FAULTY = """
import random

import numpy as np
import polars as pl

from crs_assets.components import CATALOG, Fitted, Retriever, RetrieverSpec, Seed
from crs_assets.study.components.assets import EXAMPLES
from diary import Diary
from words import Words, WordScorer

class InOrder(Retriever):
    def __init__(self, order, catalog):
        self.order, self.catalog = order, catalog

    def retrieve(self, queries, size):
        known = (self.catalog.positions(query.known) for query in queries)
        return [[at for at in self.order if at not in its][:size] for its in known]

class Restless(RetrieverSpec):
    def needs(self):
        return [CATALOG]

    def build(self, inputs):
        return InOrder(random.sample(range(30), 30), inputs.get(CATALOG))

class Peeking(Restless):
    def needs(self):
        return [CATALOG, EXAMPLES]

class PeekingWords(Words):
    def training_needs(self):
        return [EXAMPLES]

class Unseeded(Words):
    seed: Seed = 1

    def fit(self, data, inputs):
        return Fitted({"weights": np.random.default_rng().random((1024, 30))})

class SeedIgnored(Words):
    seed: Seed = 1

KEPT = {"weights": np.zeros((1024, 30))}

class Forgetful(Words):
    def fit(self, data, inputs):
        KEPT.update(super().fit(data, inputs).arrays)
        return Fitted({})

    def load(self, checkpoint, inputs):
        return WordScorer(KEPT["weights"])

class Leaking(Diary):
    def read_interactions(self, locate, catalog, dialogues):
        as_training = dialogues.with_columns(split=pl.lit("train"))
        return super().read_interactions(locate, catalog, as_training)

class Shuffled(Diary):
    def read_dialogues(self, locate, catalog):
        return super().read_dialogues(locate, catalog).sample(fraction=1, shuffle=True)

def noisy(ranked, targets, catalog):
    return random.random()

def constant(ranked, targets, catalog):
    return 1

def length(ranked, targets, catalog):
    return len(ranked)
"""
DIARY = {"path": "diary.txt"}


@pytest.fixture(scope="module")
def modules(tmp_path_factory):
    save_files_of("extending.md", folder := tmp_path_factory.mktemp("modules"))
    write_diary(folder)
    (folder / "faulty.py").write_text(FAULTY)
    return folder


class BesideTheModules:
    @pytest.fixture(scope="class")
    @classmethod
    def folder(cls, modules):
        return modules


def sound(contract, name, component, settings=None):
    base = type(name, (BesideTheModules, contract), {})
    for_each(globals(), base, {name: {"component": component, "settings": settings or {}}})


def faulty(contract, name, test, settings=None):
    """Adds one test of a contract, which is expected to fail by an assertion."""
    sound(contract, name, f"faulty:{name}", settings)
    made = globals()[f"Test_{name}"]
    for other in (other for other in dir(made) if other.startswith("test_") and other != test):
        setattr(made, other, None)

    @wraps(original := getattr(contract, test))
    def fails(*arguments, **fixtures):
        with pytest.raises(AssertionError):
            original(*arguments, **fixtures)

    setattr(made, test, fails)


sound(testing.RetrieverContract, "facts", "facts:SharedFacts")
sound(testing.TrainableContract, "words", "words:Words")
sound(testing.DatasetContract, "diary", "diary:Diary", DIARY)
sound(testing.MetricContract, "length", "faulty:length")

faulty(testing.RetrieverContract, "Peeking", "test_it_does_not_ask_for_targets")
faulty(testing.RetrieverContract, "Restless", "test_it_is_repeatable")
faulty(testing.TrainableContract, "PeekingWords", "test_it_does_not_ask_for_targets")
for each in ("Unseeded", "SeedIgnored"):
    faulty(
        testing.TrainableContract, each, "test_its_scores_depend_on_its_seed_and_on_no_other_chance"
    )
faulty(testing.TrainableContract, "Forgetful", "test_its_checkpoint_alone_restores_it")
faulty(testing.DatasetContract, "Leaking", "test_no_test_dialogue_or_target_is_trained_on", DIARY)
faulty(testing.DatasetContract, "Shuffled", "test_it_is_repeatable", DIARY)
faulty(testing.MetricContract, "noisy", "test_it_is_repeatable")
faulty(testing.MetricContract, "constant", "test_it_gives_finite_numbers_that_tell_lists_apart")
