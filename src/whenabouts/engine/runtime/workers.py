"""The threads that attempts run on, and how much work they are given."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue

from whenabouts.actions.context import ActionResult
from whenabouts.actions.runner import Pending, Runner
from whenabouts.clock import Clock
from whenabouts.engine.runtime.watchdog import Watchdog
from whenabouts.engine.settings import Settings
from whenabouts.engine.tasks import Task
from whenabouts.messages import Message
from whenabouts.rules.instants import SECOND
from whenabouts.rules.presence import ALL_WORKERS_HUNG

LONGEST_QUEUEING = SECOND // 10
"""A claim that has waited this long for a worker is given back."""
BATCHING_DELAY = SECOND // 50
"""How long results may wait for others to be committed with."""
_MAX_AHEAD = 1024
_WORK_AHEAD = LONGEST_QUEUEING // 4
_JOBS_NAMED = 5


class Workers:
    """Threads start as they are needed. Only the coordinator calls the methods that give work.

    A worker is a permit to run one attempt. A thread keeps its permit from task to task, until it
    meets a coroutine: that takes the permit to the event loop, and the thread waits for another.
    """

    def __init__(
        self,
        settings: Settings,
        runner: Runner,
        clock: Clock,
        on_idle: Callable[[], None],
        on_overrun: Callable[[Task], None],
    ) -> None:
        self._size = settings.workers
        self._permits = threading.Semaphore(self._size)
        self._runner = runner
        self._clock = clock
        self._on_idle = on_idle
        self._queue: SimpleQueue[Task | None] = SimpleQueue()
        self._done: deque[Task] = deque()
        self._threads = 0
        self.assigned: set[Task] = set()
        self._coroutines: set[Task] = set()
        """The assigned tasks that need a thread only for a moment."""
        self.watchdog = Watchdog(
            lambda: self.interrupt(Message("run.lease_lost")), on_overrun, settings.heartbeat
        )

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

    def troubles(self) -> list[Message]:
        troubles = self._runner.loop_blockers()
        if hung := self.watchdog.hung:
            jobs = self.watchdog.hung_jobs(_JOBS_NAMED)
            key = ALL_WORKERS_HUNG if hung >= self._size else "process.overrun"
            troubles.append(Message(key, hung=hung, workers=self._size, jobs=jobs))
        return troubles

    def start(self, tasks: Sequence[Task]) -> None:
        self.assigned.update(tasks)
        if self._threads < self._size:
            is_async = self._runner.is_async
            self._coroutines.update([task for task in tasks if is_async(task.action, task.attempt)])
        for task in tasks:
            self._queue.put(task)
        # One thread starts all the coroutines.
        needed = len(self.assigned) - max(0, len(self._coroutines) - 1)
        while self._threads < min(self._size, needed):
            name = f"whenabouts-worker-{self._threads + 1}"
            # A daemon, so that a function that never returns cannot keep the process alive.
            threading.Thread(target=self._work, name=name, daemon=True).start()
            self._threads += 1

    def collect(self) -> list[Task]:
        done = [self._done.popleft() for _ in range(len(self._done))]
        self.assigned.difference_update(done)
        self._coroutines.difference_update(done)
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
            self._permits.release()

    def _work(self) -> None:
        runner, clock, watchdog = self._runner, self._clock, self.watchdog
        self._permits.acquire()
        while task := self._queue.get():
            if time.monotonic() >= watchdog.lease_ends_at or not task.start(clock):
                self._hand_in(task)
                continue
            if task.timeout:
                watchdog.watch(task, task.timeout)
            result = runner.begin(task.action, task.attempt, bool(task.timeout))
            if isinstance(result, Pending):
                self._coroutines.add(task)
                runner.submit(result, partial(self._finish_coroutine, task))
                self._permits.acquire()
            else:
                self._finish(task, result)

    def _finish_coroutine(self, task: Task, result: ActionResult) -> None:
        self._finish(task, result)
        self._permits.release()

    def _finish(self, task: Task, result: ActionResult) -> None:
        task.finish(result, self._clock)
        if task.timeout:
            self.watchdog.forget(task)
        self._hand_in(task)

    def _hand_in(self, task: Task) -> None:
        self._done.append(task)
        # While others wait their turn, results are left to gather into one batch.
        if self._queue.empty():
            self._on_idle()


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
    # Jobs with a rate are never claimed ahead, so a tick would read more of them for nothing.
    without_rate = sum([not task.loaded.job.policy.group_rate for task in finished])
    return min(_MAX_AHEAD, 4 * without_rate, workers * _WORK_AHEAD // mean)
