"""Dagster's SQLite event log, in the same files, made quick for many short runs.

Dagster reads all of its migrations to make each run's database, and opens that anew for each event.
Together they take longer than most assets do.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from typing import Any, Self

import sqlalchemy
from dagster._core.storage.event_log.sqlite.sqlite_event_log import (
    INDEX_SHARD_NAME,
    SqliteEventLogStorage,
)
from dagster._core.storage.sqlite import SQLITE_BUSY_TIMEOUT_SECONDS


class QuickEventLog(SqliteEventLogStorage):
    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Self:
        return cls(inst_data=inst_data, **config_value)

    @cached_property
    def _engines(self) -> dict[str, sqlalchemy.Engine]:
        """Of the index, and of the run that was last used."""
        return {}

    @cached_property
    def _schema(self) -> str:
        """A run's database has the tables of the index, and so its revision."""
        with closing(sqlite3.connect(self.path_for_shard(INDEX_SHARD_NAME))) as index:
            rows = index.execute("SELECT sql FROM sqlite_master WHERE name NOT GLOB 'sqlite_*'")
            statements = [text for (text,) in rows]
            [(revision,)] = index.execute("SELECT quote(version_num) FROM alembic_version")
        return ";".join([*statements, f"INSERT INTO alembic_version VALUES ({revision})"])

    @contextmanager
    def _connect(self, shard: str) -> Iterator[sqlalchemy.Connection]:
        with self._db_lock:
            if shard not in self._engines:
                self._open(shard)
            with self._engines[shard].begin() as connection:
                yield connection

    def _open(self, shard: str) -> None:
        engine = sqlalchemy.create_engine(
            self.conn_string_for_shard(shard), connect_args={"timeout": SQLITE_BUSY_TIMEOUT_SECONDS}
        )
        sqlalchemy.event.listen(engine, "connect", _write_ahead)
        if shard != INDEX_SHARD_NAME:
            for other in self._engines.keys() - {INDEX_SHARD_NAME}:
                self._engines.pop(other).dispose()
            try:
                with closing(engine.raw_connection()) as connection:
                    connection.executescript(f"BEGIN IMMEDIATE; {self._schema}; COMMIT")
            except sqlite3.OperationalError:  # it has tables already, though maybe not all
                self._initdb(engine)
        self._engines[shard] = engine

    def dispose(self) -> None:
        while self._engines:
            self._engines.popitem()[1].dispose()
        super().dispose()


def _write_ahead(connection: sqlite3.Connection, _: object) -> None:
    """A power cut can then lose the last events, but cannot harm the file."""
    connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
