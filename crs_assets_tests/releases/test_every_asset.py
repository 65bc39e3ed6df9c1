"""From 0.3.0 on, a release keeps a home with every kind of asset, by `keep_every_kind.py`."""

import json
import shutil
from importlib.metadata import version
from pathlib import Path

import pytest

from crs_assets.conversation.chat.transcript import stored_conversations, stored_votes
from crs_assets.runs.graph import STEPS
from crs_assets_tests.releases.every_kind_studies import RESULT, STUDIES
from crs_assets_tests.releases.keep_every_kind import MESSAGE, recommended
from crs_assets_tests.releases.test_kept_homes import contents, expected, has_all_its_rows
from crs_assets_tests.support.building import builder_in
from crs_assets_tests.support.workspace import Workspace

ARCHIVES = {
    path.name.removesuffix(".tar.xz"): path
    for path in sorted(Path(__file__).with_name("every_kind").glob("*.tar.xz"))
    if path.name != "0.1.0.tar.xz"  # It has other studies, and `test_every_kind.py`.
}
LEFT_OUT = {"figures": "They are large, and every upgrade draws them again from the tables."}
"""The assets that the latest home lacks, with the reasons. A new one waits for a release."""
EXPENSIVE = {step.name for step in STEPS if step.version}


@pytest.fixture(params=ARCHIVES)
def old(request, paid_home, monkeypatch):
    workspace = paid_home(request.param, "every_kind")
    monkeypatch.setenv("CRS_HOME", str(workspace.home.root))
    # Other processes would not take this test's gateway for the one that answered.
    monkeypatch.setattr("crs_assets.runs.scheduling._spare_cores", lambda: 0)
    return workspace


def stamps_of(workspace):
    """Each stamp of a part that was made and not skipped, by its path."""
    stamps = {path: json.loads(path.read_text()) for path in workspace.home.stamps.glob("*/*/*")}
    return {path: stamp for path, stamp in stamps.items() if not stamp.get("skipped")}


def test_the_latest_home_has_every_kind_of_asset(unpacked, tmp_path):
    latest = max(ARCHIVES, key=lambda release: tuple(map(int, release.split("."))))
    assert latest == version("crs-assets"), "keep a home of this release"
    stamps = stamps_of(unpacked(ARCHIVES[latest], tmp_path / "latest"))
    kept = {path.parent.name for path, stamp in stamps.items() if stamp.get("rows") != 0}
    assert {step.name for step in STEPS if step.is_asset} - kept == LEFT_OUT.keys()


@pytest.mark.system
def test_it_opens_whole(old):
    has_all_its_rows(old)
    ((messages, ratings),) = stored_conversations(old.home, "talk")
    assert (messages[0]["content"], len(ratings)) == (MESSAGE, 1)
    assert [vote["choice"] for vote in stored_votes(old.home, "talk")] == ["left"]
    checked = old.crs("leaderboard", "check", "talk.yaml", RESULT)
    assert checked.status == 0, checked.err


@pytest.mark.system
def test_an_upgrade_makes_and_buys_nothing_expensive_and_the_pipelines_stay_the_same(old, gateway):
    before = expected(old, "recommended")
    for key in before:
        assert recommended(old.home, key) == before[key] != [], key
    ledger, read = contents(old.home.ledger, "*.jsonl"), set()
    for name in STUDIES:
        assert not old.run(study=f"{name}.yaml").built.keys() & EXPENSIVE, name
        builder = builder_in(old, f"{name}.yaml")
        for step, part in builder.graph.nodes():
            if step.version and (stamp := builder.store(step).stamp(part)) and not stamp.skipped:
                assert builder.fresh(step, part), step.label(part)
                builder.read(step, part, stamp)
                read.add(step.name)
    assert read >= EXPENSIVE - LEFT_OUT.keys()
    assert not gateway.seen and contents(old.home.ledger, "*.jsonl") == ledger
    assert {key: recommended(old.home, key) for key in before} == before


@pytest.mark.system
def test_its_bundle_replays_without_training_or_a_call(old, gateway, tmp_path, monkeypatch):
    shutil.unpack_archive(old.folder / "talk.zip", tmp_path / "review")
    monkeypatch.setattr("crs_assets.study.components.trainable.Trainable.train", None)
    (review := Workspace(tmp_path / "review")).run("--select", "leaderboard,judge_scores")
    for query in (
        "SELECT model, pool, scoring, round(ndcg_10, 9) FROM talk.leaderboard ORDER BY ALL",
        "SELECT judge, pipeline, round(score, 6) FROM talk.judgements ORDER BY ALL",
    ):
        assert review.column(query) == old.column(query) != []
    assert not gateway.seen
