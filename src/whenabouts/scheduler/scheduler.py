"""`Scheduler`: each method hands its work to `operations`, `queries` or the engine."""

import os
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import date, datetime, tzinfo
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar, Unpack

from whenabouts.actions.around import as_hook
from whenabouts.actions.context import Run
from whenabouts.clock import Clock
from whenabouts.context import SchedulerContext
from whenabouts.engine.engine import Engine
from whenabouts.engine.settings import Settings
from whenabouts.errors import ScheduleError, StoreError
from whenabouts.messages import Message
from whenabouts.operations import absences, control, declare, manual, steering
from whenabouts.operations.requests import (
    DecoratedJobs,
    decorated_declaration,
    request_of,
    requests_from,
)
from whenabouts.operations.update import update_job
from whenabouts.options.definitions import JobOptions, ScheduleOptions
from whenabouts.options.parse.zones import default_zone
from whenabouts.persistence.unit_of_work import StoreHandle
from whenabouts.queries import preview
from whenabouts.queries.arguments import StatusName, When
from whenabouts.queries.history import read_history
from whenabouts.queries.jobs import get_job, list_jobs
from whenabouts.records import Absence, Applied, Explanation, Job, Record, Slot
from whenabouts.rules.attempt import RunKind
from whenabouts.rules.instants import to_datetime
from whenabouts.rules.job import controls
from whenabouts.schedule import Schedule
from whenabouts.scheduler import configuring
from whenabouts.scheduler.aio import AsyncScheduler
from whenabouts.scheduler.configuring import Length
from whenabouts.scheduler.tagged import Tagged
from whenabouts.scheduler.using import Using, using
from whenabouts.store.opening import store_at

if TYPE_CHECKING:
    from whenabouts.engine.runtime.running import SchedulerThreads
    from whenabouts.queries.doctor.findings import Check

_Path = str | os.PathLike[str]
_Function = TypeVar("_Function", bound=Callable[..., Any])
_Hook = TypeVar("_Hook", bound=Callable[[Run], object])
_Listener = TypeVar("_Listener", bound=Callable[[Record], object])


