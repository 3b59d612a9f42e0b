"""Reading a function's signature: where it takes the `Run`, and whether its arguments fit."""

import inspect
import re
import sys
from collections.abc import Callable, Mapping
from functools import partial
from types import UnionType
from typing import Annotated, Any, ForwardRef, NamedTuple, Union, get_args, get_origin
from weakref import WeakKeyDictionary, ref

from whenabouts.actions.call.celery_tasks import task_body
from whenabouts.actions.call.references import reference_of
from whenabouts.actions.context import Run
from whenabouts.actions.output import as_field
from whenabouts.messages import Message

_RUN_AS_TEXT = re.compile(
    r"""((\w+\.)*(Optional|Union|Annotated)\[)*(None[|,])?(\w+\.)*Run([\]|,].*)?"""
)
_SIGNATURE_OPTIONS: dict[str, Any] = {}
if sys.version_info >= (3, 14):
    from annotationlib import Format

    # Otherwise a name imported only for type checkers raises NameError.
    _SIGNATURE_OPTIONS["annotation_format"] = Format.FORWARDREF


class RunParameters(NamedTuple):
    """Where a function takes its `Run`."""

    positional: int = 0
    names: tuple[str, ...] = ()


# Weak, so that remembering a closure's signature does not keep the closure in memory.
_run_parameters = WeakKeyDictionary[Callable[..., Any], RunParameters]()
_accepted_names = WeakKeyDictionary[Callable[..., Any], tuple[str, ...]]()


def run_parameters(function: Callable[..., Any]) -> RunParameters:
    if not _can_cache(function):
        return _read_run_parameters(function)
    if (found := _run_parameters.get(function)) is None:
        found = _run_parameters[function] = _read_run_parameters(function)
    return found


def signature_problem(
    function: Callable[..., Any], kwargs: Mapping[str, Any] | None
) -> Message | None:
    """Why every run of this function with these arguments would fail, if that can be told now."""
    names, can_cache = tuple(kwargs or ()), _can_cache(function)
    if can_cache and _accepted_names.get(function) == names:
        return None
    problem = _check_arguments(function, names)
    if can_cache and problem is None:
        _accepted_names[function] = names
    return problem


def _can_cache(function: object) -> bool:
    try:
        hash(ref(function))
    except TypeError:
        return False
    return True


def _signature(function: Callable[..., Any], follow_wrapped: bool) -> inspect.Signature | None:
    try:
        return inspect.signature(function, follow_wrapped=follow_wrapped, **_SIGNATURE_OPTIONS)
    except (TypeError, ValueError):  # Some built-in functions have none.
        return None


def _read_run_parameters(function: Callable[..., Any]) -> RunParameters:
    # A decorator's wrapper may ask for the run itself, or pass it on to what it wraps.
    for follow_wrapped in (False, True):
        signature = _signature(function, follow_wrapped)
        if signature is None:
            continue
        positional, names = 0, []
        for index, parameter in enumerate(signature.parameters.values()):
            if not _means_run(parameter.annotation, function):
                continue
            if parameter.kind is parameter.POSITIONAL_ONLY and index == positional:
                positional += 1
            elif parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                names.append(parameter.name)
        if positional or names:
            return RunParameters(positional, tuple(names))
        if not any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values()):
            break
    return RunParameters()


def _means_run(annotation: Any, function: Callable[..., Any], depth: int = 0) -> bool:
    if isinstance(annotation, ForwardRef):
        annotation = annotation.__forward_arg__
    if isinstance(annotation, str) and depth < 5:
        try:
            return _means_run(eval(annotation, _namespace(function)), function, depth + 1)
        except Exception:  # The name exists only for type checkers.
            return bool(_RUN_AS_TEXT.fullmatch(re.sub(r"""[\s'"]""", "", annotation)))
    if get_origin(annotation) is Annotated:
        return _means_run(get_args(annotation)[0], function, depth)
    if get_origin(annotation) in (Union, UnionType):
        return any(_means_run(member, function, depth) for member in get_args(annotation))
    return annotation is Run


def _namespace(function: Any) -> dict[str, Any]:
    function = inspect.unwrap(function)
    if isinstance(function, partial):
        return _namespace(function.func)
    module = sys.modules.get(getattr(function, "__module__", ""))
    return getattr(function, "__globals__", None) or getattr(module, "__dict__", {})


def _check_arguments(function: Callable[..., Any], names: tuple[str, ...]) -> Message | None:
    reference = reference_of(function)[0]
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        return Message("action.generator", reference=reference)
    run = run_parameters(function)
    for name in run.names:
        if name in names:
            return Message("action.run_in_kwargs", reference=reference, name=name)
    # A decorator may supply arguments of its own, so only the outermost signature counts.
    signature = _signature(task_body(function) or function, follow_wrapped=False)
    if signature is None:
        return None
    arguments, keywords = [None] * run.positional, dict.fromkeys(names + run.names)
    try:
        # A misspelt name is also a missing one; this order reports the misspelling.
        signature.bind_partial(*arguments, **keywords)
        signature.bind(*arguments, **keywords)
    except TypeError as error:
        return Message(
            "action.bad_kwargs",
            reference=reference,
            parameters=", ".join(signature.parameters),
            error=as_field(str(error)),
        )
    return None
