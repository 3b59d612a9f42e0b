"""A scheduler from start to stop: the coordinator's thread, the pruner and the reloader."""

import logging
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from whenabouts import log
from whenabouts.actions.command.orphans import remove_stale_markers
from whenabouts.context import SchedulerContext
from whenabouts.engine.engine import Engine
from whenabouts.engine.pruner import prune
from whenabouts.engine.runtime.coordinator import Coordinator
from whenabouts.engine.settings import Settings
from whenabouts.engine.skips import record_skips
from whenabouts.errors import StoreError
from whenabouts.messages import Message
from whenabouts.queries.jobs import JobPresenter
from whenabouts.rules.instants import local_text, to_instant
from whenabouts.rules.statuses import Status

if TYPE_CHECKING:
    from whenabouts.engine.runtime.reloading import FollowedFile

IsDone = Callable[[Engine], bool]

_PRUNE_EVERY = 3600.0
_PAUSE_BETWEEN_BATCHES = 0.01
_MAX_BATCHES_AFTER_STOP = 100
_SKIPS_EVERY = 1.0
_PAUSE_BETWEEN_SKIP_BATCHES = 0.1
_JOBS_ANNOUNCED = 20


class SchedulerThreads:
    def __init__(self, scheduler: SchedulerContext, settings: Settings) -> None:
        self._scheduler = scheduler
        self._settings = settings
        self._over = threading.Event()
        self._periodic_threads: list[threading.Thread] = []
        self._thread: threading.Thread | None = None
        self._failure: BaseException | None = None
        self.pid = os.getpid()
        self.coordinator = Coordinator(
            scheduler.handle, settings, scheduler.runner, scheduler.report
        )

    @property
    def is_over(self) -> bool:
        return self._over.is_set() or self.pid != os.getpid()

    def start(
        self,
        declare: Callable[[], None],
        is_done: IsDone | None,
        file: str | os.PathLike[str] | None,
    ) -> None:
        """Returns after the first tick. A bad file, or a store that will not open, raises here."""
        try:
            followed = None if file is None else _followed(self._scheduler, file)
            declare()
            if followed:
                followed.apply()
            self._announce()
        except BaseException:
            self._over.set()
            raise
        self._scheduler.on_new_functions = self.coordinator.functions_changed
        started = threading.Event()
        self._thread = self._spawn("coordinator", lambda: self._coordinate(is_done, started))
        started.wait()
        self._repeat("pruner", self._prune, _PRUNE_EVERY)
        if self._settings.only_job is None:
            self._repeat("skips", self._record_skips, _SKIPS_EVERY)
        if followed:
            self._repeat("reloader", followed.poll, followed.POLL_EVERY)

    def stop(self) -> None:
        if self.pid != os.getpid():
            return  # The threads are those of the process that this one was forked from.
        if not self.coordinator.is_stopping:
            self.coordinator.stop()
        # A job or a listener may stop its scheduler, but cannot also wait for itself to end.
        # In a child that a job forked, the job's thread keeps its name but is the main one.
        thread = threading.current_thread()
        is_ours = thread.name.startswith("whenabouts-") and thread is not threading.main_thread()
        runner = self._scheduler.runner
        if not (is_ours or runner.is_awaiting_caller() or runner.is_on_host_loop()):
            self.wait()

    def _repeat(self, name: str, action: Callable[[], None], pause: float) -> None:
        def repeat() -> None:
            while True:
                try:
                    action()
                except Exception as error:
                    log.error(Message("log.chore_failed", chore=name), exc_info=error)
                if self._over.wait(pause):
                    return

        self._periodic_threads.append(self._spawn(name, repeat))

    def wait(self) -> None:
        """Until the coordinator has ended. If it died, its exception is raised here."""
        if self._thread:
            self._thread.join()
        self._over.set()
        for thread in self._periodic_threads:
            thread.join()
        self._scheduler.reports.flush(lambda: not self.coordinator.is_stopping)
        failure, self._failure = self._failure, None
        if failure:
            raise failure

    def _coordinate(self, is_done: IsDone | None, started: threading.Event) -> None:
        try:
            self.coordinator.run(is_done, started)
            if self._settings.only_job is None:
                log.info(Message("log.stopped"))
        except BaseException as error:
            self._failure = error
            log.error(Message("log.died"), exc_info=error)
        finally:
            started.set()
            self._over.set()

    def _record_skips(self) -> None:
        handle = self._scheduler.handle
        # The coordinator reports a store that is down.
        with suppress(StoreError):
            while due_at := record_skips(handle, self._settings, self._scheduler.report):
                if due_at > handle.clock.now() or self._over.wait(_PAUSE_BETWEEN_SKIP_BATCHES):
                    return

    def _prune(self) -> None:
        def should_continue() -> bool:
            self._over.wait(_PAUSE_BETWEEN_BATCHES)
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
        for job in jobs:
            if job.queue not in queues:
                if not job.runnable:
                    log.info(Message("log.other_queue", job=job.name, queue=job.queue))
            elif job.next_run:
                at = local_text(to_instant(job.next_run), ZoneInfo(job.timezone))
                log.info(Message("log.planned", job=job.name, schedule=job.schedule, at=at))

    def _spawn(self, name: str, work: Callable[[], None]) -> threading.Thread:
        thread = threading.Thread(target=work, name=f"whenabouts-{name}", daemon=True)
        thread.start()
        return thread


def _followed(scheduler: SchedulerContext, file: str | os.PathLike[str]) -> "FollowedFile":
    from whenabouts.engine.runtime.reloading import FollowedFile

    return FollowedFile(scheduler, file)
