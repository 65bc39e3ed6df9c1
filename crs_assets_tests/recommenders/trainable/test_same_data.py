"""Every model learns from the same data: all but the validation targets."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from crs_assets.core.needs import Ref
from crs_assets.core.part_inputs import PartInputs
from crs_assets.recommenders.trainable.recbole.trainable import RecBole
from crs_assets.recommenders.training import data_for
from crs_assets.study.components.assets import TRAINING_ROWS
from crs_assets.study.components.kinds import TRAINABLES
from crs_assets_tests.support import networks, tastes
from crs_assets_tests.support.building import build, builder_in, make
from crs_assets_tests.support.workspace import Workspace

PROTOCOLS = ["whole-dialogue", "next-turn"]
NAMES = [name for name, spec in TRAINABLES.items() if spec is not RecBole]
CLASSES = ("Ease", "FittedEase")
SOURCE = """
import numpy as np

class Ease:
    deterministic = True

    def __init__(self, catalog, interactions):
        self.items = catalog["item_id"].to_list()
        users = interactions["user_id"].rank("dense").to_numpy() - 1
        counts = np.zeros((users.max() + 1, len(self.items)))
        np.add.at(counts, (users, list(map(self.items.index, interactions["item_id"]))), 1)
        self.popularity = counts.sum(axis=0)
        inverse = np.linalg.inv(counts.T @ counts + 100 * np.eye(len(self.items)))
        self.weights = np.eye(len(self.items)) - inverse / np.diag(inverse)

    def rank(self, request):
        scores = self.weights[list(map(self.items.index, request["liked"]))].sum(axis=0)
        ranked = [self.items[at] for at in np.lexsort((-self.popularity, -scores))]
        seen = request["liked"] if request["turn"] is None else []
        return [item for item in ranked if item not in seen][: request["size"]]

class FittedEase(Ease):
    def fit(self, train, validation): pass
    def save(self, folder): np.save(folder / "weights", self.weights)
    def load(self, folder): self.weights = np.load(folder / "weights.npy")
"""


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    workspace = Workspace.with_small_study(tmp_path_factory.mktemp("tastes"))
    networks.write_corpus(workspace.folder)
    (workspace.folder / "mine.py").write_text(SOURCE)
    return workspace


def study_with(corpus, protocol, models, **keys):
    name = protocol.replace("-", "_")
    return corpus.write(
        name=name, dataset=networks.DATASET, protocol=protocol, models=models, **keys
    )


def baseline(name):
    return {"backend": "baseline", "model": name}


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_ease_as_a_class_gives_the_lists_of_the_built_in(corpus, protocol):
    models = {key.lower(): {"backend": "python", "class": f"mine:{key}"} for key in CLASSES}
    file = study_with(corpus, protocol, models | {"built-in": baseline("ease")})
    build(corpus, "responses,baseline_fits", file)
    builder = builder_in(corpus, file)

    def lists(key):
        return builder.get(Ref("responses", (key, "none")))["item_ids"].list.head(5).to_list()

    assert lists("ease") == lists("fittedease") == lists("built-in")
    fits = builder.gather(builder.graph.step("baseline_fits"))
    assert fits["n_dialogues"].to_list() == [120, 120]


def with_other_validation_targets(data):
    """The same data, but with the first item as the target of every validation dialogue."""
    first, held = data.catalog.ids[0], set(data.validation_users["dialogue_id"])
    is_held = pl.col("dialogue_id").is_in(held)
    item = pl.when(is_held & pl.col("is_target")).then(pl.lit(first)).otherwise("item_id")
    targets = pl.when(is_held).then(pl.lit([first])).otherwise("targets")
    text = data.text and replace(
        data.text,
        dialogues=data.text.dialogues.with_columns(targets=targets),
        examples=[
            replace(each, targets=(first,)) if each.dialogue_id in held else each
            for each in data.text.examples
        ],
    )
    users = data.validation_users.with_columns(targets=targets)
    rows = data.all_rows.with_columns(item_id=item)
    return replace(data, all_rows=rows, validation_users=users, text=text)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("name", NAMES)
def test_no_validation_target_reaches_the_weights(corpus, name, protocol):
    # With one epoch, validation has nothing to choose.
    settings = networks.SETTINGS[name] | {"epochs": 1} if name in networks.SETTINGS else {}
    file = study_with(corpus, protocol, {name: baseline(name)}, baselines={name: settings})
    make(builder := builder_in(corpus, file), ("baseline_fits", name))
    graph, spec = builder.graph, builder.study.trainable(name)
    inputs = PartInputs(builder, graph.requirements_of(graph.step("baselines"), (name,)))
    data = with_other_validation_targets(inputs.get(data_for(spec, builder.study)))
    stored = builder.get(Ref("baselines", (name,)))
    arrays = spec.train(spec.data_learnt(data), inputs).arrays
    differing = {key for key in arrays if not np.array_equal(arrays[key], stored[key])}
    # The weights by which `neural` mixes its signals are chosen on validation.
    assert differing <= ({"weight", "spread"} if name == "neural" else set())
    assert builder.get(Ref("baseline_fits", (name,)))["n_dialogues"].item() == 120


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_recbole_is_given_the_same_rows(corpus, protocol):
    file = study_with(corpus, protocol, {name: baseline(name) for name in ("itemknn", "sasrec")})
    builder = builder_in(corpus, file)
    make(builder, ("atomic_files", "general"), ("atomic_files", "sequential"))
    rows = set(builder.get(TRAINING_ROWS)["user_id", "item_id"].rows())
    for family in ("general", "sequential"):
        lines = builder.get(Ref("atomic_files", (family,)))[".train.inter"].decode().splitlines()
        records = [line.split() for line in lines[1:]]
        assert {(user, item) for user, *items in records for item in items} == rows


def test_hold_out_false_learns_the_validation_targets_and_a_checkpoint_remembers_it(workspace):
    tastes.write_corpus(workspace.folder)

    def fitted(study, **settings):
        models, baselines = {"pop": baseline("popularity")}, {"popularity": settings}
        file = workspace.write(
            name=study, dataset=tastes.DATASET, models=models, baselines=baselines
        )
        make(builder := builder_in(workspace, file), ("baseline_fits", "popularity"))
        rows = builder.get(Ref("baselines", ("popularity",)))["bias"].sum()
        return rows, builder.get(Ref("baseline_fits", ("popularity",)))["n_dialogues"].item()

    assert (fitted("held"), fitted("whole", hold_out=False)) == ((630, 120), (660, 150))
    path = workspace.home.models / "whole/baselines/popularity.npz"
    assert fitted("restored", checkpoint=str(path)) == (660, 150)
