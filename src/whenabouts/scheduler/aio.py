"""`scheduler.aio`: the scheduler's methods as coroutines."""

from collections.abc import Callable, Coroutine
from functools import wraps
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from whenabouts.engine.engine import Engine
from whenabouts.scheduler.using import AsyncUsing, async_using

if TYPE_CHECKING:
    from whenabouts.engine.runtime.running import SchedulerThreads
    from whenabouts.scheduler.scheduler import Scheduler
    from whenabouts.scheduler.tagged import Tagged

_P = ParamSpec("_P")
_T = TypeVar("_T")


def _in_thread(method: Callable[_P, _T]) -> Callable[_P, Coroutine[Any, Any, _T]]:
    @wraps(method)
    async def wrapper(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        import asyncio

        return await asyncio.to_thread(method, *args, **kwargs)

    return wrapper


class AsyncTagged:
    def __init__(self, tagged: "Tagged") -> None:
        self.jobs = _in_thread(tagged.jobs)
        self.history = _in_thread(tagged.history)
        self.pause = _in_thread(tagged.pause)
        self.resume = _in_thread(tagged.resume)
        self.cancel = _in_thread(tagged.cancel)
        self.remove = _in_thread(tagged.remove)


class AsyncScheduler:
    """Runs the scheduler's methods on a thread, so the event loop never waits for the store."""

    def __init__(self, scheduler: "Scheduler") -> None:
        self.add = _in_thread(scheduler.add)
        self.add_many = _in_thread(scheduler.add_many)
        self.update = _in_thread(scheduler.update)
        self.apply = _in_thread(scheduler.apply)
        self.get = _in_thread(scheduler.get)
        self.jobs = _in_thread(scheduler.jobs)
        self.history = _in_thread(scheduler.history)
        self.preview = _in_thread(scheduler.preview)
        self.pause = _in_thread(scheduler.pause)
        self.skip = _in_thread(scheduler.skip)
        self.resume = _in_thread(scheduler.resume)
        self.cancel = _in_thread(scheduler.cancel)
        self.remove = _in_thread(scheduler.remove)
        self.stop_run = _in_thread(scheduler.stop_run)
        self.trigger = _in_thread(scheduler.trigger)
        self.replay = _in_thread(scheduler.replay)
        self.backfill = _in_thread(scheduler.backfill)
        self.explain = _in_thread(scheduler.explain)
        self.doctor = _in_thread(scheduler.doctor)
        self.copy_to = _in_thread(scheduler.copy_to)
        self.add_absence = _in_thread(scheduler.add_absence)
        self.absences = _in_thread(scheduler.absences)
        self.remove_absence = _in_thread(scheduler.remove_absence)
        self.stop = _in_thread(scheduler.stop)
        self.close = _in_thread(scheduler.close)
        self._scheduler = scheduler

    def tagged(self, tag: str) -> AsyncTagged:
        """The jobs that have exactly this tag, to read or change together."""
        return AsyncTagged(self._scheduler.tagged(tag))

    def using(self, connection: object) -> AsyncUsing:
        """`Scheduler.using`, for an async connection or session."""
        return async_using(self._scheduler, connection)

    async def run(self, *, until_idle: bool = False) -> None:
        """Run on this event loop until idle, stopped or cancelled."""
        import asyncio

        running = await self._start(until_idle)
        try:
            await asyncio.to_thread(running.wait)
        finally:
            await self.close()

    async def start(self) -> None:
        """Run in the background, with coroutine jobs on this event loop."""
        await self._start(until_idle=False)

    async def _start(self, until_idle: bool) -> "SchedulerThreads":
        import asyncio

        scheduler = self._scheduler
        running = scheduler._prepare()
        loop = scheduler._context.runner.loop = asyncio.get_running_loop()
        declare = scheduler._decorated.store
        is_done = Engine.is_idle if until_idle else None
        starting = loop.run_in_executor(None, running.start, declare, is_done, None)
        try:
            await asyncio.shield(starting)
        except asyncio.CancelledError:
            # A thread cannot be cancelled, so what it has started must be stopped.
            await asyncio.wait([starting])
            await self.close()
            raise
        return running
