"""What the front ends need beyond the public `Scheduler`. Private: it may change at any time.

Modules that `Scheduler` does not load are imported on first use, to keep short commands quick.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from copy import copy
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from whenabouts.actions.call.references import required_callables
from whenabouts.actions.call.results import MAX_BYTES as MAX_RESULT_BYTES  # noqa: F401
from whenabouts.actions.call.results import result_text  # noqa: F401
from whenabouts.actions.runner import (
    KILL_DELAY,  # noqa: F401
    Runner,
)
from whenabouts.engine.settings import Settings
from whenabouts.errors import StoreError, WhenaboutsError
from whenabouts.messages import Message
from whenabouts.operations import tagged
from whenabouts.operations.quota import add_within_quota
from whenabouts.operations.requests import request_of
from whenabouts.options.definitions import Defaults
from whenabouts.persistence.history import entry_record  # noqa: F401
from whenabouts.persistence.jobs import to_text
from whenabouts.queries.arguments import When, zone_for
from whenabouts.queries.calls import StoredCall, stored_call
from whenabouts.queries.days import LEFT_OUT, Day, days_of, draws_by_day, opening_day  # noqa: F401
from whenabouts.queries.doctor.findings import DEGRADED, FAILED, OK, Check, Finding, report  # noqa: F401
from whenabouts.queries.history import stream_history
from whenabouts.queries.job_page.history import NEWEST, HistoryChoice  # noqa: F401
from whenabouts.queries.job_page.report import JobReport, job_report
from whenabouts.queries.metrics import Gauges, Histogram, HistoryCounter, read_gauges  # noqa: F401
from whenabouts.queries.overview import PAGE_SIZE, PROBLEMS_A_PAGE, Overview, overview  # noqa: F401
from whenabouts.queries.preview import (  # noqa: F401
    PreviewJob,
    dated_slots,
    file_preview_jobs,
    slots_of,
    stored_preview_jobs,
)
from whenabouts.queries.quota import quota_used, unfinished_jobs
from whenabouts.queries.slots_left import MAX_SLOTS_LEFT  # noqa: F401
from whenabouts.queries.timeline.parts import (  # noqa: F401
    DRAWN,
    EXAMPLE,
    MAX_COUNTED,
    MISSED,
    Cell,
    Lane,
    Mark,
    Period,
    Stretch,
    sign_of,
)
from whenabouts.records import Explanation, Job, Record
from whenabouts.rules import spacing
from whenabouts.rules.attempt import RunKind
from whenabouts.rules.job.pairs import PairRun
from whenabouts.rules.job.state import JobState, TransitionContext
from whenabouts.rules.presence import is_stuck
from whenabouts.schedule import Schedule
from whenabouts.scheduler import Scheduler
from whenabouts.scheduler.configuring import with_settings
from whenabouts.store.opening import store_at
from whenabouts.store.sqlite.store import MemoryStore, SqliteStore
from whenabouts.store.tables.history import Cursor

if TYPE_CHECKING:
    from whenabouts.jobfile.load import JobFile
    from whenabouts.operations.copying import Copied
    from whenabouts.operations.repair_clock import ClockRepair
    from whenabouts.scheduler.scratch import ScratchCopy


class Facade:
    """The requests to one scheduler that are not public. Times are instants."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._context = scheduler._context

    # Settings

    def now(self) -> int:
        """By the scheduler's clock, which in a test is fake."""
        return self._context.handle.clock.now()

    def default_zone(self) -> ZoneInfo:
        """The scheduler's zone, or else the machine's."""
        return zone_for(self._context, None)

    def configure(self, store: str | os.PathLike[str] | None = None, **settings: object) -> None:
        """Override what `Scheduler(...)` was given. A value of None keeps the setting."""
        self._scheduler._configure(store, **settings)

    def show_output(self) -> None:
        """Copy what attempts print to the log."""
        self._context.runner.shows_output = True

    @contextmanager
    def using_defaults(self, defaults: Defaults) -> Iterator[None]:
        """Give the jobs that are added in the block a job file's defaults, over the scheduler's."""
        own = self._context.defaults
        self._context.defaults = replace(
            defaults,
            options={**own.options, **defaults.options},
            secret=defaults.secret or own.secret,
        )
        try:
            yield
        finally:
            self._context.defaults = own

    def store_decorated_jobs(self) -> None:
        """Public methods do this themselves, but not every request here does."""
        self._scheduler._ready()

    def joined(self, connection: object) -> Scheduler:
        """As `Scheduler.using`, but with every method of a scheduler."""
        joined = copy(self._scheduler)
        joined._context = self._scheduler.using(connection)._ready()
        return joined

    def scratch_copy(self) -> "ScratchCopy":
        """A scheduler on which to try out writes, with no effect on this one."""
        from whenabouts.scheduler.scratch import ScratchCopy

        return ScratchCopy(self._scheduler)

    # Tags

    def change_tagged(self, tag: str, change: str, **options: Any) -> tagged.Changed:
        """As the method of `Scheduler.tagged` with this name, but with the warnings."""
        changed: tagged.Changed = getattr(tagged, change)(self._scheduler._ready(), tag, **options)
        return changed

    def add_within_quota(
        self, name: str, schedule: Schedule, options: Mapping[str, Any], tag: str, most: int
    ) -> Job:
        """`Scheduler.add`, unless that would give the tag more than `most` unfinished jobs."""
        request = request_of(name, schedule, "update", options, self._context.defaults)
        return add_within_quota(self._scheduler._ready(), request.declaration, tag, most)

    def unfinished_jobs(self, tag: str) -> list[Job]:
        """The tag's active and paused jobs."""
        return unfinished_jobs(self._scheduler._ready(), tag)

    def quota_used(self, tag: str) -> tuple[int, int]:
        """How many those are, and how many starts the group of that name made in 24 hours."""
        return quota_used(self._scheduler._ready(), tag)

    # Looking ahead

    def stored_preview_jobs(self, name: str | None) -> tuple[list[PreviewJob], TransitionContext]:
        """The named job, or all, to look ahead for."""
        return stored_preview_jobs(self._context, name)

    def file_preview_jobs(
        self, job_file: "JobFile", name: str | None, start: int | None
    ) -> tuple[list[PreviewJob], TransitionContext]:
        """The same, as if the file were applied now."""
        return file_preview_jobs(self._context, job_file, name, start)

    def explain_file(self, job_file: "JobFile", name: str, at: str | None) -> Explanation:
        """`Scheduler.explain`, as if the file were applied now."""
        from whenabouts.queries.explain.answer import explain_file

        return explain_file(self._context, job_file, name, at)

    # `checkin` and `checkout`

    def stored_pair_run(self, name: str, kind: RunKind) -> tuple[JobState, PairRun | None]:
        """The job, and today's check-in or check-out if it has one."""
        from whenabouts.engine.runtime import timer

        return timer.stored_pair_run(self._context, name, kind)

    def force_pair_run(self, name: str, kind: RunKind) -> PairRun:
        """Queue a check-in or check-out for now, whatever the schedule says."""
        from whenabouts.engine.runtime import timer

        return timer.force_pair_run(self._context, name, kind)

    def perform_pair_run(self, job: JobState, half: PairRun | None) -> None:
        """Run this job alone until the half has ended."""
        from whenabouts.engine.runtime import timer

        timer.perform_pair_run(self._context, self._scheduler._settings, job, half)

    def pair_run_records(self, name: str, half: PairRun) -> list[Record]:
        """The half's history, newest first."""
        from whenabouts.engine.runtime import timer

        return timer.records_of(self._context, name, half.run)

    # The dashboard

    def overview(
        self,
        status: str | None,
        search: str,
        page: int,
        problems_page: int,
        tag: str | None = None,
        failing: bool = False,
    ) -> Overview:
        """A page of jobs, and a page of those that need attention."""
        return overview(self._scheduler._ready(), status, search, page, problems_page, tag, failing)

    def stored_call(self, name: str) -> StoredCall | None:
        return stored_call(self._scheduler._ready(), name)

    def replay_left(self, name: str) -> int:
        """Queue the slots that the overview says are left, and return how many."""
        from whenabouts.operations.replay_left import replay_left

        return replay_left(self._scheduler._ready(), name)

    def job_names_and_tags(self, limit: int) -> tuple[list[str], list[str]]:
        """The first of each, in order."""
        from whenabouts.queries.overview import job_names_and_tags

        return job_names_and_tags(self._scheduler._ready(), limit)

    def stream_history(
        self,
        name: str | None,
        failed: bool,
        since: When | timedelta | None,
        limit: int,
        tag: str | None = None,
    ) -> Iterator[Record]:
        """`Scheduler.history`, in bounded memory."""
        return stream_history(self._scheduler._ready(), name, failed, since, limit, tag=tag)

    def job_report(self, name: str, choice: HistoryChoice, output_of: Cursor | None) -> JobReport:
        """What the job's page shows."""
        return job_report(self._scheduler._ready(), name, choice, output_of)

    def replay_skips(
        self,
        name: str,
        key: str,
        only_newest: bool = False,
        dry_run: bool = False,
        force: bool = False,
    ) -> int:
        """Queue the slots that are left of a record of several skips, and return how many."""
        from whenabouts.operations.replay_skips import replay_skips

        return replay_skips(self._context, name, key, only_newest, dry_run, force)

    def usual_zone(self) -> ZoneInfo:
        """The scheduler's zone, or else the commonest among its jobs."""
        from whenabouts.queries.timeline.lanes import usual_zone

        return usual_zone(self._context)

    def job_lanes(
        self, period: Period, search: str, limit: int, offset: int, chain: str | None = None
    ) -> tuple[list[Lane], bool]:
        """A page of the timeline, and whether more jobs follow."""
        from whenabouts.queries.timeline.lanes import job_lanes

        return job_lanes(self._context, period, search, limit, offset, chain)

    def use_calendars_of(self, job_file: str | os.PathLike[str] | None) -> None:
        """Name the job file for `file_calendars`, without applying it."""
        self._context.job_file = os.path.abspath(job_file) if job_file else None

    def file_calendars(self) -> Defaults:
        """The calendars that the scheduler's job file has now, if there is one."""
        from whenabouts.jobfile.calendars import read_calendars

        path = self._context.job_file
        return read_calendars(path) if path else Defaults()

    # Monitoring

    def doctor(self, job_file: "JobFile | None") -> list[Check]:
        """`Scheduler.doctor`, for a job file that has been read already."""
        from whenabouts.queries.doctor.probe import doctor

        return doctor(self._context, job_file)

    def repair_clock(self) -> "ClockRepair":
        """Bring back to the present what a clock that was ahead has left in the store."""
        from whenabouts.operations.repair_clock import repair_clock

        return repair_clock(self._context)

    def copy_to(self, store: str) -> "Copied":
        """`Scheduler.copy_to`, with a count of what was copied."""
        from whenabouts.operations.copying import copy_to

        return copy_to(self._context, store)

    def gauges(self) -> Gauges:
        """Present counts of jobs and processes."""
        return read_gauges(self._context)

    def history_counter(self) -> HistoryCounter:
        """Totals of the records that are written from now on."""
        return HistoryCounter(self._context)

    def has_started(self) -> bool:
        """Whether this scheduler was ever run, even if it has stopped since."""
        return self._scheduler._running is not None

    def on_stop_signal(self) -> None:
        """Begin to stop a started scheduler, or end its attempts now if it is already stopping."""
        if running := self._scheduler._running:
            running.on_signal()

    def is_healthy(self) -> bool:
        """Whether this scheduler ticks and is not stuck; if it never ran, whether any does."""
        running, handle = self._scheduler._running, self._context.handle
        if running is None:
            with suppress(StoreError), handle.store.read() as transaction:
                return any(not is_stuck(each.troubles) for each in transaction.processes.live())
            return False
        return running.is_healthy


