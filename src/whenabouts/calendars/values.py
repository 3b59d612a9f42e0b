"""Reading the values of a calendar's keys."""

import os
import re
from collections.abc import Iterable
from datetime import date, datetime

from whenabouts.calendars.holidays import read_code
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DASH = re.compile(r"\.\.|[-–—]|\sto\s", re.IGNORECASE)
_DATES_DASH = re.compile(r"\.\.|[–—…]|\s(?:-|to)\s", re.IGNORECASE)
_DATE = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", re.ASCII)
_MAX_SHOWN = 40


def read_holidays(value: object) -> str:
    if not isinstance(value, str):
        raise ScheduleError(Message("calendar.not_code"))
    return read_code(value)


def read_categories(value: object) -> list[str]:
    names = set()
    for item in _items(value):
        if not isinstance(item, str):
            raise ScheduleError(Message("calendar.not_categories"))
        names.add("_".join(item.lower().replace("-", " ").split()))
    return sorted(names)


def read_weekdays(value: object) -> list[str]:
    days: set[int] = set()
    for item in _items(value):
        if not isinstance(item, str):
            raise ScheduleError(Message("calendar.not_weekday", value=_shown(item)))
        plain_dashes = "-".join(end.strip() for end in _DASH.split(item))
        for part in plain_dashes.split():
            start, dash, end = part.partition("-")
            first, last = _weekday(start), _weekday(end if dash else start)
            days.update((first + step) % 7 for step in range((last - first) % 7 + 1))
    return [_WEEKDAYS[day][:3].title() for day in sorted(days)]


def weekday_numbers(names: Iterable[str]) -> frozenset[int]:
    return frozenset(map(_weekday, names))


def read_ics(value: object) -> str:
    path = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(path, str) or not path.strip() or not path.isprintable():
        raise ScheduleError(Message("calendar.not_path"))
    if "://" in path:
        raise ScheduleError(Message("calendar.ics_url"))
    return os.path.expanduser(path.strip())


def read_phrases(value: object) -> list[str]:
    """A phrase may hold a comma, so one text is one phrase."""
    phrases = set()
    for item in value if isinstance(value, list | tuple | set | frozenset) else [value]:
        if not isinstance(item, str) or not item.strip():
            raise ScheduleError(Message("calendar.not_phrases"))
        phrases.add(" ".join(item.split()))
    return sorted(phrases)


def read_days(value: object) -> list[str]:
    """ISO dates and `first..last` ranges, in order."""
    spans = sorted(set(map(span_of, _items(value))))
    return [str(first) if first == last else f"{first}..{last}" for first, last in spans]


def span_of(item: object) -> tuple[date, date]:
    ends = _DATES_DASH.split(item, maxsplit=1) if isinstance(item, str) else [item]
    first, last = _date(ends[0]), _date(ends[-1])
    if first > last:
        raise ScheduleError(Message("calendar.range_order", first=str(first), last=str(last)))
    return first, last


def read_on_unknown(value: object) -> str | None:
    word = value.strip().lower() if isinstance(value, str) else None
    if word not in ("fallback", "skip"):
        raise ScheduleError(Message("calendar.not_on_unknown"))
    return word if word == "skip" else None


def _items(value: object) -> list[object]:
    items = value if isinstance(value, list | tuple | set | frozenset) else [value]
    found: list[object] = []
    for item in items:
        if isinstance(item, str):
            found += [part for part in item.split(",") if part.strip()]
        else:
            found.append(item)
    return found


def _weekday(word: str) -> int:
    for number, name in enumerate(_WEEKDAYS):
        if len(word) > 1 and name.startswith(word.lower()):
            return number
    raise ScheduleError(Message("calendar.not_weekday", value=_shown(word)))


def _date(value: object) -> date:
    if isinstance(value, date) and not isinstance(value, datetime):
        return value
    if isinstance(value, str) and (match := _DATE.fullmatch(value.strip())):
        try:
            return date(*map(int, match.groups()))
        except ValueError:
            pass
    raise ScheduleError(Message("calendar.not_date", value=_shown(value)))


def _shown(value: object) -> str:
    if isinstance(value, int) and value.bit_length() > 64:
        return "…"
    return repr(str(value)[:_MAX_SHOWN])
