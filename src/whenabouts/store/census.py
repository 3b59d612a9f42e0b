"""Counts and samples of the jobs that are not over, which stay quick in a large store."""

from typing import Any, Literal

from whenabouts.store.rows import JOB_FORMAT
from whenabouts.store.sql import Sql

_LIVE = "FROM whenabouts_jobs WHERE status IN ('active', 'paused')"


class Census:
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

    def failures(self, since: int) -> list[tuple[Any, ...]]:
        """Each job's name and number of failed attempts, the worst first."""
        return self._sql.rows(
            "SELECT job, count(*) FROM whenabouts_history "
            "WHERE outcome IN ('failed', 'timed_out', 'interrupted') AND at >= ? "
            "GROUP BY job ORDER BY count(*) DESC, job",
            [since],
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
