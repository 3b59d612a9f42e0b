"""Today's check-in or check-out, run by a process that a system timer starts for it."""

from dataclasses import replace
from typing import NamedTuple

from whenabouts.context import SchedulerContext, find_row, load
from whenabouts.engine.engine import Engine
from whenabouts.engine.runtime.running import SchedulerThreads
from whenabouts.engine.runtime.signals import stopping_on_signals
from whenabouts.engine.settings import Settings
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.persistence.history import entry_record, row_entry
from whenabouts.records import Record
from whenabouts.rules.attempt import RunKind
from whenabouts.rules.instants import day_of, wall_minute
from whenabouts.rules.job import controls
from whenabouts.rules.job.firing import can_fire
from whenabouts.rules.job.forecast import Forecast, foreseen
from whenabouts.rules.job.judging import (
    Refusal,
    checkout_for,
    checkout_left_over,
    run_for,
)
from whenabouts.rules.job.state import JobState, LiveRun, TransitionContext


class Half(NamedTuple):
    """One half of today's pair."""

    run: LiveRun
    is_over: bool
    refusal: Refusal | None = None
    """Why it will not start, when its moment comes or else now."""


def todays_half(job: JobState, kind: RunKind, context: TransitionContext) -> Half | None:
    if kind not in job.timetable.cadence.kinds:
        raise ScheduleError(Message("timer.not_a_pair", job=job.name))
    half = _half_dated_today(job, kind, context)
    # Waiting for a check-out of today's runs the one that is left over too.
    left_over = checkout_left_over(job, context.now) if kind is RunKind.CHECKOUT else None
    if left_over and (half is None or half.refusal):
        planned = foreseen(job, left_over, context)
        return Half(left_over, False, planned.skip if planned else None)
    return half


def _half_dated_today(job: JobState, kind: RunKind, context: TransitionContext) -> Half | None:
    today = day_of(context.now, job.timetable.zone)
    midnight = wall_minute(today, 0, job.timetable.zone)
    for planned in Forecast(job, midnight - 1, context, skipped=True):
        if planned.run and (planned.day, planned.kind) == (today, kind):
            return Half(planned.run, False, planned.skip)
        if planned.day > today:
            break
    fired = job.last
    if fired is None or fired.day != today or fired.checkout is None:
        return None
    run = (
        run_for(job, fired) if kind is RunKind.CHECKIN else checkout_for(job, fired, fired.checkout)
    )
    return Half(run, is_over=all(live.key != run.key for live in job.runs))


def stored_half(
    scheduler: SchedulerContext, name: str, kind: RunKind
) -> tuple[JobState, Half | None]:
    with scheduler.reading() as work:
        job = load(work, find_row(work, name)).job
        return job, todays_half(job, kind, work.context)


def force_half(scheduler: SchedulerContext, name: str, kind: RunKind) -> Half:
    with scheduler.writing() as work:
        loaded = load(work, find_row(work, name, lock=True))
        run = controls.trigger(loaded.job, kind.value, True, work.context)
        work.save(loaded)
    return Half(run, is_over=False)


def see_through(
    scheduler: SchedulerContext, settings: Settings, job: JobState, half: Half | None
) -> None:
    """Run this half until it has ended. One that will be skipped is not waited for."""
    awaited = None
    if half and not half.is_over:
        is_due = half.run.slot <= scheduler.handle.clock.now()
        awaited = half.run if is_due or not half.refusal else None
    only_key: str | None = awaited.key if awaited else ""
    if awaited and awaited.checkin:
        only_key = None  # A check-out waits for its check-in, so one still in its window may run.
    settings = replace(settings, queues=(job.policy.queue,), only_job=job.name, only_key=only_key)

    def is_done(engine: Engine) -> bool:
        if awaited is None or engine.loader.unable:
            return True
        with scheduler.reading() as work:
            rows = work.transaction.jobs.named([job.name])
            return not any(_is_ahead(work.load(row).job, awaited) for row in rows)

    running = SchedulerThreads(scheduler, settings)
    with stopping_on_signals(running.coordinator.stop):
        running.start(lambda: None, is_done, None)
        running.wait()


def records_of(scheduler: SchedulerContext, name: str, run: LiveRun) -> list[Record]:
    """Newest first."""
    with scheduler.reading() as work:
        rows = work.transaction.history.with_key(name, run.key)
    return [entry_record(row_entry(row)) for row in rows]


def _is_ahead(job: JobState, run: LiveRun) -> bool:
    if any(other.key == run.key for other in job.runs):
        return True
    return not run.manual and can_fire(job) and job.next is not None and job.next.day <= run.day
