"""The frozen results that `Scheduler` and `Schedule` return. Datetimes are aware, in UTC.

A status, outcome or reason is a plain string only when a newer version wrote one that is new.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from datetime import date, datetime
from typing import TYPE_CHECKING, Any

from whenabouts.rules.attempt import Decision, RunKind
from whenabouts.rules.instants import utc_text
from whenabouts.rules.statuses import EndReason, Outcome, PauseReason, SkipReason, Status


@dataclass(frozen=True, init=False)
class Slot:
    """A moment that a schedule names."""

    at: datetime
    local: datetime
    kind: RunKind | None = None
    exact: bool = True
    """False when the moment is only an example of what may be drawn."""
    decision: str = Decision.RUN
    message: str | None = None
    """Why the slot would be skipped, or from where `roll` moved it."""
    job: str | None = None

    def __init__(
        self,
        at: datetime,
        local: datetime,
        kind: RunKind | None = None,
        exact: bool = True,
        decision: str = Decision.RUN,
        message: str | None = None,
        job: str | None = None,
    ) -> None:
        # The one that a frozen dataclass generates takes as long as finding a cron firing does.
        own = self.__dict__
        own["at"], own["local"], own["kind"], own["exact"] = at, local, kind, exact
        own["decision"], own["message"], own["job"] = decision, message, job


class _Deferrable:
    """A record whose fields may be left empty until one of them is read."""

    __slots__ = ("_make",)

    # Hidden from type checkers, which would otherwise accept any attribute's name.
    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name in self.__dataclass_fields__:
                made = self._make()
                for each in self.__dataclass_fields__:
                    object.__setattr__(self, each, getattr(made, each))
            return object.__getattribute__(self, name)


@dataclass(frozen=True, slots=True)
class Job(_Deferrable):
    name: str
    status: Status | str
    """`active`, `paused` or `completed`."""
    schedule: str
    """The schedule in words."""
    timezone: str
    next_run: datetime | None
    run_count: int
    reason: EndReason | PauseReason | str | None
    """Why it completed, or `corrupt` or `failing` when the scheduler paused it."""
    message: str | None
    """The reason in words, or why no live process can run the job."""
    runnable: bool
    """Whether some live process can run it."""
    running: int
    """Attempts under way."""
    queue: str
    action: str
    """What it runs, in one line."""
    source: str | None
    created_at: datetime
    options: Mapping[str, Any] = field(hash=False)
    """As a job file would give them, with `***` for the seed and other secrets."""
    warnings: tuple[str, ...] = ()
    description: str | None = None
    tags: tuple[str, ...] = ()


def deferred_job(make: Callable[[], Job]) -> Job:
    """A record that takes its fields from `make()` when it is first read."""
    job = object.__new__(Job)
    object.__setattr__(job, "_make", make)
    return job


@dataclass(frozen=True, slots=True)
class Record:
    """One attempt, or one skip of the slots from `slot` to `last_slot`."""

    job: str
    slot: datetime
    last_slot: datetime | None
    timezone: str
    kind: RunKind | None
    attempt: int
    key: str
    outcome: Outcome | str
    reason: SkipReason | str | None
    message: str | None
    started_at: datetime | None
    finished_at: datetime | None
    manual: bool
    output: str | None
    result: Any = field(default=None, hash=False)
    """What the function returned, if that is JSON of 64 KiB or less."""
    group_wait: float | None = None
    """The seconds for which it waited for its group, if it had to."""
    host: str | None = None
    pid: int | None = None
    """The machine and the process id of the scheduler that made the attempt."""


@dataclass(frozen=True, slots=True)
class Applied:
    """What applying a job file did, as job names."""

    added: tuple[str, ...]
    changed: tuple[str, ...]
    unchanged: tuple[str, ...]
    removed: tuple[str, ...]
    warnings: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Absence:
    """Whole days, both ends included, in the zone of each job that it covers."""

    id: int
    first: date
    last: date
    kind: str
    note: str
    jobs: tuple[str, ...] | None
    """None is every job, those added later too."""
    tags: tuple[str, ...] = ()
    """It also covers each job that has one of these."""


@dataclass(frozen=True, slots=True)
class Explanation:
    job: str
    at: datetime
    decision: str
    message: str
    slot: datetime | None = None
    kind: RunKind | None = None
    window_end: datetime | None = None
    next_run: datetime | None = None
    details: tuple[tuple[str, str], ...] = ()
    """The evidence, as a label and its text."""
    records: tuple[Record, ...] = ()
    """The slot's attempts, oldest first, each with the end of its output."""
    advice: tuple[str, ...] = ()
    """What to do about it."""


def as_json(value: Any, name: str = "") -> Any:
    """A record, or a list of them, as `--json` and the web API give it."""
    if isinstance(value, datetime):
        return value.isoformat() if name == "local" else utc_text(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if hasattr(value, "__dataclass_fields__"):
        return {f.name: as_json(getattr(value, f.name), f.name) for f in fields(value)}
    return dict(value) if isinstance(value, Mapping) else value
