"""Ending attempts whose time is up, even while the coordinator waits on the store."""

import threading
import time
from collections.abc import Callable
from heapq import heapify, heappop, heappush
from itertools import count, islice
from math import inf

from whenabouts.actions.runner import Runner
from whenabouts.clock import Clock
from whenabouts.engine.tasks import Task
from whenabouts.rules.instants import SECOND

OVERRUN_AFTER = 1.0
"""Seconds that an attempt gets to end after its timeout, before it counts as hung."""
_SHORTEST_GRACE = 1.0
# The first failure may only be that of a transaction which the pause itself broke.
_FAILURES_ENDING_GRACE = 2
_SPARE_ENTRIES = 100


class Watchdog:
    """It goes by real time, under a fake clock too, so that a hung command always ends."""

    def __init__(
        self,
        on_lease_end: Callable[[], None] = lambda: None,
        on_overrun: Callable[[Task], None] = lambda task: None,
        heartbeat: int = SECOND,
    ) -> None:
        self.lease_ends_at = inf
        self._on_lease_end = on_lease_end
        self._on_overrun = on_overrun
        self._heartbeat = heartbeat / SECOND
        self._grace_ends_at = -inf
        self._failed_renewals = 0
        self._numbers = count()
        self._number_of: dict[Task, int] = {}
        self._watched: dict[int, Task] = {}
        self._deadlines: list[tuple[float, int, bool]] = []
        """A heap of the time, the task's number, and whether its timeout has passed already."""
        self._hung: dict[int, Task] = {}
        self._wakes_at = inf
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None

    def watch(self, task: Task, timeout: int) -> None:
        with self._changed:
            number = self._number_of[task] = next(self._numbers)
            self._watched[number] = task
            deadline = time.monotonic() + timeout / SECOND
            heappush(self._deadlines, (deadline, number, False))
            self._wake_by(deadline)

    def forget(self, task: Task) -> None:
        with self._changed:
            number = self._number_of.pop(task)
            del self._watched[number]
            self._hung.pop(number, None)
            # A heap cannot drop one entry cheaply, so those of ended tasks go in bulk.
            if len(self._deadlines) > 2 * len(self._watched) + _SPARE_ENTRIES:
                self._deadlines = [each for each in self._deadlines if each[1] in self._watched]
                heapify(self._deadlines)

    @property
    def hung(self) -> int:
        """How many attempts go on past their timeout."""
        return len(self._hung)

    def hung_jobs(self, limit: int) -> list[str]:
        with self._changed:
            return sorted({task.attempt.job for task in islice(self._hung.values(), limit)})

    def hold_lease(self, until: float) -> None:
        with self._changed:
            self.lease_ends_at, self._failed_renewals = until, 0
            self._wake_by(until)

    def renewal_failed(self) -> None:
        if time.monotonic() >= self.lease_ends_at:
            self._failed_renewals += 1

    def close(self) -> None:
        with self._changed:
            self.lease_ends_at = inf
            self._changed.notify()

    def _wake_by(self, moment: float) -> None:
        if self._thread is None:
            self._wakes_at = time.monotonic()
            self._thread = threading.Thread(target=self._run, name="whenabouts-watch", daemon=True)
            self._thread.start()
        elif moment < self._wakes_at:
            self._changed.notify()

    def _run(self) -> None:
        while True:
            with self._changed:
                if not self._watched and self.lease_ends_at == inf:
                    self._thread = None
                    return
                now = time.monotonic()
                self._check_lease(now)
                overrun = self._check_deadlines(now)
                moments = [self.lease_ends_at, *(each[0] for each in self._deadlines[:1])]
                self._wakes_at = min([now + self._heartbeat / 2, *(m for m in moments if m > now)])
                if not overrun:
                    self._changed.wait(self._wakes_at - time.monotonic())
            for task in overrun:
                self._on_overrun(task)

    def _check_lease(self, now: float) -> None:
        # Waking late means that the whole process was paused, as by a function that holds the
        # GIL. The coordinator could not renew the lease, and gets time to ask the store whether
        # anybody took the runs over.
        if now - self._wakes_at > self._heartbeat / 2:
            self._grace_ends_at = now + max(self._heartbeat, _SHORTEST_GRACE)
        has_grace = now < self._grace_ends_at and self._failed_renewals < _FAILURES_ENDING_GRACE
        if now >= self.lease_ends_at and not has_grace:
            self._on_lease_end()

    def _check_deadlines(self, now: float) -> list[Task]:
        """Returns the tasks that count as hung from now on."""
        overrun = []
        while self._deadlines and self._deadlines[0][0] <= now:
            _, number, has_timed_out = heappop(self._deadlines)
            if (task := self._watched.get(number)) is None:
                continue
            if has_timed_out:
                self._hung[number] = task
                overrun.append(task)
            else:
                task.time_out()
                kill_delay = 0 if "call" in task.action else Runner.KILL_DELAY
                heappush(self._deadlines, (now + kill_delay + OVERRUN_AFTER, number, True))
        return overrun


def perform_watched(task: Task, runner: Runner, clock: Clock, watchdog: Watchdog) -> None:
    """Returns when the attempt has ended, even if it is a coroutine."""
    if not task.timeout:
        task.perform(runner, clock)
        return
    watchdog.watch(task, task.timeout)
    try:
        task.perform(runner, clock)
    finally:
        watchdog.forget(task)
