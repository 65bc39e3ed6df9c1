"""Dagster's SQLite event log, with its connections kept open. The files are the stock ones."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import sqlalchemy
from dagster._core.storage.event_log import SqliteEventLogStorage


class PooledEventLog(SqliteEventLogStorage):
    """The stock class opens, syncs and closes a database for every event, and a study has 500."""

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> "PooledEventLog":
        return cls(inst_data=inst_data, **config_value)

    @cached_property
    def _engines(self) -> dict[str, sqlalchemy.Engine]:
        return {}

    @contextmanager
    def _connect(self, shard: str) -> Iterator[sqlalchemy.Connection]:
        if shard not in self._engines:
            with super()._connect(shard):  # Creates the shard's tables.
                url = self.conn_string_for_shard(shard)
                engine = sqlalchemy.create_engine(url, connect_args={"timeout": 30})
                sqlalchemy.event.listen(engine, "connect", _sync_at_checkpoints_only)
                self._engines[shard] = engine
        with self._db_lock, self._engines[shard].begin() as connection:
            yield connection

    @cached_property
    def _tables(self) -> set[str]:
        return set()

    def has_table(self, table_name: str) -> bool:
        """The stock one inspects the database again for each event."""
        if table_name not in self._tables and super().has_table(table_name):
            self._tables.add(table_name)
        return table_name in self._tables

    def dispose(self) -> None:
        while self._engines:
            self._engines.popitem()[1].dispose()
        super().dispose()


def _sync_at_checkpoints_only(connection: Any, record: Any) -> None:
    connection.execute("PRAGMA synchronous = NORMAL")
