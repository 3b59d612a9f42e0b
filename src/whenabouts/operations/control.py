"""Pausing, ending and running stored jobs by hand."""

from collections.abc import Callable
from dataclasses import replace

from msgspec import structs

from whenabouts.context import SchedulerContext, find_row, job_name, load, loads_calendars_first
from whenabouts.errors import JobNotFound
from whenabouts.messages import Message
from whenabouts.persistence.jobs import CORRUPT_ROW_ERRORS, LoadedJob
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.queries.jobs import JobPresenter
from whenabouts.records import Job
from whenabouts.rules.job import controls
from whenabouts.rules.job.state import JobState
from whenabouts.rules.policy import Policy
from whenabouts.rules.statuses import EndReason, Status
from whenabouts.store.rows import DELETED, PURGE, JobRow

Change = Callable[[JobState, UnitOfWork], list[Message]]


@loads_calendars_first
def change_job(scheduler: SchedulerContext, name: str, change: Change, whole: bool = True) -> Job:
    with scheduler.writing() as work:
        loaded = load(work, find_row(work, name, lock=True), whole)
        warnings = change(loaded.job, work)
        work.save(loaded)
        return JobPresenter(work, scheduler.defaults.secret).of_state(
            loaded.row, loaded.job, warnings
        )


@loads_calendars_first
def cancel(scheduler: SchedulerContext, name: str) -> Job:
    with scheduler.writing() as work:
        warnings = end_row(work, find_row(work, name, lock=True), EndReason.CANCELLED)
        work.flush()
        return JobPresenter(work, scheduler.defaults.secret).of_row(find_row(work, name), warnings)


@loads_calendars_first
def remove(scheduler: SchedulerContext, name: str, purge: bool = False) -> Job:
    with scheduler.writing() as work:
        presenter = JobPresenter(work, scheduler.defaults.secret)
        try:
            row = find_row(work, name, lock=True)
        except JobNotFound:
            if not (purge and work.transaction.history.newest(job_name(name), limit=1)):
                raise
            work.transaction.history.erase([job_name(name)])
            return presenter.of_removed(job_name(name))
        loaded, warnings = remove_row(work, row, purge)
        if loaded is None:
            return replace(presenter.of_row(row), status=Status.COMPLETED, reason=EndReason.REMOVED)
        job = presenter.of_state(row, loaded.job, warnings)
    if not loaded.job.runs:
        scheduler.forget_functions(row.name)
    return job


def remove_row(
    work: UnitOfWork, row: JobRow, purge: bool = False
) -> tuple[LoadedJob | None, list[Message]]:
    """Even a corrupt job can be removed, and then there is no state to return."""
    loaded = _readable(work, row)
    if loaded is None:
        work.keep_history(row.name, PURGE if purge else None)
        work.delete(row)
        return None, []
    warnings = controls.end(loaded.job, EndReason.REMOVED, work.context)
    keep = PURGE if purge else loaded.job.policy.keep_history
    work.keep_history(row.name, None if keep == Policy().keep_history else keep)
    # The row stays, unseen, until an attempt that is still running has been recorded.
    loaded.row = structs.replace(row, status=DELETED)
    work.save(loaded)
    return loaded, warnings


def end_row(work: UnitOfWork, row: JobRow, reason: EndReason) -> list[Message]:
    """Even a corrupt job can be ended."""
    loaded = _readable(work, row)
    if loaded is None:
        work.set_aside(row, Status.COMPLETED, reason)
        return []
    warnings = controls.end(loaded.job, reason, work.context)
    work.save(loaded)
    return warnings


def _readable(work: UnitOfWork, row: JobRow) -> LoadedJob | None:
    if row.is_newer:
        return load(work, row)  # Refuses it.
    try:
        return work.load_whole(row)
    except CORRUPT_ROW_ERRORS:
        return None
