"""A scheduler from start to stop: the coordinator's thread, the pruner and the reloader."""

import logging
import math
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count
from typing import TYPE_CHECKING

from whenabouts import log
from whenabouts.actions.command.orphans import reap_adopted, remove_stale_markers
from whenabouts.alerts.log_thread import logging_in_background
from whenabouts.calendars.loading import NotLoaded, when_not_loaded
from whenabouts.context import SchedulerContext
from whenabouts.engine.calendars_ahead import LOOK_EVERY, load_calendars_ahead
from whenabouts.engine.closures import free_closures
from whenabouts.engine.engine import Engine
from whenabouts.engine.live_output import WRITE_EVERY, LiveOutputWriter
from whenabouts.engine.pruner import prune
from whenabouts.engine.runtime.coordinator import Coordinator
from whenabouts.engine.settings import Settings
from whenabouts.engine.skips import record_skips
from whenabouts.errors import StoreError
from whenabouts.messages import Message
from whenabouts.queries.jobs import JobPresenter
from whenabouts.queries.problems import wrong_clock
from whenabouts.rules.instants import MINUTE, SECOND, local_text, to_instant
from whenabouts.rules.pings import Signal
from whenabouts.rules.statuses import Status
from whenabouts.timezones import load_zone

if TYPE_CHECKING:
    from whenabouts.engine.runtime.reloading import FollowedFile

IsDone = Callable[[Engine], bool]

_CHECK_CLOCK_EVERY = 5.0
_WAIT_FOR_OTHER_CHORES = 0.2
_PRUNE_EVERY = 3600.0
_PAUSE_BETWEEN_BATCHES = 0.01
_MAX_BATCHES_AFTER_STOP = 100
_SKIPS_EVERY = 1.0
_PAUSE_BETWEEN_SKIP_BATCHES = 0.1
_JOBS_ANNOUNCED = 20
_TAKE_OVER_ALERTS_EVERY = 2.0
_CHECK_HEARTBEAT_EVERY = 1.0
_MISSED_RENEWALS = 3
_MIN_TICK_TIMEOUT = 3 * SECOND
_REAP_EVERY = 1.0
_FREE_CLOSURES_EVERY = 2.0
_PAUSE_BETWEEN_CLOSURE_BATCHES = 0.1
_CHECK_STOP_EVERY = 0.2
_LAST_WRITE = 2.0
"""Seconds that the store still gets once the time to stop is up."""


class _StartInterrupted(BaseException):
    """Not an `Exception`, so that, like Ctrl-C, it passes every handler on its way out."""