class Scheduler:
    """Jobs in a store, and the means to run them.

    The constructor opens nothing. Methods block, are thread-safe, work whether or not the
    scheduler is running, and commit before they return.
    """

    _clock = Clock()

    def __init__(
        self,
        store: _Path | None = None,
        *,
        timezone: str | tzinfo | None = None,
        seed: str | bytes | None = None,
        workers: int = 32,
        queues: str | Iterable[str] | None = None,
        tags: str | Iterable[str] | None = None,
        lease: Length = "30s",
        shutdown_timeout: Length = "30s",
        heartbeat: str | None = None,
        create: bool = True,
    ) -> None:
        location = configuring.default_store() if store is None else store
        handle = self._handle_at(location, create)
        self._context = SchedulerContext(handle, configuring.scheduler_defaults(timezone, seed))
        self._decorated = DecoratedJobs(self._context)
        self._settings = configuring.with_heartbeat(Settings(), heartbeat)
        self._running: SchedulerThreads | None = None
        self._starting = threading.Lock()
        self._restore_term: Callable[[], None] = lambda: None
        self._configure(
            workers=workers,
            queues=queues,
            tags=tags,
            lease=lease,
            shutdown_timeout=shutdown_timeout,
        )

    @property
    def now(self) -> datetime:
        """The time on this scheduler's clock, in UTC. Under test, that is the fake clock."""
        return to_datetime(self._clock.now())

    def job(
        self,
        name: str | None = None,
        *,
        schedule: Schedule | None = None,
        **options: Unpack[JobOptions],
    ) -> Callable[[_Function], _Function]:
        """Declare the decorated function as a job, named after it unless `name` is given."""
        if callable(name):
            raise ScheduleError(Message("job.bare_decorator"))

        def decorate(function: _Function) -> _Function:
            defaults = self._context.defaults
            self._decorated.add(decorated_declaration(function, name, schedule, options, defaults))
            return function

        return decorate

    def add(
        self,
        name: str,
        *,
        schedule: Schedule | None = None,
        if_exists: Literal["update", "replace", "keep", "error"] = "update",
        **options: Unpack[JobOptions],
    ) -> Job:
        """Store a job. `if_exists` says what to do when its name is taken."""
        request = request_of(name, schedule, if_exists, options, self._context.defaults)
        return declare.add_jobs(self._ready(), [request])[0]

    def add_many(self, jobs: Iterable[Mapping[str, Any]]) -> list[Job]:
        """One transaction. Each mapping holds `name` and what `add` takes."""
        requests = requests_from(jobs, self._context.defaults)
        return declare.add_jobs(self._ready(), requests)

    def update(self, name: str, **changes: Unpack[JobOptions]) -> Job:
        """Change only the named options. None removes one."""
        return update_job(self._ready(), name, changes)

    def schedule(self, /, **options: Unpack[ScheduleOptions]) -> Schedule:
        """A `Schedule` in this scheduler's zone, unless it names its own."""
        if options.get("timezone") is None:
            options["timezone"] = self._context.defaults.options.get("timezone") or default_zone()
        return Schedule(**options)

    def apply(self, file: _Path) -> Applied:
        """Store a job file's jobs, and complete those that were dropped from it."""
        from whenabouts.jobfile.load import load_job_file

        job_file = load_job_file(file)
        return declare.apply_file(self._ready(), job_file)[0]

    def get(self, name: str) -> Job:
        """The job of this name. Raises `JobNotFound` if there is none."""
        return get_job(self._ready(), name)

    def jobs(
        self,
        *,
        status: StatusName | None = None,
        search: str | None = None,
        limit: int = 0,
        offset: int = 0,
    ) -> list[Job]:
        """In order of name. `search` is a part of the name; a limit of 0 means no limit."""
        return list_jobs(self._ready(), status, search, limit, offset)

    def tagged(self, tag: str) -> Tagged:
        """The jobs that have exactly this tag, to read or change together."""
        return Tagged(self._ready, tag)

    def using(self, connection: object) -> Using:
        """Change jobs inside the open transaction of a psycopg 3 or SQLAlchemy connection.

        A SQLAlchemy session will do too. It must be on the store's PostgreSQL database.
        """
        return using(self, connection)

    def history(
        self,
        name: str | None = None,
        *,
        failed: bool = False,
        since: When | Length | None = None,
        limit: int = 50,
    ) -> list[Record]:
        """Newest first, one record for each attempt. A limit of 0 means no limit."""
        return read_history(self._ready(), name, failed, since, limit)

    def preview(
        self,
        name: str | None = None,
        *,
        after: When | None = None,
        count: int = 10,
        skipped: bool = False,
    ) -> list[Slot]:
        """Slots strictly after `after` that would run; with `skipped`, the others too."""
        return preview.preview(self._ready(), name, after, count, skipped)

    def explain(self, name: str, at: When | None = None) -> Explanation:
        """What would happen at `at` and why; for a past time, what did."""
        from whenabouts.queries.explain.answer import explain

        return explain(self._ready(), name, at)

    def doctor(self, file: _Path | None = None) -> list["Check"]:
        """Check the store, the jobs and the processes, and `file` against the store.

        A problem is reported as a check, and is not raised.
        """
        from whenabouts.jobfile.load import read_job_file
        from whenabouts.queries.doctor.probe import doctor

        with suppress(StoreError):  # The check of the store reports it.
            self._decorated.store()
        return doctor(self._context, None if file is None else read_job_file(file))

    def pause(self, name: str, until: When | Length | None = None) -> Job:
        """With `until`, a time or a length of time, the job then resumes by itself."""
        return steering.pause(self._ready(), name, until)

    def skip(self, name: str) -> Job:
        """Leave out the next slot that would run. The `message` of the answer names it."""
        return steering.skip(self._ready(), name)

    def resume(self, name: str) -> Job:
        """Does not catch up, and does not revive a completed job."""
        return control.change_job(
            self._ready(), name, lambda job, work: controls.resume(job, work.context)
        )

    def cancel(self, name: str) -> Job:
        """Complete the job. A running attempt finishes; waiting slots and retries are dropped."""
        return control.cancel(self._ready(), name)

    def remove(self, name: str, *, purge: bool = False) -> Job:
        """Delete the job. Its history stays, unless `purge` erases it."""
        return control.remove(self._ready(), name, purge)

    def stop_run(self, name: str, key: str | None = None) -> Job:
        """End the running attempt, with no retry, and drop queued manual runs.

        With `key`, only that run. It returns at once, and the schedule goes on.
        """
        return steering.stop_run(self._ready(), name, key)

    def trigger(
        self,
        name: str,
        *,
        kind: RunKind | Literal["checkin", "checkout"] | None = None,
        force: bool = False,
    ) -> Job:
        """Queue a run for now, outside the schedule. During an absence it needs `force`."""
        return manual.trigger(self._ready(), name, kind, force)

    def replay(self, name: str, slot: str | datetime | None = None, *, force: bool = False) -> Job:
        """Queue a failed or skipped slot again: by its time or key, or else the newest."""
        return manual.replay(self._ready(), name, slot, force)

    def backfill(
        self,
        name: str,
        first: str | date,
        last: str | date | None = None,
        dry_run: bool = False,
        force: bool = False,
    ) -> list[Slot]:
        """Queue the past slots of these dates that have no success on record, and return them."""
        from whenabouts.operations.backfill import backfill

        return backfill(self._ready(), name, first, last, dry_run, force)

    def add_absence(
        self,
        first: str | date,
        last: str | date | None = None,
        *,
        jobs: str | Iterable[str] | None = None,
        tags: str | Iterable[str] | None = None,
        kind: Literal["vacation", "sick_leave", "day_off", "freeze"] = "vacation",
        note: str = "",
    ) -> Absence:
        """Skip these days, for these jobs and tags, or for all. `first` may be `FIRST..LAST`."""
        return absences.add_absence(self._ready(), first, last, jobs, kind, note, tags)

    def absences(self) -> list[Absence]:
        """The absences that are stored."""
        return absences.list_absences(self._ready())

    def remove_absence(self, id: int) -> Absence:
        """Delete the absence with this `id`, and return it."""
        return absences.remove_absence(self._ready(), id)

    def copy_to(self, store: _Path) -> None:
        """Copy everything, as it is at this moment, into an empty store of either kind."""
        from whenabouts.operations.copying import copy_to

        copy_to(self._ready(), store)

    def on_report(self, listener: _Listener) -> _Listener:
        """Have `listener` called with the last record of each slot that this process ends."""
        self._context.reports.listeners.append(listener)
        return listener

    def around(self, hook: _Hook) -> _Hook:
        """Have the context manager `hook(run)` entered round each attempt in this process.

        It is entered on the thread or task that runs the attempt, and sees its exception.
        """
        self._context.runner.hooks += (as_hook(hook),)
        return hook

    def run(self, *, until_idle: bool = False, file: _Path | None = None) -> None:
        """Block until TERM, Ctrl-C or `stop`; or until nothing is due, running or to be retried.

        A `file` is applied first, and again whenever it changes.
        """
        from whenabouts.engine.runtime.signals import stopping_on_signals

        running = self._prepare()
        try:
            with stopping_on_signals(running.on_signal):
                running.start(self._decorated.store, Engine.is_idle if until_idle else None, file)
                running.wait()
        finally:
            self.stop()

    def start(self) -> None:
        """Run in the background until `stop`."""
        self._prepare().start(self._decorated.store, None, None)

    def stop(self) -> None:
        """Stop claiming, give running attempts `shutdown_timeout`, and return when all is over."""
        if running := self._running:
            running.stop()

    def close(self) -> None:
        """Stop, and close the store. A later call opens it again."""
        self.stop()
        # Closing would cancel the coroutine that asked for it.
        if not self._context.runner.is_awaiting_caller():
            self._context.close()

    @cached_property
    def aio(self) -> AsyncScheduler:
        """The same methods as coroutines."""
        return AsyncScheduler(self)

    def __enter__(self) -> Self:
        from whenabouts.engine.runtime.signals import stop_before_term

        self.start()
        self._restore_term = stop_before_term(self.stop)
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.close()
        finally:
            self._restore_term()

    async def __aenter__(self) -> Self:
        await self.aio.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aio.close()

    def _handle_at(self, location: _Path, create: bool) -> StoreHandle:
        return StoreHandle(store_at(location, create, self._clock.now), self._clock)

    def _ready(self) -> SchedulerContext:
        """The context, after storing any decorated jobs that are not stored yet."""
        self._decorated.store()
        return self._context

    def _prepare(self) -> "SchedulerThreads":
        from whenabouts.engine.runtime.running import SchedulerThreads

        with self._starting:
            if self._running and not self._running.is_over:
                raise ScheduleError(Message("job.already_running"))
            self._running = SchedulerThreads(self._context, self._settings)
            return self._running

    def _configure(self, store: _Path | None = None, **settings: object) -> None:
        """For the command line, whose flags override what an application set."""
        self._settings = configuring.with_settings(self._settings, **settings)
        if store is not None:
            self._context.handle = self._handle_at(store, create=True)
