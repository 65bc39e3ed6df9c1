"""`crs worker`: a Celery worker that claims each run, and sends on those of dead workers."""

import os
import socket
from collections.abc import Sequence
from typing import Any

import dagster as dg
from celery import Task
from celery.signals import worker_ready
from dagster._serdes import unpack_value
from dagster_celery.tasks import create_execute_job_task

from crs_assets.defs.claims import DIED, claiming, send_again_or_fail, settle_abandoned_runs
from crs_assets.defs.cluster.failures import error_of
from crs_assets.defs.cluster.launcher import QueueLauncher, study_name
from crs_assets.defs.cluster.tickets import ticket_of
from crs_assets.errors import CrsError
from crs_assets.storage.home import Home
from crs_assets.study.loading import announce, load_study

_SWEEP_SECONDS = 5


class _ClaimedRun(Task):  # type: ignore[misc]
    def __call__(self, execute_job_args_packed: Any) -> None:
        home, arguments = Home.from_environment(), unpack_value(execute_job_args_packed)
        run_id = getattr(arguments, "run_id", "")
        with dg.DagsterInstance.get() as instance:
            with claiming(home, run_id) as is_mine:
                run = instance.get_run_by_id(run_id)
                if not is_mine or run is None or run.status is not dg.DagsterRunStatus.STARTING:
                    return
                try:
                    _find_study(home, run)
                    instance.add_run_tags(run_id, {"crs/worker": self.request.hostname})
                    self.run(execute_job_args_packed)
                except Exception as error:
                    instance.report_run_failed(run, f"On {self.request.hostname}: {error}")
            _settle(home, instance, run_id)


def _settle(home: Home, instance: dg.DagsterInstance, run_id: str) -> None:
    """Stopping a worker interrupts its run, which another should then finish."""
    if (run := instance.get_run_by_id(run_id)) and (
        not run.is_finished or (run.is_failure and str(error_of(instance, run)) == DIED)
    ):
        send_again_or_fail(instance, run)
    else:
        ticket_of(home, run_id).unlink(missing_ok=True)


def _find_study(home: Home, run: dg.DagsterRun) -> None:
    if not (ticket := ticket_of(home, run.run_id)).exists():
        raise CrsError(
            f"{home.root} is not the home from which this run was sent, so the ledger and the "
            "budget would not hold. Mount that one folder on every machine, as CRS_HOME."
        )
    reference = ticket.read_text()
    load_study(reference)  # For its message, if the study's files are not on this machine.
    announce(study_name(run), reference)


def serve(home: Home, instance: dg.DagsterInstance, queues: Sequence[str], n_runs: int) -> int:
    """Until it is stopped. Returns the exit status."""
    os.environ.update(CRS_HOME=str(home.root), DAGSTER_HOME=instance.root_directory)
    launcher = instance.run_launcher
    assert isinstance(launcher, QueueLauncher)
    create_execute_job_task(launcher.celery, base=_ClaimedRun)

    def start_sweeping(sender: Any, **_: Any) -> None:
        sender.timer.call_repeatedly(_SWEEP_SECONDS, settle_abandoned_runs, (home, instance))

    worker_ready.connect(start_sweeping, weak=False)
    name = f"{os.getpid()}@{socket.gethostname()}"
    worker = launcher.celery.Worker(
        hostname=name, queues=list(queues), concurrency=n_runs, loglevel="INFO", quiet=True
    )
    worker.start()
    return int(worker.exitcode or 0)
