"""The store at a glance: what needs attention, and one page of jobs."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from math import ceil
from typing import NamedTuple

from whenabouts.context import SchedulerContext
from whenabouts.messages import Message
from whenabouts.persistence.history import row_entry
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.queries.arguments import check_status
from whenabouts.queries.jobs import JobPresenter
from whenabouts.queries.timeline.parts import MISSED
from whenabouts.records import Job
from whenabouts.rules.instants import DAY, to_datetime
from whenabouts.rules.presence import Process, why_unrunnable
from whenabouts.rules.statuses import MISSES, Outcome, Status
from whenabouts.store.rows import HistoryRow
from whenabouts.store.tables.history_stats import FailingJob, HistoryStats, Miss
from whenabouts.store.tables.job_stats import OVERDUE_AFTER, JobStats

PAGE_SIZE = 25
PROBLEMS_A_PAGE = 6
_RESULTS_SHOWN = 10


class AttentionItem(NamedTuple):
    sign: str
    message: Message
    detail: Message | None = None
    job: str | None = None
    others: int = 0
    """How many more jobs have the same problem."""


class Attention(NamedTuple):
    problems: list[AttentionItem]
    """One page of them, the gravest first."""
    page: int
    total: int
    jobs: int
    """How many need a look. One whose failures all succeeded later does not."""
    is_exact: bool
    """False when there may be more than `jobs`."""


class RecentResult(NamedTuple):
    outcome: str
    reason: str | None
    slot: datetime


class Overview(NamedTuple):
    attention: Attention
    processes: int
    totals: dict[str, int]
    """Jobs by status."""
    running: int
    failures: int
    """Failed attempts in the last day."""
    all_recovered: bool
    matches: dict[str, int]
    """Jobs by status, among those that the search finds."""
    listed: int
    """How many the search and the status leave, on all pages."""
    page: int
    jobs: list[tuple[Job, list[RecentResult]]]
    """Each with its latest results, oldest first."""


def overview(
    scheduler: SchedulerContext,
    status: str | None,
    search: str | None,
    page: int,
    problems_page: int,
) -> Overview:
    """A page past the end gives the last one, since jobs can go while it is being read."""
    check_status(status)
    with scheduler.reading() as work:
        transaction, presenter = work.transaction, JobPresenter(work)
        stats, live = JobStats(transaction.sql), transaction.processes.live()
        totals = transaction.jobs.count_by_status(None)
        matches = transaction.jobs.count_by_status(search) if search else totals
        listed = matches[status] if status else sum(matches.values())
        page = _clamp_page(page, listed, PAGE_SIZE)
        offset = (page - 1) * PAGE_SIZE
        wanted = min(PAGE_SIZE, listed - offset)
        rows = transaction.jobs.page(status, search, wanted, offset) if wanted else []
        jobs = [(presenter.of_row(row), _results(work, row.name)) for row in rows]
        failing = HistoryStats(transaction.sql).failing_jobs(work.context.now - DAY)
        obstacles = list(_obstacles(work, stats, live, totals[Status.ACTIVE]))
        return Overview(
            _attention(work, obstacles, failing, problems_page),
            len(live),
            totals,
            stats.running(),
            sum(job.failures for job in failing),
            all(job.unrecovered_at is None for job in failing),
            matches,
            listed,
            page,
            jobs,
        )


def _clamp_page(page: int, total: int, size: int) -> int:
    return max(min(page, ceil(total / size)), 1)


def _results(work: UnitOfWork, job: str) -> list[RecentResult]:
    newest = work.transaction.history.results(job, _RESULTS_SHOWN)
    return [RecentResult(r.outcome, r.reason, to_datetime(r.slot)) for r in reversed(newest)]


def _obstacles(
    work: UnitOfWork, stats: JobStats, live: Sequence[Process], active: int
) -> Iterator[AttentionItem]:
    if not live:
        # That explains every job that cannot run or is overdue.
        if active:
            yield AttentionItem(Outcome.FAILED, Message("web.no_process"), Message("web.fix_start"))
        corrupt = stats.corrupt()
        if corrupt.jobs:
            yield AttentionItem(
                Outcome.FAILED, Message("job.was_corrupt"), None, corrupt.name, corrupt.jobs - 1
            )
        return
    served = sorted({queue for process in live for queue in process.queues})
    unmet = sorted({need for process in live for need in process.unable})
    found: dict[str, AttentionItem] = {}
    for group in stats.possibly_stuck(served, unmet, work.context.now - OVERDUE_AFTER):
        message = why_unrunnable(live, group.queue, group.need, group.min_format)
        if group.corrupt:
            message = Message("job.was_corrupt")
        elif group.overdue and message is None:
            message = Message("doctor.overdue")
        if message is None:
            continue
        # One line for each kind of problem, however many queues or functions have it.
        if first := found.get(message.key):
            found[message.key] = first._replace(others=first.others + group.jobs)
        else:
            found[message.key] = AttentionItem(
                Outcome.FAILED, message, None, group.name, group.jobs - 1
            )
    yield from found.values()


def _attention(
    work: UnitOfWork, obstacles: list[AttentionItem], failing: list[FailingJob], page: int
) -> Attention:
    misses = HistoryStats(work.transaction.sql).misses(work.context.now - DAY, MISSES)
    unrecovered = [job for job in failing if job.unrecovered_at is not None]
    recovered = [job for job in failing if job.unrecovered_at is None]
    ranked: list[AttentionItem | FailingJob | Miss] = [
        *obstacles,
        *unrecovered,
        *misses,
        *recovered,
    ]
    page = _clamp_page(page, len(ranked), PROBLEMS_A_PAGE)
    shown = ranked[(page - 1) * PROBLEMS_A_PAGE : page * PROBLEMS_A_PAGE]
    # The jobs that an obstacle leaves unnamed may be among those that failed or missed.
    stuck, unnamed = {c.job for c in obstacles if c.job}, sum(c.others for c in obstacles)
    others = len(({each.job for each in unrecovered} | {each.job for each in misses}) - stuck)
    jobs, is_exact = len(stuck) + max(unnamed, others), not (unnamed and others)
    return Attention([_as_problem(work, each) for each in shown], page, len(ranked), jobs, is_exact)


def _as_problem(work: UnitOfWork, found: AttentionItem | FailingJob | Miss) -> AttentionItem:
    history = work.transaction.history
    if isinstance(found, Miss):
        why = _cause(history.skips_at(found.job, found.at, MISSES))
        return AttentionItem(MISSED, Message("web.misses"), why, found.job)
    if isinstance(found, FailingJob):
        why = _cause(history.failures_at(found.job, found.unrecovered_at or found.last_at))
        if found.unrecovered_at is None:
            return AttentionItem(
                Outcome.SUCCEEDED, Message("web.mended", count=found.failures), why, found.job
            )
        return AttentionItem(
            Outcome.FAILED, Message("web.failures", count=found.failures), why, found.job
        )
    return found


def _cause(rows: Sequence[HistoryRow]) -> Message | None:
    """Without the time of a retry, which may be long past."""
    message = row_entry(rows[0]).message if rows else None
    then = message.fields.get("then") if message else None
    if message and isinstance(then, Message) and then.key == "run.again_at":
        return message.fields.get("what")
    return message
