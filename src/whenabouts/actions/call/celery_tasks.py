"""Celery's tasks, whose own names lead to a class or to Celery's code and not to the task.

Celery is not a dependency: it is used only in a program that has imported it already.
"""

import sys
from collections.abc import Callable
from importlib import import_module
from types import MethodType
from typing import Any


def is_task(value: object) -> bool:
    if "celery" not in sys.modules:
        return False
    task, proxy = import_module("celery.app.task").Task, import_module("celery.local").Proxy
    # The type is tested first, because asking another library's proxy for its class may raise.
    return issubclass(type(value), (task, proxy)) and isinstance(value, task)


def task_reference(function: Any, decorating: bool) -> tuple[str, bool] | None:
    """As `reference_of`, for a task or a method of one, such as `delay`. None for all else."""
    is_method = type(function) is MethodType
    task = function.__self__ if is_method else function
    if not is_task(task):
        return None
    # A proxy gives its own `__module__`, but its task's `__class__`.
    module, name = task.__class__.__module__, task.__name__
    method = f".{function.__name__}" if is_method else ""
    variables = dict(getattr(sys.modules.get(module), "__dict__", {}))
    if module == "__mp_main__":
        module = "__main__"
    # A task that was made without a decorator is held by a variable of another name.
    for variable in (name, *variables):
        found = variables.get(variable)
        if found is not None and is_task(found) and _is_same(found, task):
            return f"{module}:{variable}{method}", False
    # A top-level task that is being decorated gets its name only afterwards.
    importable = decorating and name not in variables and task.run.__qualname__ == name
    return f"{module}:{name}{method}", not importable


def task_body(function: Any) -> Callable[..., Any] | None:
    """The function that gets the arguments given to a task, or to its `delay`."""
    if type(function) is MethodType and function.__name__ == "delay":
        function = function.__self__
    return function.run if is_task(function) else None


def _is_same(first: Any, second: Any) -> bool:
    # Either may be a proxy, which passes on its task's class. Each task has a class of its own.
    return first.__class__ is second.__class__ and first.name == second.name
