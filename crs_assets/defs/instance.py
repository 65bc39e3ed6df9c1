"""The Dagster instance of a home, which the shell and the UI share."""

import socket
from pathlib import Path

import dagster as dg
import psutil
import yaml
from filelock import FileLock

from crs_assets.storage.files import write_atomically
from crs_assets.storage.home import Home

_OWNER = "crs/process"


def open_instance(home: Home) -> dg.DagsterInstance:
    settings = home.dagster / "dagster.yaml"
    with FileLock(home.locks / "dagster.lock"):  # Two first runs would both create its tables.
        if not settings.exists():
            write_atomically(settings, Path(__file__).with_name("dagster.yaml").read_bytes())
        instance = dg.DagsterInstance.local_temp(str(home.dagster), _for_the_shell(settings))
    _fail_abandoned_runs(instance)
    return instance


def claim_run(instance: dg.DagsterInstance, run_id: str) -> None:
    instance.add_run_tags(run_id, claim_tags())


def claim_tags() -> dict[str, str]:
    return {_OWNER: f"{socket.gethostname()} {psutil.Process().pid}"}


def _for_the_shell(settings: Path) -> dict[str, object]:
    # Capturing the output for the UI would take the terminal away from the progress bar.
    overrides: dict[str, object] = {
        "compute_logs": {
            "module": "dagster._core.storage.noop_compute_log_manager",
            "class": "NoOpComputeLogManager",
        }
    }
    if not {"storage", "event_log_storage"} & set(yaml.safe_load(settings.read_bytes()) or {}):
        overrides["event_log_storage"] = {
            "module": "crs_assets.defs.event_log",
            "class": "PooledEventLog",
            "config": {"base_dir": str(settings.parent / "history" / "runs")},
        }
    return overrides


def _fail_abandoned_runs(instance: dg.DagsterInstance) -> None:
    """A killed run would otherwise show as running, and hold a place in the queue, for ever."""
    running = [dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]
    for run in instance.get_runs(dg.RunsFilter(statuses=running)):
        host, _, pid = run.tags.get(_OWNER, "").rpartition(" ")
        if host == socket.gethostname() and not psutil.pid_exists(int(pid)):
            instance.report_run_failed(run, "Its process was killed. What it finished is kept.")
