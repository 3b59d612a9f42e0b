"""This process's place among those on the store, and the lease that holds it."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from whenabouts.engine.callables import CallableLoader
from whenabouts.rules.presence import Process
from whenabouts.store.rows import JOB_FORMAT
from whenabouts.store.transaction import Transaction


class LeaseStatus(NamedTuple):
    last_tick_landed: bool
    """Settles a commit whose answer was lost."""
    lapsed: bool
    """The lease had run out. Unless `lost`, nobody acted on that."""
    lost: bool
    """Another process took this one for dead, and has its runs."""


def claimant(claim: str) -> str:
    return claim.partition("/")[0]


class Membership:
    def __init__(self, lease: int, queues: Sequence[str], needs: CallableLoader) -> None:
        self._lease = lease
        self._queues = queues
        self._needs = needs
        self._ticks = 0
        self._confirmed = 0
        self._started_at = 0
        self._store_now = 0
        self._joined = False
        self._published = -1
        self.id = os.urandom(8).hex()
        self.stopped_at: int | None = None
        """When it stopped taking work. Later slots were not late for want of a worker."""

    @property
    def claim(self) -> str:
        """Differs for each process start and each tick, so no claim is ever made twice."""
        return f"{self.id}/{self._ticks}"

    def standing(self, transaction: Transaction, now: int) -> LeaseStatus:
        """Opens each tick. It locks our row, so nobody ends our lease until the tick commits."""
        lease = transaction.processes.lock_lease(self.id, self._lease)
        self._store_now = transaction.sql.now()
        landed = lease is not None and lease.ticks == self._ticks
        lost = lease.ended if lease else self._joined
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
        if not landed:
            self._published = -1
        return LeaseStatus(landed, lapsed, lost)

    def renew(self, transaction: Transaction, now: int) -> None:
        processes = transaction.processes
        self._ticks += 1
        needs = self._needs
        process = Process(
            self.id,
            os.uname().nodename,
            os.getpid(),
            min(self._started_at, now),
            self.stopped_at or now,
            self._store_now + self._lease,
            False,
            JOB_FORMAT,
            self._queues,
            needs.unable,
            needs.able_since,
        )
        if not self._joined:
            processes.add(process)
        elif self.has_news:
            processes.save_abilities(process)
        self._published = needs.version
        processes.renew(process, self._ticks)

    @property
    def has_news(self) -> bool:
        return self._published != self._needs.version

    def committed(self) -> None:
        self._joined, self._confirmed = True, self._ticks
