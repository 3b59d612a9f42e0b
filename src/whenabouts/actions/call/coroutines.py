"""Awaiting a job's coroutine on an event loop, from a worker thread."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any

from whenabouts.actions.context import CANCELLED, ActionResult, Attempt
from whenabouts.actions.output import result_of
from whenabouts.messages import Message
from whenabouts.rules.statuses import Outcome

# A loop cannot report that it has stopped, so a waiting worker checks this often, in seconds.
POLL_INTERVAL = 0.25
# A host may stop its loop for a moment, between two calls of `run_until_complete`.
MAX_POLLS_WHILE_STOPPED = 8
RESPONSE_TIMEOUT = 0.5

_LOOP_CANCELLED = ActionResult(Outcome.INTERRUPTED, Message("run.loop_cancelled"))
_LOOP_STOPPED = ActionResult(Outcome.FAILED, Message("action.loop_stopped"))


class PrivateLoop:
    """An event loop on a thread of its own, for a host that has none."""

    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self._closing = False
        self._blocked = False
        self._thread = threading.Thread(target=self._run, name="whenabouts-loop", daemon=True)
        self._thread.start()

    def is_responsive(self) -> bool:
        """False while a job is blocking the loop."""
        if self._blocked:
            return False
        answered = threading.Event()

        def answer() -> None:
            self._blocked = False
            answered.set()

        self._blocked = True
        self.loop.call_soon_threadsafe(answer)
        return answered.wait(RESPONSE_TIMEOUT)

    def close(self) -> None:
        self.loop.call_soon_threadsafe(self._stop)
        # A job that blocks the loop must not block the scheduler's exit too.
        self._thread.join(2)

    def _stop(self) -> None:
        self._closing = True
        self.loop.stop()

    def _run(self) -> None:
        asyncio.set_event_loop(self.loop)
        while not self._closing:
            # A task that one job left behind must not end the loop for the others.
            with suppress(SystemExit, KeyboardInterrupt):
                self.loop.run_forever()
        try:
            if tasks := asyncio.all_tasks(self.loop):
                for task in tasks:
                    task.cancel()
                self.loop.run_until_complete(asyncio.wait(tasks, timeout=1))
            self.loop.run_until_complete(self.loop.shutdown_asyncgens())
        finally:
            self.loop.close()


class CoroutineRun:
    """One attempt's awaitable, run as a task on the loop while a worker thread waits for it."""

    def __init__(
        self,
        awaitable: Awaitable[Any],
        result_for: Callable[[object], ActionResult],
        attempt: Attempt,
        loop: asyncio.AbstractEventLoop,
    ) -> None:
        self._awaitable = awaitable
        self._result_for = result_for
        self._attempt = attempt
        self._loop = loop
        self._task: asyncio.Task[None] | None = None
        self._cancelled = False
        self._result = CANCELLED
        self._ended = threading.Event()
        # The loop takes this to start the awaitable. A worker that gives up takes it to stop that.
        self._start_lock = threading.Lock()

    def result(self) -> ActionResult:
        """Blocks until the awaitable has ended, its clean-up included, or its loop has."""
        self._on_loop(self._start)
        self._attempt.on_cancel(lambda: self._on_loop(self._cancel))
        try:
            return self._result if self._wait() else _LOOP_STOPPED
        finally:
            self._attempt.on_cancel(None)
            if not self._ended.is_set():
                self._on_loop(self._cancel)  # In case the loop is started again.
            if self._start_lock.acquire(blocking=False) and isinstance(self._awaitable, Coroutine):
                self._awaitable.close()

    def _wait(self) -> bool:
        stopped = 0
        while not self._ended.wait(POLL_INTERVAL):
            stopped = 0 if self._loop.is_running() else stopped + 1
            if self._loop.is_closed() or stopped >= MAX_POLLS_WHILE_STOPPED:
                return self._ended.is_set()
        return True

    def _on_loop(self, callback: Callable[[], None]) -> None:
        with suppress(RuntimeError):  # The loop is closed, which `_wait` notices.
            self._loop.call_soon_threadsafe(callback)

    def _start(self) -> None:
        self._task = self._loop.create_task(self._await(), name=f"whenabouts:{self._attempt.job}")
        self._task.add_done_callback(lambda _: self._ended.set())

    def _cancel(self) -> None:
        # A second cancellation would interrupt the function's clean-up.
        if self._task is not None and not self._cancelled:
            self._cancelled = True
            self._task.cancel()

    async def _await(self) -> None:
        if not self._start_lock.acquire(blocking=False):
            return
        try:
            returned = await self._awaitable
            while isinstance(returned, Coroutine):
                returned = await returned
            self._result = self._result_for(returned)
        except BaseException as error:  # SystemExit would otherwise stop the host's loop.
            self._result = result_of(error)
            if isinstance(error, asyncio.CancelledError):
                if self._cancelled:
                    self._result = CANCELLED._replace(output=self._result.output)
                elif self._task and self._task.cancelling():  # The host cancelled the task.
                    self._result = _LOOP_CANCELLED
