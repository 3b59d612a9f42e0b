"""Stepping in: stopping a run, pausing for a time, and skipping a slot."""

from dataclasses import replace
from datetime import date, timedelta

from whenabouts.context import SchedulerContext, job_name, load, loads_calendars_first, not_found
from whenabouts.messages import Message
from whenabouts.operations.control import change_job
from whenabouts.options.parse.moments import parse_until
from whenabouts.options.parse.values import read_word
from whenabouts.options.problems import read_named
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.queries.jobs import JobPresenter
from whenabouts.records import Job
from whenabouts.rules.instants import local_text
from whenabouts.rules.job import controls
from whenabouts.rules.job.state import JobState


@loads_calendars_first
def stop_run(scheduler: SchedulerContext, name: str, key: str | None) -> Job:
    if key is not None:
        key = str(read_named("key", key, read_word))
    with scheduler.writing() as work:
        # This also finds a removed job, whose row stays while an attempt is running.
        rows = work.transaction.jobs.named([job_name(name)], lock=True)
        if not rows:
            raise not_found(work, name)
        loaded = load(work, rows[0], whole=True)
        warnings = controls.stop(loaded.job, key, work.context)
        work.save(loaded)
        presenter = JobPresenter(work, scheduler.defaults.secret)
        return presenter.of_state(loaded.row, loaded.job, warnings)


def pause(scheduler: SchedulerContext, name: str, until: str | date | timedelta | None) -> Job:
    def change(job: JobState, work: UnitOfWork) -> list[Message]:
        end = None if until is None else parse_until(until, job.timetable.zone, work.context.now)
        return controls.pause(job, work.context, end)

    return change_job(scheduler, name, change)


def skip(scheduler: SchedulerContext, name: str) -> Job:
    """The `message` of the answer names the slot."""
    chosen = ""

    def change(job: JobState, work: UnitOfWork) -> list[Message]:
        nonlocal chosen
        chosen = local_text(controls.skip(job, work.context).at, job.timetable.zone)
        return []

    job = change_job(scheduler, name, change)
    return replace(job, message=Message("steer.skipping", job=job.name, slot=chosen).render())
