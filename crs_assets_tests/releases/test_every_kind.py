"""A home of release 0.1.0 with every kind of model, pool and pipeline, tuning and an adapter.

Its hosted models were on a server that is gone, so any call that is not in its ledger fails.
"""

import json
from pathlib import Path

import pytest

from crs_assets.core.upgrade_gate import HeldByUpgrade
from crs_assets.pipelines import load_pipeline
from crs_assets_tests.releases.old_defaults import keep_the_old_figures
from crs_assets_tests.support.building import build

ASSETS = (
    "leaderboard,stability,pipelines,retriever_recall,training_loss,baseline_fits,hybrid_weights"
)
BOARD = (
    "SELECT model, pool, scoring, round(ndcg_10, 9) AS ndcg_10 FROM talk.leaderboard ORDER BY ALL"
)
DEAR = {"tuning_trials", "embeddings", "overview_embeddings", "atomic_files", "item_ranks", "pools"}
DEAR |= {"retriever_recall", "training_examples", "adapters", "baselines", "stability_responses"}
TRAINED = "tuning_trials,baselines,adapters"


@pytest.fixture
def old(unpacked, tmp_path, monkeypatch):
    workspace = unpacked(Path(__file__).with_name("every_kind") / "0.1.0.tar.xz", tmp_path / "old")
    monkeypatch.setenv("CRS_HOME", str(workspace.home.root))
    return workspace


def expected(old, key):
    return json.loads((old.folder / "expected.json").read_text())[key]


def recommended(old):
    found = {}
    for key, by_message in expected(old, "recommended").items():
        pipeline = load_pipeline(old.home.models / "talk/pipelines" / key)
        found[key] = {
            said: [each.item_id for each in pipeline.recommend(said)] for said in by_message
        }
    return found


def answers(old):
    paths = old.home.tables.glob("talk/responses/*.parquet")
    return {path: path.stat().st_mtime_ns for path in paths}


def stamp_versions(old, assets):
    paths = (path for name in assets for path in old.home.stamps.glob(f"talk/{name}/*.json"))
    return {json.loads(path.read_text())["version"] for path in paths}


def test_its_pipelines_recommend_the_same(old):
    assert recommended(old) == expected(old, "recommended")


def test_with_the_old_defaults_an_upgrade_trains_nothing_and_asks_nothing(old, monkeypatch):
    keep_the_old_figures(old)
    monkeypatch.setattr("crs_assets.study.components.trainable.Trainable.train", None)
    card = old.home.adapter("talk", "lora") / "README.md"
    assert "is stale" not in old.crs("plan", "study.yaml").out
    assert stamp_versions(old, ["adapters", "tuning_trials"]) == {1}, "a plan overwrites nothing"
    n_calls = old.value("SELECT count(*) FROM ledger.calls")
    before, built = answers(old), build(old, ASSETS)
    # The plan has given the hybrid's weights their new form. Three pools are read again: the
    # imported one, the graph's and the lexical one, of which the adapter's examples are made.
    assert {name: built[name] for name in built.keys() & DEAR} == {
        "pools": 3,
        "retriever_recall": 3,
        "training_examples": 1,
    }
    # Lists that cost nothing are made again, and so are those whose calls are in the ledger.
    again = {path.name.split("+")[0] for path, at in answers(old).items() if at != before[path]}
    assert {"listed", "crag", "graph"} <= again
    assert old.value("SELECT count(*) FROM ledger.calls") == n_calls
    assert old.sql(BOARD) == expected(old, "leaderboard")
    assert built["pipelines"] == len(expected(old, "recommended"))
    assert recommended(old) == expected(old, "recommended")

    assert stamp_versions(old, [*DEAR, "responses"]) == {2}

    card.write_text("# My adapter\n")
    assert build(old, ASSETS).keys() & {"adapters", "responses"} == set()


def test_under_todays_order_of_ties_its_ranks_are_made_again_from_the_same_weights(old):
    keep_the_old_figures(old)
    old.edit("ties: catalog", "ties: popularity")
    ranks = list(old.home.stamps.glob("talk/item_ranks/*.json"))
    built = build(old, "tuning_trials,baselines,item_ranks")
    assert built["item_ranks"] == len(ranks) and "tuning_trials" not in built
    assert built["baselines"] == 1, "only the hybrid's weights get their new form"
    with pytest.raises(HeldByUpgrade, match="training_examples lora has changed"):
        build(old, "adapters")  # Its examples show a lexical pool, which has ties.


def test_a_stamp_is_rewritten_once_and_no_other_default_loses_its_weights(old, monkeypatch):
    monkeypatch.setattr("crs_assets.study.components.trainable.Trainable.train", None)
    weights = {path: path.stat().st_mtime_ns for path in old.home.models.rglob("*.*")}
    # With today's defaults first, as a user does who has not read about them yet.
    old.run("--select", TRAINED, status=1)

    keep_the_old_figures(old)
    build(old, TRAINED)
    assert stamp_versions(old, TRAINED.split(",")) == {2}
    assert {path: path.stat().st_mtime_ns for path in weights} == weights
    monkeypatch.setattr("crs_assets.migrations.stamps_v1._Fingerprints", None)
    assert build(old, TRAINED) == {}


def test_a_setting_that_changed_before_the_upgrade_is_still_noticed(old):
    old.edit("hidden_size: 4", "hidden_size: 8")
    old.edit("baselines:\n", "baselines:\n  hybrid: {regularization: 50}\n")
    keep_the_old_figures(old)
    said = " ".join(old.crs("plan", "study.yaml").out.split())
    assert "baselines sasrec is stale" in said and "baselines ease" not in said
    assert "baselines hybrid is stale" in said
    assert old.run("--select", "item_ranks", "--accept-upgrade").built["item_ranks"] == 2
