"""Sums over history, worked out by the database."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from whenabouts.rules.statuses import as_enum
from whenabouts.store.sql import Sql
from whenabouts.store.tables.history import FAILED, NOT_STOPPED
from whenabouts.store.tables.job_stats import LAST_RUN_FAILED, NOT_ENDED_BY_HAND

_RECORDS_SEARCHED = 50_000
_FAILURES_SEARCHED = 20_000
_IS_ENDED = (
    f"NOT EXISTS (SELECT 1 FROM whenabouts_jobs WHERE name = jobs.job AND {NOT_ENDED_BY_HAND})"
)
_SUCCESS_SINCE = (
    "SELECT 1 FROM whenabouts_history WHERE job = jobs.job AND at >= last_at "
    "AND outcome = 'succeeded'"
)
_MEASURES = {
    # A retry, a rerun and a manual run are not meant to start at the slot.
    "lateness": ("started_at - slot", "attempt = 1 AND manual = 0 AND started_at IS NOT NULL"),
    "duration": ("finished_at - started_at", "finished_at - started_at IS NOT NULL"),
}


class FailingJob(NamedTuple):
    job: str
    failures: int
    last_at: int
    is_settled: bool
    """Whether an attempt has succeeded since, or the job has been cancelled or removed."""


class Miss(NamedTuple):
    job: str
    last_at: int
    is_settled: bool
    """Whether a replay has succeeded since, or the job has been cancelled or removed."""


class OutcomeCount(NamedTuple):
    outcome: str
    reason: str | None
    records: int


class HistoryStats:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def count_failures(self, since: int) -> int:
        query = f"SELECT count(*) FROM whenabouts_history WHERE {FAILED} AND {NOT_STOPPED}"
        return int(self._sql.value(f"{query} AND at >= ?", [since]))

    def failing_jobs(self, since: int) -> list[FailingJob]:
        """The jobs among the newest failures, but for those that `JobStats.failing` lists."""
        rows = self._sql.rows(
            f"SELECT job, failures, last_at, EXISTS ({_SUCCESS_SINCE}) OR {_IS_ENDED} FROM "
            "(SELECT job, count(*) AS failures, max(at) AS last_at FROM "
            f"(SELECT job, at FROM whenabouts_history WHERE {FAILED} AND {NOT_STOPPED} "
            f"AND at >= ? ORDER BY at DESC LIMIT {_FAILURES_SEARCHED}) AS newest GROUP BY job) "
            "AS jobs WHERE NOT EXISTS "
            f"(SELECT 1 FROM whenabouts_jobs WHERE name = jobs.job AND {LAST_RUN_FAILED}) "
            "ORDER BY failures DESC, job",
            [since],
        )
        return list(map(FailingJob._make, rows))

    def first_failures(self, start: int, end: int, limit: int) -> dict[str, int]:
        """By job, among the first `limit` failures of all jobs, which have their own index."""
        query = (
            "SELECT job, count(*) FROM (SELECT job FROM whenabouts_history "
            f"WHERE {FAILED} AND at >= ? AND at < ? ORDER BY at LIMIT ?) AS failures GROUP BY job"
        )
        return dict(self._sql.rows(query, [start, end, limit]))

    def has_failure(self, job: str, start: int, end: int) -> bool:
        query = (
            f"SELECT 1 FROM whenabouts_history WHERE job = ? AND at >= ? AND at < ? AND {FAILED}"
        )
        return bool(self._sql.value(f"{query} LIMIT 1", [job, start, end]))

    def count_skips(
        self, job: str, start: int, end: int, reasons: Sequence[str], limit: int
    ) -> int:
        """Among the job's first `limit` records from `start` until `end`."""
        query = (
            "SELECT count(*) FROM (SELECT reason FROM whenabouts_history "
            "WHERE job = ? AND at >= ? AND at < ? ORDER BY at LIMIT ?) AS records "
            f"WHERE reason {self._sql.in_list}"
        )
        return int(self._sql.value(query, [job, start, end, limit, self._sql.listed(reasons)]))

    def misses(self, since: int, reasons: Sequence[str]) -> list[Miss]:
        """Each job with such a skip among the newest records, and its last; the latest first."""
        # Unlike a replay, a triggered run has the time of the request as its slot.
        is_replayed = f"EXISTS ({_SUCCESS_SINCE} AND manual = 1 AND slot <= last_slot_missed)"
        rows = self._sql.rows(
            f"SELECT job, last_at, {is_replayed} OR {_IS_ENDED} FROM "
            "(SELECT job, max(at) AS last_at, max(slot) AS last_slot_missed FROM "
            "(SELECT job, at, reason, coalesce(last_slot, slot) AS slot FROM whenabouts_history "
            f"WHERE at >= ? ORDER BY at DESC LIMIT {_RECORDS_SEARCHED}) AS newest "
            f"WHERE reason {self._sql.in_list} GROUP BY job) AS jobs ORDER BY last_at DESC, job",
            [since, self._sql.listed(reasons)],
        )
        return list(map(Miss._make, rows))

    def last_record_before(self, moment: int) -> int:
        """Its id, or 0."""
        found = self._sql.value(
            "SELECT id FROM whenabouts_history WHERE coalesce(finished_at, at) < ? "
            "ORDER BY id DESC LIMIT 1",
            [moment],
        )
        return int(found or 0)

    def records_after(self, last_id: int, limit: int) -> list[int]:
        query = "SELECT id FROM whenabouts_history WHERE id > ? ORDER BY id LIMIT ?"
        return self._sql.column(query, [last_id, limit])

    def records_among(self, ids: Sequence[int]) -> list[int]:
        return [found for (found,) in self._of_records("id", ids)]

    def outcomes(self, ids: Sequence[int]) -> list[OutcomeCount]:
        rows = self._of_records("outcome, reason, count(*)", ids, "GROUP BY outcome, reason")
        return [
            OutcomeCount(as_enum(row.outcome), as_enum(row.reason), row.records)
            for row in map(OutcomeCount._make, rows)
        ]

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
