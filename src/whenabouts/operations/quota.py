"""Adding a job to a tag that may have only so many active or paused jobs."""

from whenabouts.context import SchedulerContext, loads_calendars_first, retries_deadlocks
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.operations.declare import Request, added_job, register, store_requests
from whenabouts.options.declaration import Declaration
from whenabouts.persistence.jobs import CORRUPT_ROW_ERRORS
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.queries.jobs import JobPresenter
from whenabouts.records import Job
from whenabouts.rules.statuses import Status
from whenabouts.store.rows import JobRow


@retries_deadlocks
@loads_calendars_first
def add_within_quota(
    scheduler: SchedulerContext, declaration: Declaration, tag: str, most: int
) -> Job:
    """Update the job of this name, or start it afresh if it has completed."""
    with scheduler.writing() as work:
        jobs, secret = work.transaction.jobs, scheduler.defaults.secret
        # Without the lock, two transactions could both take the last place.
        work.transaction.sql.lock_name(f"quota:{tag}")
        rows = jobs.named([declaration.name], lock=True)
        is_update = any(row.status in (Status.ACTIVE, Status.PAUSED) for row in rows)
        if not is_update and len(work.transaction.tags.unfinished(tag)) >= most:
            raise ScheduleError(Message("agent.too_many_jobs", most=most))
        is_update = is_update and not _is_overdue_one_off(work, rows[0])
        request = Request(declaration, "update" if is_update else "replace")
        ((_, draft),) = store_requests(work, secret, None, [request])
        job = added_job(JobPresenter(work, secret), declaration, draft)
        register(scheduler, [declaration])
    return job


def _is_overdue_one_off(work: UnitOfWork, row: JobRow) -> bool:
    """An update would keep its slot, and so deliver the new prompt at once as well as on time."""
    try:
        job = work.load(row).job
    except CORRUPT_ROW_ERRORS:
        return False
    if job.status != Status.ACTIVE or "once" not in job.timetable.values:
        return False
    if any(run.began_at is not None for run in job.runs):
        return False
    return bool(job.scheduled_runs() or (job.next and job.next.at <= work.context.now))
