"""Checking that this process can run an action, running it, and describing it."""

import inspect
import shlex
import threading
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from contextvars import ContextVar, copy_context
from functools import partial
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, NamedTuple

from whenabouts.actions.around import Hook, await_inside, perform_inside
from whenabouts.actions.call.functions import FunctionRegistry, JobFunction
from whenabouts.actions.call.logs import capture_logs
from whenabouts.actions.context import CANCELLED, RUN_KEY, SUCCEEDED, ActionResult, Attempt, Run
from whenabouts.actions.live import LiveOutput
from whenabouts.actions.output import flush_prints_by_line, result_of
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.rules.attempt import RunKind
from whenabouts.rules.statuses import Outcome
from whenabouts.secrets import mask_url
from whenabouts.variables import read_env_file, using_variables

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

    from whenabouts.actions.call.loops import EventLoops

KILL_DELAY = 5.0
"""Seconds between TERM and KILL."""

# The runner that waits for the current coroutine. A task passes this on to `to_thread`.
_awaited_by: ContextVar[Sequence["Runner"]] = ContextVar("awaited_by", default=())


class Pending(NamedTuple):
    """What an async function returned, which has yet to be awaited."""

    awaitable: Awaitable[Any]
    result_for: Callable[[object], ActionResult]
    attempt: Attempt
    ends_attempt: bool = True
    """False when a thread carries the attempt on, and may add to its output."""


