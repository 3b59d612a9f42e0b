"""The store at a glance: what needs attention, and one page of jobs."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from whenabouts.context import SchedulerContext
from whenabouts.messages import Message
from whenabouts.persistence.history import row_entry
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.queries.arguments import check_status
from whenabouts.queries.jobs import Views
from whenabouts.queries.timeline.parts import MISSED
from whenabouts.records import Job
from whenabouts.rules.instants import DAY, to_datetime
from whenabouts.rules.presence import Process, why_unrunnable
from whenabouts.rules.statuses import MISSES, Outcome, Status
from whenabouts.store.rows import HistoryRow
from whenabouts.store.tables.history_stats import HistoryStats, Setback
from whenabouts.store.tables.job_stats import OVERDUE_AFTER, JobStats

PAGE_SIZE = 25
CONCERNS_A_PAGE = 6
_RESULTS_SHOWN = 10


class Concern(NamedTuple):
    sign: str
    problem: Message
    detail: Message | None = None
    job: str | None = None
    others: int = 0
    """How many more jobs have the same problem."""


class _Miss(NamedTuple):
    job: str
    at: int


class Attention(NamedTuple):
    concerns: list[Concern]
    """One page of them, the gravest first."""
    page: int
    total: int
    jobs: int
    """How many need a look. One whose failures are all mended does not."""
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
    are_mended: bool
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
    concerns_page: int,
) -> Overview:
    """A page past the end gives the last one, since jobs can go while it is being read."""
    check_status(status)
    with scheduler.reading() as work:
        transaction, views = work.transaction, Views(work)
        census, live = JobStats(transaction.sql), transaction.processes.live()
        totals = transaction.jobs.count_by_status(None)
        matches = transaction.jobs.count_by_status(search) if search else totals
        listed = matches[status] if status else sum(matches.values())
        page = _within(page, listed, PAGE_SIZE)
        offset = (page - 1) * PAGE_SIZE
        wanted = min(PAGE_SIZE, listed - offset)
        rows = transaction.jobs.page(status, search, wanted, offset) if wanted else []
        jobs = [(views.of_row(row), _results(work, row.name)) for row in rows]
        setbacks = HistoryStats(transaction.sql).setbacks(work.context.now - DAY)
        obstacles = list(_obstacles(work, census, live, totals[Status.ACTIVE]))
        return Overview(
            _attention(work, obstacles, setbacks, concerns_page),
            len(live),
            totals,
            census.running(),
            sum(setback.failures for setback in setbacks),
            all(setback.is_mended for setback in setbacks),
            matches,
            listed,
            page,
            jobs,
        )


def _within(page: int, total: int, size: int) -> int:
    return max(min(page, -(-total // size)), 1)


def _results(work: UnitOfWork, job: str) -> list[RecentResult]:
    newest = work.transaction.history.results(job, _RESULTS_SHOWN)
    return [
        RecentResult(outcome, reason, to_datetime(slot)) for outcome, reason, slot in newest[::-1]
    ]


def _obstacles(
    work: UnitOfWork, census: JobStats, live: Sequence[Process], active: int
) -> Iterator[Concern]:
    if not live:
        # That explains every job that cannot run or is overdue.
        if active:
            yield Concern(Outcome.FAILED, Message("web.no_process"), Message("web.fix_start"))
        corrupt, name = census.corrupt()
        if corrupt:
            yield Concern(Outcome.FAILED, Message("job.was_corrupt"), None, name, corrupt - 1)
        return
    served = sorted({queue for process in live for queue in process.queues})
    unmet = sorted({need for process in live for need in process.unable})
    suspects = census.suspects(served, unmet, work.context.now - OVERDUE_AFTER)
    found: dict[str, Concern] = {}
    for name, jobs, queue, need, format, corrupt, overdue in suspects:
        problem = (
            Message("job.was_corrupt") if corrupt else why_unrunnable(live, queue, need, format)
        )
        if problem := problem or (Message("doctor.overdue") if overdue else None):
            # One line for each kind of problem, however many queues or functions have it.
            first = found.get(problem.key, Concern(Outcome.FAILED, problem, None, name, -1))
            found[problem.key] = first._replace(others=first.others + jobs)
    yield from found.values()


def _attention(
    work: UnitOfWork, obstacles: list[Concern], setbacks: list[Setback], page: int
) -> Attention:
    misses = list(
        map(_Miss._make, HistoryStats(work.transaction.sql).misses(work.context.now - DAY, MISSES))
    )
    unmended = [setback for setback in setbacks if not setback.is_mended]
    ranked: list[Concern | Setback | _Miss] = [
        *obstacles,
        *unmended,
        *misses,
        *setbacks[len(unmended) :],
    ]
    page = _within(page, len(ranked), CONCERNS_A_PAGE)
    shown = ranked[(page - 1) * CONCERNS_A_PAGE : page * CONCERNS_A_PAGE]
    # The jobs that an obstacle leaves unnamed may be among those that failed or missed.
    stuck, unnamed = {c.job for c in obstacles if c.job}, sum(c.others for c in obstacles)
    others = len(({each.job for each in unmended} | {each.job for each in misses}) - stuck)
    jobs, is_exact = len(stuck) + max(unnamed, others), not (unnamed and others)
    return Attention([_concern(work, each) for each in shown], page, len(ranked), jobs, is_exact)


def _concern(work: UnitOfWork, found: Concern | Setback | _Miss) -> Concern:
    history = work.transaction.history
    if isinstance(found, _Miss):
        why = _cause(history.skips_at(found.job, found.at, MISSES))
        return Concern(MISSED, Message("web.misses"), why, found.job)
    if isinstance(found, Setback):
        why = _cause(history.failures_at(found.job, found.at))
        if found.is_mended:
            return Concern(
                Outcome.SUCCEEDED, Message("web.mended", count=found.failures), why, found.job
            )
        return Concern(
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
