"""Adding a job to a tag that may have only so many active or paused jobs."""

from whenabouts.context import SchedulerContext, loads_calendars_first, retries_deadlocks
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.operations.declare import Request, added_job, register, store_requests
from whenabouts.options.declaration import Declaration
from whenabouts.queries.jobs import JobPresenter
from whenabouts.records import Job
from whenabouts.rules.statuses import Status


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
        request = Request(declaration, "update" if is_update else "replace")
        ((_, draft),) = store_requests(work, secret, None, [request])
        job = added_job(JobPresenter(work, secret), declaration, draft)
        register(scheduler, [declaration])
    return job
