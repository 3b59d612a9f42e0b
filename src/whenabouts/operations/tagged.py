"""Changing all the jobs that have one tag, in one transaction."""

from collections.abc import Callable
from datetime import date, timedelta
from typing import NamedTuple

from whenabouts.context import SchedulerContext, load, loads_calendars_first
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.operations.control import end_row, remove_row
from whenabouts.options.parse.moments import parse_until
from whenabouts.options.problems import shown
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.queries.arguments import zone_for
from whenabouts.rules.job import controls
from whenabouts.rules.job.state import JobState, TransitionContext
from whenabouts.rules.statuses import EndReason, Status
from whenabouts.store.rows import JobRow

_RowChange = Callable[[UnitOfWork, JobRow], list[Message] | None]
"""Returns its warnings, or None if it left the job as it was."""


class Changed(NamedTuple):
    jobs: int
    passed_over: int
    warnings: list[Message]


def pause(
    scheduler: SchedulerContext, tag: str, until: str | date | timedelta | None = None
) -> Changed:
    """A time with no zone is read in each job's own."""
    now = scheduler.handle.clock.now()
    # Checked first, or each job would refuse it and be passed over without a word.
    if until is not None and parse_until(until, zone_for(scheduler, None), now) <= now:
        raise ScheduleError(Message("tags.until_past", until=shown(until)))

    def transition(job: JobState, context: TransitionContext) -> list[Message]:
        end = None if until is None else parse_until(until, job.timetable.zone, context.now)
        return controls.pause(job, context, end)

    return _change_each(scheduler, tag, _change_of_pause(transition))


def resume(scheduler: SchedulerContext, tag: str) -> Changed:
    return _change_each(scheduler, tag, _change_of_pause(controls.resume))


def cancel(scheduler: SchedulerContext, tag: str) -> Changed:
    def change(work: UnitOfWork, row: JobRow) -> list[Message] | None:
        if row.status == Status.COMPLETED and not row.activity:
            return None
        return end_row(work, row, EndReason.CANCELLED)

    return _change_each(scheduler, tag, change)


def remove(scheduler: SchedulerContext, tag: str, purge: bool) -> Changed:
    return _change_each(scheduler, tag, lambda work, row: remove_row(work, row, purge)[1])


def _change_of_pause(
    transition: Callable[[JobState, TransitionContext], list[Message]],
) -> _RowChange:
    def change(work: UnitOfWork, row: JobRow) -> list[Message] | None:
        if row.status == Status.COMPLETED:
            return None
        loaded = load(work, row, whole=True)
        job = loaded.job
        before = job.status, job.paused_until
        warnings = transition(job, work.context)
        work.save(loaded)
        return None if (job.status, job.paused_until) == before else warnings

    return change


@loads_calendars_first
def _change_each(scheduler: SchedulerContext, tag: str, change: _RowChange) -> Changed:
    changed, warnings = 0, []
    with scheduler.writing() as work:
        rows = work.transaction.jobs.with_tag(tag, lock=True)
        records, abandoned = work.context.records, work.context.abandoned
        for row in rows:
            recorded, given_up = len(records), len(abandoned)
            try:
                said = change(work, row)
            except ScheduleError:
                # Unlike `discard`, this does not search what all the other jobs have recorded.
                del records[recorded:], abandoned[given_up:]
                continue
            if said is not None:
                changed += 1
                warnings += said
    return Changed(changed, len(rows) - changed, warnings)
