"""What a person can do to a job: pause, resume, end it, or run it by hand."""

import shlex

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.rules.attempt import RunKind
from whenabouts.rules.instants import END_OF_TIME, day_of, local_text
from whenabouts.rules.job.attempts import advance
from whenabouts.rules.job.edits import MAX_SLOTS_KEPT
from whenabouts.rules.job.endings import plan_next, skip_run
from whenabouts.rules.job.forecast import Forecast, Planned, forecast_context
from whenabouts.rules.job.judging import DROPPED_BY_STOP, Refusal, absence_message, is_owed
from whenabouts.rules.job.state import JobState, LiveRun, TransitionContext
from whenabouts.rules.statuses import EndReason, PauseReason, SkipReason, Status

TRIGGERED = "-manual"
"""In the key of a run that stands for no slot of the schedule."""


def pause(job: JobState, context: TransitionContext, until: int | None = None) -> list[Message]:
    advance(job, context)
    _refuse_if_completed(job)
    if until is not None:
        _refuse_if_manual(job)
    if until is not None and until <= context.now:
        at = local_text(until, job.timetable.zone)
        raise ScheduleError(Message("steer.until_past", job=job.name, at=at))
    if until is not None:
        _forget_failures(job)
    job.status, job.paused_until = Status.PAUSED, until
    checkouts = [run for run in job.runs if run.checkin and job.is_paused_at(run.ready_at)]
    warnings = _drop(job, checkouts, Refusal(SkipReason.PAUSED, Message("skip.paused")), context)
    advance(job, context)
    return warnings


def resume(job: JobState, context: TransitionContext) -> list[Message]:
    _refuse_if_completed(job)
    _refuse_if_manual(job)
    if job.status == Status.PAUSED:
        advance(job, context)
        _forget_failures(job)
        job.status, job.reason, job.paused_until = Status.ACTIVE, None, None
        advance(job, context)
    return []


def skip(job: JobState, context: TransitionContext) -> Planned:
    """Mark the next slot that would run, and return it. Asking again marks the same one."""
    advance(job, context)
    _refuse_if_completed(job)
    job.skipped_by_hand = ()
    ahead = iter(Forecast(job, -END_OF_TIME, forecast_context(context.now, context.absences)))
    slot = next(ahead, None)
    if slot is None or not slot.certain:
        parent = job.timetable.cadence.parent
        if parent and job.status == Status.ACTIVE:
            raise ScheduleError(Message("chain.no_slot_to_skip", job=job.name, parent=parent))
        raise ScheduleError(Message("steer.no_next_slot", job=job.name))
    job.skipped_by_hand = (slot.at,)
    following = next(ahead, None) if slot.kind == RunKind.CHECKIN else None
    if following and (following.kind, following.day) == (RunKind.CHECKOUT, slot.day):
        job.skipped_by_hand = (slot.at, following.at)
    advance(job, context)
    return slot


def end(job: JobState, reason: EndReason, context: TransitionContext) -> list[Message]:
    """Complete the job now. A running attempt may finish; all that waits is dropped."""
    advance(job, context, MAX_SLOTS_KEPT)
    message = Message("skip.cancelled" if reason is EndReason.CANCELLED else "skip.removed")
    warnings = _drop(job, list(job.runs), Refusal(SkipReason.CANCELLED, message), context)
    for run in job.runs:
        run.last_try = True
    job.paused_until = None
    returns_with_parent = job.timetable.cadence.parent and job.reason == EndReason.EXHAUSTED
    if job.status != Status.COMPLETED or job.reason == EndReason.REMOVED or returns_with_parent:
        job.status, job.reason = Status.COMPLETED, reason
        job.cancelled_at = context.now if reason is EndReason.CANCELLED else None
    if any(not run.stopped for run in job.runs):
        warnings.append(Message("steer.still_running", job=job.name, word=shlex.quote(job.name)))
    return warnings


def stop(job: JobState, key: str | None, context: TransitionContext) -> list[Message]:
    """End the runs that have begun and the manual ones that wait; with `key`, only that run.

    A running attempt is only marked: the process that has it sees the mark, and ends it.
    """
    advance(job, context)
    if key is None:
        runs = [run for run in job.runs if run.manual or run.began_at is not None]
    else:
        runs = [run for run in job.runs if run.key == key]
        if not runs:
            raise ScheduleError(Message("steer.no_such_run", job=job.name, key=key))
    for run in runs:
        run.stopped = True
    warnings = _drop(job, runs, DROPPED_BY_STOP, context)
    plan_next(job, context.now, context)
    return warnings if runs else [Message("steer.nothing_to_stop", job=job.name)]


def trigger(job: JobState, kind: str | None, force: bool, context: TransitionContext) -> LiveRun:
    kinds = job.timetable.cadence.kinds
    if kind and kind not in kinds:
        raise ScheduleError(Message("job.not_a_pair", job=job.name))
    job.manual_runs += 1
    key = f"{job.key(context.now)}{TRIGGERED}{job.manual_runs}"
    kind = kind or kinds[0]
    return run_by_hand(job, LiveRun(key, context.now, 0, context.now, kind=kind), force, context)


def run_by_hand(job: JobState, run: LiveRun, force: bool, context: TransitionContext) -> LiveRun:
    run.manual, run.forced, run.day = True, force, day_of(context.now, job.timetable.zone)
    absence = context.absences.covering(job, run.day)
    if absence and not force:
        raise ScheduleError(
            Message(
                "job.absent",
                job=job.name,
                word=shlex.quote(job.name),
                absence=absence_message(absence),
            )
        )
    if any(other.key == run.key for other in job.runs):
        slot = local_text(run.slot, job.timetable.zone)
        raise ScheduleError(Message("job.slot_is_live", job=job.name, slot=slot))
    job.runs.append(run)
    return run


def _drop(
    job: JobState, runs: list[LiveRun], refusal: Refusal, context: TransitionContext
) -> list[Message]:
    waiting = [run for run in runs if run.claim is None]
    owed = [local_text(run.slot, job.timetable.zone) for run in waiting if is_owed(job, run)]
    for run in waiting:
        skip_run(job, run, refusal, context)
    return [Message("job.checkout_dropped", job=job.name, at=at) for at in owed]


def _forget_failures(job: JobState) -> None:
    """Give a job that `pause_after` paused its full number of tries again."""
    if job.reason == PauseReason.FAILING:
        job.reason, job.failed_before_resume = None, job.failed_slots


def _refuse_if_completed(job: JobState) -> None:
    if job.status == Status.COMPLETED:
        why = Message(f"job.ended_{job.reason}")
        raise ScheduleError(
            Message("job.is_completed", job=job.name, why=why, word=shlex.quote(job.name))
        )


def _refuse_if_manual(job: JobState) -> None:
    if job.reason == PauseReason.MANUAL:
        raise ScheduleError(Message("chain.no_resume", job=job.name, word=shlex.quote(job.name)))
