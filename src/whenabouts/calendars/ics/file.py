"""An ICS file as it is now: read when first asked for, and again when it has changed."""

import os
import stat
import threading
import time
from collections import defaultdict
from collections.abc import Mapping
from datetime import date
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

from whenabouts.calendars.ics.expansion import Year, expand, problem_of
from whenabouts.calendars.loading import CalendarNotReady, NotLoaded, current_choice
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.textfiles import printable_path, read_file

_Stamp = tuple[int, ...]
_RETRY_AFTER = 10.0


class IcsFile:
    """One version of a file."""

    def __init__(self, path: str, stamp: _Stamp, ignore: tuple[str, ...] = ()) -> None:
        self._ignore = ignore
        self._unlogged: list[Message] = []
        self.stamp = stamp
        self.logged: set[tuple[str, bool]] = set()
        """The problems of this version that have been logged."""
        self._path = path
        self._name = printable_path(path)
        self._lock = threading.Lock()
        self._years: dict[int, Year] = {}
        self._problem: Message | None = None
        # An error such as too many open files can pass on its own, so it is kept only briefly.
        self._os_error: OSError | None = None
        self._retry_at = 0.0
        # Opening a pipe would wait for ever.
        if stamp and not stat.S_ISREG(stamp[0]):
            self._problem = Message("calendar.ics_not_file", file=self._name)
        elif not stamp and not os.path.lexists(path):
            self._problem = Message("calendar.ics_missing", file=self._name)

    def year(self, year: int) -> tuple[dict[date, str | None], Message | None]:
        """The days off with their names, or why they are not known."""
        return self.expanded(year)[:2]

    def unlogged_warnings(self) -> list[Message]:
        """Each is given out once."""
        found, self._unlogged = self._unlogged, []
        return found

    def days_by_title(self, first: date, last: date) -> dict[str | None, list[date]]:
        """Every title counts, even where two share a day. The earliest comes first."""
        days: dict[str | None, set[int]] = defaultdict(set)
        for year in range(first.year, last.year + 1):
            for start, end, title in self.expanded(year).spans:
                days[title].update(
                    range(max(start, first.toordinal()), min(end, last.toordinal() + 1))
                )
        titles = sorted((title for title in days if days[title]), key=lambda t: min(days[t]))
        return {title: [*map(date.fromordinal, sorted(days[title]))] for title in titles}

    def expanded(self, year: int) -> Year:
        choice = current_choice()
        if known := self._known(year, choice):
            return known
        if choice is NotLoaded.RAISE:
            raise CalendarNotReady((self._path, year, *self._ignore), lambda: self.year(year))
        if choice is NotLoaded.FALL_BACK:
            return Year({}, Message("calendar.not_loaded", source=self._name))
        with self._lock:
            try:
                return self._known(year, choice) or self._load(year)
            except OSError as error:
                self._os_error, self._retry_at = error, time.monotonic() + _RETRY_AFTER
                return Year({}, problem_of(error, self._name))

    def _known(self, year: int, choice: NotLoaded) -> Year | None:
        if year in self._years:
            return self._years[year]
        if self._problem:
            return Year({}, self._problem)
        # Whoever may wait opens the file again at once, but starts no child for each day.
        retries = choice is NotLoaded.WAIT and not isinstance(self._os_error, ChildProcessError)
        if self._os_error and not retries and time.monotonic() < self._retry_at:
            return Year({}, problem_of(self._os_error, self._name))
        return None

    def _load(self, year: int) -> Year:
        try:
            if not find_spec("icalendar"):
                raise ImportError
            found = expand(read_file(self._path), self._name, year, self._ignore)
        except (ImportError, ValueError, ScheduleError) as error:
            if isinstance(error.__context__, OSError):
                raise error.__context__ from None
            found = problem_of(error, self._name)
        if isinstance(found, Message):
            self._problem = found
            return Year({}, found)
        if not self._years:
            self._unlogged = list(found[year].warnings)
        self._years |= found
        return found[year]


class _LatestVersion:
    """Replaces its `IcsFile` when the file on disk changes."""

    def __init__(self, path: str, ignore: tuple[str, ...]) -> None:
        self._ignore = ignore
        self._path = path
        self._lock = threading.Lock()
        self._file: IcsFile | None = None

    def current(self) -> IcsFile:
        with self._lock:
            stamp = _stamp(self._path)
            if self._file is None or self._file.stamp != stamp:
                self._file = IcsFile(self._path, stamp, self._ignore)
            return self._file


_latest_version = lru_cache(maxsize=4096)(_LatestVersion)


def current_ics(path: str, ignore: tuple[str, ...] = ()) -> IcsFile:
    return _latest_version(path, ignore).current()


def ics_of(calendar: Mapping[str, Any]) -> IcsFile:
    return current_ics(calendar["ics"], tuple(calendar.get("ics_ignore", ())))


def _stamp(path: str) -> _Stamp:
    """Differs for each version of a file. It starts with the mode, and is empty for no file."""
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return ()
    return found.st_mode, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
