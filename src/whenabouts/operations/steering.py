"""Stepping in: stopping a run, pausing for a time, and skipping a slot."""

from whenabouts.context import SchedulerContext, job_name, load, loads_calendars_first, not_found
from whenabouts.options.parse.values import read_word
from whenabouts.options.problems import read_named
from whenabouts.queries.jobs import JobPresenter
from whenabouts.records import Job
from whenabouts.rules.job import controls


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
