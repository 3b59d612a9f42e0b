"""Counts and samples of the jobs that are not over, which stay quick in a large store."""

from collections.abc import Sequence
from typing import Any, Literal

from whenabouts.rules.instants import MINUTE
from whenabouts.store.rows import CLAIMED, JOB_FORMAT
from whenabouts.store.sql import Sql

OVERDUE_AFTER = MINUTE
"""How long a due job may wait before that is reported as a problem."""
_LIVE = "FROM whenabouts_jobs WHERE status IN ('active', 'paused')"


class JobStats:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def total(self) -> int:
        return self._count("1 = 1", [])[0]

    def corrupt(self) -> tuple[int, str]:
        return self._count("reason = 'corrupt'", [])

    def newer(self) -> tuple[int, str]:
        return self._count("format > ?", [JOB_FORMAT])

    def overdue(self, before: int) -> tuple[int, str]:
        return self._count("status = 'active' AND wake_at < ?", [before])

    def running(self) -> int:
        query = f"SELECT count(*) FROM whenabouts_jobs WHERE activity > 0 AND activity = {CLAIMED}"
        return int(self._sql.rows(query)[0][0])

    def due(self, now: int) -> tuple[int, int | None]:
        """How many await a scheduler, and since when the first has."""
        query = "SELECT count(*), min(wake_at) FROM whenabouts_jobs WHERE wake_at <= ?"
        count, since = self._sql.rows(query, [now])[0]
        return count, since

    def suspects(
        self, served: Sequence[str], unmet: Sequence[str], due_before: int
    ) -> list[tuple[Any, ...]]:
        """Jobs that may be in trouble: a name, their number, and what they share.

        That is the queue, the need, the format, and whether they are corrupt and overdue.
        """
        sql = self._sql
        return sql.rows(
            "SELECT min(name), count(*), queue, need, format, corrupt, overdue FROM ("
            "SELECT name, queue, need, format, coalesce(reason, '') = 'corrupt' AS corrupt, "
            "status = 'active' AND coalesce(wake_at, ?) < ? AS overdue "
            "FROM whenabouts_jobs WHERE status = 'active' OR reason = 'corrupt') AS jobs "
            f"WHERE corrupt OR overdue OR format > {JOB_FORMAT} "
            f"OR NOT (queue {sql.in_list}) OR need {sql.in_list} "
            "GROUP BY queue, need, format, corrupt, overdue ORDER BY min(name)",
            [due_before, due_before, sql.listed(served), sql.listed(unmet)],
        )

    def groups(
        self, columns: Literal["schedule", "action, need", "policy", "queue, need"], limit: int
    ) -> list[tuple[Any, ...]]:
        """A name, the number of jobs, and the values that they share; the largest group first."""
        return self._sql.rows(
            f"SELECT min(name), count(*), {columns} {_LIVE} AND format <= {JOB_FORMAT} "
            f"GROUP BY {columns} ORDER BY count(*) DESC, min(name) LIMIT ?",
            [limit],
        )

    def _count(self, condition: str, parameters: list[Any]) -> tuple[int, str]:
        """How many jobs match, and the name of one."""
        query = f"SELECT count(*), min(name) {_LIVE} AND {condition}"
        count, name = self._sql.rows(query, parameters)[0]
        return count, name or ""
