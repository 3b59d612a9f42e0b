"""Which check-in or check-out is today's, for the commands that a system timer starts."""

from typing import NamedTuple

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.rules.attempt import RunKind
from whenabouts.rules.instants import day_of, wall_minute
from whenabouts.rules.job.forecast import Forecast, foreseen
from whenabouts.rules.job.judging import (
    Refusal,
    checkout_for,
    is_owed,
    run_for,
)
from whenabouts.rules.job.state import JobState, LiveRun, TransitionContext


class PairRun(NamedTuple):
    """One half of today's pair."""

    run: LiveRun
    is_over: bool
    refusal: Refusal | None = None
    """Why it will not start, when its moment comes or else now."""


def todays_pair_run(job: JobState, kind: RunKind, context: TransitionContext) -> PairRun | None:
    if kind not in job.timetable.cadence.kinds:
        raise ScheduleError(Message("timer.not_a_pair", job=job.name))
    half = _dated_today(job, kind, context)
    # Waiting for a check-out of today's runs the one that is left over too.
    left_over = checkout_left_over(job, context.now) if kind is RunKind.CHECKOUT else None
    if left_over and (half is None or half.refusal):
        planned = foreseen(job, left_over, context)
        return PairRun(left_over, False, planned.skip if planned else None)
    return half


def _dated_today(job: JobState, kind: RunKind, context: TransitionContext) -> PairRun | None:
    today = day_of(context.now, job.timetable.zone)
    midnight = wall_minute(today, 0, job.timetable.zone)
    for planned in Forecast(job, midnight - 1, context, skipped=True):
        if planned.run and (planned.day, planned.kind) == (today, kind):
            return PairRun(planned.run, False, planned.skip)
        if planned.day > today:
            break
    fired = job.last
    if fired is None or fired.day != today or fired.checkout is None:
        return None
    run = (
        run_for(job, fired) if kind is RunKind.CHECKIN else checkout_for(job, fired, fired.checkout)
    )
    return PairRun(run, is_over=all(live.key != run.key for live in job.runs))


def checkout_left_over(job: JobState, now: int) -> LiveRun | None:
    """A check-out of an earlier day that may still run, until today's check-in is due."""
    today = day_of(now, job.timetable.zone)
    if any(moment and moment.day == today and moment.at <= now for moment in (job.last, job.next)):
        return None
    earlier = [run for run in job.scheduled_runs() if run.day < today and now <= run.window_end]
    return next((run for run in earlier if is_owed(job, run)), None)
