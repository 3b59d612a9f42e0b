"""What was written by a clock that was ahead: finding it, and rewriting it."""

from collections.abc import Sequence
from typing import NamedTuple

from whenabouts.store.rows import JOB_FORMAT, HistoryRow
from whenabouts.store.sql import Sql

_COLUMNS = HistoryRow.__struct_fields__


class RecordTimes(NamedTuple):
    id: int
    at: int
    slot: int
    last_slot: int | None
    started_at: int | None
    finished_at: int | None


class FutureDates:
    """Each method concerns the rows that were written after `limit`."""

    def __init__(self, sql: Sql, limit: int) -> None:
        self._sql = sql
        self._limit = limit

    def latest_record(self) -> int | None:
        # `at` has the index, but alone it proves nothing: a check-out can be skipped in advance.
        query = "SELECT finished_at FROM whenabouts_history WHERE at > ? AND finished_at > ?"
        found: int | None = self._sql.value(f"{query} ORDER BY at DESC LIMIT 1", [self._limit] * 2)
        return found

    def latest_process(self) -> int | None:
        return self._latest("seen_at", "whenabouts_processes", "1 = 1")

    def latest_declaration(self) -> int | None:
        readable = f"status = 'active' AND min_format <= {JOB_FORMAT}"
        return self._latest("created_at", "whenabouts_jobs", readable)

    def record_ids(self) -> list[int]:
        query = "SELECT id FROM whenabouts_history WHERE finished_at > ?"
        return self._sql.column(query, [self._limit])

    def records(self, ids: Sequence[int]) -> dict[int, HistoryRow]:
        sql = self._sql
        rows = sql.rows(
            f"SELECT id, {', '.join(_COLUMNS)} FROM whenabouts_history "
            f"WHERE id {sql.in_list} AND finished_at > ?",
            [sql.listed(ids), self._limit],
        )
        return {record_id: HistoryRow(*columns) for record_id, *columns in rows}

    def save_times(self, records: Sequence[RecordTimes]) -> None:
        self._sql.update("whenabouts_history", RecordTimes._fields[1:], records)

    def delete_records(self, ids: Sequence[int]) -> None:
        sql = self._sql
        sql.run(f"DELETE FROM whenabouts_history WHERE id {sql.in_list}", [sql.listed(ids)])

    def redate_processes(self, now: int) -> int:
        """Each keeps the length of its lease, so one that has died is soon known to be dead."""
        return self._sql.run(
            "UPDATE whenabouts_processes SET expires_at = expires_at - seen_at + ?, seen_at = ?, "
            "started_at = CASE WHEN started_at > ? THEN ? ELSE started_at END WHERE seen_at > ?",
            [now, now, now, now, self._limit],
        )

    def _latest(self, column: str, table: str, condition: str) -> int | None:
        query = f"SELECT max({column}) FROM {table} WHERE {column} > ? AND {condition}"
        found = self._sql.value(query, [self._limit])
        return found if isinstance(found, int) else None  # A damaged row may hold text.
