"""An ICS file as it is now: read when first asked for, and again when it has changed."""

import json
import os
import re
import stat
import threading
from collections.abc import Mapping
from datetime import date
from functools import lru_cache
from typing import TYPE_CHECKING

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.textfiles import normalise_text, printable_path, read_file

if TYPE_CHECKING:
    from whenabouts.calendars.ics.events import AllDayEvents

_Stamp = tuple[int, ...]
_Year = tuple[Mapping[date, str | None], Message | None]
_MAX_CAUSE_LENGTH = 200
# Exporters fold by bytes, so a fold may lie within a UTF-8 character.
_FOLD_IN_CHARACTER = re.compile(rb"\r?\n[ \t](?=[\x80-\xbf])")


class IcsFile:
    """One version of a file."""

    def __init__(self, path: str, stamp: _Stamp) -> None:
        self.stamp = stamp
        self.logged: set[tuple[str, bool]] = set()
        """The problems of this version that have been logged."""
        self._path = path
        self._name = printable_path(path)
        self._lock = threading.Lock()
        self._events: AllDayEvents | Message | None = None
        self._years: dict[int, _Year] = {}

    def year(self, year: int) -> _Year:
        """The days off with their names, or why they are not known."""
        with self._lock:
            if year not in self._years:
                try:
                    self._years[year] = self._read_year(year)
                except OSError as error:
                    # Not cached: an error such as too many open files can pass on its own.
                    return {}, self._problem(error)
            return self._years[year]

    def _read_year(self, year: int) -> _Year:
        if self._events is None:
            self._events = self._parse()
        if isinstance(self._events, Message):
            return {}, self._events
        try:
            return self._events.days_in(year), None
        except Exception as error:
            return {}, self._problem(error)

    def _parse(self) -> "AllDayEvents | Message":
        # Opening a pipe would wait for ever.
        if self.stamp and not stat.S_ISREG(self.stamp[0]):
            return Message("calendar.ics_not_file", file=self._name)
        if not self.stamp and not os.path.lexists(self._path):
            return Message("calendar.ics_missing", file=self._name)
        try:
            from whenabouts.calendars.ics.events import AllDayEvents

            data = _FOLD_IN_CHARACTER.sub(b"", read_file(self._path))
            # The dates are ASCII, so a title in an old code page need not cost the days off.
            text = data.decode(json.detect_encoding(data), errors="replace")
            return AllDayEvents(normalise_text(text), self._name)
        except ImportError:
            return Message("calendar.ics_needs_extra", file=self._name)
        except Exception as error:
            # An error from the operating system goes up to `year`, which does not cache it.
            if isinstance(error, ScheduleError) and isinstance(error.__context__, OSError):
                raise error.__context__ from None
            return self._problem(error)

    def _problem(self, error: Exception) -> Message:
        if isinstance(error, ScheduleError):
            return error.context or error.reason
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        cause = printable_path(cause[:_MAX_CAUSE_LENGTH])
        return Message("calendar.ics_unreadable", file=self._name, cause=cause)


class _LatestVersion:
    """Replaces its `IcsFile` when the file on disk changes."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._file: IcsFile | None = None

    def current(self) -> IcsFile:
        with self._lock:
            stamp = _stamp(self._path)
            if self._file is None or self._file.stamp != stamp:
                self._file = IcsFile(self._path, stamp)
            return self._file


_latest_version = lru_cache(maxsize=256)(_LatestVersion)


def current_ics(path: str) -> IcsFile:
    return _latest_version(path).current()


def _stamp(path: str) -> _Stamp:
    """Differs for each version of a file. It starts with the mode, and is empty for no file."""
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return ()
    return found.st_mode, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
