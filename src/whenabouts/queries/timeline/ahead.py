"""What a job's schedule puts on a timeline: ranges, closed days and coming moments."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from msgspec import structs

from whenabouts.messages import Message
from whenabouts.queries.days import bands_of, closure_of
from whenabouts.queries.preview import Subject, slots_of
from whenabouts.queries.timeline.parts import (
    DRAWN,
    EXAMPLE,
    MAX_COUNTED,
    Cell,
    Mark,
    Period,
    Stretch,
)
from whenabouts.rules.attempt import Decision
from whenabouts.rules.cadences.base import Moment
from whenabouts.rules.instants import DAY, END_OF_TIME, day_of, to_instant, wall_minute
from whenabouts.rules.job.state import JobState, TransitionContext
from whenabouts.rules.statuses import SkipReason, Status

_MAX_WALKED = 400
_MAX_JITTER_BANDS = 60


class Ahead(NamedTuple):
    marks: list[Mark]
    known_until: int
    """`marks` holds every slot before this."""
    last: int = END_OF_TIME
    """When the job has its last slot, if that is in sight."""


def look_ahead(subject: Subject, context: TransitionContext, start: int, end: int) -> Ahead:
    job = subject.job
    if job.status != Status.ACTIVE:
        return Ahead([], end, context.now)
    if end <= context.now:
        return Ahead([], end)
    # A forecast would count its way up to `start` unseen, and so without a limit.
    after = context.now if "max_runs" in job.timetable.values else max(context.now, start - 1)
    marks = _waiting(job, context.now)
    at, walked = after, 0
    for slot in islice(slots_of(subject, after, context, skipped=True), _MAX_WALKED):
        at, walked = to_instant(slot.at), walked + 1
        if at >= end:
            return Ahead(marks, end)
        if slot.decision == Decision.RUN and at >= start:
            marks.append(Mark(at, DRAWN if slot.exact else EXAMPLE, slot.kind))
    return Ahead(marks, at + 1) if walked == _MAX_WALKED else Ahead(marks, end, at)


def _waiting(job: JobState, now: int) -> list[Mark]:
    """Slots that are due, and so in neither the history nor the forecast."""
    due = [(run.slot, run.kind) for run in job.runs if run.began_at is None and not run.claim]
    if job.next:
        due.append((job.next.at, "checkin" if job.timetable.is_pair else None))
    note = Message("timeline.due").render()
    return [Mark(at, DRAWN, kind, note) for at, kind in due if at <= now]


def sampled_cells(
    subject: Subject, context: TransitionContext, period: Period, since: int
) -> Iterator[Cell]:
    """The density of slots from `since`, from the first few in each cell."""
    job, timetable = subject.job, subject.job.timetable
    certain = subject.exact and not timetable.gap and "max_runs" not in timetable.values
    for start, end in period.cells:
        if end <= since:
            continue
        start = max(start, since)
        moments = list(islice(_moments(job, start, end), MAX_COUNTED))
        open_days = {
            day for day in {m.day for m in moments} if not closure_of(job, day, context)[0]
        }
        if number := sum(moment.day in open_days for moment in moments):
            yield Cell(start, end, DRAWN if certain else EXAMPLE, number, number < MAX_COUNTED)


def _moments(job: JobState, start: int, end: int) -> Iterator[Moment]:
    timetable, at = job.timetable, start - 1
    while True:
        moment = timetable.draw_gap(at, 0.5) if timetable.gap else timetable.after(at, job.origin)
        if moment is None or moment.at >= end or not timetable.in_time(moment):
            return
        yield moment
        at = moment.at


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
        elif closures and closures[-1][1:] == (start, reason, name):
            closures[-1] = closures[-1]._replace(end=end)
        else:
            closures.append(Stretch(start, end, reason, name or ""))
    bands += _jitter_bands(job, period, open_days)
    if job.status == Status.PAUSED:
        closures = [
            c._replace(end=min(c.end, context.now)) for c in closures if c.start < context.now
        ]
        paused = Message("picture.paused").render()
        closures.append(
            Stretch(max(context.now, period.start), period.end, SkipReason.PAUSED, paused)
        )
    return [b for b in bands if b.end > job.origin.anchor and b.start <= last], closures


def _jitter_bands(job: JobState, period: Period, open_days: set[int]) -> list[Stretch]:
    if not (jitter := job.timetable.values.get("jitter")):
        return []
    moments = list(islice(_moments(job, period.start, period.end), _MAX_JITTER_BANDS))
    if len(moments) == _MAX_JITTER_BANDS:
        return []
    bands = []
    for moment in moments:
        following = job.timetable.cadence.following(moment, job.origin)
        end = min(moment.nominal + jitter, following.nominal if following else END_OF_TIME)
        if moment.day in open_days:
            bands.append(Stretch(moment.nominal, end))
    return bands
