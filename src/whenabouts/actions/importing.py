"""Finding a function from `module:name`."""

import importlib
import os
import sys
from collections.abc import Callable
from importlib.machinery import PathFinder
from typing import Any

from whenabouts.actions.output import as_field, error_text
from whenabouts.messages import Message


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
