"""Statuses, outcomes and reasons. Each equals the string that is stored and shown."""

from enum import StrEnum, auto
from typing import TypeVar


class _Word(StrEnum):
    # Programs print and compare these as plain strings, in a list or a record too.
    __repr__ = str.__repr__


class Status(_Word):
    ACTIVE = auto()
    PAUSED = auto()
    COMPLETED = auto()


# Every firing tests the status a dozen times, and Python 3.11 is slow to find an enum's member.
ACTIVE, PAUSED, COMPLETED = Status.ACTIVE, Status.PAUSED, Status.COMPLETED


class PauseReason(_Word):
    """Why the scheduler paused a job. A pause by hand has no reason."""

    CORRUPT = auto()
    FAILING = auto()
    MANUAL = auto()


class EndReason(_Word):
    """Why a job completed."""

    MAX_RUNS = auto()
    DEADLINE = auto()
    EXHAUSTED = auto()
    CANCELLED = auto()
    REMOVED = auto()


class Outcome(_Word):
    RUNNING = auto()
    SUCCEEDED = auto()
    FAILED = auto()
    TIMED_OUT = auto()
    INTERRUPTED = auto()
    SKIPPED = auto()


class SkipReason(_Word):
    """Why a slot was skipped. Each of the first three equals the `Decision` that caused it."""

    LATE = "skip_late"
    NON_WORKING_DAY = "skip_non_working_day"
    ABSENT = "skip_absent"
    OVERLAP = "skip_overlap"
    DEADLINE = "skip_deadline"
    PAUSED = "skip_paused"
    NO_CHECKIN = "skip_no_checkin"
    UPSTREAM = "skip_upstream"
    BY_JOB = "skip_by_job"
    BY_HAND = "skip_by_hand"
    CANCELLED = "skip_cancelled"


STOPPED = "stopped"
"""The reason of an attempt that `stop_run` interrupted."""
FAILURES = (Outcome.FAILED, Outcome.TIMED_OUT, Outcome.INTERRUPTED)
MISSES = (SkipReason.LATE, SkipReason.OVERLAP)
"""The skips that nobody planned."""

_MEMBERS: dict[object, str] = {
    member.value: member
    for enum in (Status, PauseReason, EndReason, Outcome, SkipReason)
    for member in enum
}
_Text = TypeVar("_Text", str, str | None)


def is_failure(outcome: str, reason: str | None) -> bool:
    """Whether a record tells of something that went wrong. A run stopped by hand does not."""
    return outcome in FAILURES and reason != STOPPED


def as_enum(text: _Text) -> _Text:
    """The member that equals `text`. A value that only a newer version knows stays as it is."""
    return _MEMBERS.get(text, text)
