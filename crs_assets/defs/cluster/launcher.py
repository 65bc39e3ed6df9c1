"""dagster-celery's run launcher, with a queue for each run that fits its work."""

import warnings
from typing import Any

from dagster._core.launcher import LaunchRunContext
from dagster_celery.launcher import CeleryRunLauncher
from dagster_celery.tags import DAGSTER_CELERY_QUEUE_TAG, DAGSTER_CELERY_TASK_ID_TAG

from crs_assets.defs.claims import ATTEMPT
from crs_assets.defs.cluster.tickets import ticket_of
from crs_assets.storage.files import write_atomically
from crs_assets.storage.home import Home
from crs_assets.study.cluster import QUEUES, load_cluster
from crs_assets.study.loading import load_study, reference_of

# The stock launcher declares its task anew for every run.
warnings.filterwarnings("ignore", "Task name 'execute_job' is already registered")
_CELERY = {
    # A run that a dying worker took but did not claim is delivered again, and the claim keeps a
    # run that is under way from being started twice.
    "task_acks_late": True,
    "task_reject_on_worker_lost": True,
    "broker_transport_options": {"visibility_timeout": 60, "max_retries": 3},
    "broker_connection_max_retries": None,
    "worker_cancel_long_running_tasks_on_connection_loss": False,
    "worker_disable_prefetch": True,
    # A new process frees the GPU, and reads the study file afresh.
    "worker_max_tasks_per_child": 1,
    "task_ignore_result": True,
    "worker_redirect_stdouts": False,
}


class QueueLauncher(CeleryRunLauncher):  # type: ignore[misc]
    """Celery reports a dead worker's task as running for ever, so `claims` judges that instead."""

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

    def launch_run(self, context: LaunchRunContext) -> None:
        run = context.dagster_run
        ticket = ticket_of(Home.from_environment(), run.run_id)
        if ticket.exists():
            tags = {ATTEMPT: str(int(run.tags[ATTEMPT]) + 1)}
        else:
            from crs_assets.defs.cluster.queues import queue_of_run  # A worker never needs it.

            reference = reference_of(study_name(run))
            assert reference
            write_atomically(ticket, reference.encode())
            chosen = run.tags.get(DAGSTER_CELERY_QUEUE_TAG)
            queue = chosen or queue_of_run(load_study(reference), run)
            tags = {ATTEMPT: "1", DAGSTER_CELERY_QUEUE_TAG: queue}
        self._instance.add_run_tags(run.run_id, tags)
        super().launch_run(context._replace(dagster_run=run.with_tags({**run.tags, **tags})))

    def terminate(self, run_id: str) -> bool:
        """By a kill, which loses only the calls in flight. The stock one leaves the run open."""
        run = self._instance.get_run_by_id(run_id)
        if run is None or run.is_finished:
            return False
        self._instance.report_run_canceled(run)
        ticket_of(Home.from_environment(), run_id).unlink(missing_ok=True)
        if task_id := run.tags.get(DAGSTER_CELERY_TASK_ID_TAG):
            self.celery.control.revoke(task_id, terminate=True, signal="SIGKILL")
        return True

    def served_queues(self) -> set[str]:
        workers = self.celery.control.inspect(timeout=2).active_queues() or {}
        return {queue["name"] for queues in workers.values() for queue in queues}


def study_name(run: Any) -> str:
    """Each study is an attribute of `crs_assets.definitions`."""
    return str(run.job_code_origin.repository_origin.code_pointer.fn_name)
