"""Turning due slots into runs and skips."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from whenabouts.messages import Message
from whenabouts.rules.attempt import Decision
from whenabouts.rules.cadences.base import Moment, last_until
from whenabouts.rules.job.endings import end_run, record_skip, skip_run
from whenabouts.rules.job.judging import (
    CLOSED,
    MAY_START,
    OVERLAP,
    TOO_LATE,
    Refusal,
    checkout_for,
    is_owed,
    judge,
    refusal,
    run_for,
)
from whenabouts.rules.job.overlap import is_held, overlaps, unstarted
from whenabouts.rules.job.state import CHECKIN_LIVE, JobState, LiveRun, TransitionContext
from whenabouts.rules.statuses import ACTIVE, COMPLETED, PAUSED, Outcome


class SlotRange(NamedTuple):
    """Due slots in a row that only their age tells apart, so none needs visiting."""

    first: Moment
    last: Moment
    following: Moment | None


def can_fire(job: JobState) -> bool:
    taken = job.places_taken() if job.timetable.has_cap else 0
    return job.status != COMPLETED and not job.timetable.end_reason(job.next, taken)


def fire(job: JobState, until: int, context: TransitionContext, backlog: int = 0) -> None:
    """Account for the slots due by `until`.

    `backlog` lets that many more slots of a `catch_up = "all"` job become runs that wait.
    """
    if job.next is None or job.next.at > until or job.status == COMPLETED:
        return
    if job.policy.catch_up == "latest":
        _fire_latest(job, until, context)
        return
    while job.next and job.next.at <= until and can_fire(job):
        if len(job.runs) >= backlog and is_held(job, job.next.at):
            if backlog:
                _fire_ranges(job, _due_ranges(job, until, context), None, context)
            return
        slots = next(_due_ranges(job, until, context))
        _fire_ranges(job, [slots], _oldest_in_window(job, slots, context), context)


def end_timed_pause(job: JobState, context: TransitionContext) -> None:
    """If the pause is over, skip the slots that fell within it, however late this look is."""
    if job.paused_until is None or job.paused_until > context.now:
        return
    if job.status == PAUSED:
        within = replace(context, now=job.paused_until - 1)
        fire(job, within.now, within)
        sweep(job, within)
        job.status, job.reason = ACTIVE, None
    job.paused_until = None


def sweep(job: JobState, context: TransitionContext) -> None:
    """End the waiting runs that may no longer start."""
    for run in job.runs.copy():
        if run.claim is not None or run.ready_at > context.now or run.checkin == CHECKIN_LIVE:
            continue
        reason = judge(job, run, context.now, context.absences)
        if reason in MAY_START:
            continue
        if run.began_at is not None and reason in (*TOO_LATE, Decision.GIVE_UP):
            context.abandoned.append((job, run))
            end_run(job, run, Outcome.FAILED)
        elif (
            reason == Decision.SKIP_LATE
            and run.waiting_since is None
            and any(other.claim for other in job.runs)
        ):
            skip_run(job, run, Refusal(str(reason), Message("skip.late_behind_own_run")), context)
        else:
            skip_run(job, run, refusal(job, run, reason, context), context)


def _fire_latest(job: JobState, until: int, context: TransitionContext) -> None:
    if job.next and not job.runs and can_fire(job):
        following = job.timetable.cadence.following(job.next, job.origin)
        if following is None or following.at > until:
            # The usual case: one slot, with nothing to choose between.
            _admit(job, job.next)
            _move_on(job, job.next, following)
            return
    ranges = list(_due_ranges(job, until, context))
    newest = next((s.last for s in reversed(ranges) if _may_start(job, s.last, context)), None)
    if newest and not overlaps(job, newest.at):
        for run in unstarted(job, newest.at):
            if not is_owed(job, run):
                skip_run(job, run, refusal(job, run, Decision.SKIP_LATE, context), context)
    _fire_ranges(job, ranges, newest, context)


def _fire_ranges(
    job: JobState, ranges: Iterable[SlotRange], chosen: Moment | None, context: TransitionContext
) -> None:
    """Make `chosen` a run, and skip the other slots; under "all", stop at `chosen`."""
    cadence = job.timetable.cadence
    for first, last, following in ranges:
        overlapped = job.runs and overlaps(job, first.at)
        # Left unfired, an overlapped slot would later take the waiting one's place under the cap.
        if not can_fire(job) and not (overlapped and unstarted(job, first.at)):
            return
        if overlapped:
            _skip(job, first, last, OVERLAP, context)
        elif chosen and first.at <= chosen.at <= last.at:
            if chosen.at != first.at:
                _skip(job, first, _last_until(job, first, chosen.at - 1), None, context)
            _admit(job, chosen)
            if chosen.at != last.at:
                last, following = chosen, cadence.following(chosen, job.origin)
        else:
            _skip(job, first, last, None, context, superseded=bool(chosen and chosen.at > last.at))
        _move_on(job, last, following)


def _move_on(job: JobState, last: Moment, following: Moment | None) -> None:
    job.last, job.next = last, following
    if job.gap_start is not None:
        job.gaps_fired += 1


def _admit(job: JobState, moment: Moment) -> None:
    job.runs.append(_next_run(job, moment))
    if moment.checkout is not None:
        job.runs.append(checkout_for(job, moment, moment.checkout))


def _next_run(job: JobState, moment: Moment) -> LiveRun:
    run = run_for(job, moment)
    run.previous_slot = job.last.at if job.last else None
    return run


def _skip(
    job: JobState,
    first: Moment,
    last: Moment,
    given: Refusal | None,
    context: TransitionContext,
    superseded: bool = False,
) -> None:
    """Skip from `first` to `last`: for a closed day, else as `given`, else as too late."""

    def refuse(run: LiveRun) -> Refusal:
        reason = judge(job, run, context.now, context.absences)
        if given and reason not in CLOSED:
            return given
        return refusal(job, run, Decision.SKIP_LATE if reason in MAY_START else reason, context)

    if first.checkout is None:
        run = _next_run(job, first)
        record_skip(job, run, last.at, refuse(run), context)
    else:
        # The check-out is a slot of its own, and may still run without its check-in.
        _admit(job, first)
        checkin, checkout = job.runs[-2:]
        skip_run(job, checkin, refuse(checkin), context)
        if superseded:
            skip_run(job, checkout, refuse(checkout), context)
        sweep(job, context)
    job.last = last


def _may_start(job: JobState, moment: Moment, context: TransitionContext) -> bool:
    return judge(job, run_for(job, moment), context.now, context.absences) in MAY_START


def _oldest_in_window(job: JobState, slots: SlotRange, context: TransitionContext) -> Moment | None:
    if _may_start(job, slots.first, context):
        return slots.first
    if not _may_start(job, slots.last, context):
        return None
    late = _last_until(job, slots.first, slots.last.at, lambda m: not _may_start(job, m, context))
    return job.timetable.cadence.following(late, job.origin)


def _due_ranges(job: JobState, until: int, context: TransitionContext) -> Iterator[SlotRange]:
    timetable, cadence = job.timetable, job.timetable.cadence
    first = job.next
    while first and first.at <= until and timetable.in_time(first):
        last, following = first, cadence.following(first, job.origin)
        if cadence.merges_skips and following and following.at <= until:
            last = _last_alike(job, first, until, context)
            following = cadence.following(last, job.origin)
        yield SlotRange(first, last, following)
        first = following


def _last_alike(job: JobState, first: Moment, until: int, context: TransitionContext) -> Moment:
    timetable = job.timetable
    days_differ = timetable.calendar is not None or context.absences.any_for(job)

    for by_hand in job.skipped_by_hand:
        if first.at <= by_hand:
            until = min(until, max(first.at, by_hand - 1))  # It is a range of its own.

    def alike(moment: Moment) -> bool:
        return timetable.in_time(moment) and (moment.day == first.day or not days_differ)

    return _last_until(job, first, until, alike)


def _last_until(
    job: JobState, first: Moment, limit: int, holds: Callable[[Moment], bool] = lambda _: True
) -> Moment:
    return last_until(lambda at: job.timetable.cadence.after(at, job.origin), first, limit, holds)
