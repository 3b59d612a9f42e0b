"""Which past slots a backfill runs, and queueing them as manual runs."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.rules.attempt import FIRST_ATTEMPT, RunKind
from whenabouts.rules.cadences.base import Moment
from whenabouts.rules.instants import END_OF_TIME, day_of, wall_minute
from whenabouts.rules.job.firing import can_fire
from whenabouts.rules.job.judging import absence_message
from whenabouts.rules.job.state import JobState, LiveRun, TransitionContext

MAX_SLOTS = 100_000


class PastSlot(NamedTuple):
    at: int
    nominal: int
    kind: RunKind | None
    attempt: int = FIRST_ATTEMPT
    """The number that its next attempt gets."""


class PastAttempt(NamedTuple):
    key: str
    slot: int
    kind: str | None
    attempt: int
    succeeded: bool


def past_slots(job: JobState, first: int, last: int, context: TransitionContext) -> list[PastSlot]:
    """The slots of these days up to now, oldest first, without days off and absences."""
    kinds = job.timetable.cadence.kinds
    if not job.timetable.cadence.can_backfill:
        raise ScheduleError(Message("backfill.no_past_slots", job=job.name))
    slots = []
    for moment in _open_moments(job, first, last, context):
        for at, kind in zip((moment.at, moment.checkout), kinds, strict=False):
            if at is not None and at <= context.now:
                slots.append(PastSlot(at, moment.nominal, kind))
        if len(slots) > MAX_SLOTS:
            raise ScheduleError(Message("backfill.too_many", job=job.name, most=MAX_SLOTS))
    return slots


def _open_moments(
    job: JobState, first: int, last: int, context: TransitionContext
) -> Iterator[Moment]:
    timetable = job.timetable
    start = wall_minute(first, 0, timetable.zone)
    origin = timetable.cadence.origin_back_to(start, job.origin)
    moment = timetable.after(start - 1, origin)
    open_day = None
    while moment and moment.day <= last and moment.at <= context.now and timetable.in_time(moment):
        if moment.day == open_day or (moment.day >= first and _is_open(job, moment.day, context)):
            yield moment
            open_day, moment = moment.day, timetable.cadence.following(moment, origin)
        else:
            moment = timetable.after_day(moment.day, moment, origin)


def _is_open(job: JobState, day: int, context: TransitionContext) -> bool:
    return job.timetable.verdict(day).is_working and not context.absences.covering(job, day)


def still_owed(
    job: JobState, slots: Iterable[PastSlot], attempts: Iterable[PastAttempt]
) -> list[PastSlot]:
    """Without the slots that succeeded, are live, or that the schedule has yet to fire."""
    return list(each_owed(job, slots, attempts))


def each_owed(
    job: JobState, slots: Iterable[PastSlot], attempts: Iterable[PastAttempt]
) -> Iterator[PastSlot]:
    """`still_owed`, taking no more of `slots` than the caller reads."""
    # A slot is known by its key, which outlasts a new draw, or by its time, which outlasts a new
    # cadence. The generation is left out, so that the work of a replaced job counts.
    done: set[object] = {_without_generation(run.key) for run in job.runs}
    made: dict[str, int] = {}
    for attempt in attempts:
        key = _without_generation(attempt.key)
        made[key] = max(made.get(key, 0), attempt.attempt)
        if attempt.succeeded:
            done |= {key, (attempt.slot, attempt.kind)}
    unfired_from = job.next.at if job.next and can_fire(job) else END_OF_TIME
    for slot in slots:
        key = _without_generation(job.key(slot.nominal, slot.kind))
        if slot.at < unfired_from and key not in done and (slot.at, slot.kind) not in done:
            yield slot._replace(attempt=made[key] + 1) if key in made else slot


def _without_generation(key: str) -> str:
    return key.partition("-")[2]


def queue_slots(
    job: JobState, slots: Sequence[PastSlot], force: bool, context: TransitionContext
) -> None:
    """The job must hold all its queued runs."""
    now = context.now
    today = day_of(now, job.timetable.zone)
    absence = context.absences.covering(job, today)
    if slots and absence and not force:
        why = absence_message(absence)
        raise ScheduleError(Message("backfill.absent", job=job.name, absence=why))
    for run in job.runs:
        # A lane is in order of `ready_at` first, so this merges two backfills by their slots.
        if run.backfill and run.began_at is None:
            run.ready_at = now
    job.runs += [
        LiveRun(
            job.key(slot.nominal, slot.kind),
            slot.at,
            today,
            now,
            attempt=slot.attempt,
            kind=slot.kind and str(slot.kind),
            manual=True,
            forced=absence is not None,
            backfill=True,
        )
        for slot in slots
    ]


def progress_of(job: JobState) -> tuple[int, int] | None:
    """How many slots a backfill has left, and the oldest. The job must hold all its queued runs."""
    slots = [run.slot for run in job.runs if run.backfill]
    return (len(slots), min(slots)) if slots else None
