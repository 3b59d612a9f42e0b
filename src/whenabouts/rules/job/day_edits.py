"""Declaring a job with `on_days`: no edit flips its weeks, or gives a period extra days."""

from collections.abc import Iterator

from msgspec import structs

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.rules.cadences.base import DaysEdit
from whenabouts.rules.days.recurrence import next_recurring
from whenabouts.rules.days.rule import Recurrence
from whenabouts.rules.instants import day_of, day_text, wall_minute
from whenabouts.rules.job.state import JobState


def carry_days(old: JobState, new: JobState, now: int) -> None:
    before, after = old.timetable, new.timetable
    rules = [days for days in (before.cadence.days, after.cadence.days) if days]
    edit = old.origin.edit
    is_same = before.values == after.values and old.origin.seed == new.origin.seed
    if (rules or edit) and not is_same:
        # Yesterday's range may still be open.
        yesterday = day_of(now, after.zone) - 1
        periods = [days.drawn_period(yesterday) for days in rules if days.is_drawn]
        # A later edit may bring back drawn days, by the year at the longest.
        used = {day for day in edit.days_used if day > yesterday - 366} if edit else set()
        if periods:
            used.update(_days_fired(old, min(period.start for period in periods)))
        at = now if periods else _counted_until(old)
        edit = DaysEdit(at, old.origin.created_on(before.zone), tuple(sorted(used)))
    new.origin = structs.replace(new.origin, edit=edit)


def refuse_if_no_day(job: JobState) -> None:
    """Whether an RRULE with an INTERVAL ever matches may depend on the date of creation."""
    days, created_on = job.timetable.cadence.days, job.origin.created_on(job.timetable.zone)
    rule = days.rule if days and days.needs_anchor else None
    if isinstance(rule, Recurrence) and next_recurring(rule, created_on, created_on) is None:
        problem = Message("days.never_from", date=day_text(created_on))
        raise ScheduleError(Message("job.about", job=job.name, problem=problem))


def _counted_until(job: JobState) -> int:
    """The slots up to this instant are among the job's `days_used`."""
    return job.origin.edit.at if job.origin.edit else job.origin.anchor


def _days_fired(job: JobState, first_day: int) -> Iterator[int]:
    """The working days from `first_day` that have had a slot."""
    timetable, origin, last = job.timetable, job.origin, job.last
    days = timetable.cadence.days
    # Drawn days allow for earlier edits themselves. Any other rule would invent slots before one.
    since = origin.anchor if days and days.is_drawn else _counted_until(job)
    if last is None or last.day < first_day or last.at < since:
        return
    moment = timetable.after(max(since, wall_minute(first_day, 0, timetable.zone) - 1), origin)
    while moment and moment.day < last.day:
        if timetable.verdict(moment.day).is_working:
            yield moment.day
        moment = timetable.after_day(moment.day, moment, origin)
    if timetable.verdict(last.day).is_working:
        yield last.day
