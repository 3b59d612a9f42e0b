"""What a job's schedule puts on a timeline: ranges, closed days and coming moments."""

from collections.abc import Iterator
from itertools import islice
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
from whenabouts.rules.instants import DAY, END_OF_TIME, day_of, to_instant, wall_minute
from whenabouts.rules.job.endings import end_reason
from whenabouts.rules.job.forecast import Forecast
from whenabouts.rules.job.state import JobState, TransitionContext
from whenabouts.rules.statuses import SkipReason, Status

_MAX_WALKED = 400
_MAX_RUNS_COUNTED = 10_000
"""A cap that is further off is not looked for: the dense part of the lane is an example."""
_MAX_JITTER_BANDS = 60


class Ahead(NamedTuple):
    marks: list[Mark]
    known_until: int
    """`marks` holds every slot before this."""
    last: int = END_OF_TIME
    """When the job has its last slot, if that is in sight."""


def look_ahead(previewed: PreviewJob, context: TransitionContext, start: int, end: int) -> Ahead:
    job = previewed.job
    if job.status != Status.ACTIVE:
        return Ahead([], end, context.now)
    if end <= context.now:
        return Ahead([], end)
    after = max(context.now, start - 1)
    marks = _waiting(job, context.now)
    # To know where a cap ends the job, every run up to it must be counted.
    counts = job.timetable.max_runs - job.run_count <= _MAX_RUNS_COUNTED
    limit = 2 * _MAX_RUNS_COUNTED + 2 if counts else _MAX_WALKED
    forecast = Forecast(job, after, context, until=end, count_earlier=counts)
    planned = list(islice(forecast, limit))
    for slot in planned:
        marks.append(
            Mark(slot.at, DRAWN if previewed.exact and slot.certain else EXAMPLE, slot.kind)
        )
    if len(planned) == limit:
        return Ahead(marks, planned[-1].at + 1)
    rest = forecast.job
    if rest.runs or not end_reason(rest, rest.run_count):
        return Ahead(marks, end)
    return Ahead(
        marks, end, max([after, *(slot.at for slot in planned), rest.last.at if rest.last else 0])
    )


def _waiting(job: JobState, now: int) -> list[Mark]:
    """Slots that are due, and so in neither the history nor the forecast."""
    due = [(run.slot, run.kind) for run in job.runs if run.began_at is None and not run.claim]
    if job.next:
        due.append((job.next.at, job.timetable.cadence.kinds[0]))
    note = Message("timeline.due").render()
    return [Mark(at, DRAWN, kind, note) for at, kind in due if at <= now]


def sampled_cells(
    previewed: PreviewJob, context: TransitionContext, period: Period, since: int
) -> Iterator[Cell]:
    """The density of slots from `since`, from the first few in each cell."""
    job, timetable = previewed.job, previewed.job.timetable
    certain = previewed.exact and timetable.cadence.known_ahead and not timetable.has_cap
    for start, end in period.cells:
        if end <= since:
            continue
        start = max(start, since)
        forecast = Forecast(job, start - 1, context, until=end - 1, count_earlier=False)
        if number := len(list(islice(forecast, MAX_COUNTED))):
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
        elif closures and closures[-1][1:] == (start, reason, name):
            closures[-1] = closures[-1]._replace(end=end)
        else:
            closures.append(Stretch(start, end, reason, name or ""))
    bands += _jitter_bands(job, period, open_days)
    if job.is_paused_at(pause_start := max(context.now, period.start)):
        pause_end = min(job.paused_until or period.end, period.end)
        paused = Message("picture.paused").render()
        closures = [
            *(c._replace(end=min(c.end, context.now)) for c in closures if c.start < context.now),
            Stretch(pause_start, pause_end, SkipReason.PAUSED, paused),
            *(c._replace(start=max(c.start, pause_end)) for c in closures if c.end > pause_end),
        ]
    return [b for b in bands if b.end > job.origin.anchor and b.start <= last], closures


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
