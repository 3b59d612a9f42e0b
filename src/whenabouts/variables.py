"""Where `${NAME}` gets its value: a job's `env_file`, the environment, then `whenabouts.env`."""

import io
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.textfiles import located, printable_path, read_file_text

SHARED_FILE = "whenabouts.env"

_job_variables: ContextVar[Mapping[str, str] | None] = ContextVar("job_variables", default=None)
# Not a context variable, since every thread of a command has to see it.
_shared_path: str | None = None


def variable(name: str) -> str | None:
    value = job_variables().get(name, os.environ.get(name))
    if value is None and (path := _shared_path) and os.path.isfile(path):
        return cached_env_file(path).get(name)
    return value


def job_variables() -> Mapping[str, str]:
    return _job_variables.get() or {}


@contextmanager
def using_variables(values: Mapping[str, str]) -> Iterator[None]:
    """Makes them the job's variables, on this thread only."""
    token = _job_variables.set(values)
    try:
        yield
    finally:
        _job_variables.reset(token)


def use_shared_file(job_file: str | os.PathLike[str] | None) -> None:
    """Chooses the `whenabouts.env` beside this job file, or none."""
    global _shared_path
    _shared_path = None
    if job_file is not None:
        _shared_path = os.path.join(os.path.dirname(os.path.abspath(job_file)), SHARED_FILE)


def read_env_file(path: str | None) -> Mapping[str, str]:
    """Raises `ScheduleError`, whose message quotes nothing from the file."""
    if path is None:
        return {}
    from dotenv import dotenv_values
    from dotenv.parser import parse_stream

    text = read_file_text(path)
    # `dotenv_values` alone would pass over a broken line, and the job would run without it.
    for binding in parse_stream(io.StringIO(text)):
        if binding.error:
            source, line = binding.original
            line += source.removesuffix(source.lstrip()).count("\n")
            raise ScheduleError(located(printable_path(path), line, Message("file.env_line")))
    values = dotenv_values(stream=io.StringIO(text))
    return {name: value for name, value in values.items() if value is not None}


def cached_env_file(path: str | None) -> Mapping[str, str]:
    """For checking many jobs that share a file. It is read again when it changes."""
    if path is None:
        return {}
    try:
        status = os.stat(path)
    except OSError:
        return read_env_file(path)
    return _read_version(path, (status.st_ino, status.st_size, status.st_ctime_ns))


@lru_cache(maxsize=64)
def _read_version(path: str, version: tuple[int, ...]) -> Mapping[str, str]:
    return read_env_file(path)
