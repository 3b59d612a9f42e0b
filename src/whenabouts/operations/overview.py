"""The store at a glance: what needs attention, and one page of jobs."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from whenabouts.engine.books import Books
from whenabouts.engine.entries import row_entry
from whenabouts.messages import Message
from whenabouts.operations.lanes.parts import MISSES
from whenabouts.operations.queries import check_status
from whenabouts.operations.views import Views
from whenabouts.operations.workspace import Workspace
from whenabouts.records import Job
from whenabouts.rules.instants import DAY, to_datetime
from whenabouts.rules.jobs.state import ACTIVE
from whenabouts.rules.presence import Process, why_unrunnable
from whenabouts.store.census import OVERDUE_AFTER, Census
from whenabouts.store.rows import HistoryRow
from whenabouts.store.tallies import Tallies

PAGE_SIZE = 25
_RESULTS_SHOWN = 10
_JOBS_NAMED = 4


class Concern(NamedTuple):
    is_grave: bool
    problem: Message
    detail: Message | None = None
    job: str | None = None
    others: int = 0
    """How many more jobs have the same problem."""


class Result(NamedTuple):
    outcome: str
    reason: str | None
    slot: datetime


class Overview(NamedTuple):
    concerns: list[Concern]
    processes: int
    totals: dict[str, int]
    """Jobs by status."""
    running: int
    failures: int
    """Failed attempts in the last day."""
    matches: dict[str, int]
    """Jobs by status, among those that the search finds."""
    listed: int
    """How many the search and the status leave, on all pages."""
    page: int
    jobs: list[tuple[Job, list[Result]]]
    """Each with its latest results, oldest first."""


def overview(workspace: Workspace, status: str | None, search: str | None, page: int) -> Overview:
    """A page past the end gives the last one, since jobs can go while it is being read."""
    check_status(status)
    with workspace.reading() as books:
        transaction, views = books.transaction, Views(books)
        census, live = Census(transaction.sql), transaction.processes.live()
        totals = transaction.jobs.count_by_status(None)
        matches = transaction.jobs.count_by_status(search) if search else totals
        listed = matches[status] if status else sum(matches.values())
        page = max(min(page, -(-listed // PAGE_SIZE)), 1)
        offset = (page - 1) * PAGE_SIZE
        wanted = min(PAGE_SIZE, listed - offset)
        rows = transaction.jobs.page(status, search, wanted, offset) if wanted else []
        jobs = [(views.of_row(row), _results(books, row.name)) for row in rows]
        failing = Tallies(transaction.sql).failures(books.turn.now - DAY)
        concerns = [
            *_obstacles(books, census, live, totals[ACTIVE]),
            *_failures(books, failing),
            *_misses(books),
        ]
        failures = sum(count for _, count in failing)
        return Overview(
            concerns, len(live), totals, census.running(), failures, matches, listed, page, jobs
        )


def _results(books: Books, job: str) -> list[Result]:
    newest = books.transaction.history.results(job, _RESULTS_SHOWN)
    return [Result(outcome, reason, to_datetime(slot)) for outcome, reason, slot in newest[::-1]]


def _obstacles(
    books: Books, census: Census, live: Sequence[Process], active: int
) -> Iterator[Concern]:
    if not live:
        # That explains every job that cannot run or is overdue.
        if active:
            yield Concern(True, Message("web.no_process"), Message("web.fix_start"))
        corrupt, name = census.corrupt()
        if corrupt:
            yield Concern(True, Message("job.was_corrupt"), None, name, corrupt - 1)
        return
    served = sorted({queue for process in live for queue in process.queues})
    unmet = sorted({need for process in live for need in process.unable})
    suspects = census.suspects(served, unmet, books.turn.now - OVERDUE_AFTER)
    found: dict[str, Concern] = {}
    for name, jobs, queue, need, format, corrupt, overdue in suspects:
        problem = (
            Message("job.was_corrupt") if corrupt else why_unrunnable(live, queue, need, format)
        )
        if problem := problem or (Message("doctor.overdue") if overdue else None):
            # One line for each kind of problem, however many queues or functions have it.
            first = found.get(problem.key, Concern(True, problem, None, name, -1))
            found[problem.key] = first._replace(others=first.others + jobs)
    yield from found.values()


def _failures(books: Books, failing: Sequence[tuple[str, int]]) -> Iterator[Concern]:
    history, since = books.transaction.history, books.turn.now - DAY
    for name, count in failing[:_JOBS_NAMED]:
        why = _message(history.newest(name, failed=True, since=since, limit=1))
        yield Concern(True, Message("web.failures", count=count), why, name)
    if rest := failing[_JOBS_NAMED:]:
        yield Concern(True, Message("web.more_failing", number=len(rest)))


def _misses(books: Books) -> Iterator[Concern]:
    missing = Tallies(books.transaction.sql).misses(books.turn.now - DAY, MISSES)
    for name, at in missing[:_JOBS_NAMED]:
        why = books.transaction.history.skips_at(name, at, MISSES)
        yield Concern(False, Message("web.misses"), _message(why), name)
    if rest := missing[_JOBS_NAMED:]:
        yield Concern(False, Message("web.more_missing", number=len(rest)))


def _message(rows: Sequence[HistoryRow]) -> Message | None:
    return row_entry(rows[0]).message if rows else None
