from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch
from crs_assets.recommenders.trainable.fitting import fit_baseline, load_scorer, restore_baseline
from crs_assets.study.baselines import EaseSpec, RecBoleSpec
from scipy import sparse

from crs_assets.components.checkpoint import Card
from crs_assets.errors import InputError
from crs_assets.metrics.validation import judge_on
from crs_assets.recommenders.trainable.linear import fit_ease
from crs_assets.recommenders.trainable.recbole.network import Network
from crs_assets.recommenders.trainable.recbole.training import loss_without_padding
from crs_assets.recommenders.trainable.recbole.workarounds import using_recbole
from crs_assets.storage.formats import Arrays
from crs_assets_tests.support import tastes

CASES = tastes.cases()


def fit(name, data=None, minutes=None, **settings):
    data = data or tastes.training_data(name)
    spec = RecBoleSpec(settings={"epochs": 2} | settings, minutes=minutes)
    return fit_baseline(name, spec, data, judge_on(data))


def recboles_own(name, data, **settings):
    with using_recbole(name):
        return Network.build(
            Card(baseline=name, origin="trained", fitted_on="", settings=settings), data
        )


def test_the_closed_form_of_ease_equals_recboles():
    talks = tastes.dialogues()
    repeated = pl.when(split="train").then(pl.concat_list("liked", pl.col("liked").list.head(1)))
    data = tastes.training_data("bpr", talks.with_columns(liked=repeated.otherwise("liked")))
    ours = fit_baseline("ease", EaseSpec(regularization=7, hold_out=True), data, None)
    theirs = recboles_own("ease", data, reg_weight=7.0)
    assert load_scorer(ours, data).scores(CASES) == pytest.approx(theirs.scores(CASES), abs=1e-5)


def test_itemknn_from_its_weights_equals_recboles():
    data = tastes.training_data("itemknn")
    ours, theirs = fit("itemknn", k=3), recboles_own("itemknn", data, k=3)
    assert load_scorer(ours, data).scores(CASES) == pytest.approx(theirs.scores(CASES), abs=1e-5)


def test_a_catalogue_too_large_for_ease_is_refused_before_anything_is_allocated():
    with pytest.raises(InputError, match=r"every pair of 2,000,000 items.*48,000.0 GB.*bpr"):
        fit_ease(sparse.eye_array(2_000_000, format="csr"), 100.0)


@pytest.mark.parametrize("name", ["bpr", "gru4rec"])
def test_training_is_seeded_and_blind_to_the_test_targets(name):
    other = pl.when(split="test").then(pl.lit(["129"])).otherwise("targets")
    data = tastes.training_data(name, tastes.dialogues().with_columns(targets=other))
    assert (
        data.atomic_files[".test.inter"] != tastes.training_data(name).atomic_files[".test.inter"]
    )
    first, second = fit(name).arrays, fit(name, data).arrays
    assert all(np.array_equal(first[key], second[key]) for key in first | second)


def test_training_says_what_stopped_it():
    cards = [
        fit("bpr", epochs=2).card,
        fit("bpr", epochs=50, minutes=1e-9).card,
        fit("bpr", epochs=300, stopping_step=1, learning_rate=0.5).card,
    ]
    assert [card.stopped_by for card in cards] == ["epochs", "minutes", "validation"]
    assert [len(card.epochs) for card in cards[:2]] == [2, 1]


