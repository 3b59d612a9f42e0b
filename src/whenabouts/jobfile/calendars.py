"""A job file's calendars, read without checking its jobs."""

import os
from functools import lru_cache

from whenabouts.jobfile.diagnostics import Diagnostics
from whenabouts.jobfile.settings import FileSettings
from whenabouts.jobfile.toml import parse_toml
from whenabouts.options.definitions import Defaults
from whenabouts.textfiles import printable_path, read_file_text


def read_calendars(path: str) -> Defaults:
    """Defaults with only the calendars. Raises `ScheduleError` if the file is not TOML."""
    return _parsed(path, read_file_text(path))


@lru_cache(maxsize=1)
def _parsed(path: str, text: str) -> Defaults:
    name, folder = printable_path(path), os.path.dirname(path)
    settings = FileSettings(parse_toml(text, name), folder, Diagnostics(name, text))
    return Defaults(calendars=settings.defaults.calendars, folder=folder)
