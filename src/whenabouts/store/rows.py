"""Rows as a store gives and takes them."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import msgspec

JOB_FORMAT = 1
"""The highest format of job that this version reads. It rises with `FORMAT_OF_OPTION`."""
FORMAT_OF_OPTION: dict[str, int] = {}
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
    activity: Activity = Activity.IDLE
    state: str = ""
    name: str = ""
    format: int = 1
    queue: str = ""
    need: str = ""
    source: str | None = None
    schedule: str = ""
    policy: str = ""
    action: str = ""
    seed: str | None = None
    generation: str = ""
    created_at: int = 0

    @property
    def is_newer(self) -> bool:
        """Whether only a later version can read it. A damaged row may hold text in any column."""
        return isinstance(self.format, int) and self.format > JOB_FORMAT


class Progress(msgspec.Struct, gc=False):
    """The columns of a job's row that change as it runs."""

    id: int
    status: str
    reason: str | None
    wake_at: int | None
    activity: Activity
    state: str


DELETED = "deleted"
"""The status of a removed job whose last attempt is still running. Users never see it."""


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


class ClaimFilter(NamedTuple):
    """The jobs that a process takes on."""

    queues: Sequence[str]
    unmet_needs: Sequence[str] = ()
    only_job: str | None = None


class Lease(NamedTuple):
    """A process's row as it was before a renewal."""

    ticks: int
    expires_at: int
    ended: int
