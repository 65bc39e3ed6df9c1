from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch
from scipy import sparse

from crs_assets.core.storage.formats import Arrays
from crs_assets.errors import InputError
from crs_assets.recommenders.trainable.linear import fit_ease
from crs_assets.recommenders.trainable.recbole.inputs import Split, using_recbole
from crs_assets.recommenders.trainable.recbole.models import recbole_models
from crs_assets.recommenders.trainable.recbole.network import RecBoleNetwork, loss_without_padding
from crs_assets.study.components.learner import Card
from crs_assets_tests.support import tastes

CASES, CORPUS = tastes.cases(), tastes.Corpus()


def fit(name, corpus=CORPUS, minutes=None, **settings):
    return corpus.fit(name, settings={"epochs": 2} | settings, minutes=minutes)


def recboles_own(name, corpus=CORPUS, **settings):
    card = Card(baseline=name, origin="trained", fitted_on="", settings=settings)
    with using_recbole(name):
        files = corpus.files(recbole_models()[name].family)
        return RecBoleNetwork.build(card, Split(corpus.data.catalog, files))


def test_the_closed_form_of_ease_equals_recboles():
    talks = tastes.dialogues()
    repeated = pl.when(split="train").then(pl.concat_list("liked", pl.col("liked").list.head(1)))
    corpus = tastes.Corpus(talks.with_columns(liked=repeated.otherwise("liked")))
    ours = corpus.fit("ease", regularization=7, hold_out=True)
    theirs = recboles_own("ease", corpus, reg_weight=7.0)
    assert corpus.scores(ours) == pytest.approx(theirs.scores(CASES), abs=1e-5)


def test_itemknn_from_its_weights_equals_recboles():
    ours, theirs = fit("itemknn", k=3), recboles_own("itemknn", k=3)
    assert CORPUS.scores(ours) == pytest.approx(theirs.scores(CASES), abs=1e-5)


def test_itemknn_has_recboles_exact_weights_and_scores_no_training_user(monkeypatch):
    theirs, built, build = recboles_own("itemknn", k=3, shrink=2.0), [], RecBoleNetwork.build
    monkeypatch.setattr(RecBoleNetwork, "build", lambda *a: built.append(build(*a)) or built[0])
    fit("itemknn", k=3, shrink=2.0)
    assert np.array_equal(built[0].model.w.toarray(), theirs.model.w.toarray())
    assert hasattr(theirs.model, "pred_mat")
    assert not hasattr(built[0].model, "pred_mat")


def test_a_catalogue_too_large_for_ease_is_refused_before_anything_is_allocated():
    with pytest.raises(InputError, match=r"every pair of 2,000,000 items.*48,000.0 GB.*bpr"):
        fit_ease(sparse.eye_array(2_000_000, format="csr"), 100.0)


@pytest.mark.parametrize("name", ["bpr", "gru4rec"])
def test_training_is_seeded_and_blind_to_the_test_targets(name):
    other = pl.when(split="test").then(pl.lit(["129"])).otherwise("targets")
    corpus, family = (
        tastes.Corpus(tastes.dialogues().with_columns(targets=other)),
        recbole_models()[name].family,
    )
    assert corpus.files(family)[".test.inter"] != CORPUS.files(family)[".test.inter"]
    first, second = fit(name).arrays, fit(name, corpus).arrays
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
    corpus = tastes.Corpus()
    corpus.data = replace(corpus.data, validation_users=corpus.data.validation_users.clear())
    with pytest.raises(InputError, match="needs validation users"):
        fit("bpr", corpus)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_a_checkpoint_is_restored_only_onto_its_own_data(tmp_path):
    path = tmp_path / "bpr.npz"
    trained = fit("bpr")
    path.write_bytes(Arrays().encode(trained.stored)[".npz"])
    restored = CORPUS.restore("bpr", path)
    assert np.array_equal(CORPUS.scores(trained), CORPUS.scores(restored))
    with pytest.raises(InputError, match="another catalogue or training split"):
        tastes.Corpus(tastes.dialogues()[::-1]).restore("bpr", path)
    with pytest.raises(InputError, match="not fitted with `embedding_size: 8`"):
        CORPUS.restore("bpr", path, settings={"embedding_size": 8})
    with pytest.raises(InputError, match="holds bpr, not neumf"):
        CORPUS.restore("neumf", path)
    trained.card.version += 1
    path.write_bytes(Arrays().encode(trained.stored)[".npz"])
    with pytest.raises(InputError, match="newer crs-assets"):
        CORPUS.restore("bpr", path)


def test_a_state_dict_of_other_shapes_is_refused(tmp_path):
    shapes = {"user_embedding.weight": (171, 64), "item_embedding.weight": (99, 64)}
    torch.save({key: torch.zeros(shape) for key, shape in shapes.items()}, tmp_path / "m.pth")
    with pytest.raises(InputError, match=r"item_embedding.weight is \(99, 64\), and not \(31, 64"):
        CORPUS.restore("bpr", tmp_path / "m.pth")


@pytest.mark.parametrize("file", ["m.pth", "m.npz", "text.pth", "text.npz"])
def test_nothing_in_a_checkpoint_is_unpickled(tmp_path, file):
    trap = Trap(tmp_path / "sprung")
    torch.save({"state_dict": trap}, tmp_path / "m.pth")
    np.savez(tmp_path / "m.npz", card=np.array([trap]))
    for suffix in ("pth", "npz"):
        (tmp_path / f"text.{suffix}").write_text("version https://git-lfs")
    with pytest.raises(InputError, match=r"not a bare state dict|not a whole checkpoint"):
        CORPUS.restore("bpr", tmp_path / file)
    assert not trap.path.exists()


def test_a_setting_in_a_checkpoint_cannot_be_code(tmp_path):
    checkpoint = fit("bpr")
    checkpoint.card.settings = {"learner": "__import__('os').getcwd()"}
    (tmp_path / "m.npz").write_bytes(Arrays().encode(checkpoint.stored)[".npz"])
    with pytest.raises(InputError, match="not a whole checkpoint"):
        CORPUS.restore("bpr", tmp_path / "m.npz")


def test_a_sequential_model_with_user_embeddings_serves_a_user_who_liked_one_item():
    talks = tastes.dialogues()
    fewer = pl.when(split="test").then(pl.col("liked").list.head(1)).otherwise("liked")
    corpus = tastes.Corpus(talks.with_columns(liked=fewer))
    assert np.isfinite(corpus.scores(fit("fpmc", corpus))).all()


@pytest.mark.parametrize("name", ["core", "multivae", "shan"])
def test_another_model_needs_only_its_name(name):
    scores = CORPUS.scores(fit(name, epochs=1))
    assert np.isfinite(scores).all() and len(np.unique(scores, axis=0)) > 1


@pytest.mark.parametrize("name", ["sasrec", "gru4rec", "narm", "srgnn"])
def test_leaving_out_the_padding_changes_neither_the_loss_nor_its_gradient(name):
    network = recboles_own(name)
    model, batch = network.model.eval(), network.dataset.inter_feat[:200]
    with using_recbole(name):
        losses = model.calculate_loss(batch), loss_without_padding(model.calculate_loss, batch)
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(
        *(torch.autograd.grad(each, model.parameters(), allow_unused=True) for each in losses)
    )
