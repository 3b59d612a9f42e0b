"""A page of one job's history, with why a run was late and whether a slot can be replayed."""

from datetime import date, timedelta
from functools import cached_property
from typing import NamedTuple
from zoneinfo import ZoneInfo

from whenabouts.messages import Message
from whenabouts.persistence.history import entry_record, row_entry
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.queries.slots_left import skips_left
from whenabouts.records import Record
from whenabouts.rules.attempt import FIRST_ATTEMPT
from whenabouts.rules.instants import END_OF_TIME, SECOND, wall_minute
from whenabouts.rules.job.state import JobState
from whenabouts.rules.presence import PROCESSES_KEPT, Process, why_late
from whenabouts.rules.statuses import Outcome
from whenabouts.store.rows import HistoryRow
from whenabouts.store.tables.history import Cursor
from whenabouts.store.tables.job_history import JobHistory, Placed

_LATE_AFTER = 5 * SECOND
NEWEST = Cursor(END_OF_TIME, 0)


class HistoryChoice(NamedTuple):
    limit: int
    only: str | None = None
    """`failed` or `missed`."""
    before: Cursor | None = None
    day: date | None = None
    """Start at the end of this day, unless `before` is given."""


class HistoryLine(NamedTuple):
    place: Cursor
    record: Record
    late_by: timedelta | None
    why_late: Message | None
    can_replay: bool


class HistoryPage(NamedTuple):
    lines: list[HistoryLine]
    newer: Cursor | None
    """The `before` of the page that comes earlier in the list, if there is one."""
    older: Cursor | None


class HistoryReader:
    def __init__(self, work: UnitOfWork, name: str, job: JobState | None, need: str) -> None:
        """`job` holds all its queued runs, and is None if it was removed or cannot be read."""
        self._work, self._name, self._job, self._need = work, name, job, need
        self._history = JobHistory(work.transaction.sql, name)

    def page(self, choice: HistoryChoice, zone: ZoneInfo) -> HistoryPage:
        start = choice.before or (self._end_of(choice.day, zone) if choice.day else NEWEST)
        # One more than is shown tells whether there are older ones.
        found = self._history.before(start, choice.only, choice.limit + 1)
        shown = found[: choice.limit]
        replayable = self._replayable(shown)
        lines = [
            HistoryLine(
                place,
                entry_record(row_entry(row)),
                late_by,
                self._why_late(place, row) if late_by else None,
                place in replayable,
            )
            for place, row in shown
            for late_by in [_late_by(row)]
        ]
        newer, top = None, Cursor(start.at, start.id - 1)
        if self._history.nth_after(top, choice.only, 1):
            newer = self._history.nth_after(top, choice.only, choice.limit + 1) or NEWEST
        return HistoryPage(lines, newer, shown[-1].place if len(found) > len(shown) else None)

    def _end_of(self, day: date, zone: ZoneInfo) -> Cursor:
        end = wall_minute(day.toordinal() + 1, 0, zone)
        # A record of several skips is placed at the last, which may be on a later day.
        for row in self._work.transaction.history.oldest(self._name, end, END_OF_TIME, 1):
            if row.last_slot and row.slot < end:
                end = row.at + 1
        return Cursor(end, 0)

    def _replayable(self, shown: list[Placed]) -> set[Cursor]:
        """The newest record of each slot that has not succeeded and is not live."""
        job = self._job
        if job is None or not shown:
            return set()
        rows = [row for _, row in shown]
        excluded = {run.key for run in job.runs} | self._history.succeeded(
            [row.key for row in rows], min(row.slot for row in rows)
        )
        places = set()
        for place, row in shown:
            if row.last_slot:
                if any(skips_left(self._work, job, row)):
                    places.add(place)
            elif row.key not in excluded:
                excluded.add(row.key)
                places.add(place)
        return places

    def _why_late(self, place: Cursor, row: HistoryRow) -> Message | None:
        earlier = self._history.attempt_before(place)
        if earlier and earlier.key == row.key and earlier.outcome == Outcome.INTERRUPTED:
            return Message("job_page.late_rerun")
        if row.group_wait:
            return Message("job_page.late_group")
        job = self._job
        if job is None or row.slot < self._work.context.now - PROCESSES_KEPT:
            return None
        if row.slot < job.origin.anchor <= row.at:
            return Message("job_page.late_declared")
        cause = why_late(self._processes, job.policy.queue, self._need, row.slot, job.tags)
        was_running = earlier and (earlier.finished_at or 0) > row.slot
        if cause.key == "skip.late_busy" and was_running and job.policy.overlap != "allow":
            return Message("job_page.late_behind_own_run")
        return Message(cause.key.replace("skip.", "job_page."))

    @cached_property
    def _processes(self) -> list[Process]:
        return self._work.transaction.processes.all()


def _late_by(row: HistoryRow) -> timedelta | None:
    """A retry or a manual run is not meant to start at its slot, so it is never late."""
    if row.started_at is None or row.manual or row.attempt > FIRST_ATTEMPT:
        return None
    delay = row.started_at - row.slot
    return timedelta(microseconds=delay) if delay >= _LATE_AFTER else None
