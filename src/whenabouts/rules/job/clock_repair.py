"""Bringing a job and its history back to the present, after a clock that was ahead."""

from whenabouts.rules.attempt import RunKind
from whenabouts.rules.cadences.base import Origin
from whenabouts.rules.instants import DAY, END_OF_TIME, MINUTE, day_of
from whenabouts.rules.job.edits import begin
from whenabouts.rules.job.state import (
    CHECKIN_LIVE,
    HistoryEntry,
    JobState,
    LiveRun,
    TransitionContext,
)
from whenabouts.rules.statuses import EndReason, Outcome, Status

CLOCK_TOLERANCE = 5 * MINUTE
"""Machines that share a store differ a little, and so short a wait mends itself."""


def _fired_early(job: JobState, now: int) -> bool:
    if not job.timetable.cadence.has_own_slots:
        return False  # A child's slot is ahead during its delay, and would never fire again.
    return job.last is not None and job.last.at > now + CLOCK_TOLERANCE


def early_run_to_find(job: JobState, now: int) -> tuple[str, str, int] | None:
    """A one-off, or a draw of today, is not run again if it has run early.

    For a job whose last slot is such a one: its name, the key, and where in history to start.
    """
    last, timetable = job.last, job.timetable
    if last is None or not _fired_early(job, now):
        return None
    key = job.key(last.nominal, timetable.cadence.kinds[0])
    # An earlier repair may have moved the record to before its slot.
    if timetable.cadence.only_time(timetable.values) is not None:
        return job.name, key, 0
    is_todays = last.is_draw_of_day and last.day <= day_of(now, timetable.zone)
    return (job.name, key, now - 2 * DAY) if is_todays else None


def repair_clock(
    job: JobState, last_ran: bool, generation: str, context: TransitionContext
) -> bool:
    """Returns whether the job changed. Its counts never do.

    `last_ran` is whether history has an attempt at `early_run_to_find`. A job whose slots are to
    come again takes `generation`, since a receiver would drop a run whose key it has seen.
    """
    now, limit = context.now, context.now + CLOCK_TOLERANCE
    rewinds = _fired_early(job, now) and not _stands(job, last_ran, now)
    if rewinds:
        _drop_early_runs(job, now)
    moved = [_move_run(job, run, now) for run in job.runs]
    if not (rewinds or job.origin.anchor > limit or (job.gap_start or 0) > limit):
        return any(moved)
    if rewinds:
        job.last, job.generation = None, generation
    if job.last_draw and job.last_draw.day > day_of(now, job.timetable.zone):
        job.last_draw = None
    edit = job.origin.edit if job.origin.edit and job.origin.edit.at <= now else None
    job.origin = Origin(job.origin.seed, min(job.origin.anchor, now), edit)
    job.streak = job.gap_start = None
    if job.reason in (EndReason.DEADLINE, EndReason.EXHAUSTED):
        job.status, job.reason = Status.ACTIVE, None
    begin(job, context)
    return True


def _stands(job: JobState, last_ran: bool, now: int) -> bool:
    """Whether the slot that fired early has had its one run."""
    match early_run_to_find(job, now):
        case (_, key, _):
            return last_ran or any(run.key == key and run.began_at for run in job.runs)
    return False


def _drop_early_runs(job: JobState, now: int) -> None:
    """Drop the runs that have not begun and whose slots will fire again."""
    early = [run for run in job.scheduled_runs() if run.slot > now and run.began_at is None]
    dropped = {run for run in early if run.kind != RunKind.CHECKOUT}
    days = {run.day for run in dropped}
    today = day_of(now, job.timetable.zone)
    for run in early:
        loses_checkin = run.checkin == CHECKIN_LIVE and run.day in days
        if loses_checkin or (run.checkin == Outcome.SKIPPED and run.day >= today):
            dropped.add(run)
    job.runs = [run for run in job.runs if run not in dropped]


def _move_run(job: JobState, run: LiveRun, now: int) -> bool:
    """Make a run that waits for the wrong clock's time due by the right one."""
    limit, today = now + CLOCK_TOLERANCE, day_of(now, job.timetable.zone)
    if run.upstream and run.upstream.ended_at <= limit and run.began_at is None:
        return False  # It only waits for its `delay`.
    if run.kind == RunKind.CHECKOUT and not run.manual and run.began_at is None:
        if run.day <= today:
            return False
        # Its check-in has really happened, so it is owed, a session's length from now.
        last = job.last
        slot = now + (run.slot - last.at if last and last.day == run.day else 0)
        ready_at = slot
    else:
        delay = job.policy.retry_delay(run.failures) if run.failures else 0
        if max(run.slot, run.claimed_at or 0, run.ready_at - delay) <= limit:
            return False
        slot, ready_at = min(run.slot, now), min(run.ready_at, now + delay)
    if run.window_end < END_OF_TIME:
        run.window_end -= run.slot - slot
    run.slot, run.ready_at, run.day = slot, ready_at, min(run.day, today)
    run.began_at = run.began_at and min(run.began_at, now)
    run.claimed_at = run.claimed_at and min(run.claimed_at, now)
    return True


def redated(entry: HistoryEntry, next_slot: int | None, now: int) -> HistoryEntry | None:
    """A record that the wrong clock wrote, as it should stand. None if it should go.

    `next_slot` is that of the repaired job.
    """
    if entry.started_at is None and entry.slot > now and next_slot is not None:
        if entry.slot >= next_slot:
            return None  # The slot is still to come, so it has not been skipped.
        if entry.kind == RunKind.CHECKOUT:
            return entry.replace(at=entry.slot, finished_at=now)
    started_at = entry.started_at
    if started_at is not None and entry.finished_at is not None and started_at > now:
        started_at = now - (entry.finished_at - started_at)
    at = min(entry.at, started_at or now)
    return entry.replace(
        at=at,
        slot=min(entry.slot, at),
        last_slot=entry.last_slot and min(entry.last_slot, now),
        started_at=started_at,
        finished_at=now,
    )
