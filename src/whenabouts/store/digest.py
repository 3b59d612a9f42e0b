"""What the overview asks of a store. It asks every few seconds, so nothing here sorts all jobs."""

from collections.abc import Sequence
from typing import Any

from whenabouts.store.rows import CLAIMED, JOB_FORMAT, HistoryRow
from whenabouts.store.sql import Sql

_RECORDS_SEARCHED = 50_000


class Digest:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def running(self) -> int:
        query = f"SELECT count(*) FROM whenabouts_jobs WHERE activity > 0 AND activity = {CLAIMED}"
        return int(self._sql.rows(query)[0][0])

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
            f"OR NOT (queue {sql.among}) OR need {sql.among} "
            "GROUP BY queue, need, format, corrupt, overdue ORDER BY min(name)",
            [due_before, due_before, sql.listed(served), sql.listed(unmet)],
        )

    def misses(self, since: int, reasons: Sequence[str]) -> list[tuple[str, int]]:
        """Each job with such a skip among the newest records, and its last; the latest first."""
        return self._sql.rows(
            "SELECT job, max(at) FROM (SELECT job, at, reason FROM whenabouts_history "
            f"WHERE at >= ? ORDER BY at DESC LIMIT {_RECORDS_SEARCHED}) AS newest "
            f"WHERE reason {self._sql.among} GROUP BY job ORDER BY max(at) DESC, job",
            [since, self._sql.listed(reasons)],
        )

    def results(self, job: str, limit: int) -> list[tuple[str, str | None, int]]:
        """The outcome, reason and slot of the job's newest records, without their output."""
        return self._sql.rows(
            "SELECT outcome, reason, slot FROM whenabouts_history WHERE job = ? "
            "ORDER BY at DESC, id DESC LIMIT ?",
            [job, limit],
        )

    def skips_at(self, job: str, at: int, reasons: Sequence[str]) -> list[HistoryRow]:
        query = (
            f"SELECT {', '.join(HistoryRow._fields)} FROM whenabouts_history "
            f"WHERE job = ? AND at = ? AND reason {self._sql.among} LIMIT 1"
        )
        rows = self._sql.rows(query, [job, at, self._sql.listed(reasons)])
        return list(map(HistoryRow._make, rows))
