"""Attempts: claiming them, ending them, and knowing when the job next needs a look."""

import msgspec

from whenabouts.messages import Message
from whenabouts.rules.absences import Absences
from whenabouts.rules.instants import END_OF_TIME, SECOND, local_text
from whenabouts.rules.job.endings import attempt_entry, end_run, plan_next, skip_run
from whenabouts.rules.job.firing import can_fire, end_timed_pause, fire, sweep
from whenabouts.rules.job.grouping import leave_place
from whenabouts.rules.job.hours import earliest_start, hold_until_hours
from whenabouts.rules.job.judging import DROPPED_BY_STOP, Refusal
from whenabouts.rules.job.overlap import blocked_runs, is_held
from whenabouts.rules.job.queues import refill_at
from whenabouts.rules.job.state import (
    CHECKIN_LIVE,
    JobState,
    LiveRun,
    PendingRecord,
    TransitionContext,
)
from whenabouts.rules.policy import MAX_CRASH_RERUNS
from whenabouts.rules.statuses import (
    FAILURES,
    PAUSED,
    STOPPED,
    Outcome,
    SkipReason,
)

_CRASHES_BEFORE_ISOLATION = 2
_ISOLATION_RECHECK = SECOND
_ISOLATION_MARGIN = 5 * SECOND


class AttemptResult(msgspec.Struct, frozen=True, gc=False):
    outcome: str
    started_at: int
    finished_at: int
    message: Message | None = None
    output: str | None = None
    returned: str | None = None
    process: str | None = None


def advance(job: JobState, context: TransitionContext, backlog: int = 0) -> None:
    """Bring a job up to now: afterwards, each waiting run that is due may start."""
    if job.paused_until:
        end_timed_pause(job, context)
    if job.runs:
        sweep(job, context)
    fire(job, context.now, context, backlog)
    sweep(job, context)
    if job.hours:
        hold_until_hours(job, context.now)
    plan_next(job, context.now, context)


def startable(job: JobState, now: int, max_at_once: int, key: str | None = None) -> LiveRun | None:
    """The next run that may start; with `key`, only that one."""
    blocked = backfill = None
    for run in job.runs:
        if run.claim is None and run.ready_at <= now and key in (None, run.key):
            blocked = blocked_runs(job, max_at_once) if blocked is None else blocked
            if run not in blocked:
                if not run.backfill:
                    return run
                backfill = run
    return backfill


def needs_isolation(run: LiveRun) -> bool:
    """Whether the run may be what kills its process, and so must not start beside another such."""
    return run.crashes >= _CRASHES_BEFORE_ISOLATION


def postpone_rerun(run: LiveRun, now: int) -> bool:
    """Have the run wait a moment. False if its window is about to close, so that it cannot."""
    if now + _ISOLATION_MARGIN > run.last_start():
        return False
    run.ready_at = now + _ISOLATION_RECHECK
    return True


def claim(run: LiveRun, token: str, now: int) -> None:
    run.claim, run.claimed_at = token, now
    if run.began_at is None:
        run.began_at = now


def claimed_run(job: JobState, key: str, token: str) -> LiveRun | None:
    """The fence: only the holder of a run's present claim may end it."""
    for run in job.runs:
        if run.key == key and run.claim == token:
            return run
    return None


def release(job: JobState, run: LiveRun, context: TransitionContext) -> None:
    """Give back a claim whose attempt never started."""
    if run.group:
        leave_place(run, None, job.name, context)
    run.claim = run.claimed_at = None
    if run.failures + run.crashes == 0:
        run.began_at = None
    if run.last_try:
        skip_run(job, run, Refusal(SkipReason.CANCELLED, Message("skip.cancelled")), context)
    elif run.stopped:
        skip_run(job, run, DROPPED_BY_STOP, context)