# Requests that need no scheduler


def shutdown_timeout(scheduler: Scheduler | None, **overrides: object) -> int:
    """How long attempts would get to finish after a stop. Every override is checked."""
    settings = scheduler._settings if scheduler else Settings()
    return with_settings(settings, **overrides).shutdown_timeout


def schedule_preview_job(schedule: Schedule, start: int) -> tuple[PreviewJob, TransitionContext]:
    """A schedule as a job to look ahead for, from `start`."""
    job, exact, context = schedule._fast_forwarded(start)
    return PreviewJob(job, exact), context


def possible_days(schedule: Schedule, start: int) -> Iterator[int]:
    """The dates from `start` on which a job with this schedule may have a slot."""
    job = schedule._fast_forwarded(start)[0]
    return spacing.possible_days(job.timetable, job.origin, start)


def schedule_lane(schedule: Schedule, period: Period, now: int) -> Lane:
    """A schedule as a row of the timeline."""
    from whenabouts.queries.timeline.lanes import schedule_lane

    return schedule_lane(schedule, period, now)


def schedule_options(schedule: Schedule) -> dict[str, Any]:
    """The job options that give this schedule. Those that are unset may be None."""
    return schedule._options()


def check_action(name: str, options: Mapping[str, Any]) -> None:
    """Raises `ScheduleError` if a job could not have these action options."""
    from whenabouts.options.declaration import declare

    declare(name, {"manual": True, "timezone": "UTC", **options}, Defaults())


