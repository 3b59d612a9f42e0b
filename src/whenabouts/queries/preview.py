"""The slots ahead, of stored jobs or of a job file that may not be applied yet."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, takewhile
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from msgspec import structs

from whenabouts.context import SchedulerContext, find_row, job_name, load, not_among
from whenabouts.errors import JobNotFound, ScheduleError, StoreError
from whenabouts.messages import Message
from whenabouts.options.parse.moments import parse_moment
from whenabouts.persistence.drafts import ADDED, CHANGED, Drafter
from whenabouts.persistence.jobs import blank_state
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.queries.arguments import When, read_count, zone_for
from whenabouts.records import Slot
from whenabouts.rules.absences import Absences
from whenabouts.rules.job import edits
from whenabouts.rules.job.chain_forecast import chain_forecast
from whenabouts.rules.job.forecast import EXAMPLE_SEED, Forecast, fast_forward, forecast_context
from whenabouts.rules.job.state import JobState, TransitionContext
from whenabouts.rules.statuses import EndReason, Status
from whenabouts.schedule import is_exact_unstored, public_slot
from whenabouts.store.rows import DELETED, JobRow

if TYPE_CHECKING:
    from whenabouts.jobfile.load import JobFile

_MAX_SLOTS = 1_000_000
_MAX_ANCESTORS = 50


class PreviewJob(NamedTuple):
    """A job to look ahead for."""

    job: JobState
    exact: bool = True
    ancestors: tuple[JobState, ...] = ()
    """The job that it follows, the one that that follows, and so on."""


def preview(
    scheduler: SchedulerContext, name: str | None, after: When | None, count: int, skipped: bool
) -> list[Slot]:
    jobs, context = stored_preview_jobs(scheduler, name)
    start = context.now
    if after is not None:
        zone = zone_for(scheduler, None) if name is None else jobs[0].job.timetable.zone
        start = parse_moment(after, zone)
    return _merged(jobs, start, context, count, skipped)


def file_preview_jobs(
    scheduler: SchedulerContext, job_file: "JobFile", name: str | None, start: int | None
) -> tuple[list[PreviewJob], TransitionContext]:
    """The jobs as they would be if the file were applied now. It needs no store."""
    jobs, context = _as_applied(scheduler, job_file, name, start)
    if not any(each.job.timetable.cadence.parent for each in jobs):
        return jobs, context

    def find(parent: str) -> JobState | None:
        with suppress(JobNotFound, ScheduleError):
            return _as_applied(scheduler, job_file, parent, start)[0][0].job
        return None

    among_all = {each.job.name: each.job for each in jobs}.get
    return _with_ancestors(jobs, among_all if name is None else find), context


def _as_applied(
    scheduler: SchedulerContext, job_file: "JobFile", name: str | None, start: int | None
) -> tuple[list[PreviewJob], TransitionContext]:
    name = name if name is None else job_name(name)
    declared = {d.name: d for d in job_file.declarations if name in (None, d.name)}
    context, secret = forecast_context(scheduler.handle.clock.now(), Absences()), None
    stored: dict[str, JobRow] = {}
    jobs: list[PreviewJob] = []
    try:
        with scheduler.reading() as work:
            context, secret = forecast_context(work.context.now, work.context.absences), work.secret
            rows = _all_rows(work) if name is None else work.transaction.jobs.named([name])
            stored = {row.name: row for row in rows if row.status != DELETED}
            others = [row for row in stored.values() if row.name not in declared]
            kept = [row for row in others if name or row.source != job_file.source]
            jobs = [PreviewJob(load(work, r).job) for r in kept] if name else _readable(work, kept)
    except StoreError as error:
        if error.reason.key != "store.missing":
            raise
    drafter = Drafter(context, secret or EXAMPLE_SEED, job_file.defaults.secret, job_file.source)
    for declaration in declared.values():
        draft = drafter.draft(declaration, stored.get(declaration.name))
        row, job, change = draft.row, draft.job, draft.change
        exact = change != CHANGED or job.timetable.cadence.known_ahead
        if change == ADDED:
            if start is not None:
                row = structs.replace(row, created_at=min(start, context.now))
                fast_forward(job := blank_state(row, secret or EXAMPLE_SEED), start, context)
            seed_known = job.seed_given or secret is not None
            exact = is_exact_unstored(job, max(start or 0, context.now), seed_known)
        jobs.append(PreviewJob(job, exact))
    if name is not None and not jobs:
        raise not_among(name, [declaration.name for declaration in job_file.declarations])
    return jobs, context


def stored_preview_jobs(
    scheduler: SchedulerContext, name: str | None
) -> tuple[list[PreviewJob], TransitionContext]:
    with scheduler.reading() as work:
        context = forecast_context(work.context.now, work.context.absences)
        if name is None:
            jobs = _readable(work, _all_rows(work))
            return _with_ancestors(jobs, {each.job.name: each.job for each in jobs}.get), context
        job = load(work, find_row(work, name)).job
        return [PreviewJob(job, ancestors=stored_ancestors(work, job))], context


def stored_ancestors(work: UnitOfWork, job: JobState) -> tuple[JobState, ...]:
    def find(name: str) -> JobState | None:
        return next(
            (each.job for each in _readable(work, work.transaction.jobs.named([name]))), None
        )

    return _ancestors(job, find)


def _with_ancestors(
    jobs: list[PreviewJob], find: Callable[[str], JobState | None]
) -> list[PreviewJob]:
    return [each._replace(ancestors=_ancestors(each.job, find)) for each in jobs]


def _ancestors(job: JobState, find: Callable[[str], JobState | None]) -> tuple[JobState, ...]:
    found: list[JobState] = []
    while (name := job.timetable.cadence.parent) and len(found) < _MAX_ANCESTORS:
        if (parent := find(name)) is None:
            break
        found.append(job := parent)
    return tuple(found)


def slots_of(
    previewed: PreviewJob, after: int, context: TransitionContext, skipped: bool
) -> Iterator[Slot]:
    return (slot for _, slot in dated_slots(previewed, after, context, skipped))


def dated_slots(
    previewed: PreviewJob, after: int, context: TransitionContext, skipped: bool
) -> Iterator[tuple[int, Slot]]:
    """Each slot with the date it belongs to, which for a night range may be the one before."""
    job, exact, ancestors = previewed
    if ancestors:
        for slot in chain_forecast(job, ancestors, after, context, skipped):
            yield slot.day, public_slot(job, slot, exact)
        return
    if job.last and after < job.last.at <= context.now and job.timetable.cadence.known_ahead:
        past = Forecast(_rewound(job, context), after, context, skipped, on_time=True)
        for slot in takewhile(lambda slot: slot.at <= context.now, past):
            yield slot.day, public_slot(job, slot, exact)
        after = context.now
    for slot in Forecast(job, after, context, skipped, on_time=after < context.now):
        yield slot.day, public_slot(job, slot, exact)


def _rewound(job: JobState, context: TransitionContext) -> JobState:
    """The job as it was when first stored, for a look at slots that have already fired."""
    if job.status == Status.COMPLETED and job.reason in (EndReason.CANCELLED, EndReason.REMOVED):
        return job
    fresh = JobState(
        job.name, job.timetable, job.policy, job.origin, job.seed_given, job.generation, job.tags
    )
    edits.begin(fresh, replace(context, now=job.origin.anchor, records=[]))
    return fresh


def _merged(
    jobs: Iterable[PreviewJob], after: int, context: TransitionContext, count: int, skipped: bool
) -> list[Slot]:
    if not 0 < read_count("count", count) <= _MAX_SLOTS:
        raise ScheduleError(Message("job.bad_slot_count", value=count, most=_MAX_SLOTS))
    streams = [slots_of(previewed, after, context, skipped) for previewed in jobs]
    return list(islice(heapq.merge(*streams, key=attrgetter("at")), count))


def _all_rows(work: UnitOfWork) -> list[JobRow]:
    return work.transaction.jobs.page(None, None, 0, 0)


def _readable(work: UnitOfWork, rows: Iterable[JobRow]) -> list[PreviewJob]:
    jobs = []
    for row in rows:
        with suppress(ScheduleError):
            jobs.append(PreviewJob(load(work, row).job))
    return jobs
