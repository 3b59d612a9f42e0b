"""The state of a job, and what a transition may know and write down."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

import msgspec

from whenabouts.messages import Message
from whenabouts.rules.absences import Absences
from whenabouts.rules.attempt import FIRST_ATTEMPT
from whenabouts.rules.cadences.base import Moment, Origin
from whenabouts.rules.instants import END_OF_TIME
from whenabouts.rules.policy import Policy
from whenabouts.rules.statuses import Outcome, Status
from whenabouts.rules.timetable import Timetable

# A check-out notes this while its check-in is live, and afterwards the check-in's `Outcome`.
CHECKIN_LIVE = "live"


class Upstream(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """The parent's run that gave a child its slot: enough to find its record in history."""

    job: str
    key: str
    at: int
    attempt: int
    ended_at: int
    root_slot: int


class LiveRun(msgspec.Struct, array_like=True, omit_defaults=True, eq=False, gc=False):
    """A slot that has fired and not ended. The order of these fields is the stored format."""

    key: str
    slot: int
    day: int
    ready_at: int
    window_end: int = END_OF_TIME
    deadline: int = END_OF_TIME
    counts: bool = False
    """Holds a place under `max_runs`, and is counted if it runs."""
    previous_slot: int | None = None
    began_at: int | None = None
    claim: str | None = None
    claimed_at: int | None = None
    attempt: int = FIRST_ATTEMPT
    failures: int = 0
    crashes: int = 0
    kind: str | None = None
    checkin: str | None = None
    manual: bool = False
    last_try: bool = False
    """The job was cancelled under it: the attempt may finish, but none follows."""
    action: str | None = None
    """The action as it was, for a check-out whose job is no longer a pair."""
    forced: bool = False
    """A manual run that absences do not stop."""
    stopped: bool = False
    """Its process is asked to end the attempt, and none follows."""
    backfill: bool = False
    """A manual run of a past slot. These go one at a time, and after the job's other runs."""
    upstream: Upstream | None = None
    waiting_since: int | None = None
    """When its next attempt began to wait for the job's group."""
    group: str | None = None
    """The group in which its claim holds a place. An edit of the job does not move it."""

    def last_start(self) -> int:
        """The last instant at which an attempt may start."""
        return self.deadline if self.deadline < self.window_end else self.window_end


class Streak(NamedTuple):
    """The newest skip record, which the next slot extends if it is skipped for the same cause."""

    cause: str
    key: str
    first: int
    last: int


class RunLane(IntEnum):
    """A kind of waiting run. Each kind queues by itself, so that none can hide another."""

    BACKLOG = 0
    RETRIES = 1
    MANUAL = 2
    MANUAL_RETRIES = 3
    BACKFILL = 4


class Queued(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Sums up the runs of a lane that are kept outside `JobState.runs`."""

    runs: int
    counted: int
    """How many hold a place under `max_runs`."""
    first: tuple[int, int]
    """The `ready_at` and `slot` of the first."""


class JobState(msgspec.Struct, eq=False, gc=False):
    name: str
    timetable: Timetable
    policy: Policy
    origin: Origin
    seed_given: bool
    generation: str
    """Unique, and new when a job is replaced, so that no two jobs share a key."""
    tags: tuple[str, ...] = ()
    hours: tuple[int, ...] = ()
    """For an agent's job: the first and last minute of the day in which an attempt may start."""
    status: str = Status.ACTIVE
    reason: str | None = None
    next: Moment | None = None
    """The first slot not yet fired. It may lie past the deadline, so it is never drawn twice."""
    last: Moment | None = None
    last_draw: Moment | None = None
    """The last day's draw before an edit, so that editing back cannot draw that day again."""
    run_count: int = 0
    gaps_fired: int = 0
    gap_start: int | None = None
    """What the next slot was drawn from, if it is a gap after a run."""
    manual_runs: int = 0
    streak: Streak | None = None
    runs: list[LiveRun] = msgspec.field(default_factory=list)
    queued: Mapping[RunLane, Queued] | None = None
    """The waiting runs beyond the first few of each lane: see `queues.py`."""
    failed_slots: int = 0
    """How many runs in a row have failed, up to the newest."""
    failed_before_resume: int = 0
    """How many of those have paused the job already, and so do not count towards `pause_after`."""
    paused_until: int | None = None
    skipped_by_hand: tuple[int, ...] = ()
    """The slot that `skip` chose, and its check-out if it has one."""
    has_children: bool = False
    parent_is_over: bool = False
    """The job that this one follows has completed or was removed, and has no run left."""
    cancelled_at: int | None = None

    def key(self, nominal: int, kind: str | None = None) -> str:
        key = f"{self.generation}-{nominal:x}"
        return f"{key}-{kind}" if kind else key

    def is_paused_at(self, instant: int) -> bool:
        until = self.paused_until
        return self.status == Status.PAUSED and (until is None or instant < until)

    def places_taken(self) -> int:
        """Runs that count towards the cap, or will."""
        taken = self.run_count
        if self.queued:
            taken += sum(lane.counted for lane in self.queued.values())
        for run in self.runs:
            taken += run.counts and not (run.checkin and self._is_void(run))
        return taken

    def _is_void(self, run: LiveRun) -> bool:
        """Whether this is a check-out that only waits for its moment to be skipped."""
        if run.checkin == CHECKIN_LIVE or run.began_at is not None:
            return False
        if self.policy.checkout_needs_checkin:
            return run.checkin != Outcome.SUCCEEDED
        return run.checkin == Outcome.SKIPPED and not self.timetable.verdict(run.day).is_working

    def copy(self) -> "JobState":
        return msgspec.structs.replace(self, runs=[msgspec.structs.replace(r) for r in self.runs])

    def has_queued(self, *lanes: RunLane) -> bool:
        return bool(self.queued and self.queued.keys() & lanes)

    def scheduled_runs(self) -> list[LiveRun]:
        return [run for run in self.runs if not run.manual and not run.last_try]


class HistoryEntry(msgspec.Struct, frozen=True, gc=False):
    """A history record."""

    job: str
    at: int
    """Its place in history: the attempt's start, or the last slot of a skip. Never before
    its slot, since look-ups by key start there."""
    slot: int
    last_slot: int | None
    timezone: str
    kind: str | None
    attempt: int
    key: str
    outcome: str
    reason: str | None
    message: Message | None
    started_at: int | None
    finished_at: int | None
    manual: bool
    output: str | None
    result: str | None = None
    """What the function returned, as JSON."""
    upstream: Upstream | None = None
    group_wait: int | None = None
    process: str | None = None
    """The scheduler that made the attempt, as `process_label` gives it."""

    def replace(self, **changes: Any) -> "HistoryEntry":
        return msgspec.structs.replace(self, **changes)


class PendingRecord(msgspec.Struct, frozen=True, gc=False):
    """An entry to store."""

    job: JobState
    run: LiveRun
    entry: HistoryEntry
    final: bool = True
    """No attempt at this slot follows, so it is reported."""
    extends: int | None = None
    """The place in history of the skip record that this one replaces."""


class LeftPlace(NamedTuple):
    """A place in a group that an attempt no longer holds."""

    group: str
    job: str
    key: str
    started_at: int | None


@dataclass(slots=True)
class TransitionContext:
    now: int
    absences: Absences
    random_unit: Callable[[], float]
    why_late: Callable[[JobState, int], Message]
    records: list[PendingRecord] = field(default_factory=list)
    abandoned: list[tuple[JobState, LiveRun]] = field(default_factory=list)
    """Runs whose retry came too late: their last failure is now their result."""
    left_places: list[LeftPlace] = field(default_factory=list)
