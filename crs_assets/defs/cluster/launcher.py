"""The run launcher of a cluster, which sends each run to the Celery queue that fits its work."""

import time
import warnings
from functools import cached_property
from typing import Any

import dagster as dg
import redis
from dagster_celery.launcher import CeleryRunLauncher
from dagster_celery.tags import DAGSTER_CELERY_QUEUE_TAG, DAGSTER_CELERY_TASK_ID_TAG

from crs_assets.core.storage.files import write_atomically
from crs_assets.core.storage.home import Home
from crs_assets.dagster_internals import LaunchContext, study_of
from crs_assets.defs.claims import claims_lock, ticket_of
from crs_assets.study.cluster import QUEUES, load_cluster
from crs_assets.study.loading import load_study, reference_of

# The stock launcher declares its task anew for every run.
warnings.filterwarnings("ignore", "Task name 'execute_job' is already registered")
ATTEMPT, _SENT = "crs/attempt", "crs:sent"
_SECONDS_TO_ANSWER, _SECONDS_TO_CLAIM = 10, 30
_CELERY = {
    # A run that a dying worker took but did not claim is delivered again, and the claim keeps a
    # run that is under way from being started twice.
    "task_acks_late": True,
    "task_reject_on_worker_lost": True,
    "broker_transport_options": {
        "visibility_timeout": 60,
        "max_retries": 3,
        "socket_timeout": _SECONDS_TO_ANSWER,
        "socket_connect_timeout": _SECONDS_TO_ANSWER,
    },
    "broker_connection_max_retries": None,
    "worker_cancel_long_running_tasks_on_connection_loss": False,
    "worker_disable_prefetch": True,
    # A new process frees the GPU, and reads the study file afresh.
    "worker_max_tasks_per_child": 1,
    "task_ignore_result": True,
    "worker_redirect_stdouts": False,
}


class QueueLauncher(CeleryRunLauncher):  # type: ignore[misc]
    """Extends dagster-celery's launcher with queues and tickets.

    Celery reports a dead worker's task as running for ever, so `sweeping` judges a run's health.
    """

    supports_check_run_worker_health = False
    supports_resume_run = False
    retries: int

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> "QueueLauncher":
        cluster = load_cluster(Home.from_environment())
        assert cluster, "cluster.yaml was removed while this process was running"
        settings = _CELERY | {"task_time_limit": cluster.timeout}
        launcher = cls(QUEUES[0], cluster.broker, config_source=settings, inst_data=inst_data)
        launcher.retries = cluster.retries
        return launcher

    def launch_run(self, context: LaunchContext) -> None:
        from crs_assets.defs.cluster.queues import queue_of_run  # Which a worker never needs.

        home, run = Home.from_environment(), context.dagster_run
        reference = reference_of(study_of(run))
        assert reference
        queue = run.tags.get(DAGSTER_CELERY_QUEUE_TAG) or queue_of_run(load_study(reference), run)
        tags = {ATTEMPT: "1", DAGSTER_CELERY_QUEUE_TAG: queue}
        self._instance.add_run_tags(run.run_id, tags)
        with claims_lock(home):
            write_atomically(ticket_of(home, run.run_id), reference.encode())
            self.enqueue(run.with_tags({**run.tags, **tags}))

    def enqueue(self, run: dg.DagsterRun) -> None:
        super().launch_run(LaunchContext(run, None))
        self._redis.sadd(_SENT, run.run_id)
        ticket_of(Home.from_environment(), run.run_id).touch()

    def require_broker(self) -> None:
        self._redis.ping()

    def lost_among(self, waiting: list[dg.DagsterRun]) -> list[dg.DagsterRun]:
        """Find which of these unclaimed runs have no message that a worker could still take.

        A Redis that has lost its queues has lost its list of the runs that were sent too. A message
        that it hands to a worker whose link has just failed is gone, and leaves its queue empty.
        """
        home, sent = Home.from_environment(), self._redis.smembers(_SENT)
        keys = list(self._redis.scan_iter())  # A queue has one for each priority that is waiting.

        def has_vanished(run: dg.DagsterRun) -> bool:
            if any(key.startswith(run.tags[DAGSTER_CELERY_QUEUE_TAG]) for key in keys):
                return False
            return time.time() - ticket_of(home, run.run_id).stat().st_mtime > _SECONDS_TO_CLAIM

        return [run for run in waiting if run.run_id not in sent or has_vanished(run)]

    def forget(self, run_id: str) -> None:
        self._redis.srem(_SENT, run_id)

    def close(self, run_id: str) -> None:
        ticket_of(Home.from_environment(), run_id).unlink(missing_ok=True)
        self.forget(run_id)

    def terminate(self, run_id: str) -> bool:
        """Cancel a run, keeping its calls in flight. Unlike the stock launcher, close it too."""
        home = Home.from_environment()
        with claims_lock(home):
            run = self._instance.get_run_by_id(run_id)
            if run and not run.is_finished:
                self._instance.report_run_canceled(run)
            self.close(run_id)
        # Read afresh: a worker names its task before it looks whether the run is still wanted.
        latest = self._instance.get_run_by_id(run_id)
        if latest and (task_id := latest.tags.get(DAGSTER_CELERY_TASK_ID_TAG)):
            self.celery.control.revoke(task_id, terminate=True, signal="SIGTERM")
        return bool(run and not run.is_finished)

    def served_queues(self) -> set[str]:
        workers = self.celery.control.inspect(timeout=2).active_queues() or {}
        return {queue["name"] for queues in workers.values() for queue in queues}

    @cached_property
    def _redis(self) -> Any:
        return redis.from_url(self.broker, socket_timeout=_SECONDS_TO_ANSWER, decode_responses=True)


def launcher_of(instance: dg.DagsterInstance) -> QueueLauncher:
    launcher = instance.run_launcher
    assert isinstance(launcher, QueueLauncher)
    return launcher
