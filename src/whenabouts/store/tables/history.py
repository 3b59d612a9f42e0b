"""The history table: a row for each finished attempt and each skip."""

from collections.abc import Sequence
from itertools import chain, starmap
from typing import Any, NamedTuple

from whenabouts.rules.statuses import MISSES, STOPPED, as_enum
from whenabouts.store.rows import HistoryRow
from whenabouts.store.sql import Sql
from whenabouts.store.tables.tags import WITH_TAG

_COLUMNS = HistoryRow.__struct_fields__
_SELECT = f"SELECT {', '.join(_COLUMNS)} FROM whenabouts_history"
# An old SQLite takes 999 parameters at most.
_KEYS_A_STATEMENT = 333
_NEWEST_FIRST = "ORDER BY at DESC, id DESC"
WITHOUT_OUTPUT = ", ".join("NULL" if name in ("output", "result") else name for name in _COLUMNS)
# SQLite uses the index of failures only for a condition that is spelled as the index's is.
FAILED = "(outcome = 'failed' OR outcome = 'timed_out' OR outcome = 'interrupted')"
NOT_STOPPED = f"coalesce(reason, '') <> '{STOPPED}'"


class SkipExtension(NamedTuple):
    """The new end of a record that stands for several skipped slots."""

    id: int
    at: int
    last_slot: int | None
    finished_at: int | None


class Cursor(NamedTuple):
    """A record's place in the order of history."""

    at: int
    id: int


