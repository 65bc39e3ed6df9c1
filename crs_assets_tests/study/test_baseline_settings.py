"""`settings` on a model or a pool: two settings of one baseline side by side."""

from zipfile import ZipFile

import pytest
from dagster import AssetKey

from crs_assets.definitions import definitions_of
from crs_assets.errors import InputError
from crs_assets.pipelines import load_pipeline
from crs_assets_tests.support.building import build, builder_in
from crs_assets_tests.support.shop import study_of
from crs_assets_tests.support.workspace import Workspace

EASE = {"backend": "baseline", "model": "ease"}
BPR = {"backend": "baseline", "model": "bpr"}


def study_with(shop, **settings):
    study_of(shop, **settings)
    return builder_in(shop).study


def test_equal_settings_share_weights_whatever_their_keys(shop):
    models = {
        "usual": EASE,
        "as-usual": EASE | {"settings": {"regularization": 100}},
        "ten": EASE | {"settings": {"regularization": 10}},
        "ten-again": EASE | {"settings": {"regularization": 10.0, "hold_out": True}},
    }
    pools = {"five": {"retriever": "ease", "size": 5, "settings": {"regularization": "1e1"}}}
    study = study_with(shop, models=models, pools=pools)
    assert study.baseline_names == list(study.retrievers) == ["ease", "ease.regularization10"]


def test_settings_merge_over_the_studys_entry_and_are_not_tuned_away(shop):
    search = {"embedding_size": [4, 8], "learning_rate": [0.1, 0.01]}
    entry = {"minutes": 1, "settings": {"epochs": 2}, "tune": {"search": search}}
    models = {
        "one": BPR | {"seeds": [1, 2], "settings": {"embedding_size": 4}},
        "both": BPR | {"settings": {"settings": {"embedding_size": 4, "learning_rate": 0.5}}},
    }
    study = study_with(shop, baselines={"bpr": entry}, models=models)
    first, second, both = map(study.trainable, study.baseline_names)
    assert (first.seed, second.seed, first.minutes) == (1, 2, 1)
    assert first.settings == {"epochs": 2, "embedding_size": 4}
    assert (list(first.tune.search), both.tune) == (["learning_rate"], None)
    graph = builder_in(shop).graph
    assert list(graph.parts(graph.step("tuning_trials"))) == [("bpr.embedding_size4",)]


def test_other_settings_are_trained_although_the_study_restores_the_baseline(shop):
    (shop.folder / "ease.npz").write_bytes(b"")
    models = {"ten": EASE | {"settings": {"regularization": 10}}}
    study = study_with(shop, baselines={"ease": {"checkpoint": "ease.npz"}}, models=models)
    assert study.trainable(study.baseline_names[0]).checkpoint is None


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (EASE | {"settings": {"regularisation": 1}}, "settings.regularisation: .* Did you mean"),
        (EASE | {"settings": {"regularization": -1}}, "settings.regularization: must be greater"),
        (EASE | {"weights": "ease"}, "m.weights: unknown key"),
        (BPR | {"settings": {"embeding_size": 1}}, "m.settings.embeding_size: bpr has no such"),
        (BPR | {"seeds": [1], "settings": {"seed": 2}}, "`seeds` replaces it"),
        (
            EASE | {"settings": {"regularization": 1, "tune": {"search": {"regularization": [2]}}}},
            "`tune` searches it too",
        ),
    ],
)
def test_a_wrong_setting_is_reported(shop, model, message):
    with pytest.raises(InputError, match=message):
        study_with(shop, models={"m": model})


def test_the_section_baselines_has_only_plain_names(shop):
    with pytest.raises(InputError, match=r"baselines\.ease\.mine: .* give a model `settings`"):
        study_with(shop, baselines={"ease.mine": {}}, models={"m": EASE})


def test_a_model_with_settings_answers_as_a_study_with_those_settings(shop):
    def lists(model):
        builder = builder_in(shop)
        return builder.gather(builder.graph.step("responses")).filter(model=model)["item_ids"]

    study_of(shop, baselines={"ease": {"regularization": 0.01}}, models={"ease": EASE})
    build(shop, "responses")
    wanted = lists("ease")
    study_of(shop, models={"ease": EASE, "low": EASE | {"settings": {"regularization": 0.01}}})
    build(shop, "responses")
    assert lists("low").equals(wanted)
    assert not lists("ease").equals(wanted)


def test_dagster_has_a_partition_for_each_set_of_weights(shop, monkeypatch):
    monkeypatch.setenv("CRS_HOME", str(shop.home.root))
    study_of(shop, models={"e": EASE | {"sweep": {"regularization": [0.5, 100]}}})
    graph = definitions_of(str(shop.folder / "study.yaml")).resolve_asset_graph()
    partitions = graph.get(AssetKey(["shop", "baselines"])).partitions_def
    assert sorted(partitions.get_partition_keys()) == ["ease", "ease.regularization0.5"]


@pytest.mark.system
def test_fusions_pipelines_and_bundles_use_those_weights(shop, tmp_path):
    low = {"settings": {"regularization": 0.01}}
    study_of(
        shop,
        pools={"five": {"retriever": "ease", "size": 5, "settings": {"regularization": 1}}},
        models={
            "ease": EASE,
            "low": EASE | low,
            "mix": {"backend": "fusion", "of": ["ease", "low"]},
        },
        pipelines={"bot": {"recommender": "mix", "pool": "five"}},
    )
    shop.run()
    (folder,) = (path.parent for path in shop.home.root.rglob("pipeline.yaml"))
    names = sorted(path.stem for path in (folder / "baselines").iterdir())
    assert names == ["ease", "ease.regularization0.01", "ease.regularization1"]
    assert "Story" in load_pipeline(folder).reply("I loved Horror Story 1. Any ideas?").text
    assert shop.crs("bundle", "study.yaml").status == 0
    ZipFile(shop.folder / "shop.zip").extractall(tmp_path / "review")
    (review := Workspace(tmp_path / "review")).run()
    query = "SELECT model, ndcg_10 FROM shop.leaderboard ORDER BY ALL"
    assert review.sql(query) == shop.sql(query)
