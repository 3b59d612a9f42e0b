"""Rows as a store gives and takes them. Field order is column order."""

from collections.abc import Sequence
from typing import NamedTuple

JOB_FORMAT = 1
"""Rises when a job can hold something that earlier versions would misread."""

# A job's `activity`: whether any of its slots is under way.
IDLE, WAITING, CLAIMED = 0, 1, 2


class JobRow(NamedTuple):
    id: int
    revision: int
    status: str
    reason: str | None
    wake_at: int | None
    activity: int
    state: str
    name: str
    format: int
    queue: str
    need: str
    source: str | None
    schedule: str
    policy: str
    action: str
    seed: str | None
    generation: str
    created_at: int


Progress = tuple[str, str | None, int | None, int, str, int]
"""`status`, `reason`, `wake_at`, `activity` and `state` for the job with the `id` that follows."""

DELETED = "deleted"
"""The status of a removed job whose last attempt is still running. Users never see it."""


class HistoryRow(NamedTuple):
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
    ended: bool
