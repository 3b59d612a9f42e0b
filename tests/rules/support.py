"""Jobs and turns built by hand, with no store and no engine."""

from dataclasses import fields
from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.rules.absences import Absences, AbsenceSpan
from whenabouts.rules.attempt import WorkingDayVerdict
from whenabouts.rules.cadences.base import Origin
from whenabouts.rules.instants import HOUR, to_datetime, to_instant
from whenabouts.rules.job.attempts import AttemptResult, advance, claim, finish
from whenabouts.rules.job.edits import begin
from whenabouts.rules.job.state import JobState, TransitionContext
from whenabouts.rules.policy import Policy
from whenabouts.rules.timetable import Timetable

# Its mornings are yesterday in UTC, so a forgotten zone shows in dates as well as in times.
ZONE = ZoneInfo("Asia/Tokyo")
# Checks in at 08:00 or 08:01, and out at 17:00.
PAIR = {"checkin": [480, 481], "checkout": [1020, 1021], "session": HOUR, "extra": 0}


def at(clock, day=4):
    """The 4th is a Monday."""
    return to_instant(datetime(2027, 1, day, *map(int, clock.split(":")), tzinfo=ZONE))


def on(day):
    return date(2027, 1, day).toordinal()


def shown(instant):
    return f"{to_datetime(instant, ZONE):%d %H:%M}"


def weekdays(day):
    return WorkingDayVerdict(day.weekday() < 5, "weekdays")


def away(first, last=None, jobs=("job",), note=""):
    return AbsenceSpan(1, on(first), on(last or first), "vacation", note, jobs)


def why_late(job, slot):
    return Message("skip.late_busy", job=job.name, slot=slot)


def turn(now, *leaves, unit=0.5):
    return TransitionContext(now, Absences(leaves), lambda: unit, why_late)


def timetable(calendar=None, **values):
    return Timetable({"timezone": ZONE.key, **values}, calendar)


def declared(seed=b"seed", seed_given=False, **values):
    policy = {f.name: values.pop(f.name) for f in fields(Policy) if f.name in values}
    origin = Origin(seed, at("00:00"))
    return JobState("job", timetable(**values), Policy(**policy), origin, seed_given, "g")


def begun(**values):
    """A job created at midnight."""
    job = declared(**values)
    begin(job, turn(at("00:00")))
    return job


def advanced(job, now, *leaves, backlog=0):
    moment = turn(now, *leaves)
    advance(job, moment, backlog)
    return moment


def started(job, now):
    advanced(job, now)
    run = next(run for run in job.runs if run.claim is None)
    claim(run, "token", now)
    return run


def finished(job, run, outcome, now, message=None):
    moment = turn(now)
    finish(job, run, AttemptResult(outcome, run.claimed_at, now, message), moment)
    return moment


def told(moment):
    """A line a record, such as `04 02:00..04 05:00 skip_late`."""
    return [
        f"{shown(e.slot)}{f'..{shown(e.last_slot)}' if e.last_slot else ''} {e.reason or e.outcome}"
        for e in (note.entry for note in moment.records)
    ]


def said(moment):
    return [note.entry.message for note in moment.records]


def waiting(job):
    return [shown(run.slot) for run in job.runs]


def refused(function, *arguments):
    with pytest.raises(ScheduleError) as caught:
        function(*arguments)
    return caught.value.reason
