"""References to functions, by which a stored job says what a process must have to run it."""

import json
import sys
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from types import MethodType
from typing import Any, NamedTuple

from whenabouts.actions.call.celery_tasks import task_reference

_UNBOUND = object()


class CallableRef(NamedTuple):
    """One function that a job requires."""

    reference: str
    path: str | None
    job: str | None
    """Set when only the function registered for this job will do."""


def required_callables(job_name: str, action: Mapping[str, Any]) -> str:
    """The `need` column of a job: a line of JSON for each different function that it calls.

    It is empty when any process can run the action.
    """
    line = ""
    if "call" in action:
        line = _line(action["call"], action.get("path"), job_name if action.get("local") else None)
    if "on_checkout" not in action:
        return line
    lines = dict.fromkeys([line, required_callables(job_name, action["on_checkout"])])
    return "\n".join(filter(None, lines))


@lru_cache(maxsize=4096)
def _line(reference: str, path: str | None, job: str | None) -> str:
    return json.dumps([reference, path, job])


@lru_cache(maxsize=4096)
def parse_callables(required: str) -> tuple[CallableRef, ...] | None:
    try:
        return tuple(CallableRef(*json.loads(line)) for line in required.splitlines())
    except (ValueError, TypeError):  # Another version wrote it.
        return None


def is_closure(required: str) -> bool:
    """Whether only a process that declared this very job has its function."""
    return any(each.job is not None for each in parse_callables(required) or ())


def reference_of(function: Callable[..., Any], decorating: bool = False) -> tuple[str, bool]:
    """`module:name`, and whether it is local: an import would not find this very function."""
    named: Any = function
    while isinstance(named, partial):
        named = named.func
    if of_task := task_reference(named, decorating):
        return of_task[0], of_task[1] or named is not function
    if not isinstance(getattr(named, "__qualname__", None), str):
        named = type(named)
    module = getattr(named, "__module__", None) or "builtins"
    if module == "__mp_main__":  # The main script, as a multiprocessing child names it.
        module = "__main__"
    name = named.__qualname__
    reference = f"{module}:{name}"
    if named is not function or "<" in name or module not in sys.modules:
        return reference, True
    found: object = sys.modules[module]
    for part in name.split("."):
        found = getattr(found, part, _UNBOUND)
    if isinstance(function, MethodType):
        # Each attribute access makes a new method object; a class method still compares equal.
        return reference, found != function
    if found is _UNBOUND:
        # A top-level function that is being decorated gets its name only afterwards.
        importable = decorating and "." not in name
        return reference, not importable
    return reference, found is not function
