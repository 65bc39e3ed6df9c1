"""Makes Dagster's SQLite history quicker to write, by SQLite's and SQLAlchemy's own settings.

Dagster opens a database for each event, and waits for the disk at the commit and again on closing.
A study has about a thousand events.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from sqlalchemy import Pool, event


@contextmanager
def syncing_rarely(folder: Path) -> Iterator[None]:
    """Sync the databases in this folder only at checkpoints, and at the end of the context.

    A power cut may then lose the last events, which the next run records again.
    """
    held: set[str] = set()

    def on_connect(connection: object, record: object) -> None:
        if not isinstance(connection, sqlite3.Connection):
            return
        _, _, file = connection.execute("PRAGMA database_list").fetchone()
        # Without a write-ahead log, a power cut could damage the whole file.
        if file in held or (Path(file).is_relative_to(folder) and _has_a_log(connection)):
            connection.execute("PRAGMA synchronous = NORMAL")
            if file not in held:  # SQLite makes a checkpoint whenever the last connection closes.
                held.add(file)
                idle = sqlite3.connect(file, check_same_thread=False)
                stack.enter_context(closing(idle)).execute("PRAGMA schema_version").fetchall()

    with ExitStack() as stack:
        event.listen(Pool, "connect", on_connect)
        stack.callback(event.remove, Pool, "connect", on_connect)
        yield


def _has_a_log(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("PRAGMA journal_mode").fetchone() == ("wal",))
