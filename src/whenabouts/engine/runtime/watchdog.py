"""Ending attempts whose time is up, even while the coordinator waits on the store."""

import threading
import time
from collections.abc import Callable

from whenabouts.engine.tasks import Task
from whenabouts.rules.instants import SECOND

_LONGEST_WAIT = 60.0


class Watchdog:
    """It goes by real time, under a fake clock too, so that a hung command always ends."""

    def __init__(self, on_lease_end: Callable[[], None]) -> None:
        self.lease_ends_at = float("inf")
        self._on_lease_end = on_lease_end
        self._deadlines: dict[Task, float] = {}
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None

    def watch(self, task: Task, timeout: int) -> None:
        with self._changed:
            self._deadlines[task] = time.monotonic() + timeout / SECOND
            self._wake_thread()

    def forget(self, task: Task) -> None:
        with self._changed:
            del self._deadlines[task]

    def hold_lease(self, until: float) -> None:
        sooner, self.lease_ends_at = until < self.lease_ends_at, until
        if sooner or self._thread is None:
            with self._changed:
                self._wake_thread()

    def _wake_thread(self) -> None:
        if self._thread is None:
            self._thread = threading.Thread(target=self._run, name="whenabouts-watch", daemon=True)
            self._thread.start()
        self._changed.notify()

    def _run(self) -> None:
        with self._changed:
            while self._deadlines or self.lease_ends_at < float("inf"):
                now = time.monotonic()
                for task, deadline in self._deadlines.items():
                    if deadline <= now:
                        task.time_out()
                lease_left = self.lease_ends_at - now
                if lease_left <= 0:
                    self._on_lease_end()
                waits = [at - now for at in self._deadlines.values() if at > now]
                self._changed.wait(
                    min(*waits, _LONGEST_WAIT, lease_left if lease_left > 0 else 0.2)
                )
            self._thread = None

    def close(self) -> None:
        with self._changed:
            self.lease_ends_at = float("inf")
            self._changed.notify()
