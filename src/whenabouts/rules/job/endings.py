"""How slots end: their records, the count, and what the job does next."""

from whenabouts.messages import Message
from whenabouts.rules.attempt import Decision, RunKind
from whenabouts.rules.draws import seeded_unit
from whenabouts.rules.job.judging import Refusal
from whenabouts.rules.job.state import (
    CHECKIN_LIVE,
    HistoryEntry,
    JobState,
    LiveRun,
    PendingRecord,
    RunLane,
    Streak,
    TransitionContext,
)
from whenabouts.rules.statuses import (
    ACTIVE,
    COMPLETED,
    PAUSED,
    EndReason,
    Outcome,
    PauseReason,
)


def attempt_entry(
    job: JobState,
    run: LiveRun,
    outcome: str,
    started_at: int | None,
    finished_at: int | None = None,
    reason: str | None = None,
    message: Message | None = None,
    output: str | None = None,
    result: str | None = None,
    process: str | None = None,
) -> HistoryEntry:
    return HistoryEntry(
        job.name,
        run.slot if started_at is None or started_at < run.slot else started_at,
        run.slot,
        None,
        job.timetable.zone.key,
        run.kind,
        run.attempt,
        run.key,
        outcome,
        reason,
        message,
        started_at,
        finished_at,
        run.manual,
        output,
        result,
        run.upstream,
        None if run.waiting_since is None else _group_wait(run, finished_at),
        process,
    )


def _group_wait(run: LiveRun, finished_at: int | None) -> int:
    since = run.waiting_since or 0
    return max(0, (run.claimed_at or min(finished_at or since, run.window_end)) - since)


def record_skip(
    job: JobState, run: LiveRun, last: int, refusal: Refusal, context: TransitionContext
) -> None:
    """Record that the slots from `run` to `last` are skipped, extending a streak if one fits."""
    entry = attempt_entry(job, run, Outcome.SKIPPED, None, context.now, *refusal)
    if run.manual or run.began_at is not None:
        # It follows this slot's earlier attempts, so it takes its place in history after them.
        context.records.append(
            PendingRecord(job, run, entry.replace(at=max(context.now, run.slot)))
        )
        return
    cause = refusal.message.key if refusal.reason == Decision.SKIP_LATE else refusal.reason
    streak, extends = job.streak, None
    if streak and (streak.cause, streak.last) == (cause, run.previous_slot):
        entry, extends = entry.replace(key=streak.key, slot=streak.first), streak.last
    if last != entry.slot:
        entry = entry.replace(at=last, last_slot=last)
    if job.timetable.cadence.merges_skips and (streak is None or streak.last < last):
        job.streak = Streak(cause, entry.key, entry.slot, last)
    context.records.append(PendingRecord(job, run, entry, extends=extends))


def skip_run(job: JobState, run: LiveRun, refusal: Refusal, context: TransitionContext) -> None:
    record_skip(job, run, run.slot, refusal, context)
    end_run(job, run, Outcome.SKIPPED)


def end_run(job: JobState, run: LiveRun, outcome: str) -> None:
    job.runs.remove(run)
    ran = outcome != Outcome.SKIPPED or run.failures + run.crashes > 0
    if ran and run.counts:
        job.run_count += 1
    if outcome == Outcome.SUCCEEDED:
        job.failed_slots = job.failed_before_resume = 0
    elif outcome != Outcome.SKIPPED and not (run.stopped and outcome == Outcome.INTERRUPTED):
        job.failed_slots += 1
        _pause_if_failing(job)
    # Most runs have no kind, and testing that is quicker than finding the enum's member.
    if not run.kind or run.manual or run.kind != RunKind.CHECKIN:
        return
    for checkout in job.runs:
        if checkout.checkin == CHECKIN_LIVE and checkout.day == run.day:
            started = Outcome.SUCCEEDED if outcome == Outcome.SUCCEEDED else Outcome.FAILED
            checkout.checkin = Outcome.SKIPPED if run.began_at is None else started
            # A day counts once: by its check-in, or else by its check-out.
            checkout.counts = run.counts and not ran


def _pause_if_failing(job: JobState) -> None:
    most = job.policy.pause_after
    if not most or job.failed_slots - job.failed_before_resume < most:
        return
    # A job with no slot left completes instead.
    reason = job.timetable.end_reason(job.next, job.run_count)
    is_yet_to_draw = reason == EndReason.EXHAUSTED and not job.timetable.cadence.known_ahead
    if job.status == ACTIVE and (reason is None or is_yet_to_draw):
        job.status, job.reason = PAUSED, PauseReason.FAILING


def draw_after_run(job: JobState, ended_at: int, context: TransitionContext) -> None:
    """Give the job its next slot, if its cadence draws one when a run ends."""

    def unit() -> float:
        if job.seed_given:
            return seeded_unit(job.origin.seed, f"random:{job.gaps_fired + 1}")
        return context.random_unit()

    # A clock that was set back must not bring a slot before the last.
    start = max(ended_at, job.last.at) if job.last else ended_at
    if moment := job.timetable.after_run(start, unit):
        job.next, job.gap_start = moment, start


def plan_next(job: JobState, ended_at: int, context: TransitionContext) -> None:
    """Once no scheduled run is left, leave the job with a next slot, or complete it."""
    if job.status == COMPLETED or (job.runs and job.scheduled_runs()):
        return
    if job.queued and job.has_queued(RunLane.BACKLOG, RunLane.RETRIES):
        return
    if job.next is None:
        draw_after_run(job, ended_at, context)
    if job.status != ACTIVE:
        return
    if reason := end_reason(job, job.run_count):
        job.status, job.reason = COMPLETED, reason
    elif job.timetable.cadence.is_manual:
        job.status, job.reason = PAUSED, PauseReason.MANUAL


def end_reason(job: JobState, run_count: int) -> EndReason | None:
    """Why the job has no further slot after `run_count` runs; None if it may have one."""
    timetable = job.timetable
    reason = timetable.end_reason(job.next, run_count)
    if timetable.cadence.has_own_slots or reason != EndReason.EXHAUSTED:
        return reason
    if timetable.cadence.parent and job.last and not timetable.in_time(job.last):
        return EndReason.DEADLINE
    return reason if job.parent_is_over else None
