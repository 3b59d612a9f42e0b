"""SQLite's dialect."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any

from whenabouts.rules.instants import Now
from whenabouts.rules.statuses import Outcome, Status
from whenabouts.store.rows import Activity
from whenabouts.store.sql import Sql

TYPES = {"serial": "INTEGER PRIMARY KEY AUTOINCREMENT", "int": "INTEGER", "text": "TEXT"}
_MAX_PARAMETERS = 999

# sqlite3 searches for a way to adapt each value that is not exactly a number or a string, which
# costs a burst several percent. So our enums have adapters, and batches bind few Nones.
sqlite3.register_adapter(Activity, int)
sqlite3.register_adapter(Outcome, str)
sqlite3.register_adapter(Status, str)


class SqliteSql(Sql):
    """A write transaction holds the whole database, so no row needs a lock of its own."""

    in_list = "IN (SELECT value FROM json_each(?))"
    given_texts = "json_each(?) AS given"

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
        # No column has a default, so one that is left out is NULL.
        columns = [column for column in columns if not _is_always_null(column, rows)]
        values = list(map(attrgetter(*columns), rows))
        into = f"INSERT INTO {table} ({', '.join(columns)}) VALUES "
        marks, size = f"({', '.join('?' * len(columns))})", _MAX_PARAMETERS // len(columns)
        # Many rows to a statement, since each statement also updates the table of serial ids.
        whole = len(rows) - len(rows) % size
        if whole:
            groups = (list(chain(*values[start : start + size])) for start in range(0, whole, size))
            self._connection.executemany(into + ", ".join([marks] * size), groups)
        self._connection.executemany(into + marks, values[whole:])

    def update(
        self, table: str, columns: Sequence[str], rows: Sequence[Any], also: str = ""
    ) -> None:
        if not rows:
            return
        bound = [column for column in columns if not _is_always_null(column, rows)]
        changes = [f"{column} = {'?' if column in bound else 'NULL'}" for column in columns]
        sql = f"UPDATE {table} SET {', '.join(filter(None, [*changes, also]))} WHERE id = ?"
        self._connection.executemany(sql, map(attrgetter(*bound, "id"), rows))

    def columns_of(self, table: str) -> list[str]:
        return self.column("SELECT name FROM pragma_table_info(?)", [table])

    def batches(self, table: str, columns: Sequence[str], size: int) -> Iterator[list[Any]]:
        query = f"SELECT rowid, {', '.join(columns)} FROM {table} WHERE rowid > ? ORDER BY rowid"
        after = 0
        while rows := self.rows(f"{query} LIMIT ?", [after, size]):
            after = rows[-1][0]
            yield [row[1:] for row in rows]

    def continue_ids(self, table: str) -> None:
        """SQLite does so by itself."""

    def listed(self, values: Sequence[Any]) -> str:
        return json.dumps(values)

    def now(self) -> int:
        return self._now()

    def lock_name(self, name: str) -> None:
        pass

    def try_lock_names(self, names: Sequence[str]) -> list[str]:
        return list(names)


def _is_always_null(column: str, rows: Sequence[Any]) -> bool:
    value_of = attrgetter(column)
    # The first row decides for most columns, without a pass over the rest.
    return bool(rows) and value_of(rows[0]) is None and set(map(value_of, rows)) == {None}