class Runner:
    KILL_DELAY = KILL_DELAY
    HTTP_TIMEOUT = 30.0
    """Seconds for a whole request, when the job sets no timeout."""

    def __init__(self) -> None:
        self.loop: AbstractEventLoop | None = None
        """The host's loop. Without one, coroutines run on a private loop."""
        self.shows_output = False
        """Whether attempts' output is copied to the log."""
        self.functions = FunctionRegistry()
        self.hooks: tuple[Hook, ...] = ()
        """Entered round each attempt, the first outermost."""
        self._loops: EventLoops | None = None
        self._lock = threading.Lock()

    def perform(
        self, action: Mapping[str, Any], attempt: Attempt, has_timeout: bool = False
    ) -> ActionResult:
        """Run the action on this thread until it has really ended. Never raises."""
        result = self.begin(action, attempt, has_timeout)
        return self._wait_for(result) if isinstance(result, Pending) else result

    def begin(
        self, action: Mapping[str, Any], attempt: Attempt, has_timeout: bool
    ) -> ActionResult | Pending:
        """As `perform`, but a coroutine is returned, for the caller to pass to `submit`."""
        attempt.shows_output = self.shows_output
        result = self._begin(action, attempt, has_timeout)
        return result if isinstance(result, Pending) else _with_output(result, attempt)

    def _begin(
        self, action: Mapping[str, Any], attempt: Attempt, has_timeout: bool
    ) -> ActionResult | Pending:
        if attempt.cancelled:
            return CANCELLED
        try:
            env_file = action.get("env_file")
            role, action = _part_for(action, attempt)
            if "call" not in action:
                perform = partial(self._perform_external, action, env_file, attempt, has_timeout)
                capture_logs(None)
                return (
                    perform_inside(self.hooks, Run(attempt), perform) if self.hooks else perform()
                )
            call = self.functions.find(attempt.job, role, action)
            if isinstance(call, Message):
                return ActionResult(Outcome.FAILED, call)
            flush_prints_by_line()
            RUN_KEY.set(attempt.key)
            capture_logs(LiveOutput(attempt) if action.get("capture_logs") else None)
            if self.hooks:
                return self._call_inside_hooks(call, action.get("kwargs"), attempt)
            returned = call.start(action.get("kwargs"), attempt)
            if returned is None:
                return SUCCEEDED
            if isinstance(returned, Awaitable):
                return Pending(returned, call.result_for, attempt)
            return call.result_for(returned)
        except BaseException as error:
            return result_of(error)

    def submit(self, pending: Pending, on_end: Callable[[ActionResult], None]) -> None:
        """Await it on an event loop. `on_end` is called once, on any thread. Never raises."""
        waiting = [self]

        def end(result: ActionResult) -> None:
            waiting.clear()  # A task that the coroutine left behind is not waited for.
            on_end(_with_output(result, pending.attempt) if pending.ends_attempt else result)

        try:
            from whenabouts.actions.call.coroutines import CoroutineRun
            from whenabouts.actions.call.loops import EventLoops

            context = copy_context()
            context.run(_awaited_by.set, waiting)
            context.run(RUN_KEY.set, pending.attempt.key)
            with self._lock:
                loops = self._loops = self._loops or EventLoops()
            loops.submit(
                CoroutineRun(pending.awaitable, pending.result_for, pending.attempt, context, end),
                self.loop,
            )
        except Exception as error:  # The system has no thread or descriptor for a loop.
            end(result_of(error))

    def is_async(self, action: Mapping[str, Any], attempt: Attempt) -> bool:
        """Whether `begin` is known to return at once."""
        role, action = _part_for(action, attempt)
        return "call" in action and self.functions.is_async(attempt.job, role, action)

    def loop_blockers(self) -> list[Message]:
        return self._loops.blockers() if self._loops else []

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

    def await_result(self, awaitable: Awaitable[object]) -> None:
        """Await a listener on the loop that jobs use, and raise what it raises."""
        self._await_from_thread(awaitable, Attempt("on_report", 0, None, 1, ""))

    def close(self) -> None:
        """Close the private event loops and forget the host's. A later coroutine gets a new one."""
        self.loop = None
        if self._loops:
            self._loops.close()

    def after_fork(self) -> None:
        """No thread runs the parent's loops here, and closing them would harm the parent."""
        self.loop = None
        self._loops = None
        self._lock = threading.Lock()

    def _call_inside_hooks(
        self, call: JobFunction, kwargs: dict[str, Any] | None, attempt: Attempt
    ) -> ActionResult | Pending:
        start = partial(call.start, kwargs, attempt)
        if inspect.iscoroutinefunction(call.function):
            return Pending(await_inside(self.hooks, Run(attempt), start), call.result_for, attempt)

        def perform() -> ActionResult:
            returned = start()
            if isinstance(returned, Awaitable):
                # The hooks were entered on this thread, so it stays until the attempt ends.
                returned = self._await_from_thread(returned, attempt)
            return call.result_for(returned)

        return perform_inside(self.hooks, Run(attempt), perform)

    def _perform_external(
        self, action: Mapping[str, Any], env_file: str | None, attempt: Attempt, has_timeout: bool
    ) -> ActionResult:
        try:
            variables = read_env_file(env_file)
        except ScheduleError as error:
            return ActionResult(Outcome.FAILED, error.context or error.reason)
        with using_variables(variables):
            if "command" in action:
                from whenabouts.actions.command.run import run_command

                return run_command(action, attempt, self.KILL_DELAY)
            if "http" in action:
                from whenabouts.actions.http.send import send_request

                return send_request(action, attempt, None if has_timeout else self.HTTP_TIMEOUT)
        return ActionResult(Outcome.FAILED, Message("action.unknown"))

    def _await_from_thread(self, awaitable: Awaitable[object], attempt: Attempt) -> object:
        """Returns what the awaitable returns, and raises what it raises."""
        values: list[object] = []
        errors: list[BaseException] = []

        async def collect() -> None:
            try:
                returned = await awaitable
                while isinstance(returned, Coroutine):
                    returned = await returned
                values.append(returned)
            except BaseException as error:
                errors.append(error)

        result = self._wait_for(
            Pending(collect(), lambda _: SUCCEEDED, attempt, ends_attempt=False)
        )
        if not values:
            raise errors[0] if errors else RuntimeError(str(result.message))
        return values[0]

    def _wait_for(self, pending: Pending) -> ActionResult:
        results: SimpleQueue[ActionResult] = SimpleQueue()
        self.submit(pending, results.put)
        return results.get()


def _with_output(result: ActionResult, attempt: Attempt) -> ActionResult:
    """The result with all that the attempt wrote. A traceback comes after the rest."""
    if attempt.output is None and not (result.output and attempt.shows_output):
        return result
    output = attempt.output or LiveOutput(attempt)
    output.add(result.output or "")
    return result._replace(output=output.close())


def _part_for(action: Mapping[str, Any], attempt: Attempt) -> tuple[str, Mapping[str, Any]]:
    """The role and the action of this attempt: a check-out may have its own."""
    if "on_checkout" in action and attempt.kind == RunKind.CHECKOUT:
        return "on_checkout", action["on_checkout"]
    return "main", action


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
