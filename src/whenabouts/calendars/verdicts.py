"""Asking a calendar's sources about a day, in their order of precedence."""

import threading
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from itertools import accumulate
from typing import Any

from whenabouts import log
from whenabouts.calendars.holidays import HolidayYear, holiday_year
from whenabouts.calendars.ics.file import current_ics
from whenabouts.calendars.values import span_of, weekday_numbers
from whenabouts.messages import Message
from whenabouts.rules.attempt import WorkingDayVerdict

_SATURDAY = 5
_LOG_LOCK = threading.Lock()
# For each country or market, the problems that this process has logged.
_logged_by_code: dict[str, set[tuple[str, bool]]] = defaultdict(set)


def as_table(calendar: str | Mapping[str, Any]) -> Mapping[str, Any]:
    if isinstance(calendar, str):
        return {} if calendar == "weekdays" else {"holidays": calendar}
    return calendar


class Verdicts:
    """Called with a date. A source that fails gives a `problem`, never an exception."""

    def __init__(self, calendar: str | Mapping[str, Any], log_problems: bool = True) -> None:
        table = as_table(calendar)
        self._log_problems = log_problems
        self._code: str | None = table.get("holidays")
        self._categories = tuple(table.get("categories", ()))
        self._week = weekday_numbers(table["weekdays"]) if "weekdays" in table else None
        self._ics: str | None = table.get("ics")
        self._ics_ignore = tuple(table.get("ics_ignore", ()))
        self._days_off = _DateRanges(table.get("days_off", ()))
        self._working = _DateRanges(table.get("working", ()))
        self._skips_unknown = table.get("on_unknown") == "skip"

    def __call__(self, day: date) -> WorkingDayVerdict:
        if day in self._working:
            return WorkingDayVerdict(True, "working")
        if day in self._days_off:
            return WorkingDayVerdict(False, "days_off")
        problem = data = None
        if self._ics:
            file = current_ics(self._ics, self._ics_ignore)
            events, problem = file.year(day.year)
            if self._log_problems:
                for warning in file.unlogged_warnings():
                    log.warn(warning)
            if day in events:
                return WorkingDayVerdict(False, "ics", events[day])
            self._log_once(problem, file.logged)
        if self._code:
            data = holiday_year(self._code, self._categories, day.year)
            self._log_once(data.problem, _logged_by_code[self._code])
            problem = problem or data.problem
        verdict = self._by_holidays_and_week(day, data, problem)
        if problem and self._skips_unknown and verdict.is_working:
            return replace(verdict, is_working=False, source="on_unknown")
        return verdict

    def ics_version(self) -> object:
        return current_ics(self._ics, self._ics_ignore).stamp if self._ics else None

    def ics_warnings(self, year: int) -> Sequence[Message]:
        """What is odd in a file that can be read."""
        if not self._ics:
            return ()
        return current_ics(self._ics, self._ics_ignore).expanded(year).warnings

    def _by_holidays_and_week(
        self, day: date, data: HolidayYear | None, problem: Message | None
    ) -> WorkingDayVerdict:
        if self._code and data and data.working is not None:
            name = data.names.get(day)
            russian = data.russian_names.get(day)
            translated = Message("calendar.holiday_name", en=name, ru=russian) if russian else None
            if self._week is None:
                return WorkingDayVerdict(day in data.working, self._code, name, problem, translated)
            if name:
                return WorkingDayVerdict(False, self._code, name, problem, translated)
        if self._week is not None:
            return WorkingDayVerdict(day.weekday() in self._week, "weekdays", None, problem)
        source = "fallback" if problem else "weekdays"
        return WorkingDayVerdict(day.weekday() < _SATURDAY, source, None, problem)

    def _log_once(self, problem: Message | None, logged: set[tuple[str, bool]]) -> None:
        if problem is None or not self._log_problems:
            return
        # By key, not by text, or a search through the years would log each of them.
        entry = (problem.key, self._skips_unknown)
        with _LOG_LOCK:
            if entry in logged:
                return
            logged.add(entry)
        log.warn(with_outcome(problem, self._skips_unknown))


def with_outcome(problem: Message, skips_unknown: bool) -> Message:
    """The problem, and what the job does about it."""
    return Message("calendar.skips" if skips_unknown else "calendar.falls_back", problem=problem)


class _DateRanges:
    """Dates and ranges, which may overlap."""

    def __init__(self, items: Iterable[str]) -> None:
        spans = sorted(map(span_of, items))
        self._starts = [first for first, _ in spans]
        self._latest_ends = list(accumulate((last for _, last in spans), max))

    def __contains__(self, day: date) -> bool:
        started = bisect_right(self._starts, day)
        return started > 0 and day <= self._latest_ends[started - 1]
