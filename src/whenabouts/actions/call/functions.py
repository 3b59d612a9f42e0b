"""Finding a job's function, among those registered or by importing it, and calling it."""

import importlib
import os
import sys
from collections.abc import Callable, Mapping
from functools import lru_cache
from importlib.machinery import PathFinder
from types import AsyncGeneratorType, GeneratorType
from typing import Any, NamedTuple

from whenabouts.actions.call.references import CallableRef, parse_callables, reference_of
from whenabouts.actions.context import SUCCEEDED, ActionResult, Attempt, Run
from whenabouts.actions.output import as_field, error_text
from whenabouts.messages import Message

_CONTAINERS = (dict, list)
_read_need = lru_cache(maxsize=4096)(parse_callables)


class Call:
    """A function, and what has been learnt about calling it."""

    __slots__ = ("_run", "function")

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self._run: tuple[int, tuple[str, ...]] | None = None

    def start(self, kwargs: dict[str, Any] | None, attempt: Attempt) -> Any:
        """Returns what the function returns, and raises what it raises."""
        if self._run is None:
            from whenabouts.actions.call.signatures import run_parameters

            self._run = run_parameters(self.function)
        positional, names = self._run
        if not (kwargs or names or positional):
            return self.function()
        # The stored arguments serve every attempt, so the function must not be able to change them.
        keywords = _fresh(kwargs) if kwargs else {}
        for name in names:
            keywords[name] = Run(attempt)
        if positional:
            return self.function(*[Run(attempt)] * positional, **keywords)
        return self.function(**keywords)

    def judge(self, returned: object) -> ActionResult:
        """The result of a function that returned something not to be awaited."""
        if isinstance(returned, GeneratorType | AsyncGeneratorType):
            reference = reference_of(self.function)[0]
            return ActionResult("failed", Message("action.generator", reference=reference))
        return SUCCEEDED


def _fresh(value: Any) -> Any:
    copy = value.copy()
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, _CONTAINERS):
            copy[key] = _fresh(item)
    return copy


def signature_problem(
    function: Callable[..., Any], kwargs: Mapping[str, Any] | None
) -> Message | None:
    """Why every run of this function with these arguments would fail, if that can be told now."""
    from whenabouts.actions.call.signatures import misfit

    return misfit(function, tuple(kwargs or ()))


class _Registered(NamedTuple):
    reference: str
    local: bool
    call: Call


class Functions:
    def __init__(self) -> None:
        self._registered: dict[str, dict[str, _Registered]] = {}
        # Importable functions that were handed to us, which spares importing them.
        self._declared: dict[str, Call] = {}
        self._imported: dict[tuple[str, str | None], Call] = {}
        self.met: set[str] = {""}
        """Needs that are known to be met, and will stay so."""

    def register(self, job: str, functions: Mapping[str, Callable[..., Any]]) -> None:
        roles = {
            role: _Registered(*reference_of(function, decorating=True), Call(function))
            for role, function in functions.items()
        }
        if not roles:
            self.forget(job)
            return
        self._registered[job] = roles
        self._declared.update((r.reference, r.call) for r in roles.values() if not r.local)

    def forget(self, job: str) -> None:
        self._registered.pop(job, None)

    def find(self, job: str, role: str, action: Mapping[str, Any]) -> Call | Message:
        reference = action["call"]
        local = action.get("local")
        roles = self._registered.get(job)
        own = roles.get(role) if roles else None
        # A partial has the reference of the function inside it, yet is not that function.
        if own and own.reference == reference and (local or not own.local):
            return own.call
        if local:
            return Message("action.not_registered", reference=reference, job=job)
        path = action.get("path")
        return self._imported.get((reference, path)) or self._import(reference, path)

    def problem(self, need: str) -> Message | None:
        wanted = _read_need(need)
        lasting = True
        for reference, path, job in wanted:
            if job is not None:
                lasting = False
                if not self._has_registered(job, reference):
                    return Message("action.not_registered", reference=reference, job=job)
            elif isinstance(found := self._import(reference, path), Message):
                return found
        if lasting:
            self.met.add(need)
        return None

    def needs_import(self, need: str) -> bool:
        return not all(map(self._at_hand, _read_need(need)))

    def _at_hand(self, wanted: CallableRef) -> bool:
        reference, path, job = wanted
        return job is not None or self._known(reference, path) is not None

    def _has_registered(self, job: str, reference: str) -> bool:
        roles = self._registered.get(job, {})
        return reference in [own.reference for own in roles.values()]

    def _known(self, reference: str, path: str | None) -> Call | None:
        if path is None and reference in self._declared:
            return self._declared[reference]
        return self._imported.get((reference, path))

    def _import(self, reference: str, path: str | None) -> Call | Message:
        if known := self._known(reference, path):
            return known
        found = import_function(reference, path)
        if isinstance(found, Message):
            return self._declared.get(reference, found)
        return self._imported.setdefault((reference, path), Call(found))


def import_function(reference: str, path: str | None) -> Callable[..., Any] | Message:
    """The function, or why there is none."""
    module_name, _, name = reference.partition(":")
    package = module_name.partition(".")[0]
    try:
        # The file may have appeared since the folder was last listed.
        importlib.invalidate_caches()
        if path is not None:
            if clash := _clash(reference, package, path):
                return clash
            # It stays there, because the function may import its neighbours when it runs.
            if path not in sys.path:
                sys.path.insert(0, path)
        found: Any = importlib.import_module(module_name)
        if path is not None and (clash := _clash(reference, package, path)):
            return clash
        for part in name.split("."):
            if not hasattr(found, part):
                return Message(
                    "action.no_attribute", reference=reference, module=module_name, name=name
                )
            found = getattr(found, part)
    except BaseException as error:  # A script may call sys.exit() as it is imported.
        return Message(
            "action.import_failed", reference=reference, error=as_field(error_text(error))
        )
    if not callable(found):
        return Message("action.not_callable", reference=reference, type=type(found).__name__)
    function: Callable[..., Any] = found
    return function


def _clash(reference: str, module: str, path: str) -> Message | None:
    """Python holds one module of a name; a namesake's function must not run by mistake."""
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
