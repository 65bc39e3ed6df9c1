"""Real Redis, Postgres and workers. The gateway is scripted, so that calls can be counted."""

import os
import re
import signal
import threading
import time

import pytest
import redis
import yaml

from crs_assets.defs.claims import open_runs, ticket_of
from crs_assets.defs.cluster.launcher import ATTEMPT
from crs_assets_tests.support.browser import needs_chromium, ui_of
from crs_assets_tests.support.cluster import needs_services
from crs_assets_tests.support.gateway import scripted_gateway
from crs_assets_tests.support.workspace import SMALL_STUDY, Workspace, wait_until

pytestmark = [pytest.mark.system, needs_services]
QUEUE = "dagster-celery/queue"
DATASET = yaml.safe_load(SMALL_STUDY)["dataset"]
REPEATS = {"pool": "none", "cases": 4, "trials": 3, "temperatures": [0, 1]}


class Stall:
    """Answers five calls at temperature 0, and keeps those that follow waiting."""

    def __init__(self, gateway):
        self.reached, self.over, self._gateway = threading.Event(), threading.Event(), gateway
        gateway.script = self

    def __call__(self, seen):
        earlier = self._gateway.seen[: seen.number]
        if seen.body["temperature"] == 0 and sum(e.body["temperature"] == 0 for e in earlier) >= 5:
            self.reached.set()
            self.over.wait(300)


def worker_of_the_cold_cell(cluster, stall):
    assert stall.reached.wait(300)
    (run,) = (r for r in cluster.runs("stability") if "hosted|0" in r.tags.values())
    (worker,) = (worker for worker in cluster.workers if worker.has(run))
    return worker


def assert_nothing_lost_or_doubled(workspace, gateway, n_dropped=1):
    rows = "SELECT count(*) AS n, count(DISTINCT (temperature, case_index, trial)) AS different"
    assert workspace.sql(f"{rows} FROM live.stability_responses") == [{"n": 24, "different": 24}]
    calls = (
        "SELECT count(*), count(DISTINCT call_key) FROM ledger.calls WHERE purpose = 'stability'"
    )
    assert workspace.column(calls) == [24, 24]
    assert workspace.value("SELECT count(*) FROM live.stability WHERE scoring = 'raw'") == 2
    wait_until(lambda: not open_runs(workspace.home), seconds=60)
    assert len(gateway.seen) == 24 + n_dropped  # A kill drops the call in flight.


@needs_chromium
def test_a_backfill_in_the_ui_outlives_one_of_two_workers(cluster, workspace, gateway):
    study = workspace.write_live(gateway.model(concurrency=1, max_choices=1), stability=REPEATS)
    stall = Stall(gateway)
    for _ in range(2):
        cluster.start_worker()
    with ui_of(workspace, study) as ui:
        backfill = ui.launch("/locations/live/jobs/stability", model=["hosted"], heat=["0", "1"])
        worker_of_the_cold_cell(cluster, stall).kill()
        stall.over.set()
        assert ui.outcome(backfill) == "COMPLETED_SUCCESS"
        wait_until((workspace.home.reports / "live/tables/rq4_stability.md").exists, pause=1)
        ui.open(f"/runs/b/{backfill}?tab=runs")
        ui.screenshot("cluster")
    assert_nothing_lost_or_doubled(workspace, gateway)
    runs = cluster.runs("stability")
    assert sorted(run.tags[ATTEMPT] for run in runs) == ["1", "2"]
    assert {run.tags[QUEUE] for run in runs} == {"gateway"}
    taken = [run for run in cluster.runs("report") if any(w.has(run) for w in cluster.workers)]
    assert {run.tags[QUEUE] for run in taken} == {"cpu"}


def test_the_shell_outlives_an_interrupted_worker_with_no_daemon(cluster, workspace, gateway):
    study = workspace.write_live(gateway.model(concurrency=1, max_choices=1), stability=REPEATS)
    stall = Stall(gateway)
    for _ in range(2):
        cluster.start_worker("--queue", "gateway")
    shell = workspace.start("run", study, "--temperature", "0", "--temperature", "1")
    worker_of_the_cold_cell(cluster, stall).send(signal.SIGINT)
    time.sleep(2)
    stall.over.set()
    assert shell.wait(300) == 0, workspace.log
    assert_nothing_lost_or_doubled(workspace, gateway, n_dropped=0)


def test_each_kind_of_partition_goes_to_its_own_worker(cluster, workspace, gateway, tiny_model):
    models = {
        "hosted": gateway.model(api_key_env="ONLY_ON_ITS_WORKER"),
        "local": {"backend": "transformers", "model": tiny_model, "max_tokens": 3},
        "pop": {"backend": "baseline", "model": "popularity"},
        "fused": {"backend": "fusion", "of": ["hosted", "local"]},
    }
    study = workspace.write(name="mixed", dataset=DATASET, limit=2, models=models)
    with_key = Workspace(workspace.folder, {"ONLY_ON_ITS_WORKER": "secret"})
    near = cluster.start_worker("--queue", "gateway", "--queue", "cpu", workspace=with_key)
    shell = workspace.start("run", study, "--select", "leaderboard")
    wait_until(lambda: "1 waiting for `crs worker --queue gpu` to be started" in workspace.log)
    far = cluster.start_worker("--queue", "gpu")
    assert shell.wait(300) == 0, workspace.log
    sent = [run for job in ("train", "evaluate") for run in cluster.runs(job) if QUEUE in run.tags]
    assert {
        (r.tags["dagster/partition"], r.tags[QUEUE], near.has(r), far.has(r)) for r in sent
    } == {
        ("popularity", "cpu", True, False),
        ("hosted|none", "gateway", True, False),
        ("local|none", "gpu", False, True),
    }
    assert workspace.value("SELECT count(DISTINCT model) FROM mixed.leaderboard") == 4


