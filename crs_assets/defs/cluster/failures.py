"""Why a worker's run failed, read from its events."""

from typing import Any

import dagster as dg

from crs_assets.defs.claims import DIED, INTERRUPTIONS
from crs_assets.errors import CrsError, InputError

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
