"""The kept homes with paid answers and trained weights open whole, and cost nothing unasked."""

import re
import shutil

import pytest

from crs_assets.conversation.chat.transcript import stored_conversations
from crs_assets.core.storage.formats import Arrays
from crs_assets.pipelines import load_pipeline
from crs_assets.study.components.learner import Checkpoint
from crs_assets.study.loading import load_study
from crs_assets_tests.releases.keep_paid import MESSAGE, N_CASES, PIPELINE, paid_answer
from crs_assets_tests.releases.test_kept_homes import contents, expected, has_all_its_rows
from crs_assets_tests.support.workspace import Workspace

NETWORKS = "kbrd.seed-*.npz"


@pytest.mark.usefixtures("real_warehouse")
def test_the_home_of_0_2_0_opens_whole(paid_home):
    old = paid_home("0.2.0")
    has_all_its_rows(old)
    tables = expected(old, "tables")
    assert all(tables[f"shop.{name}"] for name in ("seed_scores", "simulated_turns", "replies"))
    assert {call["purpose"] for call in tables["ledger.calls"]} == {"main", "simulation"}
    weights = contents(old.home.models / "shop/baselines", NETWORKS).values()
    cards = [Checkpoint.from_stored(Arrays().decode({".npz": each})).card for each in weights]
    assert sorted(card.seed for card in cards) == [1, 2]
    ((messages, ratings),) = stored_conversations(old.home, "shop")
    assert (messages[0]["content"], len(ratings)) == (MESSAGE, 1)


@pytest.mark.system
def test_its_pipeline_recommends_the_same(paid_home):
    old = paid_home("0.2.0")
    turn = load_pipeline(old.home.root / PIPELINE).reply(MESSAGE)
    assert [each.item_id for each in turn.recommendations] == expected(old, "reply")


@pytest.mark.system
def test_its_bundle_replays_without_training_or_a_call(paid_home, gateway, tmp_path, monkeypatch):
    old = paid_home("0.2.0")
    shutil.unpack_archive(old.folder / "shop.zip", tmp_path / "review")
    monkeypatch.setattr("crs_assets.study.components.trainable.Trainable.train", None)
    (review := Workspace(tmp_path / "review")).run("--select", "leaderboard,simulation")
    said = "SELECT text FROM shop.responses WHERE model = 'paid' ORDER BY case_index"
    assert review.column(said) == old.column(said) and not gateway.seen
    board = "SELECT model, pool, round(recall_10, 9) FROM shop.leaderboard WHERE scoring = 'strict'"
    assert review.column(f"{board} ORDER BY ALL") == old.column(f"{board} ORDER BY ALL")


@pytest.mark.system
def test_its_simulation_is_held_again_and_buys_no_call_unasked(paid_home, gateway):
    old = paid_home("0.2.0")
    said = "SELECT content FROM shop.simulated_turns ORDER BY case_index, message_index"
    before = old.column(said)
    # The pipeline's replies have changed since, and with them the user's prompts.
    refused = old.crs("run", "study.yaml", "--select", "simulation_traces")
    assert refused.status and "--accept-upgrade" in refused.out + refused.err
    assert old.column(said) == before and not gateway.seen
    gateway.script = paid_answer
    old.run("--accept-upgrade", "--select", "simulation_traces")
    assert old.value("SELECT count(*) FROM shop.traces WHERE role = 'user'") > 0
    assert old.column(said)[0] == before[0] and old.column(said) != before


def test_its_bundle_keeps_the_defaults_of_its_release(paid_home, tmp_path):
    shutil.unpack_archive(paid_home("0.2.0").folder / "shop.zip", tmp_path / "review")
    study = load_study(str(tmp_path / "review/study.yaml"))
    assert (study.sample, study.scoring, study.wording) == ("first", "strict", "plain")
    assert study.ties == "catalog"


def test_a_refitted_baseline_buys_no_call_for_its_pool_unasked(paid_home, gateway):
    old = paid_home("0.1.0")
    ledger = contents(old.home.ledger, "*.jsonl")
    for _ in range(2):  # The first refusal has refitted the baseline, and must not use up the gate.
        said = " ".join(old.run(status=1).err.split())
        cost = re.search(r"paid × ease-12: up to (\d+) calls to \S+ for \$0\.\d+, because", said)
        assert cost and "pools ease-12 has changed" in said and "--accept-upgrade" in said, said
    assert not gateway.seen and contents(old.home.ledger, "*.jsonl") == ledger

    old.run("--accept-upgrade", "--select", "leaderboard")
    assert len(gateway.seen) == int(cost[1]) == N_CASES


@pytest.mark.system
def test_the_home_of_0_2_0_keeps_its_money_and_weights_until_the_user_agrees(paid_home, gateway):
    old = paid_home("0.2.0")
    old.edit("width: 4", "width: 8")
    weights = contents(old.home.models / "shop/baselines", NETWORKS)
    said = " ".join(old.run(status=1).err.split())
    assert "baselines kbrd.seed-2: training, because" in said
    assert "responses paid × ease-12: up to 48 calls" in said and "simulated_turns talk" in said
    assert not gateway.seen and contents(old.home.models / "shop/baselines", NETWORKS) == weights

    old.run("--accept-upgrade")
    assert len(gateway.seen) >= N_CASES
    assert old.value("SELECT count(*) FROM shop.cells WHERE status = 'missing'") == 0
    earlier = contents(old.home.models / "shop/earlier", NETWORKS)
    assert set(earlier.values()) == set(weights.values())
