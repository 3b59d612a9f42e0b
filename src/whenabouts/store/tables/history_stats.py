"""Sums over history, worked out by the database."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from whenabouts.store.sql import Sql
from whenabouts.store.tables.history import FAILED

_RECORDS_SEARCHED = 50_000
_RECORDS_OF_A_JOB = 1_000
# Grouped by the bare column, SQLite would read all of history in job order to spare a sort.
_FAILING = (
    "(SELECT min(job) AS job, count(*) AS failures, min(at) AS first_at, max(at) AS last_at "
    f"FROM whenabouts_history WHERE {FAILED} AND at >= ? GROUP BY job || '') AS jobs"
)
_MEASURES = {
    # A retry, a rerun and a manual run are not meant to start at the slot.
    "lateness": ("started_at - slot", "attempt = 1 AND manual = 0 AND started_at IS NOT NULL"),
    "duration": ("finished_at - started_at", "finished_at - started_at IS NOT NULL"),
}


class Setback(NamedTuple):
    job: str
    failures: int
    at: int
    """Of the newest failure that is not mended, else of the newest."""
    is_mended: bool
    """Each slot that failed has since succeeded."""


class HistoryStats:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def failures(self, since: int) -> list[tuple[str, int]]:
        """Each job's name and number of failed attempts, the worst first."""
        return self._sql.rows(
            f"SELECT job, failures FROM {_FAILING} ORDER BY failures DESC, job", [since]
        )

    def setbacks(self, since: int) -> list[Setback]:
        """Each job with a failed attempt.

        Those that have not succeeded since come first, then those with an unmended failure.
        """
        # A retry or a replay has its slot's key. Keys have no index, hence the limits.
        records = "SELECT at, key, outcome FROM whenabouts_history WHERE job = jobs.job"
        limit = f"LIMIT {_RECORDS_OF_A_JOB}"
        works_again = f"EXISTS ({records} AND at >= last_at AND outcome = 'succeeded')"
        is_mended = (
            f"EXISTS (SELECT 1 FROM ({records} AND at >= failure.at ORDER BY at {limit}) AS later "
            "WHERE key = failure.key AND outcome = 'succeeded')"
        )
        unmended = (
            f"SELECT at FROM ({records} AND at BETWEEN first_at AND last_at ORDER BY at DESC "
            f"{limit}) AS failure WHERE {FAILED} AND NOT {is_mended} LIMIT 1"
        )
        rows = self._sql.rows(
            f"SELECT job, failures, last_at, CASE WHEN {works_again} THEN ({unmended}) ELSE 0 END "
            f"FROM {_FAILING} ORDER BY failures DESC, job",
            [since],
        )
        # The last column is 0 with no success since, else the unmended failure's place, if any.
        broken = [Setback(job, count, last, False) for job, count, last, at in rows if at == 0]
        flaky = [Setback(job, count, at, False) for job, count, _, at in rows if at]
        mended = [Setback(job, count, last, True) for job, count, last, at in rows if at is None]
        return broken + flaky + mended

    def first_failures(self, start: int, end: int, limit: int) -> dict[str, int]:
        """By job, among the first `limit` failures of all jobs, which have their own index."""
        query = (
            "SELECT job, count(*) FROM (SELECT job FROM whenabouts_history "
            f"WHERE {FAILED} AND at >= ? AND at < ? ORDER BY at LIMIT ?) AS failures GROUP BY job"
        )
        return dict(self._sql.rows(query, [start, end, limit]))

    def misses(self, since: int, reasons: Sequence[str]) -> list[tuple[str, int]]:
        """Each job with such a skip among the newest records, and its last; the latest first."""
        return self._sql.rows(
            "SELECT job, max(at) FROM (SELECT job, at, reason FROM whenabouts_history "
            f"WHERE at >= ? ORDER BY at DESC LIMIT {_RECORDS_SEARCHED}) AS newest "
            f"WHERE reason {self._sql.in_list} GROUP BY job ORDER BY max(at) DESC, job",
            [since, self._sql.listed(reasons)],
        )

    def last_record_before(self, moment: int) -> int:
        """Its id, or 0."""
        rows = self._sql.rows(
            "SELECT id FROM whenabouts_history WHERE coalesce(finished_at, at) < ? "
            "ORDER BY id DESC LIMIT 1",
            [moment],
        )
        return rows[0][0] if rows else 0

    def records_after(self, last_id: int, limit: int) -> list[int]:
        query = "SELECT id FROM whenabouts_history WHERE id > ? ORDER BY id LIMIT ?"
        return [found for (found,) in self._sql.rows(query, [last_id, limit])]

    def records_among(self, ids: Sequence[int]) -> list[int]:
        return [found for (found,) in self._of_records("id", ids)]

    def outcomes(self, ids: Sequence[int]) -> list[tuple[str, str | None, int]]:
        return self._of_records("outcome, reason, count(*)", ids, "GROUP BY outcome, reason")

    def spread(
        self, measure: Literal["lateness", "duration"], bounds: Sequence[int], ids: Sequence[int]
    ) -> list[int]:
        """How many values are within each bound, how many there are, and their sum."""
        value, condition = _MEASURES[measure]
        counts = [f"count(CASE WHEN {value} <= {bound} THEN 1 END)" for bound in bounds]
        total = f"sum(CASE WHEN {value} > 0 THEN CAST({value} AS DOUBLE PRECISION) END)"
        columns = ", ".join([*counts, "count(*)", total])
        return [int(sum_ or 0) for sum_ in self._of_records(columns, ids, f"AND {condition}")[0]]

    def _of_records(self, columns: str, ids: Sequence[int], more: str = "") -> list[Any]:
        query = f"SELECT {columns} FROM whenabouts_history WHERE id {self._sql.in_list} {more}"
        return self._sql.rows(query, [self._sql.listed(ids)])
