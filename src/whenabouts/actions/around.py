"""`@scheduler.around`: the context managers that are entered round each attempt."""

import inspect
from collections.abc import Callable, Coroutine, Sequence
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    AsyncExitStack,
    ExitStack,
    contextmanager,
)
from functools import partial
from typing import Any

from whenabouts.actions.context import ActionResult, Run
from whenabouts.actions.output import as_field
from whenabouts.errors import ScheduleError, WhenaboutsError
from whenabouts.messages import Message
from whenabouts.rules.statuses import Outcome

Hook = Callable[[Run], AbstractContextManager[Any]]


class AttemptFailed(WhenaboutsError):
    """What hooks see of a failure that raised nothing, such as a command's."""


def as_hook(hook: Callable[[Run], Any]) -> Hook:
    """Refuses now what would make every attempt fail."""
    name = as_field(getattr(hook, "__name__", type(hook).__name__))
    try:
        inspect.signature(hook).bind(None)
    except TypeError:
        raise ScheduleError(Message("action.hook_needs_run", hook=name)) from None
    inner = inspect.unwrap(hook)
    if inspect.isasyncgenfunction(inner) or inspect.iscoroutinefunction(inner):
        raise ScheduleError(Message("action.hook_is_async", hook=name))
    return contextmanager(hook) if inspect.isgeneratorfunction(hook) else hook


def perform_inside(
    hooks: Sequence[Hook], run: Run, perform: Callable[[], ActionResult]
) -> ActionResult:
    """Raises what `perform` or a hook raises."""
    failure = None
    try:
        with ExitStack() as stack:
            for hook in hooks:
                _enter(stack, hook(run))
            result = perform()
            if result.message and result.outcome in (Outcome.FAILED, Outcome.TIMED_OUT):
                failure = AttemptFailed(result.message)
                raise failure
    except AttemptFailed as error:
        if error is not failure:
            raise
    return result


async def await_inside(hooks: Sequence[Hook], run: Run, start: Callable[[], Any]) -> object:
    async with AsyncExitStack() as stack:
        for hook in hooks:
            manager = hook(run)
            if isinstance(manager, AbstractAsyncContextManager):
                await manager.__aenter__()
                stack.push_async_exit(partial(_exit_async, manager))
            else:
                _enter(stack, manager)
        returned = await start()
        while isinstance(returned, Coroutine):
            returned = await returned
    return returned


def _enter(stack: ExitStack | AsyncExitStack, manager: AbstractContextManager[Any]) -> None:
    if not isinstance(manager, AbstractContextManager):
        raise ScheduleError(Message("action.hook_not_manager", type=type(manager).__name__))
    manager.__enter__()
    stack.push(partial(_exit, manager))


# These two drop the manager's answer, so that a hook which catches an exception and forgets to
# raise it again cannot turn a failure into a success.
def _exit(manager: AbstractContextManager[Any], *exception: Any) -> None:
    manager.__exit__(*exception)


async def _exit_async(manager: AbstractAsyncContextManager[Any], *exception: Any) -> None:
    await manager.__aexit__(*exception)
