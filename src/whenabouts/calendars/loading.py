"""Keeping the slow loading of a calendar's data out of write transactions.

Code that asks about a day waits for the data, unless it runs inside `when_not_loaded`.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum, auto
from hashlib import sha256


class NotLoaded(Enum):
    """What to do when a day is asked about, and its data is not in memory."""

    WAIT = auto()
    RAISE = auto()
    FALL_BACK = auto()
    """Answer as for a source that cannot be read."""


class CalendarNotReady(Exception):
    def __init__(self, source: tuple[object, ...], load: Callable[[], object]) -> None:
        super().__init__(source)
        self.key = sha256(ascii(source).encode()).hexdigest()[:16]
        """Names the missing data, the same in every process."""
        self.load = load


_choice = ContextVar("whenabouts_not_loaded", default=NotLoaded.WAIT)
current_choice = _choice.get
_loading: dict[str, threading.Thread] = {}
os.register_at_fork(after_in_child=_loading.clear)

on_loaded: set[Callable[[], None]] = set()
"""Called whenever a load in the background has ended."""


@contextmanager
def when_not_loaded(choice: NotLoaded) -> Iterator[None]:
    token = _choice.set(choice)
    try:
        yield
    finally:
        _choice.reset(token)


def is_loading(key: str) -> bool:
    return key in _loading


def load_in_background(missing: CalendarNotReady) -> None:
    def load() -> None:
        try:
            with when_not_loaded(NotLoaded.WAIT):
                missing.load()
        finally:
            del _loading[missing.key]
            for wake in list(on_loaded):
                wake()

    thread = threading.Thread(target=load, name="whenabouts-calendar", daemon=True)
    if _loading.setdefault(missing.key, thread) is thread:
        try:
            thread.start()
        except RuntimeError:  # No thread is to be had. The next to ask for the data tries again.
            del _loading[missing.key]
