"""Which job file and which store a command means."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message

if TYPE_CHECKING:
    from whenabouts.scheduler import Scheduler

DEFAULT_FILE = "whenabouts.toml"
DEFAULT_STORE = "whenabouts.db"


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


@contextmanager
def open_scheduler(
    file: str | Path | None, store: str | None, *, create: bool = False, **settings: Any
) -> Iterator["Scheduler"]:
    """A scheduler on the store that `-f` and `--store` point to. It does not run."""
    from whenabouts.scheduler import Scheduler

    location = find_store(store, find_file(str(file) if file else None), create=create)
    with closing(Scheduler(location, create=create, **settings)) as scheduler:
        yield scheduler
