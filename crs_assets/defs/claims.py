"""Which runs are still being worked on, and what becomes of those whose process has died."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dagster as dg
from filelock import BaseFileLock, FileLock

from crs_assets.storage.home import Home
from crs_assets.storage.presence import Presence, abandoned

DIED = "Its process was killed. What it finished is kept."
INTERRUPTIONS = {"DagsterExecutionInterruptedError", "KeyboardInterrupt"}
ATTEMPT = "crs/attempt"
"""The tag of a run that was sent to a worker."""


@contextmanager
def claiming(home: Home, run_id: str) -> Iterator[bool]:
    """Gives False, and does nothing, if the run has been claimed already."""
    path = _folder(home) / run_id
    with _lock(home):
        presence = None if path.exists() else Presence(path)
    try:
        yield presence is not None
    finally:
        if presence:
            presence.withdraw()


def settle_abandoned_runs(home: Home, instance: dg.DagsterInstance) -> None:
    """A killed run would otherwise show as running for ever."""
    if not abandoned(_folder(home)):
        return
    with _lock(home):
        for path in abandoned(_folder(home)):
            if (run := instance.get_run_by_id(path.name)) and not run.is_finished:
                send_again_or_fail(instance, run)
            path.unlink()


def send_again_or_fail(instance: dg.DagsterInstance, run: dg.DagsterRun) -> None:
    """As the same run, since Dagster fails a backfill for a run that a retry has made good."""
    launcher: Any = instance.run_launcher
    if ATTEMPT in run.tags and int(run.tags[ATTEMPT]) <= launcher.retries:
        instance.report_engine_event(f"{DIED} It is sent again.", run)
        instance.launch_run(run.run_id, None)  # type: ignore[arg-type]
    else:
        instance.report_run_failed(run, DIED)


def _lock(home: Home) -> BaseFileLock:
    return FileLock(home.locks / "claims.lock")


def _folder(home: Home) -> Path:
    return home.locks / ".runs"