def test_wrong_settings_and_missing_validation_users_are_explained():
    with pytest.raises(InputError, match=r"sasrec does not run.*attention heads.*baselines.sasrec"):
        fit("sasrec", n_heads=7)
    data = tastes.training_data("bpr")
    with pytest.raises(InputError, match="needs validation users"):
        fit("bpr", replace(data, validation=data.validation.clear()))


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_a_checkpoint_is_restored_only_onto_its_own_data(tmp_path):
    path, data, spec = tmp_path / "bpr.npz", tastes.training_data("bpr"), RecBoleSpec()
    trained = fit("bpr")
    path.write_bytes(Arrays().encode(trained.stored)[".npz"])
    restored = restore_baseline("bpr", spec, data, path)
    assert np.array_equal(*(load_scorer(each, data).scores(CASES) for each in (trained, restored)))
    with pytest.raises(InputError, match="another catalogue or training split"):
        restore_baseline("bpr", spec, tastes.training_data("bpr", tastes.dialogues()[::-1]), path)
    with pytest.raises(InputError, match="not fitted with `embedding_size: 8`"):
        restore_baseline("bpr", RecBoleSpec(settings={"embedding_size": 8}), data, path)
    with pytest.raises(InputError, match="holds bpr, not neumf"):
        restore_baseline("neumf", spec, data, path)
    trained.card.version += 1
    path.write_bytes(Arrays().encode(trained.stored)[".npz"])
    with pytest.raises(InputError, match="newer crs-assets"):
        restore_baseline("bpr", spec, data, path)


def test_a_state_dict_of_other_shapes_is_refused(tmp_path):
    shapes = {"user_embedding.weight": (171, 64), "item_embedding.weight": (99, 64)}
    torch.save({key: torch.zeros(shape) for key, shape in shapes.items()}, tmp_path / "m.pth")
    with pytest.raises(InputError, match=r"item_embedding.weight is \(99, 64\), and not \(31, 64"):
        restore_baseline("bpr", RecBoleSpec(), tastes.training_data("bpr"), tmp_path / "m.pth")


@pytest.mark.parametrize("file", ["m.pth", "m.npz", "text.pth", "text.npz"])
def test_nothing_in_a_checkpoint_is_unpickled(tmp_path, file):
    trap = Trap(tmp_path / "sprung")
    torch.save({"state_dict": trap}, tmp_path / "m.pth")
    np.savez(tmp_path / "m.npz", card=np.array([trap]))
    for suffix in ("pth", "npz"):
        (tmp_path / f"text.{suffix}").write_text("version https://git-lfs")
    with pytest.raises(InputError, match=r"not a bare state dict|not a whole checkpoint"):
        restore_baseline("bpr", RecBoleSpec(), tastes.training_data("bpr"), tmp_path / file)
    assert not trap.path.exists()


def test_a_setting_in_a_checkpoint_cannot_be_code(tmp_path):
    checkpoint = fit("bpr")
    checkpoint.card.settings = {"learner": "__import__('os').getcwd()"}
    (tmp_path / "m.npz").write_bytes(Arrays().encode(checkpoint.stored)[".npz"])
    with pytest.raises(InputError, match="not a whole checkpoint"):
        restore_baseline("bpr", RecBoleSpec(), tastes.training_data("bpr"), tmp_path / "m.npz")


def test_a_sequential_model_with_user_embeddings_serves_a_user_who_liked_one_item():
    talks = tastes.dialogues()
    fewer = pl.when(split="test").then(pl.col("liked").list.head(1)).otherwise("liked")
    data = tastes.training_data("fpmc", talks.with_columns(liked=fewer))
    assert np.isfinite(load_scorer(fit("fpmc", data), data).scores(CASES)).all()


@pytest.mark.parametrize("name", ["core", "multivae", "shan"])
def test_another_model_needs_only_its_name(name):
    data = tastes.training_data(name)
    scores = load_scorer(fit(name, epochs=1), data).scores(CASES)
    assert np.isfinite(scores).all() and len(np.unique(scores, axis=0)) > 1


@pytest.mark.parametrize("name", ["sasrec", "gru4rec", "narm", "srgnn"])
def test_leaving_out_the_padding_changes_neither_the_loss_nor_its_gradient(name):
    network = recboles_own(name, tastes.training_data(name))
    model, batch = network.model.eval(), network.dataset.inter_feat[:200]
    with using_recbole(name):
        losses = model.calculate_loss(batch), loss_without_padding(model.calculate_loss, batch)
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(
        *(torch.autograd.grad(each, model.parameters(), allow_unused=True) for each in losses)
    )