def schedule_text(values: Mapping[str, Any]) -> str:
    """A timetable's values as they are stored: equal schedules give equal text."""
    return to_text(dict(values))


def import_problems(job_file: "JobFile") -> Iterator[tuple[str, Message]]:
    """Each job whose action cannot be loaded here, and why. It imports the user's modules."""
    with closing(Runner()) as runner:
        for job in job_file.declarations:
            if problem := runner.functions.check(required_callables(job.name, job.action)):
                yield job.name, problem


def function_problem(reference: str, folder: str) -> Message | None:
    """Why `module:function` cannot be loaded here. It imports the user's module."""
    with closing(Runner()) as runner:
        return runner.functions.check(required_callables("", {"call": reference, "path": folder}))


def receiver_problem(receiver: str) -> Message | None:
    """Why alerts cannot be sent to this `notify` receiver."""
    from whenabouts.alerts.receivers import problem_with

    return problem_with(receiver)


def doctor_without_store(job_file: "JobFile | None", error: WhenaboutsError) -> list[Check]:
    """What `doctor` reports when `error` kept the store from being named."""
    from whenabouts.queries.doctor.probe import file_problems

    unknown = Message("doctor.no_store", problem=error.context or error.reason)
    problems = report("file", file_problems(job_file)) if job_file else []
    return problems + report("store", [Finding(FAILED, unknown, Message("doctor.fix_store"))])


def stored_names(location: str, prefix: str) -> list[str]:
    """Job names for completion. It creates nothing."""
    with closing(store_at(location, False, int)) as store, store.read() as transaction:
        return transaction.jobs.names_starting(prefix)


def sqlite_path(location: str) -> str | None:
    """The store's absolute path, or None for PostgreSQL. A location that is unclear is refused."""
    store = store_at(location, False, int)
    return store.label if isinstance(store, SqliteStore | MemoryStore) else None


def stopping_on_signals(stop: Callable[[], None]) -> AbstractContextManager[None]:
    """Within the block, TERM and Ctrl-C call `stop`."""
    from whenabouts.engine.runtime.signals import stopping_on_signals

    return stopping_on_signals(stop)
