"""Awaiting a job's coroutine on an event loop, from a worker thread."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any

from whenabouts.actions.context import CANCELLED, ActionResult, Attempt
from whenabouts.actions.output import result_of
from whenabouts.messages import Message

# A loop tells nobody that it has stopped, so a waiting worker looks this often, in seconds.
LOOK_EVERY = 0.25
# A host may stop its loop for a moment, between two calls of `run_until_complete`.
LOOKS_AT_A_STOPPED_LOOP = 8
LONGEST_SILENCE = 0.5

_LOOP_CANCELLED = ActionResult("interrupted", Message("run.loop_cancelled"))
_LOOP_STOPPED = ActionResult("failed", Message("action.loop_stopped"))


class PrivateLoop:
    """An event loop on a thread of its own, for a host that has none."""

    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self._closing = False
        self._stuck = False
        self._thread = threading.Thread(target=self._serve, name="whenabouts-loop", daemon=True)
        self._thread.start()

    def answers(self) -> bool:
        """False while a job is blocking the loop."""
        if self._stuck:
            return False
        answered = threading.Event()

        def answer() -> None:
            self._stuck = False
            answered.set()

        self._stuck = True
        self.loop.call_soon_threadsafe(answer)
        return answered.wait(LONGEST_SILENCE)

    def close(self) -> None:
        self.loop.call_soon_threadsafe(self._stop)
        # A job that blocks the loop must not block the scheduler's exit too.
        self._thread.join(2)

    def _stop(self) -> None:
        self._closing = True
        self.loop.stop()

    def _serve(self) -> None:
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


class Awaiting:
    def __init__(
        self,
        awaitable: Awaitable[Any],
        judge: Callable[[object], ActionResult],
        attempt: Attempt,
        loop: asyncio.AbstractEventLoop,
    ) -> None:
        self._awaitable = awaitable
        self._judge = judge
        self._attempt = attempt
        self._loop = loop
        self._task: asyncio.Task[None] | None = None
        self._stopping = False
        self._result = CANCELLED
        self._ended = threading.Event()
        # Taken by the loop to begin, or by the worker to make sure that it never does.
        self._first_move = threading.Lock()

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
            if self._first_move.acquire(blocking=False) and isinstance(self._awaitable, Coroutine):
                self._awaitable.close()

    def _wait(self) -> bool:
        stopped = 0
        while not self._ended.wait(LOOK_EVERY):
            stopped = 0 if self._loop.is_running() else stopped + 1
            if self._loop.is_closed() or stopped >= LOOKS_AT_A_STOPPED_LOOP:
                return self._ended.is_set()
        return True

    def _on_loop(self, callback: Callable[[], None]) -> None:
        with suppress(RuntimeError):  # The loop is closed, which `_wait` notices.
            self._loop.call_soon_threadsafe(callback)

    def _start(self) -> None:
        self._task = self._loop.create_task(self._await(), name=f"whenabouts:{self._attempt.job}")
        self._task.add_done_callback(lambda _: self._ended.set())

    def _cancel(self) -> None:
        # A second cancellation would break into the function's clean-up.
        if self._task is not None and not self._stopping:
            self._stopping = True
            self._task.cancel()

    async def _await(self) -> None:
        if not self._first_move.acquire(blocking=False):
            return
        try:
            returned = await self._awaitable
            while isinstance(returned, Coroutine):
                returned = await returned
            self._result = self._judge(returned)
        except BaseException as error:  # SystemExit would otherwise stop the host's loop.
            self._result = result_of(error)
            if self._stopping and isinstance(error, asyncio.CancelledError):
                self._result = CANCELLED._replace(output=self._result.output)
            elif (
                isinstance(error, asyncio.CancelledError) and self._task and self._task.cancelling()
            ):
                self._result = _LOOP_CANCELLED
