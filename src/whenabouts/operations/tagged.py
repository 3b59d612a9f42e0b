"""Changing all the jobs that have one tag, in one transaction."""

from collections.abc import Callable
from typing import NamedTuple

from whenabouts.context import SchedulerContext, load, loads_calendars_first
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.operations.control import end_row, remove_row
from whenabouts.persistence.unit_of_work import UnitOfWork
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


def pause(scheduler: SchedulerContext, tag: str) -> Changed:
    return _change_each(scheduler, tag, _transition(controls.pause, _may_run_again))


def resume(scheduler: SchedulerContext, tag: str) -> Changed:
    return _change_each(scheduler, tag, _transition(controls.resume, _is_paused))


def cancel(scheduler: SchedulerContext, tag: str) -> Changed:
    def change(work: UnitOfWork, row: JobRow) -> list[Message] | None:
        if row.status == Status.COMPLETED and not row.activity:
            return None
        return end_row(work, row, EndReason.CANCELLED)

    return _change_each(scheduler, tag, change)


def remove(scheduler: SchedulerContext, tag: str, purge: bool) -> Changed:
    return _change_each(scheduler, tag, lambda work, row: remove_row(work, row, purge)[1])


def _is_paused(work: UnitOfWork, row: JobRow) -> bool:
    return row.status == Status.PAUSED


def _may_run_again(work: UnitOfWork, row: JobRow) -> bool:
    """Whether the job is active, or in a pause that would end by itself."""
    if row.status == Status.PAUSED and row.wake_at is not None:
        return load(work, row).job.paused_until is not None
    return row.status == Status.ACTIVE


def _transition(
    transition: Callable[[JobState, TransitionContext], list[Message]],
    applies: Callable[[UnitOfWork, JobRow], bool],
) -> _RowChange:
    def change(work: UnitOfWork, row: JobRow) -> list[Message] | None:
        if not applies(work, row):
            return None
        loaded = load(work, row, whole=True)
        warnings = transition(loaded.job, work.context)
        work.save(loaded)
        return warnings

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
