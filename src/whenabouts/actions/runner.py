"""Checking that this process can run an action, running it, and describing it."""

import shlex
import threading
from collections.abc import Awaitable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from whenabouts.actions.call.functions import FunctionRegistry, JobFunction
from whenabouts.actions.context import CANCELLED, SUCCEEDED, ActionResult, Attempt
from whenabouts.actions.output import result_of
from whenabouts.messages import Message
from whenabouts.rules.attempt import RunKind
from whenabouts.rules.statuses import Outcome
from whenabouts.secrets import mask_url

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

    from whenabouts.actions.call.coroutines import PrivateLoop

KILL_DELAY = 5.0
"""Seconds between TERM and KILL."""

# The runner that waits for the current coroutine. An asyncio task inherits this from the thread
# that schedules it, and passes it on to `to_thread`.
_awaited_by: ContextVar[Sequence["Runner"]] = ContextVar("awaited_by", default=())


class Runner:
    KILL_DELAY = KILL_DELAY
    HTTP_TIMEOUT = 30.0
    """Seconds for a whole request, when the job sets no timeout."""

    def __init__(self) -> None:
        self.loop: AbstractEventLoop | None = None
        """The host's loop. Without one, coroutines run on a private loop."""
        self.functions = FunctionRegistry()
        self._private_loops: list[PrivateLoop] = []
        self._lock = threading.Lock()

    def perform(
        self, action: Mapping[str, Any], attempt: Attempt, has_timeout: bool = False
    ) -> ActionResult:
        """Run the action on this thread until it has really ended. Never raises."""
        if attempt.cancelled:
            return CANCELLED
        try:
            role = "main"
            if "on_checkout" in action and attempt.kind == RunKind.CHECKOUT:
                role, action = "on_checkout", action["on_checkout"]
            if "call" not in action:
                return self._perform_external(action, attempt, has_timeout)
            call = self.functions.find(attempt.job, role, action)
            if isinstance(call, Message):
                return ActionResult(Outcome.FAILED, call)
            returned = call.start(action.get("kwargs"), attempt)
            return SUCCEEDED if returned is None else self._finish(call, returned, attempt)
        except BaseException as error:
            return result_of(error)

    def is_awaiting_caller(self) -> bool:
        """Whether the call comes from a coroutine, of a job or a listener, that we wait for."""
        return self in _awaited_by.get()

    def is_on_host_loop(self) -> bool:
        if self.loop is None:
            return False
        import asyncio

        try:
            return asyncio.get_running_loop() is self.loop
        except RuntimeError:
            return False

    def await_result(self, awaitable: Awaitable[object]) -> object:
        """Await something that is not a job, such as a listener, on the loop that jobs use."""
        import asyncio

        async def result() -> object:
            return await awaitable

        with self._awaiting():
            return asyncio.run_coroutine_threadsafe(result(), self._event_loop()).result()

    def close(self) -> None:
        """Close the private event loops and forget the host's. A later coroutine gets a new one."""
        self.loop = None
        with self._lock:
            loops, self._private_loops = self._private_loops, []
        for private in loops:
            private.close()

    def after_fork(self) -> None:
        """No thread runs the parent's loops here, and closing them would harm the parent."""
        self.loop = None
        self._private_loops = []
        self._lock = threading.Lock()

    def _perform_external(
        self, action: Mapping[str, Any], attempt: Attempt, has_timeout: bool
    ) -> ActionResult:
        if "command" in action:
            from whenabouts.actions.command.run import run_command

            return run_command(action, attempt, self.KILL_DELAY)
        if "http" in action:
            from whenabouts.actions.http.send import send_request

            return send_request(action, attempt, None if has_timeout else self.HTTP_TIMEOUT)
        return ActionResult(Outcome.FAILED, Message("action.unknown"))

    def _finish(self, call: JobFunction, returned: object, attempt: Attempt) -> ActionResult:
        if not isinstance(returned, Awaitable):
            return call.result_for(returned)
        from whenabouts.actions.call.coroutines import CoroutineRun

        with self._awaiting():
            return CoroutineRun(returned, call.result_for, attempt, self._event_loop()).result()

    @contextmanager
    def _awaiting(self) -> Iterator[None]:
        waiting = [self]
        token = _awaited_by.set(waiting)
        try:
            yield
        finally:
            _awaited_by.reset(token)
            waiting.clear()  # A task that the coroutine left behind is not waited for.

    def _event_loop(self) -> "AbstractEventLoop":
        from whenabouts.actions.call.coroutines import PrivateLoop

        if (host := self.loop) is not None and not host.is_closed():
            return host
        with self._lock:
            # Jobs share one loop, and so its clients and locks, unless one of them blocks it.
            for private in self._private_loops:
                if private.is_responsive():
                    return private.loop
            self._private_loops.append(PrivateLoop())
            return self._private_loops[-1].loop


def describe_action(action: Mapping[str, Any]) -> str:
    """The action in one line."""
    if "call" in action:
        text = action["call"]
    elif "command" in action:
        command = action["command"]
        text = command if isinstance(command, str) else shlex.join(command)
    else:
        text = f"{action.get('method', 'POST')} {mask_url(action['http'])}"
    line = " ".join(part.strip() for part in text.strip().splitlines())
    if "on_checkout" in action:
        return f"{line} → {describe_action(action['on_checkout'])}"
    return line
