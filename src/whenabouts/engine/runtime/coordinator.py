"""The loop that drives an engine in real time, from start to clean stop."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue

from whenabouts import log
from whenabouts.actions.runner import Runner
from whenabouts.engine.callables import CallableLoader
from whenabouts.engine.engine import Engine
from whenabouts.engine.runtime.outages import Outage
from whenabouts.engine.runtime.pace import GATHERING, LONGEST_QUEUEING, claims_ahead
from whenabouts.engine.runtime.workers import Workers
from whenabouts.engine.settings import Settings
from whenabouts.engine.tasks import Task
from whenabouts.messages import Message
from whenabouts.persistence.unit_of_work import Event, StoreHandle
from whenabouts.rules.instants import SECOND

# Short enough to notice a missed wake-up, a clock that was set, or a suspend.
_LONGEST_WAIT = SECOND
_FIRST_PAUSE, _LONGEST_PAUSE = SECOND // 500, SECOND // 4
_RETRY_NEEDS_EVERY = 30 * SECOND
_NEEDS_LOADED_AT_START = 200


class Coordinator:
    def __init__(
        self,
        handle: StoreHandle,
        settings: Settings,
        runner: Runner,
        report: Callable[[list[Event]], None],
    ) -> None:
        self._handle = handle
        self._clock = handle.clock
        self._settings = settings
        self._kill_delay = runner.KILL_DELAY
        # A queue, because unlike an event it may be touched from a signal handler.
        self._alarms: SimpleQueue[None] = SimpleQueue()
        self._needs = CallableLoader(runner, self.wake)
        self._engine = Engine(handle, settings, self._needs, report)
        self._workers = Workers(settings.workers, runner, handle.clock, self.wake)
        self._outage = Outage()
        self._stops_asked = 0
        self._retry_needs_at = 0
        self._ticked_at = 0
        self._claimed_at = 0
        self._pause = 0
        self.last_success: int | None = None
        """When a tick last committed, by the monotonic clock; None unless the loop is running."""

    def wake(self) -> None:
        self._alarms.put(None)

    def stop(self) -> None:
        """A second call stops waiting for the running attempts."""
        self._stops_asked += 1
        self.wake()

    @property
    def is_stopping(self) -> bool:
        return self._stops_asked > 0

    def functions_changed(self) -> None:
        if self._needs.unable:
            self._retry_needs_at = 0
            self.wake()

    def run(self, is_done: Callable[[Engine], bool] | None, started: threading.Event) -> None:
        stop_listening = self._handle.store.listen(self.wake)
        try:
            self._guarded(self._load_functions)
            while not self._stops_asked:
                wait = self._guarded(self._turn)
                started.set()
                if (
                    is_done
                    and not self._has_work()
                    and self._guarded(lambda: is_done(self._engine))
                ):
                    break
                self._wait(self._outage.pause if wait is None else wait)
        finally:
            try:
                self._wind_down()
            finally:
                self.last_success = None
                self._workers.close()
                stop_listening()
                started.set()

    def _guarded(self, step: Callable[[], int]) -> int | None:
        """Whatever goes wrong is said, waited out and tried again: the loop never dies of it."""
        try:
            return step()
        except Exception as error:
            self._outage.note(error)
            return None

    def _load_functions(self) -> int:
        with self._handle.store.read() as transaction:
            needs = transaction.jobs.needs(self._settings.queues, _NEEDS_LOADED_AT_START)
        return sum(map(self._needs.is_met, needs)) if self._settings.only_job is None else 0

    def _turn(self) -> int:
        """Tick if there is cause to. Returns how long to wait."""
        engine, workers, clock = self._engine, self._workers, self._clock
        if clock.monotonic() >= self._retry_needs_at:
            self._retry_needs_at = clock.monotonic() + _RETRY_NEEDS_EVERY
            self._needs.try_again()
        self._needs.run_imports(clock.now())
        if workers.queued and clock.monotonic() - self._claimed_at > LONGEST_QUEUEING:
            workers.take_back()
        if (gathering := self._gathering()) > 0:
            return gathering
        finished = workers.collect()
        if not finished and self._until_tick() > 0:
            engine.look()
        if finished or self._until_tick() <= 0:
            ahead = max(0, claims_ahead(finished, self._settings.workers) - workers.queued)
            sweeps = clock.monotonic() - self._ticked_at >= _LONGEST_WAIT
            self._tick(finished, workers.free if workers.free or ahead or sweeps else None, ahead)
        if self._needs.run_imports(clock.now()):
            return 0
        longest = LONGEST_QUEUEING // 4 if workers.queued else _LONGEST_WAIT
        return min(max(self._until_tick(), 0), longest)

    def _gathering(self) -> int:
        """Under a backlog, how long to let results gather rather than commit each by itself."""
        wake_at = self._engine.wake_at
        if wake_at is None or wake_at > self._clock.now() or not self._workers.are_mostly_busy:
            return 0
        # Only after a tick that filled every worker; it delays a due job by `GATHERING` at most.
        return 0 if self._workers.free else self._ticked_at + GATHERING - self._clock.monotonic()

    def _until_tick(self) -> int:
        engine, since = self._engine, self._clock.monotonic() - self._ticked_at
        if self.last_success is None or self._outage.is_on or engine.membership.has_news:
            return 0
        wait = min(self._settings.heartbeat - since, engine.rescue_at - self._clock.monotonic())
        if engine.wake_at is None:
            return wait
        rest = self._pause if self._workers.free else _LONGEST_WAIT
        return min(wait, max(engine.wake_at - self._clock.now(), rest - since))

    def _tick(
        self, finished: Sequence[Task], free: int | None, ahead: int = 0, leave: bool = False
    ) -> int:
        began = time.monotonic()
        wake_at = self._engine.wake_at
        tick = self._engine.tick(finished, free, ahead, leave)
        self._outage.clear()
        self.last_success = self._ticked_at = self._clock.monotonic()
        # Due jobs that we could not take are in another process's transaction.
        stuck = not tick.worked and wake_at is not None and wake_at == self._engine.wake_at
        self._pause = min(max(2 * self._pause, _FIRST_PAUSE), _LONGEST_PAUSE) if stuck else 0
        if tick.lost_lease:
            self._workers.interrupt(Message("run.lease_lost"))
        self._workers.watchdog.hold_lease(began + self._settings.lease / SECOND)
        if tick.claimed:
            self._claimed_at = self._ticked_at
            self._workers.start(tick.claimed)
        return 0

    def _has_work(self) -> bool:
        return bool(self._workers.in_hand or self._engine.unrecorded or self._outage.is_on)

    def _wait(self, length: int) -> None:
        with suppress(Empty):
            self._alarms.get(timeout=length / SECOND)
            while True:
                self._alarms.get_nowait()

    def _wind_down(self) -> None:
        workers, timeout = self._workers, self._settings.shutdown_timeout
        self._engine.membership.stopped_at = self._clock.now()
        workers.take_back()
        self._engine.unrecorded += workers.collect()
        if workers.in_hand:
            log.info(Message("log.stopping", count=len(workers.in_hand), seconds=timeout // SECOND))
        self._drain(timeout, lambda: self._stops_asked > 1)
        workers.interrupt(Message("run.stopped"))
        self._drain(int((self._kill_delay + 1) * SECOND), lambda: False)
        left = workers.abandon()
        if self._guarded(lambda: self._tick(left, None, leave=True)) is None:
            log.error(Message("log.left_unrecorded", count=len(self._engine.unrecorded)))

    def _drain(self, timeout: int, hurried: Callable[[], bool]) -> None:
        """Record results as they come, and keep the lease, until none is awaited."""
        clock, workers = self._clock, self._workers
        give_up_at = clock.monotonic() + timeout
        while self._has_work() and clock.monotonic() < give_up_at and not hurried():
            if not workers.in_hand and not self._engine.unrecorded:
                return
            self._guarded(lambda: self._tick(workers.collect(), None))
            if self._has_work():
                left = max(0, give_up_at - clock.monotonic())
                self._wait(min(left, self._settings.heartbeat, _LONGEST_WAIT))
