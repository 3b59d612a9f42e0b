"""The history table: a row for each finished attempt and each skip."""

from collections.abc import Sequence
from itertools import starmap
from typing import Any

from whenabouts.rules.statuses import as_enum
from whenabouts.store.rows import HistoryRow
from whenabouts.store.sql import Sql

_COLUMNS = HistoryRow.__struct_fields__
_SELECT = f"SELECT {', '.join(_COLUMNS)} FROM whenabouts_history"
_NEWEST_FIRST = "ORDER BY at DESC, id DESC"
_WITHOUT_OUTPUT = ", ".join("NULL" if name == "output" else name for name in _COLUMNS)
FAILED = "outcome IN ('failed', 'timed_out', 'interrupted')"


class HistoryTable:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def add(self, rows: Sequence[HistoryRow]) -> None:
        self._sql.insert("whenabouts_history", _COLUMNS, rows)

    def extend_skip(self, row: HistoryRow, previous_at: int) -> bool:
        """Stretch the skip record at `previous_at` to the end of `row`, if it is still there."""
        return bool(
            self._sql.run(
                "UPDATE whenabouts_history SET at = ?, last_slot = ?, finished_at = ? "
                "WHERE job = ? AND at = ? AND key = ? AND outcome = 'skipped' AND manual = 0",
                [row.at, row.last_slot, row.finished_at, row.job, previous_at, row.key],
            )
        )

    def newest(
        self, job: str | None, failed: bool = False, since: int | None = None, limit: int = 0
    ) -> list[HistoryRow]:
        """A limit of 0 is none."""
        tests = {"job = ?": job, "at >= ?": since}
        given = {test: value for test, value in tests.items() if value is not None}
        condition = " AND ".join([*given, FAILED if failed else "1 = 1"])
        return self._select(condition, list(given.values()), limit)

    def oldest(self, job: str, start: int, end: int, limit: int) -> list[HistoryRow]:
        """The job's first records from `start` until `end`, without their output."""
        query = (
            f"SELECT {_WITHOUT_OUTPUT} FROM whenabouts_history "
            "WHERE job = ? AND at >= ? AND at < ? ORDER BY at, id LIMIT ?"
        )
        return self._rows(query, [job, start, end, limit])

    def results(self, job: str, limit: int) -> list[HistoryRow]:
        """The job's newest records, without their output."""
        query = f"SELECT {_WITHOUT_OUTPUT} FROM whenabouts_history WHERE job = ?"
        return self._rows(f"{query} {_NEWEST_FIRST} LIMIT ?", [job, limit])

    def last_with_output(self, job: str, newest: int) -> HistoryRow | None:
        """Looks only at the job's `newest` latest records."""
        since = self._nth_newest_at(job, newest) or 0
        rows = self._select("job = ? AND at >= ? AND output <> ''", [job, since], 1)
        return rows[0] if rows else None

    def failures_at(self, job: str, at: int) -> list[HistoryRow]:
        return self._select(f"job = ? AND at = ? AND {FAILED}", [job, at], 1)

    def skips_at(self, job: str, at: int, reasons: Sequence[str]) -> list[HistoryRow]:
        query = f"{_SELECT} WHERE job = ? AND at = ? AND reason {self._sql.in_list} LIMIT 1"
        return self._rows(query, [job, at, self._sql.listed(reasons)])

    def with_key(self, job: str, key: str, since: int | None = None) -> list[HistoryRow]:
        return self._select("job = ? AND at >= ? AND key = ?", [job, since or 0, key], 0)

    def of_slots(self, job: str, first: int, last: int, limit: int = 0) -> list[HistoryRow]:
        """The records of the slots from `first` to `last`. None is placed before its slot."""
        condition = "job = ? AND at >= ? AND slot <= ? AND coalesce(last_slot, slot) >= ?"
        return self._select(condition, [job, first, last, first], limit)

    def jobs_with_more_than(self, count: int) -> list[str]:
        query = "SELECT job FROM whenabouts_history GROUP BY job HAVING count(*) > ?"
        return self._sql.column(query, [count])

    def prune(self, job: str, before: int, spare_newest: int, limit: int) -> int:
        """Delete up to `limit` of the job's records from before `before`."""
        oldest_spared = self._nth_newest_at(job, spare_newest)
        if oldest_spared is None:
            return 0
        return self._sql.run(
            "DELETE FROM whenabouts_history WHERE id IN "
            "(SELECT id FROM whenabouts_history WHERE job = ? AND at < ? ORDER BY at LIMIT ?)",
            [job, min(before, oldest_spared), limit],
        )

    def _nth_newest_at(self, job: str, number: int) -> int | None:
        query = "SELECT at FROM whenabouts_history WHERE job = ? ORDER BY at DESC LIMIT 1 OFFSET ?"
        at: int | None = self._sql.value(query, [job, number - 1])
        return at

    def _select(self, condition: str, parameters: list[Any], limit: int) -> list[HistoryRow]:
        query = f"{_SELECT} WHERE {condition} {_NEWEST_FIRST} LIMIT ?"
        return self._rows(query, [*parameters, limit or 1 << 62])

    def _rows(self, query: str, parameters: list[Any]) -> list[HistoryRow]:
        rows = list(starmap(HistoryRow, self._sql.rows(query, parameters)))
        for row in rows:
            row.outcome, row.reason = as_enum(row.outcome), as_enum(row.reason)
        return rows
