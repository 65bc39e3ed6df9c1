"""Resends dead or lost runs, and closes ended ones. Workers and a waiting shell take turns."""

from typing import Any

import dagster as dg

from crs_assets.core.storage.home import Home
from crs_assets.core.storage.locks import is_present
from crs_assets.defs.claims import (
    DIED,
    INTERRUPTIONS,
    claim_of,
    claims_lock,
    fail_abandoned_runs,
    open_runs,
)
from crs_assets.defs.cluster.launcher import ATTEMPT, QueueLauncher, launcher_of
from crs_assets.defs.cluster.reach import report_reach
from crs_assets.errors import CrsError, InputError


def sweep(home: Home, instance: dg.DagsterInstance) -> None:
    launcher = launcher_of(instance)
    # A machine that is cut off must find that out before it takes the lock that all others need.
    report_reach(home)
    launcher.require_broker()
    fail_abandoned_runs(home, instance)
    with claims_lock(home):
        idle = {run_id for run_id in open_runs(home) if not is_present(claim_of(home, run_id))}
        if not idle:
            return
        waiting = []
        for run in instance.get_runs(dg.RunsFilter(run_ids=list(idle))):
            idle.remove(run.run_id)
            if _has_died(home, instance, run):
                _send_again_or_give_up(home, instance, launcher, run)
            elif run.is_finished:
                launcher.close(run.run_id)
            else:
                waiting.append(run)
        for run in launcher.lost_among(waiting):
            launcher.enqueue(run)
        for deleted in idle:
            launcher.close(deleted)


def _has_died(home: Home, instance: dg.DagsterInstance, run: dg.DagsterRun) -> bool:
    """Tell whether a run that nobody works on has died, or was interrupted with its worker."""
    if run.is_finished:
        return run.is_failure and str(error_of(instance, run)) == DIED
    return run.status is not dg.DagsterRunStatus.STARTING or claim_of(home, run.run_id).exists()


def _send_again_or_give_up(
    home: Home, instance: dg.DagsterInstance, launcher: QueueLauncher, run: dg.DagsterRun
) -> None:
    """Send a dead run again under its own id, since a retry would leave its backfill failed."""
    attempt = int(run.tags.get(ATTEMPT, 1))
    claim_of(home, run.run_id).unlink(missing_ok=True)
    if attempt > launcher.retries:
        if not run.is_finished:
            instance.report_run_failed(run, DIED)
        return launcher.close(run.run_id)
    launcher.forget(run.run_id)  # Should what follows be cut short, the next sweep sends it.
    instance.add_run_tags(run.run_id, {ATTEMPT: str(attempt + 1)})
    kind, message = dg.DagsterEventType.RUN_STARTING.value, f"{DIED} It is sent again."
    instance.report_dagster_event(dg.DagsterEvent(kind, run.job_name, message=message), run.run_id)
    return launcher.enqueue(run)


_STARTING = dg.DagsterEventType.RUN_STARTING
_KINDS = {_STARTING, dg.DagsterEventType.STEP_FAILURE, dg.DagsterEventType.RUN_FAILURE}


def error_of(instance: dg.DagsterInstance, run: dg.DagsterRun) -> CrsError:
    """Give the first error of a run's last attempt."""
    first = None
    for entry in instance.all_logs(run.run_id, _KINDS):
        first = None if entry.dagster_event_type is _STARTING else first or entry.dagster_event
    return _as_error(first) if first else CrsError("Its run was cancelled.")


def _as_error(event: Any) -> CrsError:
    if failure := getattr(event.event_specific_data, "user_failure_data", None):
        is_input = failure.metadata["exit_status"].value == InputError.exit_status
        return (InputError if is_input else CrsError)(failure.description.partition(": ")[2])
    cause = event.event_specific_data and event.event_specific_data.error
    if cause and cause.cls_name in INTERRUPTIONS:
        return CrsError(DIED)
    return CrsError(cause.to_string() if cause else event.message)
