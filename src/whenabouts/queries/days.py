"""A job's coming days, as a timeline needs them."""

from collections.abc import Iterator
from datetime import date, datetime
from typing import NamedTuple

from whenabouts.messages import Message
from whenabouts.queries.preview import PreviewJob, dated_slots
from whenabouts.records import Slot
from whenabouts.rules.attempt import Decision, RunKind
from whenabouts.rules.instants import day_of, to_datetime, wall_minute
from whenabouts.rules.job.state import JobState, TransitionContext
from whenabouts.rules.statuses import SkipReason, Status
from whenabouts.rules.timetable import Timetable

LEFT_OUT = "left_out"
_SATURDAY = 5


class Band(NamedTuple):
    """A range that moments are drawn from. Both ends are in UTC and belong to it."""

    opens: datetime
    closes: datetime
    kind: RunKind | None


class Day(NamedTuple):
    date: date
    bands: tuple[Band, ...]
    """Given on a closed day too. A range across midnight closes on the next date."""
    slots: tuple[Slot, ...]
    closed: str | None
    """The skip reason of a pause, an absence or a day off, or `LEFT_OUT` for `chance` and
    `on_days`."""
    name: str | None
    """What closed the day, in the reader's language."""
    problem: Message | None
    """Set when part of the calendar could not answer for this date."""
    upcoming: Slot | None
    """The first slot of a later day."""


def days_of(
    previewed: PreviewJob,
    context: TransitionContext,
    first: date,
    last: date,
    after: int | None = None,
    skipped: bool = False,
) -> Iterator[Day]:
    """Each date from `first` to `last` in the job's zone, with its slots later than `after`."""
    job, timetable = previewed.job, previewed.job.timetable
    if after is None:
        after = wall_minute(first.toordinal(), 0, timetable.zone) - 1
    coming = dated_slots(previewed, after, context, skipped)
    ahead = next(coming, None)
    for day in range(first.toordinal(), last.toordinal() + 1):
        slots = []
        while ahead and ahead[0] <= day:
            if ahead[0] == day:
                slots.append(ahead[1])
            ahead = next(coming, None)
        closed, name = closure_of(job, day, context)
        yield Day(
            date.fromordinal(day),
            bands_of(timetable, day),
            tuple(slots),
            closed,
            name,
            timetable.verdict(day).problem,
            ahead[1] if ahead else None,
        )


def draws_by_day(timetable: Timetable) -> bool:
    cadence = timetable.cadence
    return bool(cadence.draws_per_day or cadence.ranges(timetable.first_day))


def opening_day(timetable: Timetable, after: int) -> int:
    """The first date that can have a slot after `after`: last night's range may still be open."""
    start = max(after, timetable.not_before)
    today = day_of(start, timetable.zone)
    still_open = any(band.closes > to_datetime(start) for band in bands_of(timetable, today - 1))
    return today - still_open


def bands_of(timetable: Timetable, day: int) -> tuple[Band, ...]:
    return tuple(
        Band(to_datetime(opens), to_datetime(closes), kind)
        for opens, closes, kind in timetable.ranges(day)
    )


def closure_of(
    job: JobState, day: int, context: TransitionContext
) -> tuple[str | None, str | None]:
    if job.status == Status.PAUSED and job.is_paused_at(job.timetable.midnight_after(day) - 1):
        return SkipReason.PAUSED, Message("picture.paused").render()
    if absence := context.absences.covering(job, day):
        kind = Message(f"skip.{absence.kind}")
        name = Message("picture.absence", kind=kind, note=absence.note) if absence.note else kind
        return Decision.SKIP_ABSENT, name.render()
    verdict, cadence = job.timetable.verdict(day), job.timetable.cadence
    if not verdict.is_working:
        weekend = date.fromordinal(day).weekday() >= _SATURDAY
        plain = Message("picture.weekend" if weekend else "picture.not_working")
        title = verdict.translated_name.render() if verdict.translated_name else verdict.name
        return Decision.SKIP_NON_WORKING_DAY, title or plain.render()
    if not cadence.has_day(day, job.origin):
        return LEFT_OUT, Message("picture.other_day").render()
    if not cadence.has_draw(day, job.origin.seed):
        return LEFT_OUT, Message("picture.chance").render()
    return None, None
