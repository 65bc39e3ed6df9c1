"""What every dataset must do."""

import pytest
from crs_assets.datasets.case_tables import cases_table
from crs_assets.datasets.registry import open_dataset
from crs_assets.study.datasets import MovieLensSpec

from crs_assets.catalog.interactions import histories, without_validation
from crs_assets.catalog.items import Catalog
from crs_assets.components.queries import LABELS
from crs_assets.datasets.movielens import MovieLensDemo
from crs_assets.metrics.integrity import split_overlap
from crs_assets.storage.tables import inputs
from crs_assets.study.loading import SAMPLE, load_study


@pytest.fixture(params=["small", "sample", "demo", "paper", "inspired"])
def dataset(request, workspace):
    is_real = request.param in ("paper", "inspired")
    folder = request.getfixturevalue("real_sources") if is_real else None
    own = {"small": workspace.folder / "study.yaml", "sample": SAMPLE / "study.yaml"}
    study = str(own.get(request.param, request.param))
    return open_dataset(load_study(study).dataset, lambda file: file.path or folder / file.name)


def test_tables_fit_their_schemas_and_each_other(dataset):
    catalog = Catalog(dataset.catalog())
    metadata, dialogues = dataset.metadata(catalog), dataset.dialogues(catalog)
    interactions = dataset.interactions(catalog, dialogues)
    for table, rows in [
        (inputs.CATALOG, dataset.catalog()),
        (inputs.METADATA, metadata),
        (inputs.DIALOGUES, dialogues),
        (inputs.INTERACTIONS, interactions),
    ]:
        assert table.decode(table.encode(rows)).height > 0
    assert metadata["item_id"].to_list() == catalog.ids
    labelled = {item for label in LABELS for items in dialogues[label] for item in items}
    assert labelled | set(interactions["item_id"]) <= set(catalog.position)
    assert split_overlap(dialogues, interactions, catalog).passed
    assert dialogues.equals(dataset.dialogues(catalog))
    assert cases_table(dialogues, catalog, 3)["case_index"].to_list() == [0, 1, 2]


def test_a_fifth_of_the_training_users_keep_only_what_they_liked(dataset):
    catalog = Catalog(dataset.catalog())
    dialogues = dataset.dialogues(catalog)
    interactions = dataset.interactions(catalog, dialogues)
    users = dataset.validation(catalog, dialogues, interactions)
    inputs.VALIDATION.encode(users)
    kept = without_validation(interactions, users)
    n_trained = sum(
        bool(liked and targets) for liked, targets in histories(kept)["liked", "targets"].rows()
    )
    assert users.height == pytest.approx(0.2 * (users.height + n_trained), rel=0.1, abs=0.5)
    own = kept.join(users, "user_id")
    assert own["user_id"].n_unique() == users.height
    assert all(item in liked for item, liked in own["item_id", "liked"].rows())
    assert not set(users["dialogue_id"]) & set(dialogues.filter(split="test")["dialogue_id"])


def test_simulated_dialogues_follow_their_seed_and_hide_their_targets():
    def simulated(seed):
        return MovieLensDemo(MovieLensSpec(format="movielens-demo", seed=seed))

    catalog = Catalog(simulated(1).catalog())
    dialogues = simulated(1).dialogues(catalog)
    assert not dialogues.equals(simulated(2).dialogues(catalog))
    assert "The Usual Suspects (1995)" in catalog.titles
    for case in cases_table(dialogues, catalog, None).to_dicts():
        text = " ".join(message["content"] for message in case["messages"])
        assert "[HIDDEN 1]" in text
        assert all(catalog.title(item) in text for item in case["liked"])
        assert not any(catalog.title(item) in text for item in case["targets"])
