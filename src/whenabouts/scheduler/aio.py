"""`scheduler.aio`: the scheduler's methods as coroutines."""

from collections.abc import Callable, Coroutine
from functools import wraps
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from whenabouts.engine.engine import Engine

if TYPE_CHECKING:
    from whenabouts.engine.runtime.running import Running
    from whenabouts.scheduler.scheduler import Scheduler

_P = ParamSpec("_P")
_T = TypeVar("_T")


def _twin(method: Callable[_P, _T]) -> Callable[_P, Coroutine[Any, Any, _T]]:
    @wraps(method)
    async def on_a_thread(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        import asyncio

        return await asyncio.to_thread(method, *args, **kwargs)

    return on_a_thread


class AsyncTwins:
    """Each runs its namesake on a thread, so the event loop never waits for the store."""

    def __init__(self, scheduler: "Scheduler") -> None:
        self.add = _twin(scheduler.add)
        self.add_many = _twin(scheduler.add_many)
        self.apply = _twin(scheduler.apply)
        self.get = _twin(scheduler.get)
        self.jobs = _twin(scheduler.jobs)
        self.history = _twin(scheduler.history)
        self.preview = _twin(scheduler.preview)
        self.pause = _twin(scheduler.pause)
        self.resume = _twin(scheduler.resume)
        self.cancel = _twin(scheduler.cancel)
        self.remove = _twin(scheduler.remove)
        self.trigger = _twin(scheduler.trigger)
        self.replay = _twin(scheduler.replay)
        self.explain = _twin(scheduler.explain)
        self.doctor = _twin(scheduler.doctor)
        self.add_absence = _twin(scheduler.add_absence)
        self.absences = _twin(scheduler.absences)
        self.remove_absence = _twin(scheduler.remove_absence)
        self.stop = _twin(scheduler.stop)
        self.close = _twin(scheduler.close)
        self._scheduler = scheduler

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

    async def _start(self, until_idle: bool) -> "Running":
        import asyncio

        scheduler = self._scheduler
        running = scheduler._prepare()
        loop = scheduler._context.runner.loop = asyncio.get_running_loop()
        declare, is_done = scheduler._decorated.store, Engine.is_idle if until_idle else None
        starting = loop.run_in_executor(None, running.start, declare, is_done, None)
        try:
            await asyncio.shield(starting)
        except asyncio.CancelledError:
            # A thread cannot be cancelled, so what it has started must be stopped.
            await asyncio.wait([starting])
            await self.close()
            raise
        return running
