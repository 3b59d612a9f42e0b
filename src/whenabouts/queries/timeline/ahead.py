"""What a job's schedule puts on a timeline: ranges, closed days and coming moments."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from msgspec import structs

from whenabouts.messages import Message
from whenabouts.queries.days import bands_of, closure_of
from whenabouts.queries.preview import PreviewJob
from whenabouts.queries.timeline.parts import (
    DRAWN,
    EXAMPLE,
    MAX_COUNTED,
    Cell,
    Mark,
    Period,
    Stretch,
)
from whenabouts.queries.timeline.slots import SlotFinder
from whenabouts.rules.attempt import Decision
from whenabouts.rules.instants import DAY, END_OF_TIME, day_of, to_instant, wall_minute
from whenabouts.rules.job.state import JobState, TransitionContext
from whenabouts.rules.statuses import SkipReason, Status

_MAX_DAYS_OFF_FOLLOWED = 366
_MAX_JITTER_BANDS = 60


class Ahead(NamedTuple):
    marks: list[Mark]
    known_until: int
    """`marks` holds every slot before this."""
    last: int = END_OF_TIME
    """When the job has its last slot, if that is in sight."""


def look_ahead(previewed: PreviewJob, finder: SlotFinder, start: int, end: int) -> Ahead:
    job, now = previewed.job, finder.context.now
    if job.status == Status.COMPLETED and job.last:
        return Ahead([], end, min(now, job.last.checkout or job.last.at))
    if job.status != Status.ACTIVE and not job.paused_until:
        return Ahead([], end, now)
    if end <= now:
        return Ahead([], end)
    slots, known_until, last = finder.walk(previewed, max(now, start - 1), end)
    marks = _waiting(job, now) if job.status == Status.ACTIVE else []
    for slot in slots:
        state = DRAWN if previewed.exact and slot.certain else EXAMPLE
        marks.append(Mark(slot.at, state, slot.kind))
    return Ahead(marks, known_until, last)


def _waiting(job: JobState, now: int) -> list[Mark]:
    """Slots that are due, and so in neither the history nor the forecast."""
    due = [(run.slot, run.kind) for run in job.runs if run.began_at is None and not run.claim]
    if job.next:
        due.append((job.next.at, job.timetable.cadence.kinds[0]))
    note = Message("timeline.due").render()
    return [Mark(at, DRAWN, kind, note) for at, kind in due if at <= now]


def sampled_cells(
    previewed: PreviewJob, finder: SlotFinder, period: Period, since: int, last: int
) -> Iterator[Cell]:
    """The density of slots from `since`, from the first few in each cell."""
    timetable = previewed.job.timetable
    certain = previewed.exact and timetable.cadence.known_ahead and not timetable.has_cap
    for start, end in period.cells:
        if end <= since or start > last:
            continue
        start = max(start, since)
        if number := finder.count(previewed, start, end):
            yield Cell(start, end, DRAWN if certain else EXAMPLE, number, number < MAX_COUNTED)


def background(
    job: JobState, context: TransitionContext, period: Period, last: int
) -> tuple[list[Stretch], list[Stretch]]:
    """The ranges and the closed stretches, for as long as the job exists and has slots."""
    timetable, zone = job.timetable, job.timetable.zone
    # A pause is known only from now on: it must not hide the days before it.
    unpaused = structs.replace(job, status=Status.ACTIVE)
    bands: list[Stretch] = []
    closures: list[Stretch] = []
    open_days = set()
    for day in range(day_of(period.start - DAY, zone), day_of(period.end, zone) + 1):
        start, end = wall_minute(day, 0, zone), wall_minute(day + 1, 0, zone)
        if end <= max(job.origin.anchor, timetable.not_before) or start > last:
            continue
        reason, name = closure_of(unpaused, day, context)
        if reason is None:
            open_days.add(day)
            bands += [
                Stretch(to_instant(band.opens), to_instant(band.closes))
                for band in bands_of(timetable, day)
            ]
            continue
        absence = context.absences.covering(job, day)
        dates = absence and (date.fromordinal(absence.first), date.fromordinal(absence.last))
        if closures and closures[-1][1:] == (start, reason, name, dates):
            closures[-1] = closures[-1]._replace(end=end)
        else:
            closures.append(Stretch(start, end, reason, name or "", dates))
    bands += _jitter_bands(job, period, open_days)
    closures = [_whole(closure, unpaused, context) for closure in closures]
    if job.is_paused_at(max(context.now, period.start)) and not timetable.cadence.is_manual:
        pause_end = job.paused_until or END_OF_TIME
        paused = Message("picture.paused").render()
        closures = [
            *(c._replace(end=min(c.end, context.now)) for c in closures if c.start < context.now),
            Stretch(context.now, pause_end, SkipReason.PAUSED, paused),
            *(c._replace(start=max(c.start, pause_end)) for c in closures if c.end > pause_end),
        ]
    return [b for b in bands if b.end > job.origin.anchor and b.start <= last], closures


def _whole(closure: Stretch, job: JobState, context: TransitionContext) -> Stretch:
    """Days off with the dates of their whole run, which may go on outside the period."""
    if closure.reason != Decision.SKIP_NON_WORKING_DAY:
        return closure

    def furthest(day: int, step: int) -> date:
        for _ in range(_MAX_DAYS_OFF_FOLLOWED):
            if closure_of(job, day + step, context) != (closure.reason, closure.name):
                break
            day += step
        return date.fromordinal(day)

    first, last = (day_of(at, job.timetable.zone) for at in (closure.start, closure.end - 1))
    return closure._replace(dates=(furthest(first, -1), furthest(last, 1)))


def _jitter_bands(job: JobState, period: Period, open_days: set[int]) -> list[Stretch]:
    timetable, bands = job.timetable, list[Stretch]()
    moment = timetable.after(period.start - 1, job.origin)
    for _ in range(_MAX_JITTER_BANDS):
        if moment is None or moment.at >= period.end or not timetable.in_time(moment):
            return bands
        end = timetable.cadence.delay_end(moment, job.origin)
        if end > moment.nominal and moment.day in open_days:
            bands.append(Stretch(moment.nominal, end))
        moment = timetable.cadence.following(moment, job.origin)
    return []  # They would be too narrow to see.
