"""What is wrong with a store's jobs and processes: the one list for `doctor` and the overview."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from whenabouts.messages import Message
from whenabouts.persistence.history import row_entry
from whenabouts.persistence.jobs import CORRUPT_ROW_ERRORS
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.queries.doctor.findings import DEGRADED, FAILED, OK
from whenabouts.queries.slots_left import slots_left
from whenabouts.queries.timeline.parts import MISSED
from whenabouts.rules.instants import DAY, local_text
from whenabouts.rules.job.clock_repair import CLOCK_TOLERANCE
from whenabouts.rules.presence import Process, why_unrunnable
from whenabouts.rules.statuses import MISSES, EndReason, Outcome
from whenabouts.store.rows import DELETED, HistoryRow
from whenabouts.store.tables.future_dates import FutureDates
from whenabouts.store.tables.history_stats import FailingJob, HistoryStats, Miss
from whenabouts.store.tables.job_stats import OVERDUE_AFTER, JobStats
from whenabouts.timezones import load_zone


class Problem(NamedTuple):
    check: str
    """Which of `doctor`'s checks reports it."""
    status: str
    message: Message
    fix: Message | None = None
    job: str | None = None
    others: int = 0
    """How many more jobs have the same problem."""
    cause: Message | None = None
    sign: str = Outcome.FAILED
    slots_left: int | None = None
    """Given when the trouble is over: how many slots failed or were missed, and stay so."""
    can_replay: bool = False


class Problems:
    """The gravest first. There may be one for each job, so they are read a page at a time."""

    def __init__(self, work: UnitOfWork, live: Sequence[Process]) -> None:
        self._work, self._history = work, work.transaction.history
        self._stats = JobStats(work.transaction.sql)
        history, since = HistoryStats(work.transaction.sql), work.context.now - DAY
        self.obstacles = list(_obstacles(work, self._stats, live))
        """What keeps jobs from running. These come first, and are few."""
        self.failing = self._stats.count_failing()
        found: list[FailingJob | Miss] = [
            *history.failing_jobs(since),
            *history.misses(since, MISSES),
        ]
        self._unsettled = [each for each in found if not each.is_settled]
        # A job is listed as settled once, and only if it has no failure or miss that is not.
        settled = {each.job: each for each in found if each.is_settled}
        troubled = [each.job for each in self._unsettled]
        if self.failing and settled:
            troubled += self._stats.failing_among(list(settled))
        for job in troubled:
            settled.pop(job, None)
        self._recent = [*self._unsettled, *settled.values()]
        self.total = len(self.obstacles) + self.failing + len(self._recent)

    @property
    def has_failures(self) -> bool:
        """Whether any failure has not been followed by a success."""
        return bool(self.failing) or any(isinstance(each, FailingJob) for each in self._unsettled)

    def count_jobs(self) -> tuple[int, bool]:
        """How many jobs need a look, and whether that is exact or a lower bound."""
        stuck = {problem.job for problem in self.obstacles if problem.job}
        named = stuck | {each.job for each in self._unsettled}
        failing_too = len(self._stats.failing_among(list(named))) if self.failing and named else 0
        others = self.failing + len(named) - failing_too - len(stuck)
        # The jobs that an obstacle leaves unnamed may be among those that failed or missed.
        unnamed = sum(problem.others for problem in self.obstacles)
        return len(stuck) + max(unnamed, others), not (unnamed and others)

    def page(self, offset: int, limit: int) -> list[Problem]:
        found = self.obstacles[offset : offset + limit]
        offset = max(offset - len(self.obstacles), 0)
        if offset < self.failing:
            failing = self._stats.failing(limit - len(found), offset)
            found += [self._last_run_failed(name, runs) for name, runs in failing]
        offset = max(offset - self.failing, 0)
        return found + list(map(self._of_history, self._recent[offset:][: limit - len(found)]))

    def _last_run_failed(self, job: str, runs: int) -> Problem:
        message = Message("doctor.runs_failed", count=runs) if runs > 1 else None
        return Problem(
            "jobs",
            DEGRADED,
            message or Message("doctor.last_run_failed"),
            Message("doctor.fix_failures"),
            job,
            cause=_cause(self._history.newest(job, failed=True, limit=1)),
        )

    def _of_history(self, found: FailingJob | Miss) -> Problem:
        job = found.job
        if isinstance(found, Miss):
            cause = _cause(self._history.skips_at(job, found.last_at, MISSES))
            if found.is_settled:
                return self._settled(job, Message("overview.was_replayed"), cause)
            message, fix = Message("web.misses"), Message("doctor.fix_misses")
            return Problem("jobs", DEGRADED, message, fix, job, cause=cause, sign=MISSED)
        cause = _cause(self._history.failures_at(job, found.last_at))
        if found.is_settled:
            return self._settled(job, Message("overview.works_again"), cause)
        message = Message("web.failures", count=found.failures)
        return Problem("jobs", DEGRADED, message, Message("doctor.fix_failures"), job, cause=cause)

    def _settled(self, name: str, message: Message, cause: Message | None) -> Problem:
        row = next(iter(self._work.transaction.jobs.named([name])), None)
        job, sign = None, Outcome.SUCCEEDED
        if row is None or row.status == DELETED:
            message, sign = Message("overview.was_removed"), Outcome.SKIPPED
        elif not row.is_newer:
            if row.reason == EndReason.CANCELLED:
                message, sign = Message("overview.was_cancelled"), Outcome.SKIPPED
            with suppress(*CORRUPT_ROW_ERRORS):
                job = self._work.load_whole(row).job
        left = len(slots_left(self._work, name, job))
        problem = Problem("jobs", OK, message, None, name, cause=cause, sign=sign)
        return problem._replace(slots_left=left, can_replay=bool(job and left))


