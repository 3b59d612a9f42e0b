"""Awaiting a job's coroutine on an event loop, with no thread waiting for it."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from contextvars import Context
from typing import Any

from whenabouts.actions.context import CANCELLED, ActionResult, Attempt
from whenabouts.actions.output import result_of
from whenabouts.messages import Message
from whenabouts.rules.statuses import Outcome

TASK_PREFIX = "whenabouts:"

_LOOP_CANCELLED = ActionResult(Outcome.INTERRUPTED, Message("run.loop_cancelled"))
_LOOP_STOPPED = ActionResult(Outcome.FAILED, Message("action.loop_stopped"))


class CoroutineRun:
    """One attempt's awaitable, run as a task on a loop."""

    def __init__(
        self,
        awaitable: Awaitable[Any],
        result_for: Callable[[object], ActionResult],
        attempt: Attempt,
        context: Context,
        on_end: Callable[[ActionResult], None],
    ) -> None:
        """`on_end` is called once: when the awaitable has ended and cleaned up, or its loop has."""
        self._awaitable = awaitable
        self._result_for = result_for
        self._attempt = attempt
        self._context = context
        self._on_end = on_end
        self._on_leave: Callable[[], None] = lambda: None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._task: asyncio.Task[None] | None = None
        self._cancelled = False
        self._result = CANCELLED
        self._is_awaited = False
        self._has_ended = False
        # The loop starts and ends the run, while another thread may withdraw it or give it up.
        self._lock = threading.Lock()
        self.has_started = False

    def schedule(
        self,
        loop: asyncio.AbstractEventLoop,
        on_progress: Callable[[], None],
        on_leave: Callable[[], None],
    ) -> None:
        def end(_: object) -> None:
            on_progress()
            self._end(self._result)

        def start() -> None:
            on_progress()
            with self._lock:
                if self._loop is not loop or self.has_started or self._has_ended:
                    return
                self.has_started = True
            self._task = loop.create_task(self._await(), name=TASK_PREFIX + self._attempt.job)
            self._task.add_done_callback(end)
            self._attempt.on_cancel(self._cancel_soon)

        self._on_leave = on_leave
        self._loop = loop
        with suppress(RuntimeError):  # The loop is closed, which `EventLoops` notices.
            loop.call_soon_threadsafe(start, context=self._context.copy())

    def withdraw(self) -> bool:
        """Take the run off its loop, to schedule it on another. False if it is too late."""
        with self._lock:
            if self._loop is None or self.has_started or self._has_ended:
                return False
            self._loop = None
        self._on_leave()
        return True

    def give_up(self) -> None:
        if self._loop is not None:
            self._end(_LOOP_STOPPED)
            self._cancel_soon()  # In case the loop is started again.

    def _end(self, result: ActionResult) -> None:
        with self._lock:
            if self._has_ended:
                return
            self._has_ended = True
        self._attempt.on_cancel(None)
        if not self._is_awaited and isinstance(self._awaitable, Coroutine):
            self._awaitable.close()
        self._on_leave()
        self._on_end(result)

    def _cancel_soon(self) -> None:
        if self._loop is not None:
            with suppress(RuntimeError):  # The loop is closed.
                self._loop.call_soon_threadsafe(self._cancel)

    def _cancel(self) -> None:
        # A second cancellation would interrupt the function's clean-up.
        if self._task is not None and not self._cancelled:
            self._cancelled = True
            self._task.cancel()

    async def _await(self) -> None:
        with self._lock:
            if self._has_ended or self._attempt.cancelled:
                return
            self._is_awaited = True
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
