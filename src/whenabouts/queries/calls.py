"""A function's job with its arguments, for a front end that put them there."""

from typing import Any, NamedTuple

from whenabouts.context import SchedulerContext
from whenabouts.messages import current_language
from whenabouts.persistence.history import entry_record, row_entry
from whenabouts.persistence.jobs import action_of
from whenabouts.queries.history import PAGE_SIZE, running_entries
from whenabouts.queries.jobs import JobPresenter
from whenabouts.records import Job, Record
from whenabouts.store.rows import DELETED


class StoredCall(NamedTuple):
    job: Job
    kwargs: dict[str, Any]
    """As given. `Job.options` masks those that look like secrets."""
    records: list[Record]
    """Oldest first, with any attempt that is under way."""
    has_live_runs: bool


def stored_call(scheduler: SchedulerContext, name: str) -> StoredCall | None:
    """From one transaction, so that the job and its history agree. None if there is no such job."""
    with scheduler.reading() as work:
        rows = [row for row in work.transaction.jobs.named([name]) if row.status != DELETED]
        if not rows:
            return None
        ended = work.transaction.history.page(name, False, None, None, PAGE_SIZE, None)
        entries = [*map(row_entry, reversed(ended.values()))]
        entries += running_entries(work, rows, with_output=True)
        return StoredCall(
            JobPresenter(work).of_row(rows[0]),
            action_of(rows[0].action).get("kwargs", {}),
            [entry_record(entry, current_language()) for entry in entries],
            bool(work.load(rows[0]).job.runs),
        )
