"""This process's lease on the store, and taking back the runs of processes that lost theirs."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from whenabouts.engine.callables import CallableLoader
from whenabouts.engine.faults import load_readable, try_later
from whenabouts.messages import Message
from whenabouts.persistence.jobs import CORRUPT_ROW_ERRORS
from whenabouts.persistence.live_output import SoFar, attempt_id, read_so_far
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.rules.job.attempts import AttemptResult, finish
from whenabouts.rules.job.state import LiveRun
from whenabouts.rules.presence import Process, claimant
from whenabouts.rules.statuses import Outcome
from whenabouts.store.base import Transaction
from whenabouts.store.rows import JOB_FORMAT, JobRow

_CLAIMS_ALWAYS_READ = 500
_UNREADABLE = {"unreadable"}


class LeaseStatus(NamedTuple):
    last_tick_committed: bool
    """Whether the last tick committed, which is in doubt when its answer was lost."""
    lapsed: bool
    """The lease had run out. Unless `lost`, nobody acted on that."""
    lost: bool
    """Another process took this one for dead, and has its runs."""


class ProcessLease:
    def __init__(
        self, length: int, queues: Sequence[str], loader: CallableLoader, tags: Sequence[str] = ()
    ) -> None:
        self._length = length
        self._queues = queues
        self._tags = tags
        self._loader = loader
        self._ticks = 0
        self._confirmed = 0
        self._started_at = 0
        self._store_now = 0
        self._joined = False
        self._published: tuple[int, Sequence[Message]] | None = None
        self.troubles: Sequence[Message] = ()
        """Published by the next tick."""
        self.only_job: str | None = None
        self.id = os.urandom(8).hex()
        self.stopped_at: int | None = None
        """When it stopped taking work. Later slots were not late for want of a worker."""

    @property
    def claim(self) -> str:
        """Differs for each process start and each tick, so no claim is ever made twice."""
        return f"{self.id}/{self._ticks}"

    def lock(self, transaction: Transaction, now: int) -> LeaseStatus:
        """Opens each tick. It locks our row, so nobody ends our lease until the tick commits."""
        lease = transaction.processes.lock_lease(self.id, self._length)
        self._store_now = transaction.sql.now()
        committed = lease is not None and lease.ticks == self._ticks
        lost = bool(lease.ended) if lease else self._joined
        if lease and not lost and lease.ticks < self._confirmed:
            # The store forgot commits, as after a failover, so it may show runs that we have ended.
            transaction.processes.end(self.id)
            lost = True
        lapsed = lease is not None and lease.expires_at < self._store_now
        if lost:
            self.id, self._confirmed = os.urandom(8).hex(), 0
        self._joined = lease is not None and not lost
        if lapsed or not self._joined:
            self._started_at = now
        if not committed:
            self._published = None
        return LeaseStatus(committed, lapsed, lost)

    def renew(self, transaction: Transaction, now: int) -> None:
        processes = transaction.processes
        self._ticks += 1
        process = Process(
            id=self.id,
            host=os.uname().nodename,
            pid=os.getpid(),
            started_at=min(self._started_at, now),
            seen_at=self.stopped_at or now,
            expires_at=self._store_now + self._length,
            ended=False,
            format=JOB_FORMAT,
            queues=self._queues,
            tags=self._tags,
            unable=self._loader.unable,
            able_since=self._loader.able_since,
            troubles=self.troubles,
            only_job=self.only_job,
        )
        if not self._joined:
            processes.add(process)
        elif self.has_unsaved_abilities:
            processes.save_abilities(process)
        self._published = (self._loader.version, process.troubles)
        processes.renew(process, self._ticks)

    @property
    def has_unsaved_abilities(self) -> bool:
        """Whether the store has yet to learn what this process can load, or its troubles."""
        return self._published != (self._loader.version, self.troubles)

    def confirm(self) -> None:
        self._joined, self._confirmed = True, self._ticks


class Rescuer:
    """Records the attempts of dead processes as interrupted."""

    def __init__(self) -> None:
        self._ended_when_all_was_well: int | None = None

    def rescue(self, work: UnitOfWork) -> int | None:
        """Returns the time until a lease next ends."""
        jobs, processes = work.transaction.jobs, work.transaction.processes
        store_now = work.transaction.sql.now()
        processes.end_expired(store_now)
        # Reading thousands of claims is slow, and finds nothing new until another process ends.
        ended = processes.count_ended()
        is_unchanged = ended == self._ended_when_all_was_well
        # Claims are read first, so one made by a process that just joined is not taken for dead.
        claimed = [] if is_unchanged else [row for row in jobs.claimed() if not row.is_newer]
        living = {process.id: process.expires_at for process in processes.not_ended()}
        dead = {row.id: gone for row in claimed if (gone := _claimants(work, row) - living.keys())}
        if not is_unchanged:
            is_large = len(claimed) > _CLAIMS_ALWAYS_READ
            self._ended_when_all_was_well = ended if is_large and not dead else None
        if dead:
            _interrupt_all(work, dead)
        return min((expires_at - store_now for expires_at in living.values()), default=None)


def _claimants(work: UnitOfWork, row: JobRow) -> set[str]:
    try:
        return {claimant(run.claim) for run in work.load(row).job.runs if run.claim}
    except CORRUPT_ROW_ERRORS:
        return _UNREADABLE


def _interrupt_all(work: UnitOfWork, dead: dict[int, set[str]]) -> None:
    """`dead` has, by job, the processes whose claims are taken back."""
    transaction = work.transaction
    jobs = list(load_readable(work, transaction.jobs.lock_available(list(dead))))
    runs = [
        run
        for loaded in jobs
        for run in loaded.job.runs
        if run.claim and claimant(run.claim) in dead[loaded.row.id]
    ]
    attempts = {run: attempt_id(run.key, run.claim) for run in runs}
    so_far = dict(zip(runs, read_so_far(transaction, runs), strict=True))
    if printed := [attempts[run] for run in runs if so_far[run].output]:
        transaction.live_output.delete(printed)
    for loaded in jobs:
        try:
            for run in [run for run in loaded.job.runs if run in so_far]:
                finish(loaded.job, run, _crashed(run, so_far[run], work.context.now), work.context)
            work.save(loaded)
        except Exception as error:
            try_later(work, loaded.row, error)


def _crashed(run: LiveRun, so_far: SoFar, now: int) -> AttemptResult:
    started_at = run.claimed_at or now
    return AttemptResult(
        Outcome.INTERRUPTED,
        started_at,
        max(now, started_at),
        Message("run.crashed"),
        so_far.output,
        process=so_far.process,
    )
