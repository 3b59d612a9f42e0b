"""Adding one new job in an application's transaction with a single statement.

The job is drafted from what was read in the last second, and inserted only if its name is new.
Anything else is left to `add_jobs`, with nothing written.
"""

from whenabouts.calendars.loading import CalendarNotReady, NotLoaded, when_not_loaded
from whenabouts.clock import FakeClock
from whenabouts.errors import ScheduleError
from whenabouts.operations.declare import Request, add_jobs, added_job, has_closure, register
from whenabouts.operations.joining import JoinedContext
from whenabouts.persistence.drafts import Drafter
from whenabouts.persistence.unit_of_work import UNLIMITED, RecentReading, UnitOfWork
from whenabouts.queries.jobs import JobPresenter
from whenabouts.records import Job
from whenabouts.rules.instants import MINUTE, SECOND

_READ_AGAIN_AFTER = SECOND
# Commits that notify take turns on the server, and the poll finds a later job in good time.
_WAKE_IF_DUE_WITHIN = 10 * MINUTE


def add_job(scheduler: JoinedContext, request: Request) -> Job:
    return _add_if_new(scheduler, request) or add_jobs(scheduler, [request])[0]


def _add_if_new(scheduler: JoinedContext, request: Request) -> Job | None:
    handle, declaration = scheduler.handle, request.declaration
    if "follows" in declaration.schedule or has_closure(declaration):
        return None
    if isinstance(handle.clock, FakeClock):
        return None  # A second draft would use up seeded draws.
    recent, secret = _recent_reading(scheduler), scheduler.defaults.secret
    work = UnitOfWork(handle, scheduler.store.unchecked(), recent.absences, UNLIMITED)
    try:
        with when_not_loaded(NotLoaded.RAISE):
            draft = Drafter(work.context, work.secret, secret, None).draft(declaration, None)
            row = work.with_progress(draft.row, draft.job)
            job = added_job(JobPresenter(work, secret, recent.live), declaration, draft)
    except (ScheduleError, CalendarNotReady):
        return None  # A stored job of that name may give another answer.
    if work.context.records or draft.job.queued:
        return None
    wake = row.wake_at is not None and row.wake_at < work.context.now + _WAKE_IF_DUE_WITHIN
    if not scheduler.store.insert_if_new(row, draft.job.tags, wake):
        return None
    register(scheduler, [declaration])
    return job


def _recent_reading(scheduler: JoinedContext) -> RecentReading:
    handle = scheduler.own_handle
    recent, now = handle.recent, handle.clock.monotonic()
    if recent is None or now - recent.at >= _READ_AGAIN_AFTER:
        with scheduler.reading() as work:
            handle.check_clock(work.transaction)
            live = work.transaction.processes.live()
        recent = handle.recent = RecentReading(now, work.context.absences, live)
    return recent
