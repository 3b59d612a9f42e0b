"""The threads that attempts run on, their time limits, and how much work they are given."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue

from whenabouts.actions.runner import Runner
from whenabouts.clock import Clock
from whenabouts.engine.tasks import Task
from whenabouts.messages import Message
from whenabouts.rules.instants import SECOND

_LONGEST_WAIT = 60.0
LONGEST_QUEUEING = SECOND // 10
"""A claim that has waited this long for a worker is given back."""
BATCHING_DELAY = SECOND // 50
"""How long results may wait for others to be committed with."""
_MAX_AHEAD = 1024
_WORK_AHEAD = LONGEST_QUEUEING // 4


class Watchdog:
    """Ends attempts whose time is up, even while the coordinator waits on the store.

    It goes by real time, under a fake clock too, so that a hung command always ends.
    """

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


class Workers:
    """Threads start as they are needed. Only the coordinator calls these methods."""

    def __init__(
        self, size: int, runner: Runner, clock: Clock, on_idle: Callable[[], None]
    ) -> None:
        self._size = size
        self._runner = runner
        self._clock = clock
        self._on_idle = on_idle
        self._queue: SimpleQueue[Task | None] = SimpleQueue()
        self._done: deque[Task] = deque()
        self._threads = 0
        self.assigned: set[Task] = set()
        self.watchdog = Watchdog(lambda: self.interrupt(Message("run.lease_lost")))

    @property
    def free(self) -> int:
        return max(0, self._size - len(self.assigned))

    @property
    def queued(self) -> int:
        """Tasks that have no worker yet."""
        return max(0, len(self.assigned) - self._size)

    @property
    def are_mostly_busy(self) -> bool:
        return len(self.assigned) - len(self._done) > self._size // 2

    def start(self, tasks: Sequence[Task]) -> None:
        self.assigned.update(tasks)
        for task in tasks:
            self._queue.put(task)
        while self._threads < min(self._size, len(self.assigned)):
            name = f"whenabouts-worker-{self._threads + 1}"
            # A daemon, so that a function that never returns cannot keep the process alive.
            threading.Thread(target=self._work, name=name, daemon=True).start()
            self._threads += 1

    def collect(self) -> list[Task]:
        done = [self._done.popleft() for _ in range(len(self._done))]
        self.assigned.difference_update(done)
        return done

    def take_back(self) -> None:
        """Have the next `collect` return the tasks that no worker has begun."""
        with suppress(Empty):
            while task := self._queue.get_nowait():
                self._done.append(task)

    def interrupt(self, why: Message) -> None:
        for task in self.assigned.copy():
            task.interrupt(why)

    def abandon(self) -> list[Task]:
        """Stop waiting for functions that ignore `run.cancelled`."""
        left, self.assigned = list(self.assigned), set()
        for task in left:
            task.give_up(self._clock.now())
        return left

    def close(self) -> None:
        self.watchdog.close()
        for _ in range(self._threads):
            self._queue.put(None)

    def _work(self) -> None:
        queue, watchdog = self._queue, self.watchdog
        while task := queue.get():
            if time.monotonic() < watchdog.lease_ends_at:
                perform_watched(task, self._runner, self._clock, watchdog)
            self._done.append(task)
            # While others wait their turn, results are left to gather into one batch.
            if queue.empty():
                self._on_idle()


def perform_watched(task: Task, runner: Runner, clock: Clock, watchdog: Watchdog) -> None:
    if not task.timeout:
        task.perform(runner, clock)
        return
    watchdog.watch(task, task.timeout)
    try:
        task.perform(runner, clock)
    finally:
        watchdog.forget(task)


def claims_ahead(finished: Sequence[Task], workers: int) -> int:
    """How many runs to claim beyond the free workers.

    It grows only while attempts prove quick, and drops to nothing when they stop being so.
    """
    results = [task.result for task in finished if task.result]
    if not results or len(results) < len(finished):
        return 0
    mean = sum([result.finished_at - result.started_at for result in results]) // len(results) + 1
    if mean > _WORK_AHEAD:
        return 0
    return min(_MAX_AHEAD, 4 * len(results), workers * _WORK_AHEAD // mean)