def finish(job: JobState, run: LiveRun, result: AttemptResult, context: TransitionContext) -> None:
    outcome, started_at, finished_at, message, output, returned, process = msgspec.structs.astuple(
        result
    )
    if job.paused_until:
        end_timed_pause(job, context)
    if run.group:
        leave_place(run, started_at, job.name, context)
    if job.next and job.next.at < finished_at and outcome != Outcome.INTERRUPTED:
        # Slots that fell due while it ran overlapped it, even if no process looked at the time.
        fire(job, min(finished_at - 1, context.now), context)
    again_at = None
    if outcome in FAILURES:
        again_at, prospect = _next_attempt(job, run, result)
        if prospect:
            message = Message("run.and_then", what=message, then=prospect) if message else prospect
    reason: str | None = SkipReason.BY_JOB if outcome == Outcome.SKIPPED else None
    if run.stopped and outcome == Outcome.INTERRUPTED:
        reason = STOPPED
    entry = attempt_entry(
        job, run, outcome, started_at, finished_at, reason, message, output, returned, process
    )
    context.records.append(PendingRecord(job, run, entry, again_at is None))
    if again_at is None:
        end_run(job, run, outcome)
        plan_next(job, finished_at, context)
        return
    run.claim = run.claimed_at = run.waiting_since = None
    run.ready_at = again_at
    if outcome == Outcome.INTERRUPTED:
        run.crashes += 1
    else:
        run.attempt += 1
        run.failures += 1


def _next_attempt(
    job: JobState, run: LiveRun, result: AttemptResult
) -> tuple[int | None, Message | None]:
    """When the run is tried again, if it is, and what to say of that."""
    policy, at = job.policy, result.finished_at
    if run.last_try or run.stopped:
        return None, None
    if result.outcome == Outcome.INTERRUPTED:
        if policy.on_crash == "fail":
            return None, Message("run.no_rerun_by_policy")
        if run.crashes >= MAX_CRASH_RERUNS:
            return None, Message("run.no_rerun_left", reruns=MAX_CRASH_RERUNS)
    elif run.failures + 1 >= policy.attempts:
        return None, None
    else:
        at += policy.retry_delay(run.failures + 1)
    if not run.manual:
        at = earliest_start(job, at)
    if at > run.last_start():
        past_deadline = run.deadline < run.window_end
        return None, Message("run.past_deadline" if past_deadline else "run.past_window")
    at = max(at, run.slot)
    return at, Message("run.again_at", at=local_text(at, job.timetable.zone))


def wake_at(job: JobState, max_at_once: int) -> int | None:
    """When something next happens to the job, other than a running attempt's end."""
    soonest = runs_wake_at(job, max_at_once) if job.runs or job.queued else END_OF_TIME
    if job.next and job.next.at < soonest and can_fire(job) and not is_held(job, job.next.at):
        soonest = job.next.at
    if job.paused_until:
        soonest = min(soonest, job.paused_until)
    return soonest if soonest < END_OF_TIME else None


def runs_wake_at(job: JobState, max_at_once: int) -> int:
    """When a waiting run may next start, or its window closes."""
    soonest = refill_at(job) if job.queued else END_OF_TIME
    blocked = None
    for run in job.runs:
        if run.claim is None and run.checkin != CHECKIN_LIVE:
            blocked = blocked_runs(job, max_at_once) if blocked is None else blocked
            soonest = min(soonest, max(run.ready_at, run.window_end + 1 if run in blocked else 0))
    return soonest


def closed_until(job: JobState, absences: Absences) -> int | None:
    """If a pause or an absence will skip the next slot: when a slot may next run.

    Until then the job has only skips to record, which nothing has to be on time for.
    """
    if job.runs or job.queued or job.next is None:
        return None
    if job.status == PAUSED:
        return job.paused_until or END_OF_TIME
    absence = absences.covering(job, job.next.day) if absences.any_for(job) else None
    return absence and max(job.next.at, job.timetable.midnight_after(absence.last))
