"""SQLite's dialect."""

import json
import sqlite3
from collections.abc import Sequence
from itertools import chain
from operator import attrgetter
from typing import Any

from whenabouts.rules.instants import Now
from whenabouts.store.sql import Sql

TYPES = {"serial": "INTEGER PRIMARY KEY AUTOINCREMENT", "int": "INTEGER", "text": "TEXT"}
_MAX_PARAMETERS = 999


class SqliteSql(Sql):
    """A write transaction holds the whole database, so no row needs a lock of its own."""

    in_list = "IN (SELECT value FROM json_each(?))"
    matches = "GLOB ?"

    def __init__(self, connection: sqlite3.Connection, now: Now) -> None:
        self._connection = connection
        self._now = now

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        connection = self._connection
        try:
            return connection.execute(sql, parameters).fetchall()
        except sqlite3.OperationalError as error:
            if "Could not decode" not in str(error):
                raise
        # Damaged text in one row must not make its whole batch unreadable.
        connection.text_factory = lambda data: data.decode("utf-8", "replace")
        return connection.execute(sql, parameters).fetchall()

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> int:
        return self._connection.execute(sql, parameters).rowcount

    def insert(self, table: str, columns: Sequence[str], rows: Sequence[Any]) -> None:
        values = list(map(attrgetter(*columns), rows))
        into = f"INSERT INTO {table} ({', '.join(columns)}) VALUES "
        marks, size = f"({', '.join('?' * len(columns))})", _MAX_PARAMETERS // len(columns)
        # Many rows to a statement, since each statement also updates the table of serial ids.
        whole = len(rows) - len(rows) % size
        if whole:
            groups = (list(chain(*values[start : start + size])) for start in range(0, whole, size))
            self._connection.executemany(into + ", ".join([marks] * size), groups)
        self._connection.executemany(into + marks, values[whole:])

    def update_jobs(self, columns: Sequence[str], rows: Sequence[Any]) -> None:
        changes = ", ".join(f"{column} = ?" for column in columns)
        sql = f"UPDATE whenabouts_jobs SET {changes}, revision = revision + 1 WHERE id = ?"
        self._connection.executemany(sql, map(attrgetter(*columns, "id"), rows))

    def listed(self, values: Sequence[Any]) -> str:
        return json.dumps(values)

    def pattern(self, choices: Sequence[str]) -> str:
        parts = (f"[{each}]" if len(each) > 1 or each in "*?[" else each for each in choices)
        return f"*{''.join(parts)}*"

    def now(self) -> int:
        return self._now()

    def lock_name(self, name: str) -> None:
        pass
