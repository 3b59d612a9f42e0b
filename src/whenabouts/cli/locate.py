"""Find the job file, the store and the scheduler that a command means."""

import os
import sys
import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from contextvars import ContextVar
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from whenabouts.cli.output import terminal
from whenabouts.errors import JobNotFound, ScheduleError, StoreError, WhenaboutsError
from whenabouts.messages import Message
from whenabouts.variables import use_shared_file

if TYPE_CHECKING:
    from whenabouts.jobfile.load import JobFile
    from whenabouts.scheduler import Scheduler

T = TypeVar("T")

DEFAULT_FILE = "whenabouts.toml"
DEFAULT_STORE = "whenabouts.db"


class Host(NamedTuple):
    """A framework that offers these commands as its own, on its own scheduler."""

    scheduler: "Scheduler"
    command: list[str]
    """What starts it, in place of `whenabouts`."""
    variables: dict[str, str]
    """What that command needs in its environment."""


HOST: ContextVar[Host | None] = ContextVar("whenabouts_host", default=None)


def find_file(given: str | None) -> Path | None:
    """The job file, if there is one. One that was asked for by name has to exist."""
    if given is None and not os.path.lexists(DEFAULT_FILE):
        return None
    return require_file(given)


def require_file(given: str | None) -> Path:
    path = Path(os.path.expanduser(given or DEFAULT_FILE))
    if os.path.isdir(path):
        raise ScheduleError(Message("cli.file_is_folder", path=str(path.absolute())))
    if not os.path.exists(path):
        raise ScheduleError(Message("cli.no_file", path=str(path.absolute())))
    use_shared_file(path)
    return path


def find_store(given: str | None, file: Path | None, *, create: bool = False) -> str:
    if chosen := given or os.getenv("WHENABOUTS_STORE", "").strip():
        return os.path.expanduser(chosen)
    if file:
        from whenabouts.jobfile.load import read_store_setting

        return read_store_setting(file) or str(file.absolute().parent / DEFAULT_STORE)
    import platformdirs

    folder = platformdirs.user_state_path("whenabouts")
    if create:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return str(folder / DEFAULT_STORE)


def open_scheduler(
    file: str | Path | None, store: str | None, *, create: bool = False
) -> AbstractContextManager["Scheduler"]:
    """A scheduler on the store that `-f` and `--store` point to. It does not run."""
    from whenabouts.scheduler import Scheduler

    if (host := HOST.get()) and not store:
        from whenabouts.scheduler.facade import Facade

        Facade(host.scheduler).store_decorated_jobs()
        return nullcontext(host.scheduler)  # The host may go on using it.
    location = find_store(store, find_file(str(file) if file else None), create=create)
    return closing(Scheduler(location, create=create))


def from_file_or_store(
    path: Path | None,
    from_file: Callable[["JobFile"], T],
    from_store: Callable[[], T],
    warning: Message,
) -> T:
    """Answer from the job file. If it has errors, answer from the store, with `warning`."""
    from whenabouts.jobfile.load import load_job_file

    if path is None:
        return from_store()
    try:
        job_file = load_job_file(path)
    except ScheduleError as problems:
        try:
            answer = from_store()
        except (StoreError, JobNotFound):
            raise problems from None
        terminal.warn(warning)
        return answer
    return from_file(job_file)


def load_app(reference: str) -> "Scheduler":
    """The scheduler that `--app module:name` means."""
    from whenabouts.scheduler import Scheduler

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
    if type(found).__module__.startswith("whenabouts.django."):
        raise ScheduleError(Message("django.use_manage", module=module_name))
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
        cause = f"{type(error).__name__}: {error}{_source_line(error)}"
        if type(error).__module__ == "django.core.exceptions":
            raise ScheduleError(Message("django.not_set_up", module=name, error=cause)) from None
        raise ScheduleError(Message("cli.app_import_failed", module=name, error=cause)) from None


def _source_line(error: BaseException) -> str:
    """The line that raised, which is all that a traceback would add."""
    if isinstance(error, SyntaxError):
        return ""  # its text already names the line
    frames = traceback.extract_tb(error.__traceback__)
    last = [frame for frame in frames if not frame.filename.startswith("<")][-1]
    return f" ({last.filename}:{last.lineno})"
