"""Between a job's row and its state."""

import json
from collections.abc import Mapping
from dataclasses import fields
from functools import lru_cache
from operator import attrgetter
from typing import Any, get_type_hints

from whenabouts.calendars.definition import working_days
from whenabouts.errors import WhenaboutsError
from whenabouts.messages import Message
from whenabouts.rules.cadences.base import Moment, Origin
from whenabouts.rules.draws import job_seed
from whenabouts.rules.jobs.state import ACTIVE, COMPLETED, PAUSED, JobState, LiveRun, Streak
from whenabouts.rules.policy import Policy
from whenabouts.rules.timetable import Timetable
from whenabouts.store.rows import DELETED, JobRow

CORRUPT = "corrupt"
FAULTS_OF_A_ROW = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
    RecursionError,
)
"""What reading or working on a corrupt job raises. A fault of the store is never among them."""

to_text = json.JSONEncoder(separators=(",", ":"), sort_keys=True, check_circular=False).encode
_run_values = attrgetter(*(field.name for field in fields(LiveRun)))


class Stored:
    """A job's state beside the row that it was read from, or last saved to."""

    __slots__ = ("job", "revision", "row")

    def __init__(self, row: JobRow, job: JobState) -> None:
        self.row = row
        self.job = job
        self.revision = row.revision


def build_timetable(values: Mapping[str, Any]) -> Timetable:
    return Timetable(values, working_days(values["calendar"]) if "calendar" in values else None)


@lru_cache(maxsize=1024)
def timetable_of(schedule: str) -> Timetable:
    return build_timetable(json.loads(schedule))


@lru_cache(maxsize=256)
def policy_of(policy: str) -> Policy:
    return Policy.from_values(json.loads(policy))


@lru_cache(maxsize=256)
def action_of(action: str) -> Mapping[str, Any]:
    return {**json.loads(action)}


def blank_state(row: JobRow, secret: bytes) -> JobState:
    """The job as its row declares it, with nothing done yet."""
    timetable = timetable_of(row.schedule)
    if row.seed is not None:
        seed = bytes.fromhex(row.seed)
    else:
        seed = job_seed(secret, row.name) if timetable.cadence.needs_seed else b""
    origin = Origin(seed, row.created_at)
    seed_given = row.seed is not None
    return JobState(row.name, timetable, policy_of(row.policy), origin, seed_given, row.generation)


def read_state(row: JobRow, secret: bytes) -> JobState:
    job = blank_state(row, secret)
    job.status, job.reason = COMPLETED if row.status == DELETED else row.status, row.reason
    if job.status not in (ACTIVE, PAUSED, COMPLETED):
        raise ValueError(f"unknown status {row.status!r}")
    following, last, job.run_count, runs, streak, *counters = json.loads(row.state)
    job.gaps_fired, job.gap_start, job.manual_runs = counters
    job.next = following and Moment(*following)
    job.last = last and Moment(*last)
    job.streak = streak and Streak(*streak)
    job.runs = [LiveRun(*run) for run in runs]
    if row.reason == CORRUPT:
        _check_types(job)
    return job


def _check_types(job: JobState) -> None:
    """Too slow for every read, but a repair must not build on a state that merely parses."""
    for part in filter(None, (job, job.next, job.last, job.streak, *job.runs)):
        for name, expected in get_type_hints(type(part)).items():
            if name != "runs" and not isinstance(getattr(part, name), expected):
                raise TypeError(f"{name} has the wrong type")


def state_text(job: JobState) -> str:
    runs = [_run_values(run) for run in job.runs]
    counters = (job.gaps_fired, job.gap_start, job.manual_runs)
    return to_text((job.next, job.last, job.run_count, runs, job.streak, *counters))


def corruption(error: Exception) -> Message:
    problem = error.reason if isinstance(error, WhenaboutsError) else repr(error)[:200]
    return Message("job.corrupt", problem=problem)
