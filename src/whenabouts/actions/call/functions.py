"""Finding a job's function, among those registered or by importing it, and calling it."""

import importlib
import inspect
import os
import sys
from collections.abc import Callable, Mapping
from importlib.machinery import PathFinder
from operator import attrgetter
from types import AsyncGeneratorType, GeneratorType
from typing import Any, NamedTuple

from whenabouts.actions.call.references import parse_callables, reference_of
from whenabouts.actions.call.results import result_text
from whenabouts.actions.call.signatures import RunParameters, run_parameters
from whenabouts.actions.context import ActionResult, Attempt, Run
from whenabouts.actions.output import as_field, error_text
from whenabouts.messages import Message
from whenabouts.rules.statuses import Outcome


class JobFunction:
    """A function, and which of its parameters take the `Run`."""

    __slots__ = ("_run_parameters", "function")

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self._run_parameters: RunParameters | None = None

    def start(self, kwargs: dict[str, Any] | None, attempt: Attempt) -> Any:
        """Returns what the function returns, and raises what it raises."""
        if self._run_parameters is None:
            self._run_parameters = run_parameters(self.function)
        positional, names = self._run_parameters
        arguments = [Run(attempt)] * positional if positional else ()
        # The stored arguments serve every attempt, so the function must not be able to change them.
        keywords = _copy_json(kwargs) if kwargs else {}
        for name in names:
            keywords[name] = Run(attempt)
        return self.function(*arguments, **keywords)

    def result_for(self, returned: object) -> ActionResult:
        """The result of a function that returned something not to be awaited."""
        if isinstance(returned, GeneratorType | AsyncGeneratorType):
            reference = reference_of(self.function)[0]
            return ActionResult(Outcome.FAILED, Message("action.generator", reference=reference))
        return ActionResult(Outcome.SUCCEEDED, returned=result_text(returned))


def _copy_json(value: Any) -> Any:
    """Quicker than `copy.deepcopy`, which matters at every run."""
    if isinstance(value, dict):
        return {key: _copy_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_copy_json(item) for item in value]
    return value


class _Registered(NamedTuple):
    reference: str
    local: bool
    call: JobFunction


