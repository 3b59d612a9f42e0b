"""Rows as a store gives and takes them."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import msgspec

JOB_FORMAT = 2
"""The highest format of job that this version reads. It rises with `FORMAT_OF_OPTION`."""
FORMAT_OF_OPTION: dict[str, int] = {
    "tags": 2,
    "remove_after": 2,
    "env_file": 2,
    "group": 2,
    "on_days": 2,
    "pause_after": 2,
    "follows": 2,
    "manual": 2,
    "ping": 2,
    "capture_logs": 2,
}
"""The options that format 1 lacks, each with the format that introduced it."""


class Activity(IntEnum):
    """Whether any of a job's slots is under way."""

    IDLE = 0
    WAITING = 1
    CLAIMED = 2


class JobRow(msgspec.Struct, gc=False):
    id: int
    revision: int
    status: str
    reason: str | None = None
    wake_at: int | None = None
    activity: int = Activity.IDLE
    state: str = ""
    name: str = ""
    min_format: int = 1
    queue: str = ""
    need: str = ""
    source: str | None = None
    schedule: str = ""
    policy: str = ""
    action: str = ""
    seed: str | None = None
    generation: str = ""
    created_at: int = 0
    folded_name: str | None = None
    skips_at: int | None = None
    wait_list: str | None = None
    failed_slots: int | None = None
    parent: str | None = None
    parent_seen: int | None = None
    """The number of the last event of its parent that the job has received."""
    has_children: int | None = None
    group_name: str | None = None

    @property
    def is_newer(self) -> bool:
        """Whether only a later version can read it. A damaged row may hold text in any column."""
        return isinstance(self.min_format, int) and self.min_format > JOB_FORMAT


class Progress(msgspec.Struct, gc=False):
    """The columns of a job's row that change as it runs."""

    id: int
    status: str
    reason: str | None
    wake_at: int | None
    activity: int
    state: str
    skips_at: int | None = None
    wait_list: str | None = None
    failed_slots: int | None = None


class QueuedRunRow(msgspec.Struct, gc=False):
    id: int
    generation: str
    lane: int
    ready_at: int
    slot: int
    run: str


def folded(name: str) -> str | None:
    """The `folded_name` column: the name for searching in any case, if that differs from it."""
    text = name.casefold()
    return None if text == name else text


DELETED = "deleted"
"""The status of a removed job whose last attempt is still running. Users never see it."""
PURGE = 0
"""As the `keep_history` of a removed job: erase it all, even what a running attempt adds."""


class HistoryRow(msgspec.Struct, gc=False):
    job: str
    at: int
    slot: int
    last_slot: int | None
    timezone: str
    kind: str | None
    attempt: int
    key: str
    outcome: str
    reason: str | None
    message: str | None
    started_at: int | None
    finished_at: int | None
    manual: int
    output: str | None
    result: str | None = None
    upstream: str | None = None
    group_wait: int | None = None
    process: str | None = None


CLOSURES = "closures"
"""The wait list of the jobs whose function no import can find."""
GROUPS = "groups"
"""The wait list of the jobs that wait for their turn in a group."""


PARENT_EVENTS = "parent_events"
"""Named among the wait lists while some child has yet to receive an event of its parent."""


class WaitList(NamedTuple):
    """Due jobs that were moved out of the way, since they all wait for the same thing."""

    name: str
    only_jobs: Sequence[str] | None = None


class ClaimFilter(NamedTuple):
    """The jobs that a process takes on."""

    queues: Sequence[str]
    unmet_needs: Sequence[str] = ()
    only_job: str | None = None
    wait_lists: Sequence[WaitList] = ()
    """Those that it can serve, besides the jobs that are on none."""
    tags: Sequence[str] = ()
    """If there are any, only the jobs that have one of them."""


class Lease(NamedTuple):
    """A process's row as it was before a renewal."""

    ticks: int
    expires_at: int
    ended: int
