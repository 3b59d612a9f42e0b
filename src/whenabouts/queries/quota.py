"""What a tag's jobs, and the group of the same name, have used."""

from whenabouts.context import SchedulerContext
from whenabouts.queries.jobs import JobPresenter
from whenabouts.records import Job
from whenabouts.rules.instants import DAY


def unfinished_jobs(scheduler: SchedulerContext, tag: str) -> list[Job]:
    """The active and paused ones, in order of name."""
    with scheduler.reading() as work:
        presenter = JobPresenter(work, scheduler.defaults.secret)
        rows = work.transaction.jobs.named(work.transaction.tags.unfinished(tag))
        return [presenter.of_row(row) for row in sorted(rows, key=lambda row: row.name)]


def quota_used(scheduler: SchedulerContext, tag: str) -> tuple[int, int]:
    """The number of active and paused jobs, and of starts in the last 24 hours."""
    with scheduler.reading() as work:
        starts = work.transaction.groups.count_starts(tag, work.context.now - DAY)
        return len(work.transaction.tags.unfinished(tag)), starts
