"""Between a job's row and its state."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import msgspec

from whenabouts.calendars.verdicts import Verdicts
from whenabouts.errors import WhenaboutsError
from whenabouts.messages import Message
from whenabouts.rules.cadences.base import DaysEdit, Moment, Origin
from whenabouts.rules.draws import job_seed
from whenabouts.rules.job.state import JobState, LiveRun, Queued, RunLane, Streak
from whenabouts.rules.policy import Policy
from whenabouts.rules.statuses import Status
from whenabouts.rules.timetable import Timetable
from whenabouts.rules.wakeups import MARKER, stored_hours
from whenabouts.store.rows import DELETED, JobRow, Progress

CORRUPT_ROW_ERRORS = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
    RecursionError,
)
"""What decoding a damaged row raises. Raised by anything else, these are faults of ours."""


class _State(msgspec.Struct, array_like=True, gc=False):
    """The `state` column, by position: a new field goes at the end, with a default."""

    next: Moment | None
    last: Moment | None
    run_count: int
    runs: list[LiveRun]
    streak: Streak | None
    gaps_fired: int
    gap_start: int | None
    manual_runs: int
    last_draw: Moment | None = None
    queued: Mapping[RunLane, Queued] | None = None
    days_edit: DaysEdit | None = None
    failed_before_resume: int = 0
    paused_until: int | None = None
    skipped_by_hand: tuple[int, ...] = ()
    parent_is_over: bool = False
    cancelled_at: int | None = None


# Each firing reads a state and writes two. msgspec is quicker at that, and checks the types.
_read_state = msgspec.json.Decoder(_State).decode
_write_state = msgspec.json.Encoder().encode
read_run = msgspec.json.Decoder(LiveRun).decode
_read_table = msgspec.json.Decoder(dict[str, Any]).decode
_write_json = msgspec.json.Encoder(order="sorted").encode


class LoadedJob(msgspec.Struct, eq=False, gc=False):
    """A job's state beside the row that it was read from."""

    row: JobRow
    job: JobState
    revision: int
    saved: JobRow | Progress
    """What the store holds now, as does `revision`. Saving leaves `row` as it was read."""
    unqueued: Sequence[int] = ()
    """The rows of queued runs that have come back into the state, for saving to delete."""


def loaded_job(row: JobRow, job: JobState) -> LoadedJob:
    return LoadedJob(row, job, row.revision, row)


def to_text(value: object) -> str:
    """JSON in which equal values are equal text."""
    try:
        return _write_json(value).decode()
    except UnicodeEncodeError:  # A path that is not valid UTF-8.
        return json.dumps(value, separators=(",", ":"), sort_keys=True)


def _from_text(text: str) -> dict[str, Any]:
    try:
        return _read_table(text)
    except msgspec.DecodeError:
        return {**json.loads(text)}


def build_timetable(values: Mapping[str, Any]) -> Timetable:
    return Timetable(values, Verdicts(values["calendar"]) if "calendar" in values else None)


@lru_cache(maxsize=1024)
def timetable_of(schedule: str) -> Timetable:
    return build_timetable(_from_text(schedule))


_POLICY_FIELDS = [field.name for field in dataclasses.fields(Policy)]


# Each group makes a policy of its own, and one tick may read a few thousand groups.
@lru_cache(maxsize=4096)
def policy_of(policy: str) -> Policy:
    read = Policy.from_values(_from_text(policy))
    # Converting checks the types, so that damage is found here and not by a rule.
    return msgspec.convert({name: getattr(read, name) for name in _POLICY_FIELDS}, Policy)


@lru_cache(maxsize=256)
def action_of(action: str) -> Mapping[str, Any]:
    return _from_text(action)


def tags_of(row: JobRow) -> tuple[str, ...]:
    """They are stored with the action, which is not parsed for a job that has none."""
    return tuple(action_of(row.action).get("tags", ())) if '"tags":' in row.action else ()


def blank_state(row: JobRow, secret: bytes) -> JobState:
    """The job as its row declares it, with nothing done yet."""
    timetable = timetable_of(row.schedule)
    if row.seed is not None:
        seed = bytes.fromhex(row.seed)
    else:
        seed = job_seed(secret, row.name) if timetable.cadence.needs_seed else b""
    origin = Origin(seed, row.created_at)
    seed_given = row.seed is not None
    job = JobState(
        row.name, timetable, policy_of(row.policy), origin, seed_given, row.generation, tags_of(row)
    )
    if MARKER in row.action:
        job.hours = stored_hours(action_of(row.action))
    return job


def read_state(row: JobRow, secret: bytes) -> JobState:
    job = blank_state(row, secret)
    job.status = Status.COMPLETED if row.status == DELETED else row.status
    if not isinstance(job.status, Status):
        raise ValueError(f"unknown status {row.status!r}")
    job.reason = row.reason
    state = _read_state(row.state)
    job.next, job.last, job.last_draw = state.next, state.last, state.last_draw
    job.runs, job.run_count, job.manual_runs = state.runs, state.run_count, state.manual_runs
    job.streak, job.gaps_fired, job.gap_start = state.streak, state.gaps_fired, state.gap_start
    job.queued, job.failed_slots = state.queued, int(row.failed_slots or 0)
    job.failed_before_resume = state.failed_before_resume
    job.paused_until, job.skipped_by_hand = state.paused_until, state.skipped_by_hand
    job.has_children, job.parent_is_over = bool(row.has_children), state.parent_is_over
    job.cancelled_at = state.cancelled_at
    if state.days_edit:
        job.origin = Origin(job.origin.seed, job.origin.anchor, state.days_edit)
    return job


def state_text(job: JobState) -> str:
    state = _State(
        job.next,
        job.last,
        job.run_count,
        job.runs,
        job.streak,
        job.gaps_fired,
        job.gap_start,
        job.manual_runs,
        job.last_draw,
        job.queued,
        job.origin.edit,
        job.failed_before_resume,
        job.paused_until,
        job.skipped_by_hand,
        job.parent_is_over,
        job.cancelled_at,
    )
    return _write_state(state).decode()


def corruption(error: Exception) -> Message:
    problem = error.reason if isinstance(error, WhenaboutsError) else repr(error)[:200]
    return Message("job.corrupt", problem=problem)
