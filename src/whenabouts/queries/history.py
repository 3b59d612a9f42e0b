"""Reading history."""

from contextlib import suppress
from datetime import timedelta
from operator import attrgetter

from whenabouts.context import SchedulerContext, job_name, not_found
from whenabouts.messages import Message, current_language
from whenabouts.options.parse.moments import parse_since
from whenabouts.persistence.history import entry_record, row_entry
from whenabouts.persistence.jobs import CORRUPT_ROW_ERRORS
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.progress import counted
from whenabouts.queries.arguments import When, read_count, zone_for
from whenabouts.records import Record
from whenabouts.rules.job.endings import attempt_entry
from whenabouts.rules.job.state import HistoryEntry
from whenabouts.rules.statuses import Outcome
from whenabouts.store.rows import JobRow

_SEARCHED_FOR_OUTPUT = 1_000


def read_history(
    scheduler: SchedulerContext,
    name: str | None,
    failed: bool,
    since: When | timedelta | None,
    limit: int,
) -> list[Record]:
    name, limit = name if name is None else job_name(name), read_count("limit", limit)
    with scheduler.reading() as work:
        jobs, history = work.transaction.jobs, work.transaction.history
        rows = jobs.claimed() if name is None else jobs.named([name])
        if name is not None and not rows and not history.newest(name, limit=1):
            raise not_found(work, name)
        start = None
        if since is not None:
            zone = zone_for(scheduler, rows[0] if name and rows else None)
            start = parse_since(since, zone, work.context.now)
        running = [] if failed else [e for e in running_entries(work, rows) if e.at >= (start or 0)]
        ended = history.newest(name, failed, start, limit)
    entries = sorted([*running, *map(row_entry, ended)], key=attrgetter("at"), reverse=True)
    language = current_language()
    wanted = counted(entries[: limit or None], Message("progress.reading_history"))
    return [entry_record(entry, language) for entry in wanted]


def running_entries(work: UnitOfWork, rows: list[JobRow]) -> list[HistoryEntry]:
    entries = []
    for row in rows:
        with suppress(*CORRUPT_ROW_ERRORS):
            job = work.load(row).job
            entries += [
                attempt_entry(job, r, Outcome.RUNNING, r.claimed_at) for r in job.runs if r.claim
            ]
    return entries


def last_output(scheduler: SchedulerContext, name: str) -> Record | None:
    """The newest of the job's recent records that has any output."""
    with scheduler.reading() as work:
        row = work.transaction.history.last_with_output(name, _SEARCHED_FOR_OUTPUT)
    return entry_record(row_entry(row)) if row else None
