"""Which runs are still being worked on, and the end of those whose process has died."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg
from filelock import FileLock

from crs_assets.storage.home import Home
from crs_assets.storage.presence import Presence, abandoned

DIED = "Its process was killed. What it finished is kept."
INTERRUPTIONS = {"DagsterExecutionInterruptedError", "KeyboardInterrupt"}


@contextmanager
def claiming(home: Home, run_id: str) -> Iterator[bool]:
    """Gives False, and does nothing, if the run has been claimed already."""
    path = _folder(home) / run_id
    if path.exists():
        yield False
        return
    presence = Presence(path)
    try:
        yield True
    finally:
        presence.withdraw()


def fail_abandoned_runs(home: Home, instance: dg.DagsterInstance) -> None:
    """A killed run would otherwise show as running for ever, and never be tried again."""
    if not abandoned(_folder(home)):
        return
    with FileLock(home.locks / "dagster.lock"):
        for path in abandoned(_folder(home)):
            end_if_unfinished(instance, path.name)
            path.unlink()


def end_if_unfinished(instance: dg.DagsterInstance, run_id: str) -> None:
    if (run := instance.get_run_by_id(run_id)) and not run.is_finished:
        instance.report_run_failed(run, DIED)


def _folder(home: Home) -> Path:
    return home.locks / ".runs"
