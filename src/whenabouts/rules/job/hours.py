"""Keeping an agent's attempts within its owner's hours, even when they are late."""

from whenabouts.rules.job.state import JobState, LiveRun
from whenabouts.rules.spacing import next_open


def earliest_start(job: JobState, at: int) -> int:
    """`at` if the job's hours allow an attempt then, or else the time at which they next begin."""
    return next_open(at, job.hours, job.timetable.zone) if job.hours else at


def hold_until_hours(job: JobState, now: int) -> None:
    """Outside the hours, make the due runs wait for them. A manual run does not wait."""
    opens = earliest_start(job, now)
    for run in job.runs if opens > now else ():
        if run.claim is None and run.ready_at <= now and not run.manual:
            run.ready_at, run.waiting_since = opens, None


def waiting_for_hours(job: JobState, now: int) -> LiveRun | None:
    """The run whose first attempt is held until the hours begin."""
    runs = job.scheduled_runs() if job.hours else ()
    return next((run for run in runs if run.began_at is None and run.ready_at > now), None)
