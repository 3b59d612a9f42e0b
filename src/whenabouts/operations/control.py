"""Pausing, ending and running stored jobs by hand."""

from collections.abc import Callable
from dataclasses import replace

from whenabouts.context import Workspace, find_row, load
from whenabouts.messages import Message
from whenabouts.persistence.jobs import FAULTS_OF_A_ROW, Stored
from whenabouts.persistence.unit_of_work import Books
from whenabouts.queries.jobs import Views
from whenabouts.records import Job
from whenabouts.rules.job import controls
from whenabouts.rules.job.state import COMPLETED, JobState
from whenabouts.rules.policy import Policy
from whenabouts.rules.timetable import EndReason
from whenabouts.store.rows import DELETED, IDLE, JOB_FORMAT, JobRow

Change = Callable[[JobState, Books], list[Message]]


def change_job(workspace: Workspace, name: str, change: Change) -> Job:
    with workspace.writing() as books:
        stored = load(books, find_row(books, name, lock=True))
        warnings = change(stored.job, books)
        books.save(stored)
        return Views(books).of_state(stored.row, stored.job, warnings)


def cancel(workspace: Workspace, name: str) -> Job:
    with workspace.writing() as books:
        warnings = end_row(books, find_row(books, name, lock=True), EndReason.CANCELLED)
        books.flush()
        return Views(books).of_row(find_row(books, name), warnings)


def remove(workspace: Workspace, name: str) -> Job:
    with workspace.writing() as books:
        row = find_row(books, name, lock=True)
        stored = _readable(books, row)
        if stored is None:
            books.transaction.jobs.delete([row.id])
            return replace(Views(books).of_row(row), status=COMPLETED, reason=EndReason.REMOVED)
        keep = stored.job.policy.keep_history
        books.transaction.set_retention(row.name, None if keep == Policy().keep_history else keep)
        warnings = controls.end(stored.job, EndReason.REMOVED, books.turn)
        # The row stays, unseen, until an attempt that is still running has been recorded.
        books.save(Stored(row._replace(status=DELETED), stored.job))
        job = Views(books).of_state(row, stored.job, warnings)
    if not stored.job.runs:
        workspace.runner.forget(row.name)
    return job


def end_row(books: Books, row: JobRow, reason: EndReason) -> list[Message]:
    """Even a corrupt job can be ended."""
    stored = _readable(books, row)
    if stored is None:
        progress = (COMPLETED, reason.value, None, IDLE, row.state, row.id)
        books.transaction.jobs.save_progress([progress])
        return []
    warnings = controls.end(stored.job, reason, books.turn)
    books.save(stored)
    return warnings


def _readable(books: Books, row: JobRow) -> Stored | None:
    if isinstance(row.format, int) and row.format > JOB_FORMAT:
        return load(books, row)  # Refuses it.
    try:
        return books.load(row)
    except FAULTS_OF_A_ROW:
        return None
