"""The threads that attempts run on."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue

from whenabouts.actions.runner import Runner
from whenabouts.clock import Clock
from whenabouts.engine.runtime.watchdog import Watchdog
from whenabouts.engine.tasks import Task
from whenabouts.messages import Message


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
