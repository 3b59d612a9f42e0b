"""Reading jobs and history."""

from contextlib import suppress
from datetime import date, datetime, timedelta
from operator import attrgetter
from zoneinfo import ZoneInfo

from whenabouts.engine.books import Books
from whenabouts.engine.codec import FAULTS_OF_A_ROW, timetable_of
from whenabouts.engine.entries import entry_record, row_entry
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message, current_language
from whenabouts.operations.views import Views
from whenabouts.operations.workspace import Workspace, find_row, job_name, not_found
from whenabouts.options.moments import parse_since
from whenabouts.options.problems import shown
from whenabouts.options.values import is_integer, read_text
from whenabouts.options.zones import default_zone, find_zone
from whenabouts.progress import counted
from whenabouts.records import Job, Record
from whenabouts.rules.jobs.endings import attempt_entry
from whenabouts.rules.jobs.state import ACTIVE, COMPLETED, PAUSED, RUNNING, Entry
from whenabouts.store.rows import JobRow

When = str | date | datetime
_LARGEST_COUNT = 1 << 60


def get_job(workspace: Workspace, name: str) -> Job:
    with workspace.reading() as books:
        return Views(books).of_row(find_row(books, name))


def list_jobs(
    workspace: Workspace, status: str | None, search: str | None, limit: int, offset: int
) -> list[Job]:
    check_status(status)
    page = (search and read_text(search), read_count("limit", limit), read_count("offset", offset))
    with workspace.reading() as books:
        views = Views(books)
        rows = books.transaction.jobs.page(status, *page)
        return [views.of_row(row) for row in counted(rows, Message("progress.reading_jobs"))]


def read_history(
    workspace: Workspace, name: str | None, failed: bool, since: When | timedelta | None, limit: int
) -> list[Record]:
    name, limit = name if name is None else job_name(name), read_count("limit", limit)
    with workspace.reading() as books:
        jobs, history = books.transaction.jobs, books.transaction.history
        rows = jobs.claimed() if name is None else jobs.named([name])
        if name is not None and not rows and not history.newest(name, limit=1):
            raise not_found(books, name)
        start = None
        if since is not None:
            zone = zone_for(workspace, rows[0] if name and rows else None)
            start = parse_since(since, zone, books.turn.now)
        running = (
            [] if failed else [e for e in running_entries(books, rows) if e.at >= (start or 0)]
        )
        ended = history.newest(name, failed, start, limit)
    entries = sorted([*running, *map(row_entry, ended)], key=attrgetter("at"), reverse=True)
    language = current_language()
    wanted = counted(entries[: limit or None], Message("progress.reading_history"))
    return [entry_record(entry, language) for entry in wanted]


def running_entries(books: Books, rows: list[JobRow]) -> list[Entry]:
    entries = []
    for row in rows:
        with suppress(*FAULTS_OF_A_ROW):
            job = books.load(row).job
            entries += [attempt_entry(job, r, RUNNING, r.claimed_at) for r in job.runs if r.claim]
    return entries


def zone_for(workspace: Workspace, row: JobRow | None) -> ZoneInfo:
    """The zone of a time that is given without an offset."""
    if row is not None:
        with suppress(*FAULTS_OF_A_ROW):
            return timetable_of(row.schedule).zone
    given = workspace.defaults.options.get("timezone")
    return ZoneInfo(find_zone(given) if given else default_zone())


def check_status(status: str | None) -> None:
    if status not in (None, ACTIVE, PAUSED, COMPLETED):
        raise ScheduleError(Message("job.bad_status", value=shown(status)))


def read_count(name: str, value: int) -> int:
    if not is_integer(value) or value < 0:
        raise ScheduleError(Message("job.bad_count", name=name, value=shown(value)))
    return min(value, _LARGEST_COUNT)
