import os
from unittest.mock import patch

import dagster as dg
import pytest

from crs_assets.defs.cluster.queues import queue_of_run
from crs_assets.study.loading import load_study
from crs_assets_tests.support.cluster import needs_services
from crs_assets_tests.support.workspace import SMOLLM

GOOD = "broker: redis://127.0.0.1:9/0\nstorage: postgresql://me:hunter22@127.0.0.1:9/crs\n"


@pytest.mark.parametrize(
    ("text", "status", "message"),
    [
        (GOOD + "retry: 2", 2, "cluster.yaml:3: retry: unknown key. Did you mean 'retries'?"),
        (GOOD.split("\n")[0], 2, "storage: this key is required"),
        (GOOD.replace("redis:", "amqp:"), 2, "cluster.yaml:1: broker: must be an address like"),
        (GOOD.replace("hunter22", "hunter22/x"), 2, "with any password URL-encoded"),
        (GOOD.replace("hunter22", "${UNSET}"), 2, "storage: UNSET is not set"),
        ("", 2, "cluster.yaml: it must be a mapping"),
        (GOOD, 1, "storage: Postgres cannot be used"),
    ],
)
@pytest.mark.usefixtures("with_dagster")
def test_a_wrong_file_stops_every_command_and_shows_no_password(workspace, text, status, message):
    workspace.home.root.mkdir()
    workspace.home.cluster_file.write_text(text)
    for command in (["worker"], ["run", "study.yaml"]):
        result = workspace.crs(*command)
        assert (result.status, message in result.err) == (status, True), result.err
        assert "hunter22" not in result.err


def test_a_worker_needs_the_file(workspace):
    result = workspace.crs("worker")
    assert (result.status, "cluster.yaml. Write one" in result.err) == (2, True)


@needs_services
def test_an_address_can_come_from_a_variable_and_redis_is_checked(cluster, workspace):
    cluster.configure(storage="${DATABASE}", broker="redis://127.0.0.1:9/0")
    with patch.dict(os.environ, DATABASE=cluster.addresses["storage"]):
        assert "broker: Redis cannot be used" in workspace.run(status=1).err


@pytest.mark.parametrize(
    ("study", "job", "partition", "queue"),
    [
        ("paper_live", "stability", "gpt-4.1|0.5", "gateway"),
        ("paper_live", "evaluate", "llama-3.1-8b|none", "gpu"),
        ("paper_live", "train", "sasrec", "cpu"),
        ("paper", "evaluate", "gpt-4.1|none", "cpu"),
        ("demo", "adapt", "brief", "gpu"),
        ("demo", "evaluate", "fused|ease-15", "gpu"),
        ("demo", "evaluate", "smollm2-135m|ease-100", "cpu"),  # There is no such cell.
        ("demo", "report", None, "cpu"),
    ],
)
def test_a_run_goes_to_the_queue_of_its_partition(study, job, partition, queue):
    run = dg.DagsterRun(job, tags={"dagster/partition": partition} if partition else {})
    assert queue_of_run(load_study(study), run) == queue


MODELS = {
    "local": {"backend": "transformers", "model": SMOLLM, "pools": []},
    "hosted": {"backend": "litellm", "model": "openai/m", "pools": []},
}


def queue_in(workspace, job, partition=None, assets=None, **study):
    file = workspace.folder / workspace.write(name="mine", models=MODELS, **study)
    tags = {"dagster/partition": partition} if partition else {}
    selection = assets and {dg.AssetKey(["mine", asset]) for asset in assets}
    run = dg.DagsterRun(job, tags=tags, asset_selection=selection)
    return queue_of_run(load_study(str(file)), run)


@pytest.mark.parametrize(
    ("agent", "person", "queue"),
    [
        ("never-asks", None, "cpu"),
        ("hosted", None, "gateway"),
        ("local", None, "gpu"),
        ("never-asks", "hosted", "gateway"),
        ("hosted", "local", "gpu"),
    ],
)
def test_trials_go_to_the_queue_of_their_agents_and_persons_models(workspace, agent, person, queue):
    section = {"agents": {key: {"model": key} for key in MODELS}}
    section |= {"person": {"model": person}} if person else {}
    assert queue_in(workspace, "simulate", agent, extends="tau_rec", tau_rec=section) == queue


@pytest.mark.parametrize(
    ("models", "queue"), [([], "cpu"), (["hosted"], "gateway"), (["hosted", "local"], "gpu")]
)
def test_judges_go_to_the_queue_of_their_most_demanding_model(workspace, models, queue):
    judges = {key: {"model": key, "aspect": "relevance"} for key in models}
    study = {"extends": "crsarena", "judges": judges}
    assert queue_in(workspace, "judge", **study) == queue
    assert queue_in(workspace, "__ASSET_JOB", assets=["judgements"], **study) == queue
    assert queue_in(workspace, "report", **study) == "cpu"