class HistoryTable:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def add(self, rows: Sequence[HistoryRow]) -> None:
        self._sql.insert("whenabouts_history", _COLUMNS, rows)

    def extend_skips(self, extensions: Sequence[SkipExtension]) -> None:
        self._sql.update("whenabouts_history", ("at", "last_slot", "finished_at"), extensions)

    def with_keys(self, wanted: Sequence[tuple[str, str, int]]) -> dict[int, HistoryRow]:
        """By id, oldest first: the records with each job and key, from each instant on."""
        found = {}
        for start in range(0, len(wanted), _KEYS_A_STATEMENT):
            some = wanted[start : start + _KEYS_A_STATEMENT]
            values = ", ".join(
                ["(CAST(? AS TEXT), CAST(? AS TEXT), CAST(? AS BIGINT))"] * len(some)
            )
            rows = self._sql.rows(
                f"SELECT id, {', '.join(_COLUMNS)} FROM (VALUES {values}) AS wanted CROSS JOIN "
                "whenabouts_history WHERE job = column1 AND key = column2 AND at >= column3 "
                "ORDER BY at, id",
                list(chain(*some)),
            )
            found.update({record_id: history_row(*columns) for record_id, *columns in rows})
        return found

    def newest(
        self, job: str | None, failed: bool = False, since: int | None = None, limit: int = 0
    ) -> list[HistoryRow]:
        """A limit of 0 is none."""
        return self._select(*_matching(job, failed, since), limit)

    def page(
        self,
        job: str | None,
        failed: bool,
        since: int | None,
        before: Cursor | None,
        limit: int,
        tag: str | None = None,
    ) -> dict[Cursor, HistoryRow]:
        """Like `newest`, from where an earlier page ended."""
        condition, parameters = _matching(job, failed, since, tag)
        if before:
            condition += " AND at <= ? AND (at < ? OR id < ?)"
            parameters += [before.at, before.at, before.id]
        rows = self._sql.rows(
            f"SELECT at, id, {', '.join(_COLUMNS)} FROM whenabouts_history "
            f"WHERE {condition} {_NEWEST_FIRST} LIMIT ?",
            [*parameters, limit],
        )
        return {Cursor(at, record_id): history_row(*columns) for at, record_id, *columns in rows}

    def count(
        self, job: str | None, failed: bool, since: int | None, limit: int, tag: str | None = None
    ) -> int:
        """How many records `newest` would give."""
        condition, parameters = _matching(job, failed, since, tag)
        query = f"SELECT count(*) FROM (SELECT 1 FROM whenabouts_history WHERE {condition} LIMIT ?)"
        return int(self._sql.value(f"{query} AS found", [*parameters, limit or 1 << 62]))

    def oldest(self, job: str, start: int, end: int, limit: int) -> list[HistoryRow]:
        """The job's first records from `start` until `end`, without their output."""
        query = (
            f"SELECT {WITHOUT_OUTPUT} FROM whenabouts_history "
            "WHERE job = ? AND at >= ? AND at < ? ORDER BY at, id LIMIT ?"
        )
        return self._rows(query, [job, start, end, limit])

    def results(self, job: str, limit: int) -> list[HistoryRow]:
        """The job's newest records, without their output."""
        query = f"SELECT {WITHOUT_OUTPUT} FROM whenabouts_history WHERE job = ?"
        return self._rows(f"{query} {_NEWEST_FIRST} LIMIT ?", [job, limit])

    def failed_or_missed(self, job: str, since: int, limit: int) -> list[HistoryRow]:
        """The newest first, without their output."""
        query = (
            f"SELECT {WITHOUT_OUTPUT} FROM whenabouts_history WHERE job = ? AND at >= ? "
            f"AND ({FAILED} AND {NOT_STOPPED} OR reason {self._sql.in_list}) "
            f"{_NEWEST_FIRST} LIMIT ?"
        )
        return self._rows(query, [job, since, self._sql.listed(MISSES), limit])

    def succeeded_keys(self, job: str, since: int, among: Sequence[str]) -> list[str]:
        return self._sql.column(
            "SELECT key FROM whenabouts_history WHERE job = ? AND at >= ? "
            f"AND outcome = 'succeeded' AND key {self._sql.in_list}",
            [job, since, self._sql.listed(among)],
        )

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

    def attempts(self, job: str, since: int, first: int, last: int) -> list[Any]:
        """Key, slot, kind, number and success of each attempt at the slots in a range."""
        return self._sql.rows(
            "SELECT key, slot, kind, attempt, outcome = 'succeeded' FROM whenabouts_history "
            "WHERE job = ? AND at >= ? AND slot BETWEEN ? AND ? AND started_at IS NOT NULL",
            [job, since, first, last],
        )

    def jobs_with_more_than(self, count: int) -> list[str]:
        query = "SELECT job FROM whenabouts_history GROUP BY job HAVING count(*) > ?"
        return self._sql.column(query, [count])

    def prune(self, job: str, before: int, spare_newest: int, limit: int) -> int:
        """Delete up to `limit` of the job's records from before `before`."""
        oldest_spared = self.nth_newest_at(job, spare_newest)
        if oldest_spared is None:
            return 0
        return self._sql.run(
            "DELETE FROM whenabouts_history WHERE id IN "
            "(SELECT id FROM whenabouts_history WHERE job = ? AND at < ? ORDER BY at LIMIT ?)",
            [job, min(before, oldest_spared), limit],
        )

    def erase(self, jobs: Sequence[str]) -> None:
        sql = self._sql
        sql.run(f"DELETE FROM whenabouts_history WHERE job {sql.in_list}", [sql.listed(jobs)])

    def nth_newest_at(self, job: str, number: int) -> int | None:
        query = "SELECT at FROM whenabouts_history WHERE job = ? ORDER BY at DESC LIMIT 1 OFFSET ?"
        at: int | None = self._sql.value(query, [job, number - 1])
        return at

    def _select(self, condition: str, parameters: list[Any], limit: int) -> list[HistoryRow]:
        query = f"{_SELECT} WHERE {condition} {_NEWEST_FIRST} LIMIT ?"
        return self._rows(query, [*parameters, limit or 1 << 62])

    def _rows(self, query: str, parameters: list[Any]) -> list[HistoryRow]:
        return list(starmap(history_row, self._sql.rows(query, parameters)))


def _matching(
    job: str | None, failed: bool, since: int | None, tag: str | None = None
) -> tuple[str, list[Any]]:
    tests = {"job = ?": job, f"job {WITH_TAG}": tag, "at >= ?": since}
    given = {test: value for test, value in tests.items() if value is not None}
    return " AND ".join([*given, FAILED if failed else "1 = 1"]), list(given.values())


def history_row(*columns: Any) -> HistoryRow:
    row = HistoryRow(*columns)
    row.outcome, row.reason = as_enum(row.outcome), as_enum(row.reason)
    return row
