import sqlite3
from contextlib import closing

import sqlalchemy

from crs_assets.defs.sqlite_writes import syncing_rarely

NORMAL, FULL = 1, 2


def database(path, journal):
    path.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(f"PRAGMA journal_mode = {journal}; CREATE TABLE events (n)")
    return path


def write(path):
    """Add a row as Dagster would, and give the connection's level of syncing."""
    engine = sqlalchemy.create_engine(f"sqlite:///{path}", poolclass=sqlalchemy.NullPool)
    with engine.begin() as connection:
        connection.exec_driver_sql("INSERT INTO events VALUES (1)")
        return connection.exec_driver_sql("PRAGMA synchronous").scalar()


def test_only_the_folders_databases_with_a_log_sync_rarely_and_only_meanwhile(tmp_path):
    ours = database(tmp_path / "history" / "events.db", "WAL")
    others = database(ours.with_name("runs.db"), "DELETE"), database(tmp_path / "own.db", "WAL")
    log = ours.with_name("events.db-wal")
    with syncing_rarely(ours.parent):
        assert [write(each) for each in (ours, ours, *others)] == [NORMAL, NORMAL, FULL, FULL]
        assert log.exists()
    assert not log.exists()
    with closing(sqlite3.connect(ours)) as connection:
        assert connection.execute("SELECT count(*) FROM events").fetchone() == (2,)
    assert write(ours) == FULL
