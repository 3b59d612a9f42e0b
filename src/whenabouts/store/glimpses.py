"""Looks at history that read a limited number of rows, however many there are."""

from whenabouts.store.rows import HistoryRow
from whenabouts.store.sql import Sql

_WITHOUT_OUTPUT = ", ".join("NULL" if name == "output" else name for name in HistoryRow._fields)


def oldest_records(sql: Sql, job: str, start: int, end: int, limit: int) -> list[HistoryRow]:
    """The job's first records from `start` until `end`, without their output."""
    query = (
        f"SELECT {_WITHOUT_OUTPUT} FROM whenabouts_history "
        "WHERE job = ? AND at >= ? AND at < ? ORDER BY at, id LIMIT ?"
    )
    return list(map(HistoryRow._make, sql.rows(query, [job, start, end, limit])))


def failures_by_job(sql: Sql, start: int, end: int, limit: int) -> dict[str, int]:
    """Counted among the first `limit` failures of all jobs, which have an index of their own."""
    query = (
        "SELECT job, count(*) FROM (SELECT job FROM whenabouts_history "
        "WHERE outcome IN ('failed', 'timed_out', 'interrupted') AND at >= ? AND at < ? "
        "ORDER BY at LIMIT ?) AS failures GROUP BY job"
    )
    return dict(sql.rows(query, [start, end, limit]))
