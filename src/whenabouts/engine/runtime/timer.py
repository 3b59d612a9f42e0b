"""Today's check-in or check-out, run by a process that a system timer starts for it."""

from dataclasses import replace

from whenabouts.context import SchedulerContext, find_row, load, loads_calendars_first
from whenabouts.engine.engine import Engine
from whenabouts.engine.runtime.running import SchedulerThreads
from whenabouts.engine.runtime.signals import stopping_on_signals
from whenabouts.engine.settings import Settings
from whenabouts.persistence.history import entry_record, row_entry
from whenabouts.records import Record
from whenabouts.rules.attempt import RunKind
from whenabouts.rules.job import controls
from whenabouts.rules.job.firing import can_fire
from whenabouts.rules.job.pairs import PairRun, todays_pair_run
from whenabouts.rules.job.state import JobState, LiveRun


def stored_pair_run(
    scheduler: SchedulerContext, name: str, kind: RunKind
) -> tuple[JobState, PairRun | None]:
    with scheduler.reading() as work:
        job = load(work, find_row(work, name)).job
        return job, todays_pair_run(job, kind, work.context)


@loads_calendars_first
def force_pair_run(scheduler: SchedulerContext, name: str, kind: RunKind) -> PairRun:
    with scheduler.writing() as work:
        loaded = load(work, find_row(work, name, lock=True))
        run = controls.trigger(loaded.job, kind.value, True, work.context)
        work.save(loaded)
    return PairRun(run, is_over=False)


def perform_pair_run(
    scheduler: SchedulerContext, settings: Settings, job: JobState, half: PairRun | None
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
    with stopping_on_signals(running.on_signal):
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
