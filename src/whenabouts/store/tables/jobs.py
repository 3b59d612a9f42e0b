"""The jobs table. The lock on a job's row covers all its live runs."""

import re
import zlib
from collections.abc import Sequence
from itertools import starmap
from typing import Any, NamedTuple

from whenabouts.rules.statuses import Status, as_enum
from whenabouts.store.rows import (
    DELETED,
    JOB_FORMAT,
    PARENT_EVENTS,
    Activity,
    ClaimFilter,
    JobRow,
    Progress,
    folded,
)
from whenabouts.store.sql import OnePlan, Sql
from whenabouts.store.tables.job_stats import LAST_RUN_FAILED
from whenabouts.store.tables.tags import WITH_TAG

_COLUMNS = JobRow.__struct_fields__
_SELECT = f"SELECT {', '.join(_COLUMNS)} FROM whenabouts_jobs"
_INSERTED = [column for column in _COLUMNS if column != "id"]
_UPDATED = [column for column in _INSERTED if column not in ("revision", "name", "folded_name")]
_PROGRESS = [column for column in Progress.__struct_fields__ if column != "id"]
_SKIPPING = f"skips_at IS NOT NULL AND min_format <= {JOB_FORMAT}"
_NEXT_REVISION = "revision = revision + 1"
_LONGEST_SEARCH = 1_000
"""More than any name has, and less than the longest pattern that a database takes."""
_CLOSURE_LOCKS = 64
"""Names share these, since a server has room for only some thousands of locks."""


class NextWake(NamedTuple):
    at: int
    need: str


class _Source(NamedTuple):
    condition: str
    parameters: list[Any]
    due: str
    """The expression for when a job is due."""
    has_one_plan: bool
    """False if the search may start from the jobs' names or from their times."""


def _closure_lock(name: str) -> str:
    return f"closures:{zlib.crc32(name.encode()) % _CLOSURE_LOCKS}"


