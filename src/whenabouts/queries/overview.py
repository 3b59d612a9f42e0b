"""The store at a glance: what needs attention, and one page of jobs."""

from datetime import datetime
from math import ceil
from typing import NamedTuple

from whenabouts.context import SchedulerContext
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.queries.arguments import check_status
from whenabouts.queries.jobs import JobPresenter
from whenabouts.queries.problems import Problem, Problems
from whenabouts.records import Job
from whenabouts.rules.instants import DAY, to_datetime
from whenabouts.store.tables.history_stats import HistoryStats
from whenabouts.store.tables.job_stats import JobStats

PAGE_SIZE = 25
PROBLEMS_A_PAGE = 6
_RESULTS_SHOWN = 10
_TAGS_LISTED = 200


class Attention(NamedTuple):
    problems: list[Problem]
    """One page of them, the gravest first."""
    page: int
    total: int
    jobs: int
    """How many need a look. One that works again, or was ended by hand, does not."""
    is_exact: bool
    """False when there may be more than `jobs`."""
    is_scheduler_troubled: bool
    """Whether there is a problem that is not one job's, such as a wrong clock."""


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
    """Jobs by status, among those that the search and the tag leave."""
    failing: int
    """How many of those failed their last run."""
    tags: list[str]
    tagged: int
    """How many jobs have the chosen tag, whatever the other filters."""
    listed: int
    """How many the filters leave, on all pages."""
    page: int
    jobs: list[tuple[Job, list[RecentResult]]]
    """Each with its latest results, oldest first."""


def overview(
    scheduler: SchedulerContext,
    status: str | None,
    search: str | None,
    page: int,
    problems_page: int,
    tag: str | None = None,
    failing: bool = False,
) -> Overview:
    """A page past the end gives the last one, since jobs can go while it is being read."""
    check_status(status)
    with scheduler.reading() as work:
        transaction, presenter = work.transaction, JobPresenter(work)
        stats, live = JobStats(transaction.sql), transaction.processes.live()
        problems = Problems(work, live)
        totals = matches = transaction.jobs.count_by_status(None)
        failing_matches = problems.failing
        if search or tag or (failing and status):
            matches, failed = transaction.jobs.count(search, tag)
            failing_matches = sum(failed.values())
        if failing:
            listed = failed[status] if status else failing_matches
        else:
            listed = matches[status] if status else sum(matches.values())
        page = _clamp_page(page, listed, PAGE_SIZE)
        offset = (page - 1) * PAGE_SIZE
        wanted = min(PAGE_SIZE, listed - offset)
        rows = transaction.jobs.page(status, search, wanted, offset, tag, failing) if wanted else []
        jobs = [(presenter.of_row(row), _results(work, row.name)) for row in rows]
        return Overview(
            _attention(problems, problems_page),
            len(live),
            totals,
            stats.running(),
            HistoryStats(transaction.sql).count_failures(work.context.now - DAY),
            not problems.has_failures,
            matches,
            failing_matches,
            transaction.tags.first(_TAGS_LISTED),
            transaction.tags.count(tag) if tag else 0,
            listed,
            page,
            jobs,
        )


def job_names_and_tags(scheduler: SchedulerContext, limit: int) -> tuple[list[str], list[str]]:
    with scheduler.reading() as work:
        rows = work.transaction.jobs.page(None, None, limit, 0)
        return [row.name for row in rows], work.transaction.tags.first(limit)


def _clamp_page(page: int, total: int, size: int) -> int:
    return max(min(page, ceil(total / size)), 1)


def _results(work: UnitOfWork, job: str) -> list[RecentResult]:
    newest = work.transaction.history.results(job, _RESULTS_SHOWN)
    return [RecentResult(r.outcome, r.reason, to_datetime(r.slot)) for r in reversed(newest)]


def _attention(problems: Problems, page: int) -> Attention:
    page = _clamp_page(page, problems.total, PROBLEMS_A_PAGE)
    shown = problems.page((page - 1) * PROBLEMS_A_PAGE, PROBLEMS_A_PAGE)
    is_troubled = any(problem.job is None for problem in problems.obstacles)
    return Attention(shown, page, problems.total, *problems.count_jobs(), is_troubled)
