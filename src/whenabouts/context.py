"""What all requests to one scheduler share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from whenabouts.actions.runner import Runner
from whenabouts.alerts.reports import Reports
from whenabouts.calendars.loading import CalendarNotReady, NotLoaded, when_not_loaded
from whenabouts.clock import FakeClock
from whenabouts.errors import JobNotFound, ScheduleError
from whenabouts.forks import register_after_fork
from whenabouts.messages import Message
from whenabouts.options.definitions import Defaults
from whenabouts.options.parse.values import read_name
from whenabouts.options.problems import nearest, shown
from whenabouts.persistence.jobs import CORRUPT_ROW_ERRORS, LoadedJob, corruption
from whenabouts.persistence.unit_of_work import Event, StoreHandle, UnitOfWork
from whenabouts.store.base import DeadlockError
from whenabouts.store.rows import DELETED, JOB_FORMAT, JobRow

_NAMES_COMPARED = 2_000
_DEADLOCK_RETRIES = 5
_P = ParamSpec("_P")
_T = TypeVar("_T")


class SchedulerContext:
    def __init__(self, handle: StoreHandle, defaults: Defaults) -> None:
        self.handle = handle
        self.defaults = defaults
        self.job_file: str | None = None
        """The path of the job file that was applied last."""
        self.runner = Runner()
        self.reports = Reports(self.runner.await_result)
        self.on_new_functions: Callable[[], None] = lambda: None
        register_after_fork(self.runner)
        register_after_fork(self.reports)

    @contextmanager
    def reading(self) -> Iterator[UnitOfWork]:
        with self.handle.store.read() as transaction:
            yield self.handle.unit_of_work(transaction)

    @contextmanager
    def writing(self) -> Iterator[UnitOfWork]:
        with self.handle.store.write(wake=True) as transaction:
            self.handle.check_clock(transaction)
            work = self.handle.unit_of_work(transaction)
            yield work
            work.flush()
        self.handle.recent = None  # The request may have changed the absences.
        self.report(work.events)

    def close(self) -> None:
        self.reports.flush()
        self.runner.close()
        self.handle.store.close()

    def forget_functions(self, job: str) -> None:
        self.runner.functions.forget(job)

    def alert(self, events: list[Event]) -> None:
        self.reports.alert(self.handle, events)

    def report(self, events: list[Event]) -> None:
        if events:
            # The transaction has committed, so its request must not be run again.
            with when_not_loaded(NotLoaded.WAIT):
                self.reports.publish(self.handle, events)


def loads_calendars_first(
    request: Callable[Concatenate[SchedulerContext, _P], _T],
) -> Callable[Concatenate[SchedulerContext, _P], _T]:
    """For a request of one write transaction, which must hold no lock while a calendar loads.

    If it meets data that is not in memory, it is rolled back, and run again once the data is.
    """

    @wraps(request)
    def run(scheduler: SchedulerContext, /, *arguments: _P.args, **options: _P.kwargs) -> _T:
        if isinstance(scheduler.handle.clock, FakeClock):
            # A second try would use up seeded draws.
            return request(scheduler, *arguments, **options)
        while True:
            try:
                with when_not_loaded(NotLoaded.RAISE):
                    return request(scheduler, *arguments, **options)
            except CalendarNotReady as missing:
                load = missing.load
            with when_not_loaded(NotLoaded.WAIT):
                load()

    return run


def retries_deadlocks(request: Callable[_P, _T]) -> Callable[_P, _T]:
    """For a declaration, which cannot lock in one order the jobs that do not exist yet."""

    @wraps(request)
    def run(*arguments: _P.args, **options: _P.kwargs) -> _T:
        for _ in range(_DEADLOCK_RETRIES):
            with suppress(DeadlockError):
                return request(*arguments, **options)
        return request(*arguments, **options)

    return run


def job_name(name: object) -> str:
    """The name as it would have been stored."""
    try:
        return read_name(name)
    except ScheduleError:
        raise JobNotFound(Message("job.not_found", job=shown(name))) from None


def find_row(work: UnitOfWork, name: str, lock: bool = False) -> JobRow:
    for row in work.transaction.jobs.named([job_name(name)], lock):
        if row.status != DELETED:
            return row
    raise not_found(work, name)


def not_found(work: UnitOfWork, name: str) -> JobNotFound:
    rows = work.transaction.jobs.page(None, None, _NAMES_COMPARED, 0)
    return not_among(name, [row.name for row in rows])


def not_among(name: str, names: list[str]) -> JobNotFound:
    for close in nearest(name, names):
        return JobNotFound(Message("job.not_found_but", job=shown(name), nearest=shown(close)))
    return JobNotFound(Message("job.not_found", job=shown(name)))


def load(work: UnitOfWork, row: JobRow, whole: bool = False) -> LoadedJob:
    """Refuses a job that this version cannot read. `whole` brings in all its queued runs."""
    return read_or_refuse(row, work.load_whole if whole else work.load)


def read_or_refuse(row: JobRow, read: Callable[[JobRow], _T]) -> _T:
    try:
        if row.min_format <= JOB_FORMAT:
            return read(row)
        problem = Message("job.needs_newer")
    except CORRUPT_ROW_ERRORS as error:
        problem = corruption(error)
    raise ScheduleError(problem, Message("job.about", job=row.name, problem=problem))
