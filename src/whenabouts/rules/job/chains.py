"""Chains: what a parent tells its children, and what each child makes of it."""

from collections.abc import Mapping
from enum import StrEnum, auto

import msgspec

from whenabouts.messages import Message
from whenabouts.rules.attempt import RunKind
from whenabouts.rules.cadences.base import Moment
from whenabouts.rules.draws import drawn_delay
from whenabouts.rules.instants import END_OF_TIME, day_of, local_text
from whenabouts.rules.job.endings import plan_next, record_skip
from whenabouts.rules.job.judging import Refusal, run_for
from whenabouts.rules.job.state import (
    JobState,
    LiveRun,
    PendingRecord,
    TransitionContext,
    Upstream,
)
from whenabouts.rules.statuses import (
    FAILURES,
    MISSES,
    STOPPED,
    EndReason,
    Outcome,
    SkipReason,
    Status,
)


class Ending(StrEnum):
    """How a parent's slot ended, as far as its children care."""

    SUCCEEDED = auto()
    FAILED = auto()
    STOPPED = auto()
    MISSED = auto()
    UPSTREAM = auto()
    """It was itself skipped because of its own parent."""


# By `follows_outcome`: the endings that give the child a run, and those that give it a skip.
_RUNS_AFTER = {
    "succeeded": {Ending.SUCCEEDED},
    "failed": {Ending.FAILED},
    "any": {Ending.SUCCEEDED, Ending.FAILED, Ending.STOPPED},
}
_SKIPS_AFTER = {
    "succeeded": {Ending.FAILED, Ending.STOPPED, Ending.MISSED, Ending.UPSTREAM},
    "failed": {Ending.UPSTREAM},
    "any": {Ending.MISSED, Ending.UPSTREAM},
}


class ParentEvent(msgspec.Struct, frozen=True, gc=False):
    """Either a slot of the parent has ended, or the parent has completed or returned."""

    ending: Ending | None = None
    upstream: Upstream | None = None
    cause: Message | None = None
    """What a child that is skipped for it says."""
    is_over: bool = False


def event_of_record(record: PendingRecord) -> ParentEvent | None:
    """None unless the record ends a slot in a way that concerns children."""
    job, run, entry = record.job, record.run, record.entry
    if not record.final or run.kind == RunKind.CHECKIN or not (ending := _ending(record)):
        return None
    ended_at = entry.finished_at or entry.at
    upstream = Upstream(job.name, entry.key, entry.at, entry.attempt, ended_at, root_slot(run))
    cause = entry.message if ending is Ending.UPSTREAM else _cause(job, run, ending)
    return ParentEvent(ending, upstream, cause)


def event_of_abandoned(job: JobState, run: LiveRun, now: int) -> ParentEvent | None:
    """For a run whose retry came too late."""
    if run.kind == RunKind.CHECKIN:
        return None
    upstream = Upstream(job.name, run.key, run.slot, run.attempt, now, root_slot(run))
    return ParentEvent(Ending.FAILED, upstream, _cause(job, run, Ending.FAILED))


def root_slot(run: LiveRun) -> int:
    return run.upstream.root_slot if run.upstream else run.slot


def wanted_outcome(job: JobState) -> str:
    return str(job.timetable.values.get("follows_outcome", "succeeded"))


def waits_for(job: JobState) -> Message:
    return Message(f"chain.waits_{wanted_outcome(job)}", parent=job.timetable.cadence.parent)


def _ending(record: PendingRecord) -> Ending | None:
    entry, run = record.entry, record.run
    if entry.outcome == Outcome.SUCCEEDED:
        return Ending.SUCCEEDED
    if entry.outcome in FAILURES:
        return Ending.STOPPED if entry.reason == STOPPED else Ending.FAILED
    if entry.reason == SkipReason.UPSTREAM:
        return Ending.UPSTREAM
    if run.failures + run.crashes and entry.reason != SkipReason.BY_JOB:
        # Only its retry was skipped, so the run did take place.
        return Ending.STOPPED if entry.reason == SkipReason.CANCELLED else Ending.FAILED
    return Ending.MISSED if entry.reason in (*MISSES, SkipReason.NO_CHECKIN) else None


def _cause(job: JobState, run: LiveRun, ending: Ending) -> Message | None:
    if ending is Ending.SUCCEEDED:
        return None
    slot = local_text(run.slot, job.timetable.zone)
    return Message(f"chain.parent_{ending}", parent=job.name, slot=slot)


def receive(job: JobState, event: ParentEvent, context: TransitionContext) -> None:
    """Apply an event of the job's parent. It reads no calendar: the run is judged when due."""
    if job.status == Status.COMPLETED and job.reason == EndReason.EXHAUSTED:
        # It completes again below, unless the parent has returned or has given it a slot.
        job.status, job.reason = Status.ACTIVE, None
    if event.upstream is None:
        job.parent_is_over = event.is_over
    elif job.status != Status.COMPLETED and job.places_taken() < job.timetable.max_runs:
        wanted = wanted_outcome(job)
        if event.ending in _RUNS_AFTER[wanted]:
            shortest, longest = job.timetable.values.get("delay", (0, 0))
            delay = drawn_delay(job.origin.seed, event.upstream.root_slot, shortest, longest)
            at = min(event.upstream.ended_at + delay, END_OF_TIME - 1)
            if run := _new_run(job, event.upstream, _in_order(job, at, context.now)):
                job.runs.append(run)
        elif event.ending in _SKIPS_AFTER[wanted]:
            run = _new_run(job, event.upstream, event.upstream.ended_at)
            if run and event.cause:
                skip = Refusal(SkipReason.UPSTREAM, event.cause)
                record_skip(job, run, run.slot, skip, context)
    plan_next(job, context.now, context)


def _in_order(job: JobState, at: int, now: int) -> int:
    """A short delay must not put a slot ahead of an earlier one that drew a long delay."""
    if not (job.runs or job.queued) or job.last is None or not job.timetable.in_time(job.last):
        return at
    return max(at, job.last.at + (job.last.at > now))


def _new_run(job: JobState, upstream: Upstream, at: int) -> LiveRun | None:
    """None if the slot is outside the job's dates."""
    timetable, last = job.timetable, job.last
    # Two runs of the parent can end at the same instant, and each slot needs its own key.
    nominal = max(upstream.ended_at, last.nominal + 1) if last else upstream.ended_at
    moment = Moment(at, nominal, day_of(at, timetable.zone))
    if at < timetable.not_before or moment.day < timetable.first_day:
        return None
    is_behind = (job.runs or job.queued) and last and last.at > at and timetable.in_time(last)
    job.last = Moment(last.at, nominal, last.day) if last and is_behind else moment
    if not timetable.in_time(moment):
        return None
    run = run_for(job, moment)
    run.upstream = upstream
    return run


def cycle_in(parent_of: Mapping[str, str]) -> list[str]:
    """Jobs that each follow the next, with the first named again at the end. Empty if none do."""
    checked: set[str] = set()
    for name in parent_of:
        path: dict[str, int] = {}
        at = name
        while at in parent_of and at not in checked and at not in path:
            path[at] = len(path)
            at = parent_of[at]
        if at in path:
            return [*list(path)[path[at] :], at]
        checked.update(path)
    return []