def wrong_clock(work: UnitOfWork, scan_jobs: bool = True) -> Message | None:
    """Says so if the store was written to by a clock that was ahead of this one."""
    dates = FutureDates(work.transaction.sql, work.context.now + CLOCK_TOLERANCE)
    latest = dates.latest_record() or dates.latest_process()
    if latest is None and scan_jobs:
        latest = dates.latest_declaration()
    if latest is None:
        return None
    return Message("doctor.clock_was_ahead", at=local_text(latest, load_zone("UTC")))


def _obstacles(work: UnitOfWork, stats: JobStats, live: Sequence[Process]) -> Iterator[Problem]:
    if clock := wrong_clock(work):
        yield Problem("clock", FAILED, clock, Message("doctor.fix_clock"))
    for process in live:
        for trouble in process.troubles:
            message = Message("doctor.trouble", pid=process.pid, host=process.host, problem=trouble)
            yield Problem("processes", FAILED, message, Message("doctor.fix_trouble"))
    due_before = work.context.now - OVERDUE_AFTER
    yield from _stuck(stats, live, due_before) if live else _unattended(stats, due_before)


def _unattended(stats: JobStats, due_before: int) -> Iterator[Problem]:
    """With no process alive, which explains every job that cannot run or is overdue."""
    if stats.any_active():
        status = FAILED if stats.overdue(due_before).jobs else DEGRADED
        yield Problem("processes", status, Message("web.no_process"), Message("doctor.fix_start"))
    for status, found, message in (
        (FAILED, stats.corrupt(), Message("job.was_corrupt")),
        (DEGRADED, stats.newer(), Message("job.needs_newer")),
    ):
        if found.jobs:
            yield Problem("jobs", status, message, None, found.name, found.jobs - 1)


def _stuck(stats: JobStats, live: Sequence[Process], due_before: int) -> Iterator[Problem]:
    served = sorted({queue for process in live for queue in process.queues})
    unmet = sorted({need for process in live for need in process.unable})
    found: dict[str, Problem] = {}
    for group in stats.possibly_stuck(served, unmet, due_before):
        if group.corrupt:
            problem = Problem("jobs", FAILED, Message("job.was_corrupt"))
        elif why := why_unrunnable(live, group.queue, group.need, group.min_format):
            problem = Problem("processes", FAILED, why, Message("doctor.fix_serve"))
        elif group.overdue:
            fix = Message("doctor.fix_overdue")
            problem = Problem("jobs", FAILED, Message("doctor.overdue"), fix)
        else:
            continue
        # One line for each kind of problem, however many queues or functions have it.
        first = found.get(problem.message.key) or problem._replace(job=group.name, others=-1)
        found[problem.message.key] = first._replace(others=first.others + group.jobs)
    yield from found.values()


def _cause(rows: Sequence[HistoryRow]) -> Message | None:
    """Without the time of a retry, which may be long past."""
    message = row_entry(rows[0]).message if rows else None
    then = message.fields.get("then") if message else None
    if message and isinstance(then, Message) and then.key == "run.again_at":
        return message.fields.get("what")
    return message
