"""Dates, instants and lengths of time."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.options.parse.ranges import read_clock
from whenabouts.options.parse.values import UNLIMITED, is_unlimited, read_word
from whenabouts.options.problems import refusal, shown
from whenabouts.rules.cadences.once import is_relative, resolve_relative, weekday_named
from whenabouts.rules.durations import duration_micros, format_duration, read_duration_range
from whenabouts.rules.instants import DAY, MINUTE, clock_time, micros, read_moment

FIRST_YEAR, LAST_YEAR = 1970, 9000
MAX_YEARS = 100
_MAX_LENGTH = MAX_YEARS * 366 * DAY

# `fromisoformat` alone takes any character for the T, and reads 2027-01-04+02:00 as 2 o'clock.
_DATE = re.compile(r"(\d{4})(?:[-/.](\d\d?)[-/.](\d\d?)|(\d\d)(\d\d))(?:[T ] ?(.+))?", re.ASCII)
_TIME = re.compile(
    r"(\d\d?(?::\d\d(?::\d\d(?:[.,]\d+)?)?)?|\d{4}|\d{6}) ?(Z|UTC|[+-]\d\d(?::?[0-5]\d)?)?",
    re.ASCII,
)
_HOURS = re.compile(r" (\d\d?)(:\d\d)? ?-(\d\d)(:\d\d)?$", re.ASCII)
_TIME_OF_DAY = re.compile(r"\d\d?(?:(?::\d\d){1,2}|(?:[:.]\d\d)? ?[ap]\.?m\.?)?|noon|midnight")
_YEAR_LAST = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d{2,4}\b")


def parse_moment(value: str | date | datetime, zone: tzinfo) -> int:
    """A date means its first moment; without an offset, the time is in `zone`."""
    try:
        return read_moment(read_bound(value), zone)
    except ScheduleError as error:
        raise _with_value(value, error) from None


def parse_since(value: str | date | timedelta, zone: tzinfo, now: int) -> int:
    """A moment, or a length of time before `now`."""
    if isinstance(value, str):
        with suppress(ScheduleError):
            return max(now - parse_length(value.strip().removesuffix(" ago")), 0)
    if isinstance(value, timedelta):
        return max(now - parse_length(value), 0)
    return parse_moment(value, zone)


def parse_until(value: str | date | timedelta, zone: tzinfo, now: int) -> int:
    """A length of time after `now`, a date, or a time in any form that `once` takes."""
    if isinstance(value, timedelta):
        return now + parse_length(value)
    if isinstance(value, str):
        with suppress(ScheduleError):
            return now + parse_length(value)
    with suppress(ScheduleError):
        return parse_moment(value, zone)
    try:
        text = read_once(value)
    except ScheduleError as error:
        if error.reason.key == "option.not_once":
            raise ScheduleError(Message("steer.bad_until", value=shown(value))) from None
        raise _with_value(value, error) from None
    return resolve_relative(text, now, zone) if is_relative(text) else read_moment(text, zone)


def parse_date(value: str | date) -> date:
    try:
        day = _read_date_or_time(value)
        if isinstance(day, datetime):
            raise refusal("date_only", date=day.date().isoformat())
    except ScheduleError as error:
        raise _with_value(value, error) from None
    return day


def parse_length(value: str | timedelta) -> int:
    length = _signed_length(value)
    if length < 0:
        raise _with_value(value, refusal("negative"))
    return length


def read_bound(value: object) -> str:
    """ISO text: a date, a wall time in the job's zone, or an instant in UTC."""
    moment = _read_date_or_time(value)
    if isinstance(moment, datetime) and moment.utcoffset() is not None:
        # Checked again, since the offset may carry it into another year.
        moment = _read_date_or_time(moment.astimezone(UTC))
    return moment.isoformat()


def read_once(value: object) -> str:
    """ISO text, or the normal form of a time from now."""
    if isinstance(value, timedelta):
        return _from_now(value)
    if isinstance(value, time):
        return _time_of_day(value)
    if isinstance(value, str) and (relative := _read_relative(read_word(value))):
        return relative
    try:
        text = read_bound(value)
    except ScheduleError as error:
        if error.reason.key == "option.not_moment":
            raise refusal("not_once") from None
        raise
    if is_date(text):
        raise refusal("needs_time", date=text)
    return text


