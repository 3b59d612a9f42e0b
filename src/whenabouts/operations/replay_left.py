"""Replaying every slot that a job failed or missed in the last day."""

from whenabouts.context import SchedulerContext
from whenabouts.messages import Message
from whenabouts.operations.control import change_job
from whenabouts.operations.manual import queue_again
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.queries.slots_left import slots_left
from whenabouts.rules.job.state import JobState
from whenabouts.store.rows import HistoryRow


def replay_left(scheduler: SchedulerContext, name: str) -> int:
    """Returns how many were queued."""
    rows: list[HistoryRow] = []

    def change(job: JobState, work: UnitOfWork) -> list[Message]:
        rows[:] = slots_left(work, job.name, job)
        for row in rows:
            # Each is the slot's newest failure or miss, and only a failure used an attempt.
            queue_again(job, work, row, row.attempt if row.started_at is not None else 0, False)
        return []

    change_job(scheduler, name, change)
    return len(rows)