class SchedulerThreads:
    def __init__(self, scheduler: SchedulerContext, settings: Settings) -> None:
        self._scheduler = scheduler
        self._settings = settings
        self._clock_was_wrong: bool | None = None
        """None until the first check."""
        self._over = threading.Event()
        self._first_chore = threading.Lock()
        self._periodic_threads: list[threading.Thread] = []
        self._thread: threading.Thread | None = None
        self._failure: BaseException | None = None
        self._is_starting = False
        self._stop_by = math.inf
        self._gave_up = False
        self._followed: FollowedFile | None = None
        self._heartbeat_at = 0
        scheduler.handle.alerts.lease = settings.lease
        self.pid = os.getpid()
        self.coordinator = Coordinator(
            scheduler.handle,
            settings,
            scheduler.runner,
            scheduler.report,
            scheduler.alert,
            scheduler.reports.ping_start,
        )

    @property
    def is_over(self) -> bool:
        return self._over.is_set() or self.pid != os.getpid()

    @property
    def is_healthy(self) -> bool:
        """Whether it ticks and is not stuck."""
        last = self.coordinator.last_success
        if last is None or self.is_over or self.coordinator.is_stuck:
            return False
        allowed = max(_MISSED_RENEWALS * self._settings.heartbeat, _MIN_TICK_TIMEOUT)
        return self._scheduler.handle.clock.monotonic() - last <= allowed

    def start(
        self,
        declare: Callable[[], None],
        is_done: IsDone | None,
        file: str | os.PathLike[str] | None,
    ) -> None:
        """Returns after the first tick. A bad file, or a store that will not open, raises here."""
        try:
            followed = self._followed = self._prepare(declare, file)
        except _StartInterrupted:
            self._over.set()
            log.info(Message("log.stopped"))
            return
        except BaseException:
            self._over.set()
            raise
        self._scheduler.on_new_functions = self.coordinator.functions_changed
        started = threading.Event()
        self._thread = self._spawn("coordinator", lambda: self._coordinate(is_done, started))
        while not (started.wait(_CHECK_STOP_EVERY) or self.coordinator.is_stopping):
            pass
        self._repeat("pruner", self._prune, _PRUNE_EVERY)
        if self._settings.only_job is None:
            self._repeat("clock", self._check_clock, _CHECK_CLOCK_EVERY)
            self._repeat("skips", self._record_skips, _SKIPS_EVERY)
            load_ahead = partial(load_calendars_ahead, self._scheduler.handle, self._settings)
            self._repeat("calendars", load_ahead, LOOK_EVERY)
        self._periodic_threads.append(self._spawn("output", self._write_output))
        self._repeat("alerts-left", self._take_over_alerts, _TAKE_OVER_ALERTS_EVERY)
        if followed or self._settings.heartbeat_url:
            self._repeat("heartbeat", self._send_heartbeat, _CHECK_HEARTBEAT_EVERY)
        self._repeat("closures", self._free_closures, _FREE_CLOSURES_EVERY)
        if self.pid == 1:
            self._repeat("reaper", reap_adopted, _REAP_EVERY)
        if followed:
            self._repeat("reloader", followed.poll, followed.POLL_EVERY)

    def _prepare(
        self, declare: Callable[[], None], file: str | os.PathLike[str] | None
    ) -> "FollowedFile | None":
        try:
            self._is_starting = True
            if self.coordinator.is_stopping:
                raise _StartInterrupted
            followed = None if file is None else _followed(self._scheduler, file)
            declare()
            if followed:
                followed.apply()
            self._announce()
            return followed
        finally:
            self._is_starting = False

    def on_signal(self) -> None:
        """For a signal handler, on the thread that calls `start`."""
        self._ask_to_stop()
        if self._is_starting:
            # Nothing runs yet, and the store undoes a transaction that is cut short.
            self._is_starting = False
            raise _StartInterrupted

    def _ask_to_stop(self) -> None:
        """A second call ends the time that running attempts were given."""
        timeout = 0 if self.coordinator.is_stopping else self._settings.shutdown_timeout / SECOND
        self._stop_by = min(self._stop_by, time.monotonic() + timeout)
        self.coordinator.stop()

    def stop(self) -> None:
        if self.pid != os.getpid():
            return  # The threads are those of the process that this one was forked from.
        if not self.coordinator.is_stopping:
            self._ask_to_stop()
        # A job or a listener may stop its scheduler, but cannot also wait for itself to end.
        # In a child that a job forked, the job's thread keeps its name but is the main one.
        thread = threading.current_thread()
        is_ours = thread.name.startswith("whenabouts-") and thread is not threading.main_thread()
        runner = self._scheduler.runner
        if not (is_ours or runner.is_awaiting_caller() or runner.is_on_host_loop()):
            self.wait()

    def _repeat(self, name: str, action: Callable[[], None], pause: float) -> None:
        def once() -> None:
            try:
                action()
            except Exception as error:
                log.error(Message("log.chore_failed", chore=name), exc_info=error)

        def repeat() -> None:
            # Chores that all began at once would each open a connection.
            has_turn = self._first_chore.acquire(timeout=_WAIT_FOR_OTHER_CHORES)
            once()
            if has_turn:
                self._first_chore.release()
            while not self._over.wait(pause):
                once()

        self._periodic_threads.append(self._spawn(name, repeat))

    def wait(self) -> None:
        """Until the coordinator has ended. If it died, its exception is raised here.

        After a stop, threads that are stuck in the store are left behind when the time is up.
        """
        if self._thread and not self._gave_up and not self._join(self._thread, 0):
            self._end_overdue_coordinator(self._thread)
        self._over.set()
        for thread in self._periodic_threads:
            if not self._join(thread, _LAST_WRITE):
                self._gave_up = True
        self._scheduler.reports.flush(lambda: not self.coordinator.is_stopping)
        failure, self._failure = self._failure, None
        if failure:
            raise failure

    def _join(self, thread: threading.Thread, extra: float) -> bool:
        """Whether it ended, at most `extra` seconds after the time to stop was up."""
        while thread.is_alive() and (left := self._stop_by + extra - time.monotonic()) > 0:
            thread.join(min(left, _CHECK_STOP_EVERY))
        return not thread.is_alive()

    def _end_overdue_coordinator(self, thread: threading.Thread) -> None:
        """Interrupt its runs, since it cannot do so itself while it waits for the store."""
        workers = self.coordinator._workers
        self.coordinator.stop()
        workers.interrupt(Message("run.stopped"))
        killed_by = time.monotonic() + self._scheduler.runner.KILL_DELAY + 1
        while thread.is_alive() and workers.assigned and time.monotonic() < killed_by:
            thread.join(_CHECK_STOP_EVERY)
        thread.join(_LAST_WRITE)
        if thread.is_alive():
            self._gave_up = True
            log.error(Message("log.stop_overdue"))

    def _coordinate(self, is_done: IsDone | None, started: threading.Event) -> None:
        def is_done_after_heartbeat(engine: Engine) -> bool:
            self._send_heartbeat()  # A short run may end before the heartbeat's thread begins.
            return is_done is not None and is_done(engine)

        try:
            with logging_in_background(lambda: not self.coordinator.is_stopping):
                self.coordinator.run(is_done_after_heartbeat if is_done else None, started)
                if not self.coordinator.is_stopping:
                    self._over.set()
                    self._free_closures()
                if self._settings.only_job is None:
                    log.info(Message("log.stopped"))
        except BaseException as error:
            self._failure = error
            log.error(Message("log.died"), exc_info=error)
        finally:
            started.set()
            self._over.set()

    def _write_output(self) -> None:
        """The last round, after the coordinator has ended, deletes what is still stored."""
        writer, is_over = LiveOutputWriter(self._scheduler.handle), False
        while not is_over:
            is_over = self._over.wait(WRITE_EVERY)
            try:
                with suppress(StoreError):  # The coordinator reports a store that is down.
                    writer.write(self.coordinator.assigned)
            except Exception as error:
                log.error(Message("log.chore_failed", chore="output"), exc_info=error)

    def _take_over_alerts(self) -> None:
        scheduler = self._scheduler
        # The coordinator reports a store that is down.
        with suppress(StoreError):
            while scheduler.reports.take_over_alerts(scheduler.handle, self._settings.queues):
                if self._over.wait(_PAUSE_BETWEEN_BATCHES):
                    return

    def _send_heartbeat(self) -> None:
        url = (self._followed and self._followed.heartbeat) or self._settings.heartbeat_url
        now = self._scheduler.handle.clock.monotonic()
        if url and not self._settings.only_job and now >= self._heartbeat_at and self.is_healthy:
            self._heartbeat_at = now + MINUTE
            self._scheduler.reports.ping(url, Signal.SUCCESS)

    def _record_skips(self) -> None:
        handle = self._scheduler.handle
        # The coordinator reports a store that is down.
        with suppress(StoreError), logging_in_background(), when_not_loaded(NotLoaded.RAISE):
            while due_at := record_skips(handle, self._settings, self._scheduler.report):
                if due_at > handle.clock.now() or self._over.wait(_PAUSE_BETWEEN_SKIP_BATCHES):
                    return

    def _check_clock(self) -> None:
        """Log once that the store has dates in the future, until they are repaired."""
        # The coordinator reports a store that is down.
        with suppress(StoreError), self._scheduler.reading() as work:
            problem = wrong_clock(work, scan_jobs=self._clock_was_wrong is None)
            if problem and not self._clock_was_wrong:
                fix = Message("doctor.fix_clock")
                log.warn(Message("doctor.log_clock", problem=problem, fix=fix))
            self._clock_was_wrong = problem is not None

    def _free_closures(self) -> None:
        def should_continue() -> bool:
            self._over.wait(_PAUSE_BETWEEN_CLOSURE_BATCHES)
            return not self.coordinator.is_stopping

        with suppress(StoreError):
            free_closures(self._scheduler.handle, self._scheduler.runner.functions, should_continue)

    def _prune(self) -> None:
        def should_continue() -> bool:
            self._over.wait(_PAUSE_BETWEEN_BATCHES)
            if self._gave_up:
                return False
            # A short run, as from a timer, still prunes some batches, or none would ever go.
            return not self._over.is_set() or next(batches_after_stop) < _MAX_BATCHES_AFTER_STOP

        batches_after_stop = count()
        remove_stale_markers()
        try:
            prune(self._scheduler.handle, should_continue)
        except StoreError as error:
            log.warn(Message("log.prune_failed", problem=error.reason))

    def _announce(self) -> None:
        settings, store = self._settings, self._scheduler.handle.store.label
        with self._scheduler.reading() as work:
            if not log.logger.isEnabledFor(logging.INFO) or settings.only_job:
                return
            rows = work.transaction.jobs.page(Status.ACTIVE, None, _JOBS_ANNOUNCED, 0)
            presenter = JobPresenter(work)
            jobs = [presenter.of_row(row) for row in rows]
        queues, workers = list(settings.queues), settings.workers
        log.info(Message("log.started", store=store, workers=workers, queues=queues))
        if settings.tags:
            log.info(Message("tags.serving", tags=list(settings.tags)))
            jobs = [job for job in jobs if set(job.tags) & set(settings.tags)]
        for job in jobs:
            if job.queue not in queues:
                if not job.runnable:
                    log.info(Message("log.other_queue", job=job.name, queue=job.queue))
            elif job.next_run:
                at = local_text(to_instant(job.next_run), load_zone(job.timezone))
                log.info(Message("log.planned", job=job.name, schedule=job.schedule, at=at))
            elif "follows" in job.options:
                log.info(Message("log.follows", job=job.name, schedule=job.schedule))

    def _spawn(self, name: str, work: Callable[[], None]) -> threading.Thread:
        thread = threading.Thread(target=work, name=f"whenabouts-{name}", daemon=True)
        thread.start()
        return thread


def _followed(scheduler: SchedulerContext, file: str | os.PathLike[str]) -> "FollowedFile":
    from whenabouts.engine.runtime.reloading import FollowedFile

    return FollowedFile(scheduler, file)
