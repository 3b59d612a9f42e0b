"""Pausing, ending and running stored jobs by hand."""

from collections.abc import Callable
from dataclasses import replace

from whenabouts.context import SchedulerContext, find_row, load
from whenabouts.messages import Message
from whenabouts.persistence.jobs import FAULTS_OF_A_ROW, LoadedJob
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.queries.jobs import Views
from whenabouts.records import Job
from whenabouts.rules.job import controls
from whenabouts.rules.job.state import JobState
from whenabouts.rules.policy import Policy
from whenabouts.rules.statuses import EndReason, Status
from whenabouts.store.rows import DELETED, IDLE, JOB_FORMAT, JobRow

Change = Callable[[JobState, UnitOfWork], list[Message]]


def change_job(scheduler: SchedulerContext, name: str, change: Change) -> Job:
    with scheduler.writing() as work:
        stored = load(work, find_row(work, name, lock=True))
        warnings = change(stored.job, work)
        work.save(stored)
        return Views(work).of_state(stored.row, stored.job, warnings)


def cancel(scheduler: SchedulerContext, name: str) -> Job:
    with scheduler.writing() as work:
        warnings = end_row(work, find_row(work, name, lock=True), EndReason.CANCELLED)
        work.flush()
        return Views(work).of_row(find_row(work, name), warnings)


def remove(scheduler: SchedulerContext, name: str) -> Job:
    with scheduler.writing() as work:
        row = find_row(work, name, lock=True)
        stored = _readable(work, row)
        if stored is None:
            work.transaction.jobs.delete([row.id])
            return replace(
                Views(work).of_row(row), status=Status.COMPLETED, reason=EndReason.REMOVED
            )
        keep = stored.job.policy.keep_history
        work.transaction.set_retention(row.name, None if keep == Policy().keep_history else keep)
        warnings = controls.end(stored.job, EndReason.REMOVED, work.context)
        # The row stays, unseen, until an attempt that is still running has been recorded.
        work.save(LoadedJob(row._replace(status=DELETED), stored.job))
        job = Views(work).of_state(row, stored.job, warnings)
    if not stored.job.runs:
        scheduler.runner.forget(row.name)
    return job


def end_row(work: UnitOfWork, row: JobRow, reason: EndReason) -> list[Message]:
    """Even a corrupt job can be ended."""
    stored = _readable(work, row)
    if stored is None:
        progress = (Status.COMPLETED, reason.value, None, IDLE, row.state, row.id)
        work.transaction.jobs.save_progress([progress])
        return []
    warnings = controls.end(stored.job, reason, work.context)
    work.save(stored)
    return warnings


def _readable(work: UnitOfWork, row: JobRow) -> LoadedJob | None:
    if isinstance(row.format, int) and row.format > JOB_FORMAT:
        return load(work, row)  # Refuses it.
    try:
        return work.load(row)
    except FAULTS_OF_A_ROW:
        return None
