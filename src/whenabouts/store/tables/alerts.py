"""The alerts table: what has yet to be sent, and which process is sending it."""

from collections.abc import Sequence
from typing import NamedTuple

from whenabouts.store.sql import Sql


class AlertRow(NamedTuple):
    key: str
    queue: str
    owner: str
    owned_until: int
    alert: str


class AlertTable:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def add(self, rows: Sequence[AlertRow]) -> None:
        self._sql.insert("whenabouts_alerts", AlertRow._fields, rows)

    def delete(self, keys: Sequence[str]) -> None:
        sql = self._sql
        sql.run(f"DELETE FROM whenabouts_alerts WHERE key {sql.in_list}", [sql.listed(keys)])

    def renew(self, owner: str, until: int) -> None:
        query = "UPDATE whenabouts_alerts SET owned_until = ? WHERE owner = ?"
        self._sql.run(query, [until, owner])

    def release(self, owner: str) -> None:
        query = "UPDATE whenabouts_alerts SET owner = '', owned_until = 0 WHERE owner = ?"
        self._sql.run(query, [owner])

    def unowned(
        self, asker: str, queues: Sequence[str], now: int, limit: int, lock: bool = False
    ) -> list[AlertRow]:
        """The asker's own are left out even when they have run out: it has them in memory."""
        sql = self._sql
        rows = sql.rows(
            f"SELECT {', '.join(AlertRow._fields)} FROM whenabouts_alerts "
            f"WHERE owned_until <= ? AND owner <> ? AND queue {sql.in_list} "
            f"ORDER BY owned_until, id LIMIT ? {sql.skip_locked if lock else ''}",
            [now, asker, sql.listed(queues), limit],
        )
        return [AlertRow(*row) for row in rows]

    def take(self, keys: Sequence[str], owner: str, until: int) -> None:
        sql = self._sql
        sql.run(
            f"UPDATE whenabouts_alerts SET owner = ?, owned_until = ? WHERE key {sql.in_list}",
            [owner, until, sql.listed(keys)],
        )
