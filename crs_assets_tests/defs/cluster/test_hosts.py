"""A cluster whose services, workers and shell share only the home, and a network that can fail."""

import threading
from collections import Counter
from contextlib import ExitStack

import pytest
import yaml

from crs_assets.defs.claims import open_runs
from crs_assets.defs.cluster.launcher import ATTEMPT
from crs_assets_tests.support import films
from crs_assets_tests.support.cluster import PASSWORD, cluster_of, needs_services, running_services
from crs_assets_tests.support.gateway import answer, scripted_gateway
from crs_assets_tests.support.network import network_of
from crs_assets_tests.support.workspace import SMALL_STUDY, wait_until

pytestmark = [pytest.mark.system, needs_services]
HOSTS = "redis", "postgres", "gateway", "shell", "first", "second", "spare"
STALLED_CASE = 3
TABLES = "responses", "rankings", "scores", "leaderboard"


class Stall:
    """Answers by model and case, and keeps each model waiting at one case."""

    def __init__(self):
        self.reached, self.over = set(), threading.Event()

    def __call__(self, seen):
        model = seen.body["model"]
        if seen.case == STALLED_CASE:
            self.reached.add(model)
            self.over.wait(900)
        is_right = seen.case % len(model) > 0
        return answer(films.target_of(seen.case if is_right else seen.case ^ 1))


@pytest.fixture
def hosts(workspace, monkeypatch):
    """The network, the gateway and the cluster, with the test itself on the host "shell"."""
    with ExitStack() as stack:
        network = stack.enter_context(network_of(*HOSTS))
        monkeypatch.setenv("no_proxy", network.address("gateway"))
        with network.on("gateway"):
            gateway = stack.enter_context(scripted_gateway(network.address("gateway")))
        stack.enter_context(network.on("shell"))
        services = stack.enter_context(running_services(network))
        yield network, gateway, stack.enter_context(cluster_of(workspace, services))


def test_a_study_outlives_a_killed_worker_and_a_cut_link(hosts, workspace, tmp_path_factory):
    network, gateway, cluster = hosts
    gateway.script = stall = Stall()
    paid = {"concurrency": 1, "price": {"input": 1, "output": 1}}
    models = {key: gateway.model(model=f"openai/{key}", **paid) for key in ("killed", "cut")}
    dataset = yaml.safe_load(SMALL_STUDY)["dataset"]
    study = workspace.write(name="live", dataset=dataset, models=models)
    alone = workspace.copy_to(tmp_path_factory.mktemp("alone") / "study")
    alone.home.cluster_file.unlink()

    def start_worker(host):
        with network.on(host):
            return cluster.start_worker("--queue", "gateway")

    def run_of(model):
        (run,) = (r for r in cluster.runs("evaluate") if f"{model}|none" in r.tags.values())
        return run

    def host_of(model):
        return next(host for host, worker in workers.items() if worker.has(run_of(model)))

    workers = {host: start_worker(host) for host in ("first", "second")}
    shell = workspace.start("run", study, "--select", "leaderboard")
    try:
        wait_until(lambda: stall.reached == models.keys())
        network.cut(cut_off := host_of("cut"))  # It still has the home, and its locks there.
        workers[host_of("killed")].kill()
        stall.over.set()
        spare = start_worker("spare")
        assert shell.wait(600) == 0, workspace.log
    finally:
        stall.over.set()
        shell.kill()

    assert [(spare.has(run), run.tags[ATTEMPT]) for run in map(run_of, models)] == [(True, "2")] * 2
    assert "Other machines reach Postgres, but this one does not" in workers[cut_off].log
    assert not open_runs(workspace.home)
    asked = Counter((seen.body["model"], seen.case) for seen in gateway.seen)
    assert len(asked) == workspace.value("SELECT count(*) FROM ledger.calls") == 2 * films.N_CASES
    under_way = {(model, STALLED_CASE): 2 for model in models}
    assert {call: n for call, n in asked.items() if n > 1} == under_way
    stored = [path.read_text() for path in workspace.home.dagster.rglob("*.yaml")]
    logs = [workspace.log, *(worker.log for worker in cluster.workers)]
    assert not any(PASSWORD in text for text in [*logs, *stored])

    alone.run("--select", "leaderboard", study=study)
    for table in TABLES:
        query = f"FROM live.{table} ORDER BY ALL"
        assert workspace.sql(query) == alone.sql(query) != [], table
