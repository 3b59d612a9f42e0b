"""The loop that drives an engine in real time, from start to clean stop."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue

from whenabouts import log
from whenabouts.actions.runner import Runner
from whenabouts.calendars import loading
from whenabouts.engine.callables import CallableLoader
from whenabouts.engine.engine import Engine, Tick
from whenabouts.engine.runtime.workers import (
    BATCHING_DELAY,
    LONGEST_QUEUEING,
    Workers,
    claims_ahead,
)
from whenabouts.engine.settings import Settings
from whenabouts.engine.stops import interrupt_stopped
from whenabouts.engine.tasks import Task
from whenabouts.errors import StoreError
from whenabouts.messages import Message
from whenabouts.persistence.unit_of_work import Event, StoreHandle
from whenabouts.rules.instants import SECOND
from whenabouts.rules.policy import Policy
from whenabouts.rules.presence import ALL_WORKERS_HUNG, is_stuck

# Short enough to notice a missed wake-up, a clock that was set, or a suspend.
_LONGEST_WAIT = SECOND
_FIRST_PAUSE, _LONGEST_PAUSE = SECOND // 500, SECOND // 4
_HEAD_START = SECOND // 500
"""How long the coordinator leaves the interpreter to a run that it has just claimed."""
_RETRY_IMPORTS_EVERY = 30 * SECOND
_SEEK_STOPS_EVERY = SECOND // 4
_NEEDS_LOADED_AT_START = 200
_FIRST_RETRY, _LONGEST_RETRY = SECOND // 20, 2 * SECOND
_LAST_WAIT_FOR_LOCKS = SECOND // 2
_LOG_OUTAGE_EVERY = 60.0


class Coordinator:
    def __init__(
        self,
        handle: StoreHandle,
        settings: Settings,
        runner: Runner,
        report: Callable[[list[Event]], None],
        alert: Callable[[list[Event]], None],
        ping_start: Callable[[str, Policy], None],
    ) -> None:
        self._alert = alert
        self._ping_start = ping_start
        self._handle = handle
        self._clock = handle.clock
        self._settings = settings
        self._kill_delay = runner.KILL_DELAY
        # A queue, because unlike an event it may be touched from a signal handler.
        self._wakeups: SimpleQueue[None] = SimpleQueue()
        self._loader = CallableLoader(runner, self.wake)
        self._engine = Engine(handle, settings, self._loader, report, waits_for_calendars=False)
        self._workers = Workers(settings, runner, handle.clock, self.wake, self._on_overrun)
        self._outage = Outage()
        self._stops_asked = 0
        self._retry_imports_at = 0
        self._ticked_at = 0
        self._renewed_at = 0
        """When the last tick began, which is what the lease counts from."""
        self._claimed_at = 0
        self._seek_stops_at = 0
        self._pause = 0
        self._store_changed = False
        self._hurry_again_at = 0
        self.last_success: int | None = None
        """When a tick last committed, by the monotonic clock; None unless the loop is running."""

    def wake(self) -> None:
        self._wakeups.put(None)

    def stop(self) -> None:
        """A second call stops waiting for the running attempts."""
        self._stops_asked += 1
        self.wake()

    @property
    def is_stopping(self) -> bool:
        return self._stops_asked > 0

    @property
    def is_stuck(self) -> bool:
        return is_stuck(self._workers.troubles())

    @property
    def assigned(self) -> set[Task]:
        """A copy, for other threads."""
        return self._workers.assigned.copy()

    def functions_changed(self) -> None:
        if self._loader.unable:
            self._retry_imports_at = 0
            self.wake()

    def run(self, is_done: Callable[[Engine], bool] | None, started: threading.Event) -> None:
        stop_listening = self._handle.store.listen(self._on_store_changed)
        loading.on_loaded.add(self.wake)
        try:
            self._guarded(self._load_functions)
            while not self._stops_asked:
                wait = self._guarded(self._step)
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
                loading.on_loaded.discard(self.wake)
                stop_listening()
                started.set()

    def _guarded(self, step: Callable[[], int]) -> int | None:
        """Whatever goes wrong is logged and gives None, so that the loop can wait and retry."""
        try:
            return step()
        except Exception as error:
            self._outage.report(error)
            self._workers.watchdog.renewal_failed()
            return None

    def _on_store_changed(self) -> None:
        """A new job must not wait out the pause between tries at a locked one."""
        self._pause = 0
        self._store_changed = True
        self.wake()

    def _on_overrun(self, task: Task) -> None:
        """On the watchdog's thread, so that the alert goes out even while the store is down."""
        self._alert([task.overrun_event()])
        self.wake()

    def _note_troubles(self) -> None:
        lease, troubles = self._engine.lease, tuple(self._workers.troubles())
        for trouble in troubles:
            if trouble.key == ALL_WORKERS_HUNG and not is_stuck(lease.troubles):
                log.error(trouble)
        lease.troubles = troubles

    def _seek_stops(self) -> int:
        """Attempts that have only just begun are left out, so quick jobs cost no statement."""
        if self._workers.assigned and self._clock.monotonic() >= self._seek_stops_at:
            self._seek_stops_at = self._clock.monotonic() + _SEEK_STOPS_EVERY
            now = self._clock.now()
            lasting = [
                task
                for task in self._workers.assigned
                if task.started_at and abs(now - task.started_at) >= _SEEK_STOPS_EVERY
            ]
            interrupt_stopped(self._handle, lasting)
        return 0

    def _load_functions(self) -> int:
        with self._handle.store.read() as transaction:
            needs = transaction.jobs.needs(self._settings.queues, _NEEDS_LOADED_AT_START)
        return sum(map(self._loader.is_met, needs)) if self._settings.only_job is None else 0

    def _step(self) -> int:
        """Tick if there is cause to. Returns how long to wait."""
        engine, workers, clock = self._engine, self._workers, self._clock
        if clock.monotonic() >= self._retry_imports_at:
            self._retry_imports_at = clock.monotonic() + _RETRY_IMPORTS_EVERY
            self._loader.try_again()
        self._loader.run_imports(clock.now())
        self._note_troubles()
        self._seek_stops()
        if workers.queued and clock.monotonic() - self._claimed_at > LONGEST_QUEUEING:
            workers.take_back()
        if (delay := self._batching_delay()) > 0:
            return delay
        finished = workers.collect()
        store_changed, self._store_changed = self._store_changed, False
        if not finished and self._until_tick() > 0:
            if store_changed and self._tick_in_a_hurry():
                return _HEAD_START
            engine.refresh()
            if store_changed and engine.wake_at is not None and engine.wake_at <= clock.now():
                self._hurry_again_at = 0  # A job was due, so hurrying would have helped.
        if finished or self._until_tick() <= 0:
            ahead = max(0, claims_ahead(finished, self._settings.workers) - workers.queued)
            is_sweep_due = clock.monotonic() - self._ticked_at >= _LONGEST_WAIT
            # With every worker busy, due slots are still fired now and then, to skip late ones.
            if workers.free or ahead or is_sweep_due:
                self._tick(lambda: engine.tick(finished, workers.free, ahead))
            else:
                self._record(finished)
        if self._loader.run_imports(clock.now()):
            return 0
        longest = LONGEST_QUEUEING // 4 if workers.queued else _LONGEST_WAIT
        return min(max(self._until_tick(), 0), longest)

    def _tick_in_a_hurry(self) -> bool:
        """Tick without first reading whether a job is due: one that was just added may be.

        True if a run was claimed. If none was, this is not tried for a while: adding later jobs
        must not cost a commit each.
        """
        free = self._workers.free
        if not free or self._clock.monotonic() < self._hurry_again_at:
            return False
        tick = self._tick(lambda: self._engine.tick([], free, hurry=True))
        if not tick.claimed:
            self._hurry_again_at = self._clock.monotonic() + _LONGEST_WAIT
        return bool(tick.claimed)

    def _batching_delay(self) -> int:
        """Under a backlog, how long to wait for more results, to commit them as one batch."""
        wake_at = self._engine.wake_at
        if wake_at is None or wake_at > self._clock.now() or not self._workers.are_mostly_busy:
            return 0
        # Only after a tick that filled every worker, and for `BATCHING_DELAY` at most.
        return (
            0 if self._workers.free else self._ticked_at + BATCHING_DELAY - self._clock.monotonic()
        )

    def _until_tick(self) -> int:
        engine, since = self._engine, self._clock.monotonic() - self._ticked_at
        if (
            self.last_success is None
            or self._outage.is_ongoing
            or engine.lease.has_unsaved_abilities
        ):
            return 0
        renew_at = self._renewed_at + self._settings.heartbeat
        wait = min(renew_at, engine.rescue_at) - self._clock.monotonic()
        if engine.wake_at is None:
            return wait
        if engine.later_wake_at is not None and self._workers.free:
            wait = min(wait, engine.later_wake_at - self._clock.now())
        rest = self._pause if self._workers.free else _LONGEST_WAIT
        return min(wait, max(engine.wake_at - self._clock.now(), rest - since))

    def _record(self, finished: Sequence[Task], leave: bool = False) -> int:
        self._tick(lambda: self._engine.record(finished, leave))
        return 0

    def _tick(self, run_tick: Callable[[], Tick]) -> Tick:
        began, renewed_at = time.monotonic(), self._clock.monotonic()
        wake_at = self._engine.wake_at
        was_due = wake_at is not None and wake_at <= self._clock.now()
        tick = run_tick()
        self._outage.clear()
        self._renewed_at = renewed_at
        self.last_success = self._ticked_at = self._clock.monotonic()
        # Due jobs that we could not take are in another process's transaction.
        stuck = not tick.worked and was_due and wake_at == self._engine.wake_at
        self._pause = min(max(2 * self._pause, _FIRST_PAUSE), _LONGEST_PAUSE) if stuck else 0
        if tick.lost_lease:
            self._workers.interrupt(Message("run.lease_lost"))
        self._workers.watchdog.hold_lease(began + self._settings.lease / SECOND)
        if tick.claimed:
            self._claimed_at = self._ticked_at
            for task in tick.claimed:
                if task.loaded.job.policy.ping:
                    task.on_first_start = self._ping_start
            self._workers.start(tick.claimed)
        return tick

    def _has_work(self) -> bool:
        return bool(self._workers.assigned or self._engine.unrecorded or self._outage.is_ongoing)

    def _wait(self, length: int) -> None:
        with suppress(Empty):
            self._wakeups.get(timeout=length / SECOND)
            while True:
                self._wakeups.get_nowait()

    def _wind_down(self) -> None:
        workers, timeout = self._workers, self._settings.shutdown_timeout
        self._engine.lease.stopped_at = self._clock.now()
        workers.take_back()
        self._engine.unrecorded += workers.collect()
        if workers.assigned:
            log.info(
                Message("log.stopping", count=len(workers.assigned), seconds=timeout // SECOND)
            )
        self._drain(timeout, lambda: self._stops_asked > 1)
        workers.interrupt(Message("run.stopped"))
        self._drain(int((self._kill_delay + 1) * SECOND), lambda: not workers.assigned)
        self._drain(_LAST_WAIT_FOR_LOCKS, lambda: not self._engine.retry_pause)
        left = workers.abandon()
        if self._guarded(lambda: self._record(left, leave=True)) is None:
            log.error(Message("log.left_unrecorded", count=len(self._engine.unrecorded)))
        elif self._engine.retry_pause:
            log.error(Message("log.left_locked", count=len(self._engine.unrecorded)))

    def _drain(self, timeout: int, is_forced: Callable[[], bool]) -> None:
        """Record results as they come, and keep the lease, until none is awaited."""
        clock, workers = self._clock, self._workers
        give_up_at = clock.monotonic() + timeout
        while self._has_work() and clock.monotonic() < give_up_at and not is_forced():
            if not workers.assigned and not self._engine.unrecorded:
                return
            if self._guarded(lambda: self._record(workers.collect())) is not None:
                self._guarded(self._seek_stops)
            if self._has_work():
                renew_at = self._renewed_at + self._settings.heartbeat
                until_renewal = max(renew_at - clock.monotonic(), self._outage.pause)
                left = max(0, give_up_at - clock.monotonic())
                longest = self._engine.retry_pause or _LONGEST_WAIT
                self._wait(min(left, until_renewal, self._settings.heartbeat, longest))


class Outage:
    """Backs off while ticks fail, and logs that without repeating it on every try."""

    def __init__(self) -> None:
        self.pause = 0
        self._logged: Message | None = None
        self._logged_at = 0.0

    @property
    def is_ongoing(self) -> bool:
        return self._logged is not None

    def report(self, error: Exception) -> None:
        self.pause = min(max(2 * self.pause, _FIRST_RETRY), _LONGEST_RETRY)
        expected = isinstance(error, StoreError)
        problem = error.reason if isinstance(error, StoreError) else repr(error)
        message = Message("log.tick_failed", problem=problem)
        if message != self._logged or time.monotonic() - self._logged_at > _LOG_OUTAGE_EVERY:
            log.error(message, exc_info=None if expected else error)
            self._logged, self._logged_at = message, time.monotonic()

    def clear(self) -> None:
        if self._logged is not None:
            log.warn(Message("log.recovered"))
            self._logged, self.pause = None, 0