def test_the_limits_and_the_budget_hold_across_workers(cluster, workspace, gateway):
    workers = [cluster.start_worker("--runs", "2") for _ in range(2)]
    dollar_a_call = {"price": {"input": 0, "output": 100_000}, "max_tokens": 10, "max_choices": 1}
    with scripted_gateway() as narrow:
        narrow.delay = 0.3
        models = {
            "paced": gateway.model(requests_per_minute=120, **dollar_a_call),
            "narrow": narrow.model(concurrency=1, price={"input": 0, "output": 0}, max_choices=1),
        }
        study = workspace.write(
            name="live", dataset=DATASET, models=models, stability=REPEATS, budget=15.5
        )
        result = workspace.run("--select", "stability", study=study, status=1)
    assert "The budget of $15.50 is reached" in result.err
    assert [sum(map(worker.has, cluster.runs("stability"))) for worker in workers] == [2, 2]
    assert len(gateway.seen) == 15
    # Not by arrival, since LiteLLM holds up a process's first calls while it finishes loading.
    starts = workspace.column("SELECT epoch(called_at) - latency FROM ledger.calls WHERE cost > 0")
    assert len(starts) == 15
    assert max(starts) - min(starts) > 6  # 7 s, less any delay in recording the first.
    assert (len(narrow.seen), narrow.most_open) == (24, 1)


def test_a_run_that_hangs_is_killed_and_given_up_after_its_retries(cluster, workspace):
    (workspace.folder / "stuck.py").write_text(
        "import time\nclass Stuck:\n    def __init__(self, *_, **__): time.sleep(600)\n"
        "    def rank(self, case, candidates): ...\n"
    )
    cluster.configure(timeout=3, retries=1)
    cluster.start_worker()
    study = workspace.write_live({"backend": "python", "class": "stuck:Stuck"})
    result = workspace.run("--select", "responses", study=study, status=1)
    assert "responses hosted × none: Its process was killed" in result.err
    assert [run.tags[ATTEMPT] for run in cluster.runs("evaluate")] == ["2"]


def test_a_workers_error_reaches_the_shell_and_is_not_tried_again(cluster, workspace, gateway):
    cluster.start_worker()
    study = workspace.write_live(gateway.model(api_key_env="UNSET_KEY"))
    result = workspace.run("--select", "responses", study=study, status=2)
    assert "Error in responses hosted × none: UNSET_KEY is not set" in result.err
    assert [run.tags[ATTEMPT] for run in cluster.runs("evaluate")] == ["1"]


def test_a_worker_with_a_mere_copy_of_the_home_buys_nothing(cluster, workspace, gateway, tmp_path):
    study = workspace.write_live(gateway.model())
    copy = workspace.copy_to(tmp_path.with_name(f"{tmp_path.name}-copy"))
    cluster.start_worker(workspace=copy)
    result = workspace.run("--select", "responses", study=study, status=1)
    assert "is not the home from which this run was sent" in result.err
    assert gateway.seen == []


def test_stopping_the_shell_stops_a_run_that_has_two_messages(cluster, workspace, gateway):
    study = workspace.write_live(gateway.model(concurrency=1, max_choices=1), stability=REPEATS)
    stall = Stall(gateway)
    shell = workspace.start("run", study, "--select", "stability", "--temperature", "0")
    with redis.from_url(cluster.addresses["broker"]) as broker:
        wait_until(lambda: broker.scard("crs:sent"))
        broker.delete("crs:sent")
        wait_until(lambda: broker.llen("gateway") == 2)
    worker = cluster.start_worker()
    assert stall.reached.wait(300)
    shell.terminate()
    assert shell.wait(60) == 1
    wait_until(lambda: "requests under way (1)" in worker.log, seconds=60)
    stall.over.set()
    wait_until(lambda: re.search(r"Terminating.*succeeded", worker.log, re.DOTALL), seconds=60)
    assert [run.status.value for run in cluster.runs("stability")] == ["CANCELED"]
    assert workspace.value("SELECT count(*) FROM ledger.calls") == len(gateway.seen) == 6


def test_a_run_is_sent_again_after_a_restart_of_redis_and_after_its_message_is_lost(
    services, cluster, workspace, gateway
):
    shell = workspace.start("run", workspace.write_live(gateway.model()), "--select", "responses")
    wait_until(lambda: "waiting for `crs worker --queue gateway`" in workspace.log)
    with services.without("redis"):
        wait_until(lambda: "Redis cannot be reached" in workspace.log)
    with redis.from_url(cluster.addresses["broker"]) as broker:
        wait_until(lambda: broker.scard("crs:sent"))
        assert broker.rpop("gateway")  # As to a worker whose link has just failed.
    (run_id,) = open_runs(workspace.home)
    os.utime(ticket_of(workspace.home, run_id), (0, 0))  # Which spares the wait for a claim.
    cluster.start_worker("--queue", "gateway")
    assert shell.wait(300) == 0, workspace.log
    assert len(gateway.seen) == 8


def test_a_run_that_a_worker_takes_while_postgres_is_away_is_sent_again(
    services, cluster, workspace, gateway
):
    worker = cluster.start_worker("--queue", "cpu")
    shell = workspace.start("run", workspace.write_live(gateway.model()), "--select", "responses")
    with redis.from_url(cluster.addresses["broker"]) as broker:
        wait_until(lambda: broker.scard("crs:sent") and " ready." in worker.log)
        with services.without("postgres"):
            broker.rpoplpush("gateway", "cpu")
            wait_until(lambda: not broker.scard("crs:sent"))
    cluster.start_worker("--queue", "gateway")
    assert shell.wait(300) == 0, workspace.log
    assert len(gateway.seen) == 8
