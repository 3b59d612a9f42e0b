"""The slots ahead of a job, judged as the engine will judge them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from heapq import merge
from itertools import count
from operator import attrgetter

from msgspec import structs

from whenabouts.messages import Message
from whenabouts.rules.absences import Absences
from whenabouts.rules.attempt import RunKind
from whenabouts.rules.cadences.base import Moment
from whenabouts.rules.draws import seeded_unit
from whenabouts.rules.instants import DAY, END_OF_TIME
from whenabouts.rules.job.edits import first_after
from whenabouts.rules.job.endings import draw_gap
from whenabouts.rules.job.judging import MAY_START, OVERLAP, checkout_for, judge, refusal, run_for
from whenabouts.rules.job.overlap import overlapped_until
from whenabouts.rules.job.state import JobState, LiveRun, TransitionContext
from whenabouts.rules.statuses import Status

EXAMPLE_SEED = b"example"
# A job that is absent for decades has no next run worth finding.
_CLOSED_SLOTS_SEARCHED = 20_000
_LONGEST_PAIR = 2 * DAY


@dataclass(slots=True)
class Planned:
    at: int
    day: int
    kind: str | None = None
    skip: tuple[str, Message] | None = None
    certain: bool = True
    """False for a `random` job's slots that are not drawn yet."""


def forecast_context(now: int, absences: Absences) -> TransitionContext:
    """A turn for forecasts. Its example gaps are the same each time they are asked for."""
    examples = count()

    def example_unit() -> float:
        return seeded_unit(EXAMPLE_SEED, f"example:{next(examples)}")

    return TransitionContext(
        now, absences, example_unit, lambda job, slot: Message("skip.late_no_process")
    )


def fast_forward(job: JobState, after: int, context: TransitionContext) -> None:
    """Set a job that has no past as if it had been running until `after`."""
    timetable, origin = job.timetable, job.origin
    if timetable.gap:
        draw_gap(job, after, context)
        return
    job.next = timetable.after(after - _LONGEST_PAIR if timetable.is_pair else after, origin)
    while (moment := job.next) and moment.at <= after:
        if moment.checkout is not None and timetable.in_time(moment):
            job.runs.append(checkout_for(job, moment, moment.checkout))
        job.next = timetable.cadence.following(moment, origin)


def forecast(
    job: JobState, after: int, context: TransitionContext, skipped: bool = False
) -> Iterator[Planned]:
    """Slots strictly after `after` that would run; with `skipped`, the others too."""
    if job.status == Status.COMPLETED or (job.status == Status.PAUSED and not skipped):
        return iter(())
    runs, waiting = job.run_count, []
    for run in job.runs:
        waits = run.began_at is None and not run.manual
        skip = _skip(job, run, context) if waits else None
        runs += run.counts and not skip
        if waits and run.slot > after and (skipped or not skip):
            waiting.append(Planned(run.slot, run.day, run.kind, skip))
    unfired = _unfired(job, after, runs, context, skipped)
    return merge(waiting, unfired, key=attrgetter("at")) if waiting else unfired


def _unfired(
    job: JobState, after: int, runs: int, context: TransitionContext, skipped: bool
) -> Iterator[Planned]:
    timetable, cadence = job.timetable, job.timetable.cadence
    kind = RunKind.CHECKIN.value if timetable.is_pair else None
    always_open = _is_always_open(job, context)
    closed, certain = 0, True
    moment = job.next
    if moment and moment.at <= after:
        moment = _first_to_look_at(job, moment, after)
    if timetable.gap:
        job = structs.replace(job)
        if moment is None:
            start = max(after, context.now, *(run.slot for run in job.runs))
            moment, certain = _example_gap(job, start, context), False
    while moment and not timetable.end_reason(moment, runs) and closed < _CLOSED_SLOTS_SEARCHED:
        skip = None if always_open else _skip(job, run_for(job, moment), context)
        busy_until = overlapped_until(job, moment.at) if job.runs and not skip else None
        skip = OVERLAP if busy_until else skip
        runs, closed = (runs, closed + (not skipped)) if skip else (runs + 1, 0)
        if skipped or not skip:
            if moment.at > after:
                yield Planned(moment.at, moment.day, kind, skip, certain)
            if moment.checkout is not None and moment.checkout > after:
                yield Planned(moment.checkout, moment.day, RunKind.CHECKOUT.value, skip)
        if timetable.gap:
            job.gaps_fired += 1
            moment, certain = _example_gap(job, moment.at, context), False
        elif busy_until and not skipped:
            moment = first_after(structs.replace(job, last=moment), busy_until, job.origin)
        elif skip and not skipped:
            moment = timetable.next_day(moment, job.origin)
        else:
            moment = cadence.following(moment, job.origin)


def _is_always_open(job: JobState, context: TransitionContext) -> bool:
    return not (
        job.timetable.calendar or job.status == Status.PAUSED or context.absences.concern(job.name)
    )


def _first_to_look_at(job: JobState, moment: Moment, after: int) -> Moment | None:
    """Slots before `after` matter only when they use up a cap."""
    if "max_runs" in job.timetable.values:
        return moment
    if job.timetable.gap:
        return None
    # A check-in before `after` may have its check-out after it.
    start = after - _LONGEST_PAIR if job.timetable.is_pair else after
    return (
        moment
        if start < moment.at
        else first_after(structs.replace(job, last=moment), start, job.origin)
    )


def _example_gap(job: JobState, start: int, context: TransitionContext) -> Moment | None:
    draw_gap(job, start, context)
    return job.next


def _skip(job: JobState, run: LiveRun, context: TransitionContext) -> tuple[str, Message] | None:
    reason = judge(job, run, run.slot, context.absences)
    return (
        None if reason in MAY_START else refusal(job, run, reason, replace(context, now=run.slot))
    )


def next_run(job: JobState, context: TransitionContext) -> int | None:
    """The next moment at which a scheduled attempt should start, if one is known."""
    if job.status != Status.ACTIVE:
        return None
    if job.next and not job.runs and _is_always_open(job, context):
        return job.next.at
    retries = [r.ready_at for r in job.scheduled_runs() if r.began_at is not None and not r.claim]
    planned = next(forecast(job, -END_OF_TIME, context), None)
    if planned and planned.certain:
        return min([planned.at, *retries])
    if runs := job.scheduled_runs():
        if any(run.began_at is not None for run in runs):
            return min(retries, default=None)
        # None has begun. Even one that will be skipped keeps the job active until its moment.
        return min(run.slot for run in runs)
    # Every slot in sight will be skipped; the job is active until the last of them has been.
    return job.next.at if job.next else None