class JobTable:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def named(self, names: Sequence[str], lock: bool = False) -> list[JobRow]:
        sql = self._sql
        # Without `+ 0`, the database might read every job in order of id, to spare a sort.
        clauses = f"WHERE name {sql.in_list} ORDER BY id + 0 {sql.lock if lock else ''}"
        return self._select(clauses, [sql.listed(names)], has_one_plan=True)

    def with_ids(self, ids: Sequence[int], lock: bool = False) -> list[JobRow]:
        return self._where(f"id {self._sql.in_list}", self._sql.listed(ids), lock)

    def from_source(self, source: str, lock: bool = False) -> list[JobRow]:
        return self._where("source = ?", source, lock)

    def with_tag(self, tag: str, lock: bool = False) -> list[JobRow]:
        return self._where(f"name {WITH_TAG} AND status <> '{DELETED}'", tag, lock)

    def claimed(self) -> list[JobRow]:
        return self._select(f"WHERE activity > 0 AND activity = {Activity.CLAIMED}")

    def revisions(self, ids: Sequence[int]) -> dict[int, int]:
        query = f"SELECT id, revision FROM whenabouts_jobs WHERE id {self._sql.in_list}"
        return dict(self._sql.rows(query, [self._sql.listed(ids)]))

    def lock_revisions(self, ids: Sequence[int]) -> dict[int, int]:
        """Passes over rows that are held."""
        sql = self._sql
        query = f"SELECT id, revision FROM whenabouts_jobs WHERE id {sql.in_list} ORDER BY id"
        return dict(sql.rows(OnePlan(f"{query} {sql.skip_locked}"), [sql.listed(ids)]))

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

    def hold_closures(self, names: Sequence[str]) -> None:
        """Keep these jobs' closures from being freed before the commit. It delays no other add."""
        self._sql.share_names(list(set(map(_closure_lock, names))))

    def lock_unheld_closures(self, names: Sequence[str]) -> list[str]:
        """Those of these jobs for which no open transaction has called `hold_closures`."""
        locked = set(self._sql.try_lock_names(list(set(map(_closure_lock, names)))))
        return [name for name in names if _closure_lock(name) in locked]

    def page(
        self,
        status: str | None,
        search: str | None,
        limit: int,
        offset: int,
        tag: str | None = None,
        failing: bool = False,
    ) -> list[JobRow]:
        """In order of name. A limit of 0 is none."""
        condition, parameters = self._matching(status, search, tag, failing)
        clauses = f"WHERE {condition} ORDER BY name LIMIT ? OFFSET ?"
        return self._select(clauses, [*parameters, limit or 1 << 62, offset])

    def parents_by_child(self, parents: Sequence[str], limit: int) -> dict[str, str]:
        """The first jobs, by name, that follow any of `parents`."""
        query = (
            f"SELECT name, parent FROM whenabouts_jobs WHERE parent {self._sql.in_list} "
            "AND status <> ? ORDER BY name LIMIT ?"
        )
        return dict(self._sql.rows(query, [self._sql.listed(parents), DELETED, limit]))

    def names_starting(self, prefix: str) -> list[str]:
        query = "SELECT name FROM whenabouts_jobs WHERE name BETWEEN ? AND ? ORDER BY name"
        return self._sql.column(query, [prefix, prefix + "\U0010ffff"])

    def count_by_status(self, search: str | None) -> dict[str, int]:
        return self._count_by_status(search, None, ["1 = 1"])[0]

    def count(self, search: str | None, tag: str | None) -> tuple[dict[str, int], dict[str, int]]:
        """By status: the jobs that match, and those of them whose last run failed."""
        matching, failing = self._count_by_status(search, tag, ["1 = 1", LAST_RUN_FAILED])
        return matching, failing

    def _count_by_status(
        self, search: str | None, tag: str | None, tests: Sequence[str]
    ) -> list[dict[str, int]]:
        condition, parameters = self._matching(None, search, tag)
        # One pass with a counter for each: GROUP BY would sort every row.
        counters = ", ".join(
            f"count(*) FILTER (WHERE status = '{status}' AND {test})"
            for test in tests
            for status in Status
        )
        query = f"SELECT {counters} FROM whenabouts_jobs WHERE {condition}"
        counts = iter(self._sql.rows(query, parameters)[0])
        return [{status: next(counts) for status in Status} for _ in tests]

    def lock_due(
        self, claimable: ClaimFilter, now: int, limit: int, offset: int = 0, newest: bool = False
    ) -> list[JobRow]:
        """The longest overdue first, without those that another process is working on."""
        rows, sources = [], self._sources(claimable)
        for condition, parameters, due, has_one_plan in sources:
            rows += self._select(
                f"WHERE {condition} AND {due} <= ? ORDER BY {due} {'DESC' if newest else ''} "
                f"LIMIT ? OFFSET ? {self._sql.skip_locked}",
                [*parameters, now, limit, offset],
                has_one_plan,
            )
        if len(sources) > 1:
            rows.sort(key=lambda row: row.wake_at or 0, reverse=newest)
        return rows[:limit]

    def next_wake(self, claimable: ClaimFilter, after: int = -(1 << 62)) -> NextWake | None:
        """When the next job is due, and what a process needs to run it."""
        found = []
        for condition, parameters, due, has_one_plan in self._sources(claimable):
            query = (
                f"SELECT {due}, need FROM whenabouts_jobs WHERE {condition} "
                f"AND {due} > ? AND {due} <= {1 << 62} ORDER BY {due} LIMIT 1"
            )
            found += self._sql.rows(OnePlan(query) if has_one_plan else query, [*parameters, after])
        return min(map(NextWake._make, found), default=None)

    def schedules_with_calendars(self, queue: str, until: int, among: int, limit: int) -> list[str]:
        """Those of the first `among` jobs that are due by `until`."""
        return self._sql.column(
            "SELECT DISTINCT schedule FROM (SELECT schedule FROM whenabouts_jobs WHERE queue = ? "
            "AND wait_list IS NULL AND wake_at <= ? ORDER BY wake_at LIMIT ?) AS due "
            "WHERE schedule LIKE ? LIMIT ?",
            [queue, until, among, '%"calendar"%', limit],
        )

    def any_under_way(self, claimable: ClaimFilter) -> bool:
        query = "SELECT 1 FROM whenabouts_jobs WHERE activity > 0"
        return any(
            self._sql.rows(f"{query} AND {condition} LIMIT 1", parameters)
            for condition, parameters, *_ in self._sources(claimable)
        )

    def wait_lists(self, queues: Sequence[str]) -> list[str]:
        """The names of those that hold a job of these queues. Each costs two index look-ups."""
        first = "SELECT min(wait_list) FROM whenabouts_jobs WHERE wait_list"
        return self._sql.column(
            f"WITH RECURSIVE lists (found) AS ({first} IS NOT NULL UNION ALL "
            f"SELECT ({first} > found) FROM lists WHERE found IS NOT NULL) "
            "SELECT found FROM lists WHERE EXISTS (SELECT 1 FROM whenabouts_jobs "
            f"WHERE wait_list = found AND queue {self._sql.in_list}) "
            # Asked here to spare each tick a statement.
            f"UNION ALL SELECT '{PARENT_EVENTS}' "
            "WHERE EXISTS (SELECT 1 FROM whenabouts_parent_events)",
            [self._sql.listed(queues)],
        )

    def lock_skipping(
        self, queue: str, now: int, limit: int, tags: Sequence[str] = ()
    ) -> list[JobRow]:
        """Paused and absent jobs with slots that are due to be recorded as skipped."""
        served, tag_values = self._served(tags)
        return self._select(
            f"WHERE {served} AND {_SKIPPING} AND skips_at <= ? "
            f"ORDER BY skips_at LIMIT ? {self._sql.skip_locked}",
            [queue, *tag_values, now, limit],
        )

    def next_skip(self, queues: Sequence[str], tags: Sequence[str] = ()) -> int | None:
        served, tag_values = self._served(tags)
        query = (
            f"SELECT skips_at FROM whenabouts_jobs WHERE {served} AND {_SKIPPING} "
            "ORDER BY skips_at LIMIT 1"
        )
        return min(
            (at for queue in queues for at in self._sql.column(query, [queue, *tag_values])),
            default=None,
        )

    def wake_absent(self) -> None:
        """Have each absent job's next slot judged when it is due, since an absence has gone.

        A locked job is passed over. The thread that records skips fires its slot instead.
        """
        self._sql.run(
            "UPDATE whenabouts_jobs SET wake_at = skips_at WHERE id IN (SELECT id FROM "
            "whenabouts_jobs WHERE skips_at IS NOT NULL AND status = 'active' "
            f"AND wait_list IS NULL ORDER BY id + 0 {self._sql.skip_locked})"
        )

    def needs(self, queues: Sequence[str], limit: int) -> list[str]:
        query = (
            f"SELECT DISTINCT need FROM whenabouts_jobs WHERE +min_format <= {JOB_FORMAT} "
            f"AND queue || '' {self._sql.in_list} AND wake_at IS NOT NULL LIMIT ?"
        )
        return self._sql.column(query, [self._sql.listed(queues), limit])

    def insert(self, rows: Sequence[JobRow]) -> set[str]:
        """Returns the names that another transaction added first, whose rows are left out."""
        for row in rows:
            row.folded_name = folded(row.name)
        return self._sql.insert_new("whenabouts_jobs", _INSERTED, rows)

    def save_progress(self, progress: Sequence[Progress]) -> None:
        self._sql.update("whenabouts_jobs", _PROGRESS, progress, _NEXT_REVISION)

    def save_wakes(self, changes: Sequence[Progress]) -> None:
        """Only the columns that change when a slot fires."""
        columns = ("wake_at", "activity", "state")
        self._sql.update("whenabouts_jobs", columns, changes, _NEXT_REVISION)

    def save_runs(self, changes: Sequence[Progress]) -> None:
        """Only `activity` and `state`, so that the indexes on other columns are left alone."""
        self._sql.update("whenabouts_jobs", ("activity", "state"), changes, _NEXT_REVISION)

    def save_whole(self, rows: Sequence[JobRow]) -> None:
        self._sql.update("whenabouts_jobs", _UPDATED, rows, _NEXT_REVISION)

    def delete(self, ids: Sequence[int]) -> None:
        sql = self._sql
        sql.run(
            "DELETE FROM whenabouts_tags WHERE job IN "
            f"(SELECT name FROM whenabouts_jobs WHERE id {sql.in_list})",
            [sql.listed(ids)],
        )
        sql.run(f"DELETE FROM whenabouts_jobs WHERE id {sql.in_list}", [sql.listed(ids)])

    def _matching(
        self, status: str | None, search: str | None, tag: str | None = None, failing: bool = False
    ) -> tuple[str, list[Any]]:
        condition, parameters = ("status = ?", [status]) if status else ("status <> ?", [DELETED])
        if search:
            text = search[:_LONGEST_SEARCH].encode(errors="replace").decode().casefold()
            escaped = re.sub("[!%_]", r"!\g<0>", text.replace("\0", "\ufffd"))
            condition += " AND coalesce(folded_name, name) LIKE ? ESCAPE '!'"
            parameters.append(f"%{escaped}%")
        if tag is not None:
            condition += f" AND name {WITH_TAG}"
            parameters.append(tag)
        if failing:
            condition += f" AND {LAST_RUN_FAILED}"
        return condition, parameters

    def _sources(self, claimable: ClaimFilter) -> list[_Source]:
        """One for each stretch of an index that holds jobs for this process."""
        sql = self._sql
        places: list[tuple[str, list[Any]]] = [("wait_list IS NULL", [])]
        due = "wake_at"
        if claimable.only_job is not None:
            # A timer's process has no thread for skips, so its ticks record them.
            places = [("name = ?", [claimable.only_job])]
            due = "coalesce(skips_at, wake_at)"
        for name, only_jobs in claimable.wait_lists:
            if only_jobs is None:
                places.append(("wait_list = ?", [name]))
            else:
                # The concatenation makes the database look up the names, not scan the list.
                places.append(
                    (f"wait_list || '' = ? AND name {sql.in_list}", [name, sql.listed(only_jobs)])
                )
        if claimable.unmet_needs:
            unmet = sql.listed(claimable.unmet_needs)
            places = [
                (f"{place} AND NOT (need {sql.in_list})", [*values, unmet])
                for place, values in places
            ]
        served, tag_values = self._served(claimable.tags)
        has_names = claimable.only_job is not None or any(
            wait_list.only_jobs is not None for wait_list in claimable.wait_lists
        )
        return [
            _Source(
                f"{served} AND min_format <= {JOB_FORMAT} AND {place}",
                [queue, *tag_values, *values],
                due,
                not (has_names or claimable.tags),
            )
            for queue in claimable.queues
            for place, values in places
        ]

    def _served(self, tags: Sequence[str]) -> tuple[str, list[Any]]:
        """A condition for a process's jobs in one queue, and its parameters after the queue."""
        if not tags:
            return "queue = ?", []
        # The concatenation makes the database start from the tags, not scan the whole queue.
        tagged = f"SELECT job FROM whenabouts_tags WHERE tag {self._sql.in_list}"
        return f"queue || '' = ? AND name {self._sql.in_query.format(tagged)}", [
            self._sql.listed(tags)
        ]

    def _where(self, condition: str, parameter: Any, lock: bool) -> list[JobRow]:
        # One order for every locker, so that two cannot wait for each other.
        locking = self._sql.lock if lock else ""
        return self._select(f"WHERE {condition} ORDER BY id {locking}", [parameter])

    def _select(
        self, clauses: str, parameters: Sequence[Any] = (), has_one_plan: bool = False
    ) -> list[JobRow]:
        query = f"{_SELECT} {clauses}"
        found = self._sql.rows(OnePlan(query) if has_one_plan else query, parameters)
        rows = list(starmap(JobRow, found))
        for row in rows:
            row.status = as_enum(row.status)
            row.reason = row.reason and as_enum(row.reason)
        return rows
