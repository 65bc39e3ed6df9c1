import json
from dataclasses import replace

import pytest

from crs_assets.core.settings.numbers import WrittenNumber
from crs_assets.errors import InputError
from crs_assets.recommenders.trainable.tuning import Search, best_choice
from crs_assets.study.components.kinds import trainable_named
from crs_assets_tests.support import tastes

WIDE = {"regularization": {"low": WrittenNumber("1e-1"), "high": 1000, "log": True}}


def search(folder, name, tune, stop_after=None, **settings):
    """The trials, and how many validations they took."""
    corpus, calls = tastes.Corpus(), []

    def measure(*arguments):
        if len(calls) == stop_after:
            raise KeyboardInterrupt
        calls.append(corpus.data.measure(*arguments))
        return calls[-1]

    spec = trainable_named(name, {"tune": tune} | ({"settings": settings} if settings else {}))
    trials = Search(spec, replace(corpus.data, measure=measure), corpus).run(folder)
    return trials.drop("seconds"), len(calls)


def test_an_interrupted_search_goes_on_and_ends_as_a_whole_one(tmp_path):
    tune = {"search": WIDE, "trials": 8}
    whole, _ = search(tmp_path / "whole", "ease", tune)
    with pytest.raises(KeyboardInterrupt):
        search(tmp_path, "ease", tune, stop_after=6)
    resumed, n_fits = search(tmp_path, "ease", tune)
    assert (n_fits, resumed.equals(whole), whole["settings"].n_unique()) == (2, True, 8)
    longer, n_fits = search(tmp_path, "ease", tune | {"trials": 9})
    assert (n_fits, longer["settings"][:8].equals(whole["settings"])) == (1, True)


def test_a_small_grid_is_tried_once_and_the_best_wins(tmp_path):
    grid = {"learning_rate": [0.0, 0.02], "mlp_hidden_size": [[8], [8, 4]]}
    trials, _ = search(tmp_path, "neumf", {"search": grid}, epochs=12)
    assert trials.height == trials["settings"].n_unique() == 4
    assert best_choice(trials)["learning_rate"] == 0.02


def test_a_trial_that_fails_is_recorded_and_the_search_goes_on(tmp_path):
    trials, _ = search(tmp_path, "sasrec", {"search": {"n_heads": [2, 7]}}, epochs=1)
    assert json.loads(trials.drop_nulls("error")["settings"].item()) == {"n_heads": 7}
    assert best_choice(trials) == {"n_heads": 2}
    with pytest.raises(InputError, match="Every trial failed"):
        search(tmp_path, "sasrec", {"search": {"n_heads": [7]}}, epochs=1)


def test_a_setting_that_is_added_later_keeps_a_searchs_trials_until_it_is_used():
    released = {"tune", "checkpoint", "encoder", "regularization"}
    assert set(trainable_named("hybrid").searched_from) == released
    assert trainable_named("hybrid", {"max_examples": 9}).searched_from["max_examples"] == 9
