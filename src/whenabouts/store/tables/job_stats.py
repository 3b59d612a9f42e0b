"""Counts and samples of the jobs that are not over, which stay quick in a large store."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from whenabouts.rules.instants import MINUTE
from whenabouts.store.rows import GROUPS, JOB_FORMAT, Activity
from whenabouts.store.sql import Sql

OVERDUE_AFTER = MINUTE
"""How long a due job may wait before that is reported as a problem."""
_LIVE = "FROM whenabouts_jobs WHERE status IN ('active', 'paused')"
# Waiting for a group is planned, however long it takes.
_NOT_WAITING_FOR_GROUP = f"coalesce(wait_list, '') <> '{GROUPS}'"
NOT_ENDED_BY_HAND = "status <> 'deleted' AND coalesce(reason, '') NOT IN ('cancelled', 'removed')"
LAST_RUN_FAILED = f"failed_slots IS NOT NULL AND {NOT_ENDED_BY_HAND}"


class JobCount(NamedTuple):
    jobs: int
    name: str
    """Of one of them."""


class Backlog(NamedTuple):
    jobs: int
    since: int | None


class SharedColumns(NamedTuple):
    """Jobs that are alike in the columns that were asked for. The other columns are empty."""

    name: str
    jobs: int
    schedule: str = ""
    policy: str = ""
    action: str = ""
    queue: str = ""
    need: str = ""
    min_format: int = 0
    corrupt: bool = False
    overdue: bool = False


class JobStats:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def total(self) -> int:
        return self._count("1 = 1", []).jobs

    def ids(self) -> list[int]:
        """Of completed jobs too."""
        return self._sql.column("SELECT id FROM whenabouts_jobs ORDER BY id")

    def any_active(self) -> bool:
        return bool(self._sql.rows("SELECT 1 FROM whenabouts_jobs WHERE status = 'active' LIMIT 1"))

    def count_failing(self) -> int:
        """The jobs whose last run failed. A completed one counts, unless a person ended it."""
        return int(self._sql.value(f"SELECT count(*) FROM whenabouts_jobs WHERE {LAST_RUN_FAILED}"))

    def failing_among(self, names: Sequence[str]) -> list[str]:
        sql, query = self._sql, f"SELECT name FROM whenabouts_jobs WHERE {LAST_RUN_FAILED}"
        return sql.column(f"{query} AND name {sql.in_list}", [sql.listed(names)])

    def failing(self, limit: int, offset: int) -> list[tuple[str, int]]:
        """A page of them by name, each with how many runs in a row have failed."""
        query = f"SELECT name, failed_slots FROM whenabouts_jobs WHERE {LAST_RUN_FAILED}"
        return self._sql.rows(f"{query} ORDER BY name LIMIT ? OFFSET ?", [limit, offset])

    def corrupt(self) -> JobCount:
        return self._count("reason = 'corrupt'", [])

    def newer(self) -> JobCount:
        return self._count("min_format > ?", [JOB_FORMAT])

    def overdue(self, before: int) -> JobCount:
        return self._count("status = 'active' AND wake_at < ?", [before])

    def running(self) -> int:
        query = "SELECT count(*) FROM whenabouts_jobs WHERE activity > 0"
        return int(self._sql.value(f"{query} AND activity = {Activity.CLAIMED}"))

    def due(self, now: int) -> Backlog:
        """How many await a scheduler, and since when the first has."""
        query = "SELECT count(*), min(wake_at) FROM whenabouts_jobs WHERE wake_at <= ?"
        return Backlog._make(self._sql.rows(f"{query} AND {_NOT_WAITING_FOR_GROUP}", [now])[0])

    def possibly_stuck(
        self, served: Sequence[str], unmet: Sequence[str], due_before: int
    ) -> list[SharedColumns]:
        """Jobs that are corrupt, overdue or newer, or that a live process may be unable to run."""
        sql = self._sql
        return self._grouped(
            ["queue", "need", "min_format", "corrupt", "overdue"],
            "FROM ("
            "SELECT name, queue, need, min_format, coalesce(reason, '') = 'corrupt' AS corrupt, "
            f"status = 'active' AND {_NOT_WAITING_FOR_GROUP} "
            "AND coalesce(wake_at, ?) < ? AS overdue "
            "FROM whenabouts_jobs WHERE status = 'active' OR reason = 'corrupt') AS jobs "
            f"WHERE corrupt OR overdue OR min_format > {JOB_FORMAT} "
            f"OR NOT (queue {sql.in_list}) OR need {sql.in_list}",
            "min(name)",
            [due_before, due_before, sql.listed(served), sql.listed(unmet)],
        )

    def groups(self, columns: Sequence[str], limit: int) -> list[SharedColumns]:
        """The largest first."""
        source = f"{_LIVE} AND min_format <= {JOB_FORMAT}"
        return self._grouped(columns, source, "count(*) DESC, min(name) LIMIT ?", [limit])

    def _grouped(
        self, columns: Sequence[str], source: str, order: str, parameters: list[Any]
    ) -> list[SharedColumns]:
        shared, fields = ", ".join(columns), ["name", "jobs", *columns]
        query = f"SELECT min(name), count(*), {shared} {source} GROUP BY {shared} ORDER BY {order}"
        rows = self._sql.rows(query, parameters)
        return [SharedColumns(**dict(zip(fields, row, strict=True))) for row in rows]

    def _count(self, condition: str, parameters: list[Any]) -> JobCount:
        query = f"SELECT count(*), coalesce(min(name), '') {_LIVE} AND {condition}"
        return JobCount._make(self._sql.rows(query, parameters)[0])
