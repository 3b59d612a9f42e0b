"""Reading history."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from heapq import merge
from itertools import islice
from operator import attrgetter

from whenabouts.context import SchedulerContext, job_name, not_found
from whenabouts.messages import Message, current_language
from whenabouts.options.parse.moments import parse_since
from whenabouts.persistence.history import entry_record, row_entry
from whenabouts.persistence.jobs import CORRUPT_ROW_ERRORS, tags_of
from whenabouts.persistence.live_output import read_so_far
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.progress import counted_of
from whenabouts.queries.arguments import When, read_count, zone_for
from whenabouts.records import Record
from whenabouts.rules.job.endings import attempt_entry
from whenabouts.rules.job.state import HistoryEntry, JobState, LiveRun
from whenabouts.rules.statuses import Outcome
from whenabouts.store.rows import HistoryRow, JobRow
from whenabouts.store.tables.history import Cursor

PAGE_SIZE = 1_000
_EVERYTHING = 1 << 62


def read_history(
    scheduler: SchedulerContext,
    name: str | None,
    failed: bool,
    since: When | timedelta | None,
    limit: int,
    tag: str | None = None,
) -> list[Record]:
    """From one transaction, so that every record is seen as it was at one moment."""
    return list(stream_history(scheduler, name, failed, since, limit, _EVERYTHING, tag))


def stream_history(
    scheduler: SchedulerContext,
    name: str | None,
    failed: bool,
    since: When | timedelta | None,
    limit: int,
    page_size: int = PAGE_SIZE,
    tag: str | None = None,
) -> Iterator[Record]:
    """Newest first, with a transaction for each page, so a slow reader holds none open.

    A bad argument raises here, before any record is taken.
    """
    name, limit = name if name is None else job_name(name), read_count("limit", limit)
    size = min(limit or page_size, page_size)
    with scheduler.reading() as work:
        jobs, history = work.transaction.jobs, work.transaction.history
        rows = jobs.claimed() if name is None else jobs.named([name])
        if tag is not None:
            rows = [row for row in rows if _has_tag(row, tag)]
        if name is not None and not rows and not history.newest(name, limit=1):
            raise not_found(work, name)
        start = None
        if since is not None:
            zone = zone_for(scheduler, rows[0] if name and rows else None)
            start = parse_since(since, zone, work.context.now)
        running = [] if failed else running_entries(work, rows, with_output=True)
        running = [entry for entry in running if entry.at >= (start or 0)]
        first = history.page(name, failed, start, None, size, tag)
        has_more = len(first) == size and size != limit
        total = len(running) + (
            history.count(name, failed, start, limit, tag) if has_more else len(first)
        )

    def ended(page: dict[Cursor, HistoryRow]) -> Iterator[HistoryEntry]:
        yield from map(row_entry, page.values())
        while has_more and len(page) == size:
            with scheduler.handle.store.read() as transaction:
                page = transaction.history.page(
                    name, failed, start, next(reversed(page)), size, tag
                )
            yield from map(row_entry, page.values())

    by_time, language = attrgetter("at"), current_language()
    running.sort(key=by_time, reverse=True)
    entries = islice(merge(running, ended(first), key=by_time, reverse=True), limit or None)
    wanted = counted_of(entries, min(total, limit or total), Message("progress.reading_history"))
    return (entry_record(entry, language) for entry in wanted)


def _has_tag(row: JobRow, tag: str) -> bool:
    try:
        return tag in tags_of(row)
    except CORRUPT_ROW_ERRORS:
        return False


def running_entries(
    work: UnitOfWork, rows: list[JobRow], with_output: bool = False
) -> list[HistoryEntry]:
    """`with_output` adds each one's process, and what it has printed so far."""
    claimed: list[tuple[JobState, LiveRun]] = []
    for row in rows:
        with suppress(*CORRUPT_ROW_ERRORS):
            job = work.load(row).job
            claimed += [(job, run) for run in job.runs if run.claim]
    entries = [attempt_entry(job, run, Outcome.RUNNING, run.claimed_at) for job, run in claimed]
    if with_output:
        so_far = read_so_far(work.transaction, [run for _, run in claimed])
        return [e.replace(**each._asdict()) for e, each in zip(entries, so_far, strict=True)]
    return entries
