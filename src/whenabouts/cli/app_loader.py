"""Find the scheduler that `--app module:name` means."""

import os
import sys
from importlib import import_module
from types import ModuleType

from whenabouts.errors import ScheduleError, WhenaboutsError
from whenabouts.messages import Message
from whenabouts.scheduler import Scheduler


def load_app(reference: str) -> Scheduler:
    module_name, _, attribute = (part.strip() for part in reference.partition(":"))
    names = [*module_name.split("."), *attribute.split(".")]
    if module_name.endswith(".py") or not all(name.isidentifier() for name in names):
        raise ScheduleError(Message("cli.app_form", value=reference))
    module = _import(module_name)
    found: object = module
    for name in attribute.split("."):
        if not hasattr(found, name):
            others = [n for n, value in vars(module).items() if isinstance(value, Scheduler)]
            problem = Message("cli.app_no_attribute", module=module_name, name=attribute)
            if others:
                nearest = f"{module_name}:{others[0]}"
                problem = Message("cli.did_you_mean", problem=problem, nearest=nearest)
            raise ScheduleError(problem)
        found = getattr(found, name)
    if not isinstance(found, Scheduler):
        kind = type(found).__name__
        raise ScheduleError(Message("cli.app_not_scheduler", value=reference, kind=kind))
    return found


def _import(name: str) -> ModuleType:
    folder = os.getcwd()
    if folder not in sys.path:
        sys.path.insert(0, folder)
    try:
        return import_module(name)
    except WhenaboutsError:
        raise
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise ScheduleError(Message("cli.app_no_module", module=name, folder=folder)) from None
        cause = f"{type(error).__name__}: {error}{_place(error)}"
        raise ScheduleError(Message("cli.app_import_failed", module=name, error=cause)) from None


def _place(error: BaseException) -> str:
    """The line that raised, which is all that a traceback would add."""
    import traceback

    if isinstance(error, SyntaxError):
        return ""  # its text has the place
    frames = traceback.extract_tb(error.__traceback__)
    last = [frame for frame in frames if not frame.filename.startswith("<")][-1]
    return f" ({last.filename}:{last.lineno})"