def _read_relative(text: str) -> str | None:
    first, *words = text.lower().split() or [""]
    if first == "now" and not words:
        return first
    if first == "in" and words:
        # In its own case, since a capital M is refused as ambiguous.
        return _from_now(text.split(maxsplit=1)[1])
    if first == "next" and words and (weekday := weekday_named(words[0])):
        raise ScheduleError(Message("when.next_weekday", day=weekday.title()))
    if first == "this" and words and weekday_named(words[0]):
        first = words.pop(0)
    day = first if first in ("today", "tomorrow") else weekday_named(first)
    if day is None:
        words.insert(0, first)
    elif not words:
        raise ScheduleError(Message("when.needs_time", days=day))
    clock = " ".join(words).removeprefix("at ")
    if not _TIME_OF_DAY.fullmatch(clock):
        return None
    if day is None:
        return None if clock.isdigit() else _time_of_day(clock)
    return f"{day} {_time_of_day(f'{clock}:00' if clock.isdigit() else clock)}"


def _from_now(value: str | timedelta) -> str:
    return f"in {format_duration(length_of(0)(value))}"


def _time_of_day(value: str | time) -> str:
    return f"{clock_time(read_clock(value)):%H:%M}"


def is_date(bound: str) -> bool:
    return "T" not in bound


def _with_value(value: object, error: ScheduleError) -> ScheduleError:
    context = Message("option.value", value=shown(value), problem=error.reason)
    return ScheduleError(error.reason, context)


def _read_date_or_time(value: object) -> date:
    moment = _from_text(read_word(value)) if isinstance(value, str) else value
    if not isinstance(moment, date):
        raise refusal("not_moment")
    if not FIRST_YEAR <= moment.year <= LAST_YEAR:
        raise refusal("year_range", first=FIRST_YEAR, last=LAST_YEAR)
    return moment


def _from_text(text: str) -> date:
    text = " ".join(text.upper().split())
    if _reads_as_range(text):
        raise refusal("range_or_offset")
    match = _DATE.fullmatch(text)
    if not match:
        raise refusal("ambiguous_date" if _YEAR_LAST.match(text) else "not_moment")
    try:
        day = date(*(int(part) for part in match.groups()[:5] if part))
        return _at_time(day, match[6]) if match[6] else day
    except ScheduleError:
        raise
    except ValueError:
        raise refusal("no_such_moment") from None


def _reads_as_range(text: str) -> bool:
    """Whether the text ends like `09:00-17:00`, which ISO 8601 takes for a time and an offset."""
    hours = _HOURS.search(text)
    return bool(hours and (int(hours[1]), hours[2] or "") < (int(hours[3]), hours[4] or ""))


def _at_time(day: date, text: str) -> datetime:
    if text.endswith(("AM", "PM")):
        return datetime(day.year, day.month, day.day, *divmod(read_clock(text), 60))
    match = _TIME.fullmatch(text)
    if not match:
        raise refusal("not_moment")
    clock = match[1] if match[1][1:2].isdigit() else f"0{match[1]}"
    return datetime.fromisoformat(f"{day}T{clock}{(match[2] or '').replace('UTC', 'Z')}")


def _signed_length(value: object) -> int:
    """Keeps the sign, so that each option can refuse a negative in its own words."""
    if isinstance(value, str):
        length = _length_of_text(value)
    elif isinstance(value, timedelta):
        length = micros(value)
    elif isinstance(value, int | float) and not isinstance(value, bool):
        raise refusal("bare_number")
    else:
        raise refusal("not_length")
    if length > _MAX_LENGTH:
        raise refusal("too_long", years=MAX_YEARS)
    return length


@lru_cache(maxsize=4096)
def _length_of_text(text: str) -> int:
    text = read_word(text)
    if text.startswith("-"):
        return -duration_micros(text[1:])
    return duration_micros(text)


def length_of(least: int, step: int = 1, too_short: str = "") -> Callable[[object], int]:
    """A reader of lengths from `least` up, in whole steps. `too_short` is a message key."""

    def read(value: object) -> int:
        length = _signed_length(value)
        if length < least:
            if too_short:
                raise ScheduleError(Message(too_short))
            if least > 1:
                raise refusal("too_short", least=format_duration(least))
            raise refusal("not_positive" if least else "negative")
        if length % step:
            raise refusal("whole_minutes" if step == MINUTE else "whole_seconds")
        return length

    return read


def or_unlimited(read: Callable[[object], int]) -> Callable[[object], int | str]:
    return lambda value: UNLIMITED if is_unlimited(value) else read(value)


def read_length_range(value: object) -> list[int]:
    """Not clamped yet."""
    if isinstance(value, str):
        return list(_length_range_of_text(value))
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise refusal("not_length_range")
    shortest, longest = map(_signed_length, value)
    if min(shortest, longest) < 0:
        raise refusal("negative")
    if shortest > longest:
        raise refusal("length_order")
    return [shortest, longest]


@lru_cache(maxsize=4096)
def _length_range_of_text(text: str) -> tuple[int, ...]:
    return tuple(map(micros, read_duration_range(read_word(text))))
