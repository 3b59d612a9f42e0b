"""What the jobs of a group share: its starts, its wake-ups, and the order of its due jobs.

A group has no row of its own. Ending an attempt changes only that attempt's start and adds a
wake-up, so it waits for no other transaction.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from whenabouts.rules.groups import MAX_TURNS, Rate
from whenabouts.rules.job.state import LeftPlace
from whenabouts.store.rows import GROUPS, JOB_FORMAT, Activity, ClaimFilter
from whenabouts.store.sql import Sql

_STARTS = "whenabouts_group_starts"
_WAKES = "whenabouts_group_wakes"
# A job that was damaged or erased under its attempt never reports the end, so its row is checked.
_IS_RUNNING = (
    "claim IS NOT NULL AND EXISTS (SELECT 1 FROM whenabouts_jobs AS jobs "
    f"WHERE jobs.name = {_STARTS}.job AND jobs.activity + 0 = {Activity.CLAIMED} "
    f"AND replace(jobs.state, {_STARTS}.claim, '') <> jobs.state)"
)
# SQLite joins 500 queries at most.
_QUERIES_A_STATEMENT = 100

_Query = tuple[str, list[Any]]


class Start(NamedTuple):
    name: str
    job: str
    key: str
    at: int
    claim: str


class Wake(NamedTuple):
    name: str
    at: int


class DueJob(NamedTuple):
    group: str
    wake_at: int
    id: int
    name: str
    policy: str


class _StartTime(NamedTuple):
    id: int
    at: int


class GroupTable:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def lock_available(self, names: Collection[str]) -> list[str]:
        """Those that no other transaction is working on."""
        locked = self._sql.try_lock_names([f"group:{name}" for name in names])
        return [name.removeprefix("group:") for name in locked]

    def count_starts(self, name: str, after: int) -> int:
        query = f"SELECT count(*) FROM {_STARTS} WHERE name = ? AND at > ?"
        return int(self._sql.value(query, [name, after]))

    def first_due(
        self, names: Sequence[str], takers: Sequence[ClaimFilter], now: int
    ) -> list[DueJob]:
        """For each group, the longest overdue jobs that each of `takers` would take on."""
        sql, conditions = self._sql, list[_Query]()
        for taker in takers:
            condition, values = f"min_format <= {JOB_FORMAT}", list[Any]()
            if taker.unmet_needs:
                condition += f" AND NOT (need {sql.in_list})"
                values.append(sql.listed(taker.unmet_needs))
            if taker.only_job is not None:
                condition += " AND name = ?"
                values.append(taker.only_job)
            if taker.tags:
                condition += (
                    " AND EXISTS (SELECT 1 FROM whenabouts_tags "
                    f"WHERE job = whenabouts_jobs.name AND tag {sql.in_list})"
                )
                values.append(sql.listed(taker.tags))
            conditions += [(f"queue = ? AND {condition}", [q, *values]) for q in taker.queues]
        queries = [
            (
                self._for_each_group(
                    "group_name, wake_at, found.id, name, policy",
                    "whenabouts_jobs",
                    f"group_name = given.value AND wake_at <= ? AND {condition} "
                    "ORDER BY wake_at, id",
                ),
                [sql.listed(names), now, *values, 0],
            )
            for condition, values in conditions
        ]
        return list(map(DueJob._make, self._together(queries)))

    def with_waiting_jobs(self, names: Sequence[str]) -> list[str]:
        sql = self._sql
        return sql.column(
            f"SELECT given.value FROM {sql.given_texts} WHERE (SELECT 1 FROM whenabouts_jobs "
            f"WHERE group_name = given.value AND wait_list = '{GROUPS}' LIMIT 1) = 1",
            [sql.listed(names)],
        )

    def start_waiting(self, ids: Sequence[int]) -> None:
        """Put locked jobs on the wait list, for the thread that records skips to fire."""
        self._sql.run(
            f"UPDATE whenabouts_jobs SET wait_list = '{GROUPS}', skips_at = wake_at, "
            f"revision = revision + 1 WHERE id {self._sql.in_list}",
            [self._sql.listed(ids)],
        )

    def stop_waiting(self, ids: Sequence[int]) -> set[int]:
        """Take jobs off the wait list. Returns those that another transaction holds."""
        sql = self._sql
        query = f"SELECT id FROM whenabouts_jobs WHERE id {sql.in_list} {sql.skip_locked}"
        free = sql.column(query, [sql.listed(ids)])
        if free:
            sql.run(
                "UPDATE whenabouts_jobs SET wait_list = NULL, skips_at = NULL, "
                f"revision = revision + 1 WHERE id {sql.in_list} AND wait_list || '' = '{GROUPS}'",
                [sql.listed(free)],
            )
        return set(ids).difference(free)

    def count_running(self, names: Sequence[str]) -> dict[str, int]:
        sql = self._sql
        query = f"SELECT name, count(*) FROM {_STARTS} WHERE name {sql.in_list} AND {_IS_RUNNING}"
        return dict(sql.rows(f"{query} GROUP BY name", [sql.listed(names)]))

    def running_jobs(self, name: str, limit: int) -> list[str]:
        query = f"SELECT DISTINCT job FROM {_STARTS} WHERE name = ? AND {_IS_RUNNING}"
        return self._sql.column(f"{query} ORDER BY job LIMIT ?", [name, limit])

    def last_started(self, name: str, until: int) -> str | None:
        query = f"SELECT job FROM {_STARTS} WHERE name = ? AND at <= ? ORDER BY at DESC LIMIT 1"
        return next(iter(self._sql.column(query, [name, until])), None)

    def recent_starts(
        self, wanted: Collection[tuple[str, Rate]], now: int
    ) -> dict[tuple[str, Rate], list[int]]:
        """For each group and rate, what `GroupState.starts` holds."""
        names = defaultdict(list)
        for name, rate in wanted:
            names[rate].append(name)
        rates = list(names)
        # After a clock is set back, only the starts within one period ahead still count.
        recent = "name = given.value AND at > ? AND at < ? ORDER BY at DESC"
        queries = [
            (
                self._for_each_group(f"at, name, {number} AS rate", _STARTS, recent),
                [
                    self._sql.listed(names[rate]),
                    now - rate.period,
                    now + rate.period,
                    rate.passed_over,
                ],
            )
            for number, rate in enumerate(rates)
        ]
        found: dict[tuple[str, Rate], list[int]] = {pair: [] for pair in wanted}
        for at, name, number in sorted(self._together(queries), reverse=True):
            found[name, rates[number]].append(at)
        return found

    def add_starts(self, starts: Sequence[Start]) -> None:
        self._sql.insert(_STARTS, Start._fields, starts)

    def end_starts(self, places: Sequence[LeftPlace]) -> None:
        """Each then counts from when its attempt really began, or not at all if it never did."""
        sql, began = self._sql, {(place.job, place.key): place.started_at for place in places}
        rows = sql.rows(
            f"SELECT id, job, key FROM {_STARTS} WHERE name {sql.in_list} "
            f"AND claim IS NOT NULL AND key {sql.in_list}",
            [sql.listed([p.group for p in places]), sql.listed([p.key for p in places])],
        )
        times = {id_: began[job, key] for id_, job, key in rows if (job, key) in began}
        ended = [_StartTime(id_, at) for id_, at in times.items() if at is not None]
        sql.update(_STARTS, ["at"], ended, "claim = NULL")
        if unused := [id_ for id_, at in times.items() if at is None]:
            sql.run(f"DELETE FROM {_STARTS} WHERE id {sql.in_list}", [sql.listed(unused)])

    def forget_starts(self, before: int, limit: int) -> int:
        return self._sql.run(
            f"DELETE FROM {_STARTS} WHERE id IN (SELECT id FROM {_STARTS} "
            f"WHERE at < ? AND NOT ({_IS_RUNNING}) LIMIT ? {self._sql.skip_locked})",
            [before, limit],
        )

    def add_wakes(self, wakes: Sequence[Wake]) -> None:
        self._sql.insert(_WAKES, Wake._fields, wakes)

    def next_wake(self) -> int | None:
        return next(iter(self._sql.column(f"SELECT min(at) FROM {_WAKES}")), None)

    def due_wakes(self, now: int, limit: int) -> set[str]:
        query = f"SELECT name FROM {_WAKES} WHERE at <= ? ORDER BY at LIMIT ?"
        return set(self._sql.column(query, [now, limit]))

    def delete_wakes(self, names: Sequence[str]) -> None:
        sql = self._sql
        sql.run(f"DELETE FROM {_WAKES} WHERE name {sql.in_list}", [sql.listed(names)])

    def _for_each_group(self, columns: str, table: str, clauses: str) -> str:
        """A query for the first rows of many groups, which `clauses` knows as `given.value`.

        Its parameters are the list of groups, those of `clauses`, and how many rows to pass over.
        """
        sql = self._sql
        first = f"SELECT id FROM {table} WHERE {clauses} LIMIT {MAX_TURNS} OFFSET ?"
        return (
            f"SELECT {columns} FROM {sql.given_texts} CROSS JOIN {table} AS found "
            f"WHERE found.id {sql.in_query.format(first)}"
        )

    def _together(self, queries: Sequence[_Query]) -> list[Any]:
        rows = []
        for start in range(0, len(queries), _QUERIES_A_STATEMENT):
            some = queries[start : start + _QUERIES_A_STATEMENT]
            query = " UNION ALL ".join(f"SELECT * FROM ({text}) AS one" for text, _ in some)
            rows += self._sql.rows(query, [value for _, values in some for value in values])
        return rows
