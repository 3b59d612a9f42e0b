"""What a tick does when one job's turn goes wrong, so that the other jobs go on."""

import time
from collections.abc import Sequence

from whenabouts import log
from whenabouts.calendars.loading import CalendarNotReady, load_in_background
from whenabouts.messages import Message
from whenabouts.persistence.jobs import CORRUPT_ROW_ERRORS, LoadedJob, action_of
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.rules.instants import SECOND
from whenabouts.rules.job.queues import lanes_to_refill
from whenabouts.store.rows import JobRow

RETRY_AFTER = 5 * SECOND
_LOG_AGAIN_AFTER = 60.0
_logged_at: dict[type[Exception], float] = {}


def load_readable(work: UnitOfWork, rows: Sequence[JobRow]) -> list[LoadedJob]:
    """Load the rows, each with its next queued runs, and pause those that are corrupt."""
    jobs = []
    for row in rows:
        try:
            action_of(row.action)
            jobs.append(work.load(row))
        except CORRUPT_ROW_ERRORS as error:
            work.quarantine(row, error)
    with_queues = [loaded for loaded in jobs if loaded.job.queued]
    first = work.first_queued(loaded.job for loaded in with_queues)
    for loaded in with_queues:
        try:
            work.refill(loaded, lanes_to_refill(loaded.job), first[loaded.job.generation])
        except CORRUPT_ROW_ERRORS as error:
            work.quarantine(loaded.row, error)
            jobs.remove(loaded)
    return jobs


def try_later(work: UnitOfWork, row: JobRow, error: Exception) -> None:
    """Leave a job as it was, since working on it raised `error`."""
    now = work.context.now
    if isinstance(error, CalendarNotReady):
        load_in_background(error)
        work.put_off(row, min(now, row.skips_at or row.wake_at or now), f"calendar:{error.key}")
    else:
        log_fault(row.name, error)
        work.put_off(row, now + RETRY_AFTER)


def log_fault(job: str, error: Exception) -> None:
    """One traceback a minute for each kind, since a fault in a rule strikes every job."""
    now = time.monotonic()
    if now - _logged_at.get(type(error), -_LOG_AGAIN_AFTER) >= _LOG_AGAIN_AFTER:
        _logged_at[type(error)] = now
        log.error(Message("log.job_fault", job=job), exc_info=error)
