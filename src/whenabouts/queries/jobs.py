"""Jobs as users see them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import msgspec

from whenabouts.actions.runner import describe_action
from whenabouts.context import SchedulerContext, find_row, read_or_refuse
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message, current_language
from whenabouts.options.declaration import show_options
from whenabouts.options.parse.values import read_text
from whenabouts.persistence.jobs import CORRUPT_ROW_ERRORS, action_of, read_state, timetable_of
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.progress import counted
from whenabouts.queries.arguments import check_status, read_count
from whenabouts.records import Job, deferred_job
from whenabouts.rules.draws import job_seed
from whenabouts.rules.instants import local_text, to_datetime
from whenabouts.rules.job.chains import waits_for
from whenabouts.rules.job.forecast import forecast_context, next_run
from whenabouts.rules.job.state import JobState, RunLane
from whenabouts.rules.presence import Process, why_unrunnable
from whenabouts.rules.statuses import EndReason, PauseReason, Status, as_enum
from whenabouts.rules.wording.schedule import describe_values
from whenabouts.secrets import MASK, mask_credentials
from whenabouts.store.rows import CLOSURES, JobRow
from whenabouts.store.tables.job_stats import OVERDUE_AFTER


def get_job(scheduler: SchedulerContext, name: str) -> Job:
    with scheduler.reading() as work:
        return JobPresenter(work, scheduler.defaults.secret).of_row(find_row(work, name))


def list_jobs(
    scheduler: SchedulerContext,
    status: str | None,
    search: str | None,
    limit: int,
    offset: int,
    tag: str | None = None,
) -> list[Job]:
    check_status(status)
    search = search and read_text(search)
    limit, offset = read_count("limit", limit), read_count("offset", offset)
    with scheduler.reading() as work:
        presenter = JobPresenter(work, scheduler.defaults.secret)
        rows = work.transaction.jobs.page(status, search, limit, offset, tag)
        return [presenter.of_row(row) for row in counted(rows, Message("progress.reading_jobs"))]


class ShownOptions(Mapping[str, Any]):
    """Worked out when first read, which most callers never do."""

    __slots__ = ("_given_secret", "_name", "_seed", "_shown", "_texts")

    def __init__(self, row: JobRow, given_secret: bytes | None) -> None:
        self._name, self._seed, self._given_secret = row.name, row.seed, given_secret
        self._texts = (row.schedule, row.policy, row.action)
        self._shown: dict[str, Any] = {}

    @property
    def _options(self) -> dict[str, Any]:
        if not self._shown:
            shown = mask_credentials(show_options(*map(json.loads, self._texts)))
            self._shown = shown | {"seed": MASK} if self._has_own_seed() else shown
        return self._shown

    def _has_own_seed(self) -> bool:
        """Whether declaring the job here with no seed would change the one that it has."""
        inherited = job_seed(self._given_secret, self._name).hex() if self._given_secret else None
        return self._seed not in (None, inherited)

    def __getitem__(self, name: str) -> Any:
        return self._options[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._options)

    def __len__(self) -> int:
        return len(self._options)

    def __repr__(self) -> str:
        return repr(self._options)


class JobPresenter:
    """Makes the public `Job` records of one transaction. It can do so after that has ended."""

    def __init__(
        self,
        work: UnitOfWork,
        given_secret: bytes | None = None,
        live: Sequence[Process] | None = None,
    ) -> None:
        self._given_secret = given_secret
        self._read_state = partial(read_state, secret=work.secret)
        self._language = current_language()
        self._live = work.transaction.processes.live() if live is None else live
        self._context = forecast_context(work.context.now, work.context.absences)
        self._obstacles: dict[tuple[str, str, int, tuple[str, ...]], str | None] = {}

    def of_row(self, row: JobRow, warnings: Sequence[Message] = ()) -> Job:
        try:
            return self.of_state(row, read_or_refuse(row, self._read_state), warnings)
        except ScheduleError as error:
            return self._unreadable(row, error.reason)
        except CORRUPT_ROW_ERRORS as error:
            return self._unreadable(row, Message("job.corrupt", problem=repr(error)))

    def deferred(self, row: JobRow, warnings: Sequence[Message]) -> Job:
        """`of_row`, put off until the record is read. The row must not change meanwhile."""
        return deferred_job(_JobOfRow(self, row, warnings))

    def of_state(self, row: JobRow, job: JobState, warnings: Sequence[Message] = ()) -> Job:
        started = running = 0
        if job.queued and RunLane.RETRIES in job.queued:
            started = job.queued[RunLane.RETRIES].counted
        for run in job.runs:
            started += run.counts and run.began_at is not None
            running += run.claim is not None
        obstacle = message = self._obstacle(row, job.tags)
        if job.status == Status.COMPLETED:
            message = Message(f"job.ended_{job.reason}").render(self._language)
        elif job.reason == PauseReason.CORRUPT:
            message = Message("job.was_corrupt").render(self._language)
        elif job.reason == PauseReason.MANUAL:
            message = Message("chain.is_manual").render(self._language)
        elif row.parent and job.status == Status.ACTIVE and not job.runs:
            waits = waits_for(job)
            waits = Message("explain.but", message=waits, why=obstacle) if obstacle else waits
            message = waits.render(self._language)
        elif job.status == Status.PAUSED and (why := why_paused(job, self._context.now)):
            message = why.render(self._language)
        # A pause that has run out is over, even if no process has looked at the job since.
        is_resumed = job.paused_until and job.paused_until <= self._context.now
        at = next_run(job, self._context)
        action = action_of(row.action)
        return Job(
            name=row.name,
            description=action.get("description"),
            tags=job.tags,
            status=Status.ACTIVE if is_resumed else as_enum(job.status),
            schedule=_in_words(row.schedule, self._language),
            timezone=job.timetable.zone.key,
            next_run=None if at is None else to_datetime(at),
            run_count=job.run_count + started,
            reason=as_enum(job.reason),
            message=message,
            runnable=obstacle is None,
            running=running,
            queue=row.queue,
            action=_masked_line(describe_action(action)),
            source=row.source,
            created_at=to_datetime(row.created_at),
            options=ShownOptions(row, self._given_secret),
            warnings=tuple([each.render(self._language) for each in warnings]) if warnings else (),
        )

    def of_removed(self, name: str) -> Job:
        """A job of which only the history was left."""
        row = JobRow(0, 0, Status.COMPLETED, EndReason.REMOVED, name=name)
        return self._unreadable(row, Message("job.ended_removed"))

    def _obstacle(self, row: JobRow, tags: tuple[str, ...]) -> str | None:
        key = (row.queue, row.need, row.min_format, tags)
        # Processes list only the first few closures that they lack.
        is_left = (
            row.wait_list == CLOSURES and (row.wake_at or 0) < self._context.now - OVERDUE_AFTER
        )
        if is_left and self._live:
            reference = action_of(row.action).get("call", "")
            problem = Message("action.not_registered", reference=reference, job=row.name)
            return Message("job.cannot_load", problem=problem).render(self._language)
        if key not in self._obstacles:
            why = why_unrunnable(self._live, row.queue, row.need, row.min_format, tags)
            self._obstacles[key] = why.render(self._language) if why else None
        return self._obstacles[key]

    def _unreadable(self, row: JobRow, problem: Message) -> Job:
        created_at = row.created_at if isinstance(row.created_at, int) else 0
        return Job(
            name=str(row.name),
            status=as_enum(str(row.status)),
            schedule="?",
            timezone="UTC",
            next_run=None,
            run_count=0,
            reason=row.reason,
            message=problem.render(self._language),
            runnable=False,
            running=0,
            queue=str(row.queue),
            action="?",
            source=row.source,
            created_at=to_datetime(created_at),
            options={},
        )


class _JobOfRow(msgspec.Struct, gc=False):
    """Unlike a closure, a large batch of these gives the garbage collector nothing to walk."""

    presenter: JobPresenter
    row: JobRow
    warnings: Sequence[Message]

    def __call__(self) -> Job:
        return self.presenter.of_row(self.row, self.warnings)


def why_paused(job: JobState, now: int) -> Message | None:
    """None for a plain pause by hand."""
    if job.reason == PauseReason.FAILING:
        return Message("steer.failing", count=job.failed_slots - job.failed_before_resume)
    if job.paused_until and job.paused_until > now:
        return Message("steer.paused_until", at=local_text(job.paused_until, job.timetable.zone))
    return None


_masked_line = lru_cache(maxsize=1024)(mask_credentials)


@lru_cache(maxsize=1024)
def _in_words(schedule: str, language: str) -> str:
    return describe_values(timetable_of(schedule).values, language)
