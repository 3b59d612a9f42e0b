"""The jobs table. A job's live runs are part of its row, so one lock covers them all."""

from collections.abc import Sequence
from itertools import starmap
from typing import Any, NamedTuple

from whenabouts.rules.statuses import Status, as_enum
from whenabouts.store.rows import DELETED, JOB_FORMAT, Activity, ClaimFilter, JobRow, Progress
from whenabouts.store.search import name_holds
from whenabouts.store.sql import Sql

_COLUMNS = JobRow.__struct_fields__
_SELECT = f"SELECT {', '.join(_COLUMNS)} FROM whenabouts_jobs"
_INSERTED = [column for column in _COLUMNS if column != "id"]
_UPDATED = [column for column in _INSERTED if column != "revision"]
_PROGRESS = [column for column in Progress.__struct_fields__ if column != "id"]
_ACTIVITIES = {activity.value: activity for activity in Activity}


class NextWake(NamedTuple):
    at: int
    need: str


class JobTable:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def named(self, names: Sequence[str], lock: bool = False) -> list[JobRow]:
        return self._where(f"name {self._sql.in_list}", self._sql.listed(names), lock)

    def with_ids(self, ids: Sequence[int], lock: bool = False) -> list[JobRow]:
        return self._where(f"id {self._sql.in_list}", self._sql.listed(ids), lock)

    def from_source(self, source: str, lock: bool = False) -> list[JobRow]:
        return self._where("source = ?", source, lock)

    def claimed(self) -> list[JobRow]:
        return self._select(f"WHERE activity > 0 AND activity = {Activity.CLAIMED}")

    def lock_revisions(self, ids: Sequence[int]) -> dict[int, int]:
        sql = self._sql
        query = f"SELECT id, revision FROM whenabouts_jobs WHERE id {sql.in_list} ORDER BY id"
        return dict(sql.rows(f"{query} {sql.lock}", [sql.listed(ids)]))

    def lock_available(self, ids: Sequence[int]) -> list[JobRow]:
        """Passes over rows that are held: waiting while holding others could deadlock."""
        sql = self._sql
        clauses = f"WHERE id {sql.in_list} ORDER BY id {sql.skip_locked}"
        return self._select(clauses, [sql.listed(ids)])

    def lock_together(self, names: Sequence[str], source: str | None) -> None:
        """Before work in several steps, which would otherwise take its locks out of order."""
        sql = self._sql
        if sql.lock:
            sql.run(
                "SELECT 1 FROM whenabouts_jobs WHERE id IN ("
                f"SELECT id FROM whenabouts_jobs WHERE name {sql.in_list} UNION "
                f"SELECT id FROM whenabouts_jobs WHERE source = ?) ORDER BY id {sql.lock}",
                [sql.listed(names), source],
            )

    def page(self, status: str | None, search: str | None, limit: int, offset: int) -> list[JobRow]:
        """In order of name. A limit of 0 is none."""
        condition, parameters = self._matching(status, search)
        clauses = f"WHERE {condition} ORDER BY name LIMIT ? OFFSET ?"
        return self._select(clauses, [*parameters, limit or 1 << 62, offset])

    def names_starting(self, prefix: str) -> list[str]:
        query = "SELECT name FROM whenabouts_jobs WHERE name BETWEEN ? AND ? ORDER BY name"
        return self._sql.column(query, [prefix, prefix + "\U0010ffff"])

    def count_by_status(self, search: str | None) -> dict[str, int]:
        condition, parameters = self._matching(None, search)
        # One pass with three counters: GROUP BY would sort every row.
        counts = ", ".join(f"count(*) FILTER (WHERE status = '{each}')" for each in Status)
        query = f"SELECT {counts} FROM whenabouts_jobs WHERE {condition}"
        return dict(zip(Status, self._sql.rows(query, parameters)[0], strict=True))

    def lock_due(
        self, claimable: ClaimFilter, now: int, limit: int, offset: int = 0
    ) -> list[JobRow]:
        """The longest overdue first, without those that another process is working on."""
        rows = []
        for queue in claimable.queues:
            condition, parameters = self._within(claimable, queue)
            rows += self._select(
                f"WHERE {condition} AND wake_at <= ? ORDER BY wake_at LIMIT ? OFFSET ? "
                + self._sql.skip_locked,
                [*parameters, now, limit, offset],
            )
        if len(claimable.queues) > 1:
            rows.sort(key=lambda row: row.wake_at or 0)
        return rows[:limit]

    def next_wake(self, claimable: ClaimFilter) -> NextWake | None:
        """When the next job is due, and what a process needs to run it."""
        found = []
        for queue in claimable.queues:
            condition, parameters = self._within(claimable, queue)
            found += self._sql.rows(
                f"SELECT wake_at, need FROM whenabouts_jobs WHERE {condition} "
                f"AND wake_at <= {1 << 62} ORDER BY wake_at LIMIT 1",
                parameters,
            )
        return min(map(NextWake._make, found), default=None)

    def any_under_way(self, claimable: ClaimFilter) -> bool:
        for queue in claimable.queues:
            condition, parameters = self._within(claimable, queue)
            query = f"SELECT 1 FROM whenabouts_jobs WHERE activity > 0 AND {condition} LIMIT 1"
            if self._sql.rows(query, parameters):
                return True
        return False

    def needs(self, queues: Sequence[str], limit: int) -> list[str]:
        query = (
            f"SELECT DISTINCT need FROM whenabouts_jobs WHERE +format <= {JOB_FORMAT} "
            f"AND queue || '' {self._sql.in_list} AND wake_at IS NOT NULL LIMIT ?"
        )
        return self._sql.column(query, [self._sql.listed(queues), limit])

    def insert(self, rows: Sequence[JobRow]) -> None:
        self._sql.insert("whenabouts_jobs", _INSERTED, rows)

    def save_progress(self, progress: Sequence[Progress]) -> None:
        self._sql.update_jobs(_PROGRESS, progress)

    def save_runs(self, changes: Sequence[Progress]) -> None:
        """Only `activity` and `state`, so that the indexes on other columns are left alone."""
        self._sql.update_jobs(("activity", "state"), changes)

    def save_whole(self, rows: Sequence[JobRow]) -> None:
        self._sql.update_jobs(_UPDATED, rows)

    def delete(self, ids: Sequence[int]) -> None:
        sql = self._sql
        sql.run(f"DELETE FROM whenabouts_jobs WHERE id {sql.in_list}", [sql.listed(ids)])

    def _matching(self, status: str | None, search: str | None) -> tuple[str, list[Any]]:
        condition, parameters = ("status = ?", [status]) if status else ("status <> ?", [DELETED])
        if search:
            test, pattern = name_holds(self._sql, search)
            condition += f" AND {test}"
            parameters.append(pattern)
        return condition, parameters

    def _within(self, claimable: ClaimFilter, queue: str) -> tuple[str, list[Any]]:
        condition = f"queue = ? AND format <= {JOB_FORMAT}"
        parameters: list[Any] = [queue]
        if claimable.unmet_needs:
            condition += f" AND NOT (need {self._sql.in_list})"
            parameters.append(self._sql.listed(claimable.unmet_needs))
        if claimable.only_job is not None:
            condition += " AND name = ?"
            parameters.append(claimable.only_job)
        return condition, parameters

    def _where(self, condition: str, parameter: Any, lock: bool) -> list[JobRow]:
        # One order for every locker, so that two cannot wait for each other.
        locking = self._sql.lock if lock else ""
        return self._select(f"WHERE {condition} ORDER BY id {locking}", [parameter])

    def _select(self, clauses: str, parameters: Sequence[Any] = ()) -> list[JobRow]:
        rows = list(starmap(JobRow, self._sql.rows(f"{_SELECT} {clauses}", parameters)))
        for row in rows:
            row.status = as_enum(row.status)
            row.reason = row.reason and as_enum(row.reason)
            row.activity = _ACTIVITIES.get(row.activity, row.activity)
        return rows
