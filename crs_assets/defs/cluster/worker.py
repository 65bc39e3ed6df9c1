"""`crs worker`: a Celery worker that claims each run, and resends the runs of dead workers."""

import os
import socket
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import dagster as dg
from celery import Task
from celery.bootsteps import StartStopStep
from dagster_celery.tags import DAGSTER_CELERY_TASK_ID_TAG
from dagster_celery.tasks import create_execute_job_task

from crs_assets.core.storage.home import Home
from crs_assets.dagster_internals import run_id_in, study_of
from crs_assets.defs.claims import claiming, ticket_of
from crs_assets.defs.cluster.launcher import QueueLauncher, launcher_of
from crs_assets.defs.cluster.reach import ending_if_cut_off
from crs_assets.defs.cluster.services import Outage, outages_named
from crs_assets.defs.cluster.sweeping import sweep
from crs_assets.errors import CrsError
from crs_assets.study.loading import announce, load_study

_SWEEP_SECONDS = 5


class _ClaimedRun(Task):  # type: ignore[misc]
    launcher: QueueLauncher

    def __call__(self, execute_job_args_packed: Any) -> None:
        home, run_id = Home.from_environment(), run_id_in(execute_job_args_packed)
        try:
            with (
                outages_named(),
                ending_if_cut_off(home),
                dg.DagsterInstance.get() as instance,
                claiming(home, run_id) as is_mine,
            ):
                if is_mine and instance.has_run(run_id):
                    self._work(home, instance, run_id, execute_job_args_packed)
        except Outage:
            self.launcher.forget(run_id)  # Its message is used up, so a sweep must send another.
            raise

    def _work(self, home: Home, instance: dg.DagsterInstance, run_id: str, packed: Any) -> None:
        # A run can have several messages, and cancelling it must stop the one that works.
        instance.add_run_tags(run_id, {DAGSTER_CELERY_TASK_ID_TAG: self.request.id})
        run = instance.get_run_by_id(run_id)
        if run is None or run.status is not dg.DagsterRunStatus.STARTING:
            return
        try:
            with outages_named():
                _find_study(home, run)
                instance.add_run_tags(run_id, {"crs/worker": self.request.hostname})
                self.run(packed)
        except Outage:
            raise
        except Exception as error:
            instance.report_run_failed(run, f"On {self.request.hostname}: {error}")


def _find_study(home: Home, run: dg.DagsterRun) -> None:
    if not (ticket := ticket_of(home, run.run_id)).exists():
        raise CrsError(
            f"{home.root} is not the home from which this run was sent, so the ledger and the "
            "budget would not hold. Mount that one folder on every machine, as CRS_HOME."
        )
    reference = ticket.read_text()
    load_study(reference)  # For its message, if the study's files are not on this machine.
    announce(study_of(run), reference)


def serve(home: Home, instance: dg.DagsterInstance, queues: Sequence[str], n_runs: int) -> int:
    """Work on these queues until the worker is stopped. Returns the exit status."""
    os.environ.update(CRS_HOME=str(home.root), DAGSTER_HOME=instance.root_directory)
    launcher = launcher_of(instance)
    create_execute_job_task(launcher.celery, base=_ClaimedRun, launcher=launcher)

    def sweep_if_possible() -> None:
        with suppress(Outage), outages_named():
            sweep(home, instance)

    class Sweeper(StartStopStep):  # type: ignore[misc]
        """Looks for dead and lost runs every few seconds. Celery restarts it on reconnecting."""

        def start(self, consumer: Any) -> None:
            self.timer = consumer.timer.call_repeatedly(_SWEEP_SECONDS, sweep_if_possible)

        def stop(self, consumer: Any) -> None:
            if timer := getattr(self, "timer", None):
                timer.cancel()

    launcher.celery.steps["consumer"].add(Sweeper)
    name = f"{os.getpid()}@{socket.gethostname()}"
    worker = launcher.celery.Worker(
        hostname=name, queues=list(queues), concurrency=n_runs, loglevel="INFO", quiet=True
    )
    worker.start()
    return int(worker.exitcode or 0)
