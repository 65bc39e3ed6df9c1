"""Tells a machine that is cut off from Postgres from an outage that every machine sees.

A machine whose link is down may still hold its locks in the home, so its runs look alive. Whoever
reaches Postgres therefore leaves a sign in the home. A run that keeps failing to, while that sign
keeps changing, gives way.
"""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from crs_assets.core.storage.home import Home
from crs_assets.defs.cluster.services import Outage, reaches_postgres

_SECONDS_BETWEEN_TRIES, _MOST_FAILURES = 5, 3
_CUT_OFF = "Other machines reach Postgres, but this one does not. Its run ends, to be sent again."


def report_reach(home: Home) -> None:
    """Leave the sign that this machine reaches Postgres, or else raise an `Outage`."""
    if not reaches_postgres():
        raise Outage("Postgres cannot be reached")
    _sign(home).write_text(uuid4().hex)


@contextmanager
def ending_if_cut_off(home: Home) -> Iterator[None]:
    """End this process, as a kill would, if its machine is cut off in the meantime."""
    is_over = threading.Event()

    def watch() -> None:
        if is_cut_off(home, is_over):
            print(_CUT_OFF, file=sys.stderr, flush=True)
            os._exit(1)  # Any gentler end would first wait for Postgres, to record itself.

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        is_over.set()


def is_cut_off(home: Home, is_over: threading.Event) -> bool:
    """Watch until this machine proves to be cut off, or until the work is over."""
    n_failures, sign = 0, _read_sign(home)
    while n_failures < _MOST_FAILURES and not is_over.wait(_SECONDS_BETWEEN_TRIES):
        earlier, sign = sign, _read_sign(home)
        n_failures = n_failures + 1 if sign != earlier and not reaches_postgres() else 0
    return not is_over.is_set()


def _read_sign(home: Home) -> str | None:
    try:
        return _sign(home).read_text()
    except FileNotFoundError:
        return None


def _sign(home: Home) -> Path:
    return home.dagster / "cluster" / "reached"
