"""The live output table: what running attempts have printed, in pieces."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from whenabouts.store.rows import Activity
from whenabouts.store.sql import Sql


class Piece(NamedTuple):
    attempt: str
    job: str
    output: str


class LiveOutputTable:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def add(self, pieces: Sequence[Piece]) -> None:
        self._sql.insert("whenabouts_live_output", Piece._fields, pieces)

    def pieces(self, attempts: Sequence[str]) -> dict[str, list[str]]:
        """By attempt, oldest first."""
        sql, found = self._sql, defaultdict(list)
        query = f"SELECT attempt, output FROM whenabouts_live_output WHERE attempt {sql.in_list}"
        for attempt, output in sql.rows(f"{query} ORDER BY id", [sql.listed(attempts)]):
            found[attempt].append(output)
        return found

    def delete(self, attempts: Sequence[str]) -> None:
        sql = self._sql
        query = f"DELETE FROM whenabouts_live_output WHERE attempt {sql.in_list}"
        sql.run(query, [sql.listed(attempts)])

    def delete_abandoned(self) -> None:
        """What a process left if it died after recording an attempt."""
        self._sql.run(
            "DELETE FROM whenabouts_live_output WHERE NOT EXISTS (SELECT 1 FROM whenabouts_jobs "
            f"WHERE name = job AND activity = {Activity.CLAIMED:d})"
        )
