"""`scheduler.using(connection)`: changing jobs inside an application's own transaction."""

from collections.abc import Callable, Coroutine, Iterable, Mapping
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, Literal, ParamSpec, TypeVar, Unpack

from whenabouts.operations import control, declare, steering
from whenabouts.operations.joining import JoinedContext, refuse_sqlite
from whenabouts.operations.quick_add import add_job
from whenabouts.operations.requests import request_of, requests_from
from whenabouts.operations.update import update_job
from whenabouts.options.definitions import JobOptions
from whenabouts.queries.arguments import When
from whenabouts.records import Job
from whenabouts.rules.job import controls
from whenabouts.schedule import Schedule
from whenabouts.scheduler.configuring import Length
from whenabouts.scheduler.tagged import Tagged

if TYPE_CHECKING:
    from whenabouts.scheduler.scheduler import Scheduler
    from whenabouts.store.postgres.drivers import Send

_P = ParamSpec("_P")
_T = TypeVar("_T")
_Target = TypeVar("_Target")


def using(scheduler: "Scheduler", connection: object) -> "Using":
    refuse_sqlite(scheduler._context)
    from whenabouts.store.postgres.drivers import sender

    return Using(scheduler, sender(connection))


def async_using(scheduler: "Scheduler", connection: object) -> "AsyncUsing":
    refuse_sqlite(scheduler._context)
    from whenabouts.store.postgres.drivers import checked_async

    return AsyncUsing(scheduler, checked_async(connection))


class Using:
    """The scheduler's methods of the same names, taking effect when the application commits."""

    def __init__(self, scheduler: "Scheduler", send: "Send") -> None:
        self._scheduler = scheduler
        self._send = send

    def add(
        self,
        name: str,
        *,
        schedule: Schedule | None = None,
        if_exists: Literal["update", "replace", "keep", "error"] = "update",
        **options: Unpack[JobOptions],
    ) -> Job:
        """Store a job. It cannot start before the commit."""
        request = request_of(name, schedule, if_exists, options, self._scheduler._context.defaults)
        return self._add(request)

    def add_many(self, jobs: Iterable[Mapping[str, Any]]) -> list[Job]:
        """All or none. Each mapping holds `name` and what `add` takes."""
        requests = requests_from(jobs, self._scheduler._context.defaults)
        return declare.add_jobs(self._ready(), requests)

    def update(self, name: str, **changes: Unpack[JobOptions]) -> Job:
        """Change only the named options. None removes one."""
        return update_job(self._ready(), name, changes)

    def pause(self, name: str, until: When | Length | None = None) -> Job:
        """With `until`, a time or a length of time, the job then resumes by itself."""
        return steering.pause(self._ready(), name, until)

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

    def tagged(self, tag: str) -> Tagged:
        """The jobs that have exactly this tag, as this transaction sees them."""
        return Tagged(self._ready, tag)

    def _add(self, request: declare.Request) -> Job:
        return add_job(self._ready(), request)

    def _ready(self) -> JoinedContext:
        return JoinedContext(self._scheduler._ready(), self._send)


class _Cancellable(Using):
    def _add(self, request: declare.Request) -> Job:
        """Always in a savepoint, or a cancellation would fail the application's transaction."""
        return declare.add_jobs(self._ready(), [request])[0]


def _awaitable(
    method: Callable[Concatenate[_Target, _P], _T],
    target: Callable[["Send"], _Target],
    connection: object,
) -> Callable[_P, Coroutine[Any, Any, _T]]:
    @wraps(method)
    async def wrapper(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        from whenabouts.store.postgres.bridge import run_bridged

        return await run_bridged(lambda ask: method(target(ask), *args, **kwargs), connection)

    return wrapper


class AsyncUsingTagged:
    def __init__(self, tagged: Callable[["Send"], Tagged], connection: object) -> None:
        self.jobs = _awaitable(Tagged.jobs, tagged, connection)
        self.history = _awaitable(Tagged.history, tagged, connection)
        self.pause = _awaitable(Tagged.pause, tagged, connection)
        self.resume = _awaitable(Tagged.resume, tagged, connection)
        self.cancel = _awaitable(Tagged.cancel, tagged, connection)
        self.remove = _awaitable(Tagged.remove, tagged, connection)


class AsyncUsing:
    """The methods of `Using` as coroutines, for an async connection or session."""

    def __init__(self, scheduler: "Scheduler", connection: object) -> None:
        self._scheduler = scheduler
        self._connection = connection
        self.add = _awaitable(Using.add, self._blocking, connection)
        self.add_many = _awaitable(Using.add_many, self._blocking, connection)
        self.update = _awaitable(Using.update, self._blocking, connection)
        self.pause = _awaitable(Using.pause, self._blocking, connection)
        self.resume = _awaitable(Using.resume, self._blocking, connection)
        self.cancel = _awaitable(Using.cancel, self._blocking, connection)
        self.remove = _awaitable(Using.remove, self._blocking, connection)

    def tagged(self, tag: str) -> AsyncUsingTagged:
        """The jobs that have exactly this tag, as this transaction sees them."""
        return AsyncUsingTagged(lambda ask: self._blocking(ask).tagged(tag), self._connection)

    def _blocking(self, ask: "Send") -> Using:
        return _Cancellable(self._scheduler, ask)
