"""SQLite's dialect."""

import json
import sqlite3
from collections.abc import Sequence
from typing import Any

from whenabouts.rules.instants import Now
from whenabouts.store.sql import Sql

TYPES = {"serial": "INTEGER PRIMARY KEY AUTOINCREMENT", "int": "INTEGER", "text": "TEXT"}


class SqliteSql(Sql):
    """A write transaction holds the whole database, so no row needs a lock of its own."""

    among = "IN (SELECT value FROM json_each(?))"

    def __init__(self, connection: sqlite3.Connection, now: Now) -> None:
        self._connection = connection
        self._now = now

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        return self._connection.execute(sql, parameters).fetchall()

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> int:
        return self._connection.execute(sql, parameters).rowcount

    def insert(self, table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        marks = ", ".join("?" * len(columns))
        sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks})"
        self._connection.executemany(sql, rows)

    def update_jobs(self, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        changes = ", ".join(f"{column} = ?" for column in columns)
        sql = f"UPDATE whenabouts_jobs SET {changes}, revision = revision + 1 WHERE id = ?"
        self._connection.executemany(sql, rows)

    def listed(self, values: Sequence[Any]) -> str:
        return json.dumps(values)

    def now(self) -> int:
        return self._now()

    def lock_name(self, name: str) -> None:
        pass
