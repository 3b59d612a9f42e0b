"""What a process must have to run an action, and how an action is named."""

import json
import sys
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from types import MethodType
from typing import Any, NamedTuple

_UNBOUND = object()


class CallableRef(NamedTuple):
    """One function of a need."""

    reference: str
    path: str | None
    job: str | None
    """Set when only the function registered for this job will do."""


def required_callables(job_name: str, action: Mapping[str, Any]) -> str:
    """Empty when any process can run the action; equal for jobs that need the same functions."""
    need = _own_need(job_name, action)
    if "on_checkout" in action and (second := _own_need(job_name, action["on_checkout"])):
        return f"{need}\n{second}" if need and need != second else second
    return need


def _own_need(job_name: str, action: Mapping[str, Any]) -> str:
    if "call" not in action:
        return ""
    return _line(action["call"], action.get("path"), job_name if action.get("local") else None)


@lru_cache(maxsize=4096)
def _line(reference: str, path: str | None, job: str | None) -> str:
    return json.dumps([reference, path, job])


def parse_callables(need: str) -> list[CallableRef]:
    return [CallableRef(*json.loads(line)) for line in need.splitlines()]


def reference_of(function: Callable[..., Any], decorating: bool = False) -> tuple[str, bool]:
    """`module:name`, and whether it is local: an import would not find this very function."""
    named: Any = function
    while isinstance(named, partial):
        named = named.func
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
        # Each look-up makes a new method object; a class method still compares equal.
        return reference, found != function
    if found is _UNBOUND:
        return reference, not (decorating and "." not in name)
    return reference, found is not function
