"""The trained recommenders, and embedding.

Each device draws its own first weights and dropout, so two trainings cannot be compared. A model
is trained on the GPU, where it must learn. The CPU must then give the same scores from its weights.
"""

import numpy as np
import pytest

from crs_assets.catalog.embeddings import Encoder
from crs_assets.core.settings.fields import Weights
from crs_assets.recommenders.trainable.networks import trainer
from crs_assets.study.components.assets import CATALOG, EXAMPLES, INTERACTIONS, QUERIES
from crs_assets.study.components.queries import with_users
from crs_assets.study.components.trainable import fitted_model
from crs_assets_tests.support import films, networks
from crs_assets_tests.support.building import builder_in, make
from crs_assets_tests.support.devices import assert_close
from crs_assets_tests.support.workspace import Workspace

OF_RECBOLE = ["lightgcn", "neumf", "fpmc", "sasrec", "gru4rec", "narm", "srgnn"]
SETTINGS = {
    **networks.SETTINGS,
    **{n: networks.SETTINGS[n] | {"encoder": "./tiny-bert"} for n in ("autorec", "neural")},
    **{name: {"settings": networks.recbole_settings(name)} for name in OF_RECBOLE},
    # These two need more to learn from any random start, and a GPU has its own.
    "bpr": {"settings": networks.recbole_settings("bpr") | {"epochs": 20}},
    "unicrs": networks.SETTINGS["unicrs"]
    | {"normalize_state": True, "patience": 10, "generate_epochs": 1, "reply_tokens": 2},
}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    workspace = Workspace.with_small_study(tmp_path_factory.mktemp("tastes"))
    networks.write_corpus(workspace.folder)
    return workspace


def scores(workspace, study, name):
    """Each case's scores, by the model that is stored. It is fitted first if there is none."""
    builder = builder_in(workspace, study)
    make(builder, ("baselines", name), ("cases",))
    queries = with_users(builder.get(QUERIES), builder.get(INTERACTIONS))
    return builder.get(fitted_model(name)).scores(queries)


def recall_at_5(builder, all_scores):
    catalog, hits = builder.get(CATALOG), []
    for case, row in zip(builder.get(EXAMPLES), all_scores.copy(), strict=True):
        row[catalog.positions(case.liked)] = -np.inf
        hits.append(catalog.position[case.targets[0]] in np.argsort(-row)[:5])
    return np.mean(hits)


@pytest.mark.parametrize("name", SETTINGS)
def test_it_learns_and_the_cpu_gives_the_same_scores(corpus, on_gpu, on_cpu, name):
    study = corpus.write(
        name=name,
        dataset=networks.DATASET,
        baselines={name: SETTINGS[name]},
        models={name: {"backend": "baseline", "model": name}},
    )
    ours = on_gpu(scores, corpus, study, name)
    assert recall_at_5(builder_in(corpus, study), ours) >= 0.5  # Chance is 5 in 27.
    with corpus.counting() as built:
        theirs = on_cpu(scores, corpus, study, name)
    assert not built
    assert_close(ours, theirs)


def test_an_interrupted_network_goes_on_to_the_same_losses(corpus, on_gpu, monkeypatch):
    def losses(study):
        builder = networks.study_of(corpus, "kgsf", study, {"epochs": 3, "seed": 7})
        return [epoch.loss for epoch in networks.fitted(builder, "kgsf")[0].card.stages]

    def interrupted_once(run, progress):
        epochs.append(run)
        if len(epochs) == 3:
            raise KeyboardInterrupt
        train_epoch(run, progress)

    whole, epochs, train_epoch = on_gpu(losses, "whole"), [], trainer._Run.train_epoch
    monkeypatch.setattr(corpus, "home_folder", "another")  # It has no weights to copy.
    monkeypatch.setattr(trainer, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(trainer._Run, "train_epoch", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        losses("cut")
    assert_close(on_gpu(losses, "cut"), whole)
    assert len(epochs) == 5


def embeddings(folder):
    texts = ["", *films.TITLES.values(), "I loved it. " * 50]
    return Encoder(Weights("tiny-bert", folder), uses_cache=False).embed(texts)


def test_embeddings_are_the_cpus(corpus, on_gpu, on_cpu):
    assert_close(*(on(embeddings, corpus.folder / "tiny-bert") for on in (on_gpu, on_cpu)))