class FunctionRegistry:
    """The functions that this process can run: those registered for a job, and those imported."""

    def __init__(self) -> None:
        self._registered: dict[str, dict[str, _Registered]] = {}
        self._kept: set[str] = set()
        # Registered functions that are also importable. Other jobs use them without an import.
        self._declared: dict[str, JobFunction] = {}
        self._imported: dict[tuple[str, str | None], JobFunction] = {}
        # Values of `required_callables` that passed `check`, and always will.
        self._available: set[str] = {""}

    def register(self, job: str, functions: Mapping[str, Callable[..., Any]]) -> None:
        """`functions` has the keys `main` and `on_checkout`, or one of them."""
        roles = {
            role: _Registered(*reference_of(function, decorating=True), JobFunction(function))
            for role, function in functions.items()
        }
        if not roles:
            self.forget(job)
            return
        self._registered[job] = roles
        for registered in roles.values():
            if not registered.local:
                self._declared[registered.reference] = registered.call

    def of_job(self, job: str) -> dict[str, Callable[..., Any]]:
        return {role: own.call.function for role, own in self._registered.get(job, {}).items()}

    def forget(self, job: str) -> None:
        self._registered.pop(job, None)

    def closure_jobs(self) -> list[str]:
        """The jobs whose function was registered, and no import would find."""
        registered = self._registered.copy()
        return [
            job for job, roles in registered.items() if any(own.local for own in roles.values())
        ]

    def registrations(self) -> list[tuple[str, object]]:
        """Oldest first, each job that may be forgotten, and a token for what it has registered."""
        return [each for each in self._registered.copy().items() if each[0] not in self._kept]

    def forget_unless_replaced(self, job: str, registration: object) -> None:
        if self._registered.get(job) is registration:
            self.forget(job)

    def keep(self, job: str) -> None:
        """For a decorated function, which is registered before its job is stored."""
        self._kept.add(job)

    def knows(self, job: str | None) -> bool:
        return job in self._registered

    def find(self, job: str, role: str, action: Mapping[str, Any]) -> JobFunction | Message:
        reference = action["call"]
        local = action.get("local")
        own = self._registered.get(job, {}).get(role)
        # A partial has the reference of the function inside it, yet is not that function.
        if own and own.reference == reference and (local or not own.local):
            return own.call
        if local:
            return Message("action.not_registered", reference=reference, job=job)
        path = action.get("path")
        return self._imported.get((reference, path)) or self._import(reference, path)

    def is_async(self, job: str, role: str, action: Mapping[str, Any]) -> bool:
        """Whether the function is known to be an `async def`. It imports nothing."""
        reference = action["call"]
        own = self._registered.get(job, {}).get(role)
        if own and own.reference == reference:
            return inspect.iscoroutinefunction(own.call.function)
        loaded = self._loaded(reference, action.get("path"))
        return loaded is not None and inspect.iscoroutinefunction(loaded.function)

    def check(self, required: str) -> Message | None:
        """Why this process lacks a job's `required_callables`. It may import modules to tell."""
        if required in self._available:
            return None
        if (callables := parse_callables(required)) is None:
            return Message("action.unknown")
        for reference, path, job in callables:
            if job is None:
                if isinstance(found := self._import(reference, path), Message):
                    return found
            elif all(own.reference != reference for own in self._registered.get(job, {}).values()):
                return Message("action.not_registered", reference=reference, job=job)
        # An import lasts, but a job's own function can be forgotten.
        if all(each.job is None for each in callables):
            self._available.add(required)
        return None

    def needs_import(self, required: str) -> bool:
        """Whether `check` could take long."""
        return required not in self._available and any(
            job is None and self._loaded(reference, path) is None
            for reference, path, job in parse_callables(required) or ()
        )

    def _loaded(self, reference: str, path: str | None) -> JobFunction | None:
        if path is None and reference in self._declared:
            return self._declared[reference]
        return self._imported.get((reference, path))

    def _import(self, reference: str, path: str | None) -> JobFunction | Message:
        if loaded := self._loaded(reference, path):
            return loaded
        found = _import_function(reference, path)
        if isinstance(found, Message):
            return self._declared.get(reference, found)
        return self._imported.setdefault((reference, path), found)


def _import_function(reference: str, path: str | None) -> JobFunction | Message:
    """The function, or why there is none."""
    module_name, _, name = reference.partition(":")
    package = module_name.partition(".")[0]
    try:
        # The file may have appeared since the folder was last listed.
        importlib.invalidate_caches()
        if path is not None:
            if clash := _module_clash(reference, package, path):
                return clash
            # It stays there, because the function may import more from that folder.
            if path not in sys.path:
                sys.path.insert(0, path)
        module = importlib.import_module(module_name)
        if path is not None and (clash := _module_clash(reference, package, path)):
            return clash
        try:
            found = attrgetter(name)(module)
        except AttributeError:
            return Message(
                "action.no_attribute", reference=reference, module=module_name, name=name
            )
    except BaseException as error:  # A script may call sys.exit() as it is imported.
        return Message(
            "action.import_failed", reference=reference, error=as_field(error_text(error))
        )
    if not callable(found):
        return Message("action.not_callable", reference=reference, type=type(found).__name__)
    return JobFunction(found)


def _module_clash(reference: str, module: str, path: str) -> Message | None:
    """Refuses a module whose name is taken by another file, whose function would run instead."""
    if module not in sys.modules or module == "__main__":
        return None
    spec = PathFinder.find_spec(module, [path])
    if spec is None or spec.origin is None:
        return None
    loaded = getattr(sys.modules[module], "__file__", None) or sys.executable
    if os.path.realpath(loaded) == os.path.realpath(spec.origin):
        return None
    return Message(
        "action.module_clash",
        reference=reference,
        path=as_field(path),
        module=module,
        loaded=as_field(loaded),
    )
