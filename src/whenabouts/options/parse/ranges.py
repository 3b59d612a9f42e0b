"""Times of day and their ranges, as minutes from midnight."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import time
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.options.parse.week_tables import or_table
from whenabouts.options.problems import refusal
from whenabouts.rules.cadences.base import unwrapped
from whenabouts.rules.draws import TimeRange, minute_of
from whenabouts.rules.instants import MINUTES_A_DAY, clock_time
from whenabouts.rules.week_tables import EVE, WEEKDAYS, is_table, parts_of
from whenabouts.rules.wording.phrases import clock

_NOON = 12 * 60
_SEPARATOR = re.compile(r"\.\.+|[-\u2010-\u2015\u2212…]| to ")
_CLOCK = re.compile(r"(\d\d?)(?:[:.](\d\d)(?::(\d\d))?)? ?(?:([ap])\.?m\.?)?", re.ASCII)
_ABOUT = re.compile(r"\s*(?:about\s|~)", re.IGNORECASE)
_ABOUT_MINUTES = 15
_WORDS = {"noon": "12pm", "midnight": "12am"}


class _ParsedTime(NamedTuple):
    minute: int
    certain: bool
    """False when it might be meant on the 12-hour clock, as `5` or `5:30` might."""
    has_meridiem: bool = False
    has_minutes: bool = True


def read_clock(value: object) -> int:
    parsed = _clock(value)
    if not (parsed.has_minutes or parsed.has_meridiem):
        raise refusal("ambiguous_hour")
    if parsed.minute == MINUTES_A_DAY:
        raise refusal("starts_at_24")
    return parsed.minute


def read_daily(value: object) -> list[int]:
    """Times and ranges with commas between them, as the start and the end of each in turn."""
    if isinstance(value, str) and "," in value:
        parts = sorted(_time_or_range(part) for part in value.strip().rstrip(",").split(","))
        for earlier, later in pairwise(parts):
            if unwrapped(earlier)[1] >= later[0]:
                raise _overlap(earlier, later)
        _check_night(parts[-1], parts[0])
        return [minute for part in parts for minute in part]
    if isinstance(value, list | tuple) and (len(value) > 2 or any(map(_is_range_text, value))):
        raise refusal("parts_in_list")
    return _time_or_range(value)


def read_daily_or_table(value: object) -> Any:
    daily = _daily_or_table(value)
    if is_table(daily):
        # Any day may be an eve, so an eve's hours may meet those of every weekday.
        neighbours = list(pairwise((*WEEKDAYS, WEEKDAYS[0])))
        neighbours += [pair for day in WEEKDAYS for pair in ((day, EVE), (EVE, day))]
        for today, tomorrow in neighbours:
            if today in daily and tomorrow in daily:
                _check_night(daily[today][-2:], daily[tomorrow][:2])
    return daily


_daily_or_table = or_table(read_daily)


def list_warnings(daily: object) -> Iterator[Message]:
    """A valid `daily` that is a list of two strings looks like two times, but is a range."""
    for entry in daily.values() if isinstance(daily, Mapping) else [daily]:
        if isinstance(entry, list) and all(isinstance(end, str) for end in entry):
            start, end = map(clock, read_daily(entry))
            yield Message("option.list_is_range", start=start, end=end)


def _is_range_text(value: object) -> bool:
    return isinstance(value, str) and bool(_SEPARATOR.search(value) or _ABOUT.match(value))


def _check_night(last: list[int], next_morning: list[int]) -> None:
    if unwrapped(last)[1] - MINUTES_A_DAY >= next_morning[0]:
        raise _overlap(last, next_morning)


def _overlap(first: list[int], second: list[int]) -> ScheduleError:
    return refusal("parts_overlap", first=range_text(first), second=range_text(second))


def _time_or_range(value: object) -> list[int]:
    """One time, or a range that may cross midnight."""
    start, end = _ends(value)
    if end is None:
        return [start, start]
    if start == end:
        text = range_text([start])
        order = Message("schedule.range_order", start=text, end=text)
        raise ScheduleError(order, Message("option.empty_range", time=text))
    return [start, end]


def read_hours(value: object) -> list[int]:
    """A range that may cross midnight."""
    start, end = _time_or_range(value)
    if start == end:
        raise refusal("needs_range")
    return [start, end]


def read_hours_in_a_day(value: object) -> list[int]:
    start, end = _ends(value)
    if end is None:
        raise refusal("needs_range")
    TimeRange(clock_time(start), clock_time(end))  # Refuses ends that are out of order.
    return [start, end]


def daily_text(bounds: list[int]) -> str:
    return ", ".join(map(range_text, parts_of(bounds)))


def range_text(bounds: Sequence[int]) -> str:
    return "..".join(f"{clock_time(minute):%H:%M}" for minute in dict.fromkeys(bounds))


def _ends(value: object) -> tuple[int, int | None]:
    if isinstance(value, str):
        return _ends_of_text(value)
    if isinstance(value, TimeRange):
        return _span(value.start, value.end)
    if isinstance(value, list | tuple) and len(value) == 2:
        return _span(*value)
    return read_clock(value), None


@lru_cache(maxsize=4096)
def _ends_of_text(text: str) -> tuple[int, int | None]:
    if about := _ABOUT.match(text):
        return _around(_clock(text[about.end() :]).minute)
    parts = _SEPARATOR.split(" ".join(text.lower().split()), maxsplit=2)
    if len(parts) > 2:
        raise refusal("not_time")
    return _span(*parts) if len(parts) == 2 else (read_clock(text), None)


def _around(minute: int) -> tuple[int, int]:
    if minute == MINUTES_A_DAY:
        raise refusal("starts_at_24")
    return max(minute - _ABOUT_MINUTES, 0), min(minute + _ABOUT_MINUTES, MINUTES_A_DAY - 1)


def _span(first: object, last: object) -> tuple[int, int]:
    start, end = _clock(first), _clock(last)
    if start.minute == MINUTES_A_DAY:
        raise refusal("starts_at_24")
    if _is_ambiguous(start, end):
        raise refusal("ambiguous_hour")
    # Both ends are included, so 24:00 would otherwise take a minute of the next day.
    return start.minute, min(end.minute, MINUTES_A_DAY - 1)


def _is_ambiguous(start: _ParsedTime, end: _ParsedTime) -> bool:
    if not end.certain and (start.has_meridiem or not end.has_minutes):
        return True  # 9am..5:00, 9..5
    ends_next_morning = end.minute < min(start.minute, 10 * 60)
    if not end.certain and ends_next_morning and start.minute < _NOON + 60:
        return True  # 9:00..5:00, where 05:00 or 17:00 would be clear
    if start.certain or (start.has_minutes and not end.has_meridiem):
        return False
    if not end.has_meridiem and start.minute < end.minute:
        return False  # 9..17
    start_if_pm = start.minute % _NOON + _NOON
    return not start.minute < end.minute <= start_if_pm  # 1..5pm is ambiguous; 9..5pm is not


def _clock(value: object) -> _ParsedTime:
    if isinstance(value, time):
        if value.tzinfo:
            raise refusal("time_with_zone")
        if value.second or value.microsecond:
            raise refusal("whole_minutes")
        return _ParsedTime(minute_of(value), certain=True)
    return _clock_of_text(value if isinstance(value, str) else "")


@lru_cache(maxsize=2048)
def _clock_of_text(text: str) -> _ParsedTime:
    text = " ".join(text.lower().split())
    match = _CLOCK.fullmatch(_WORDS.get(text, text))
    if not match:
        raise refusal("not_time")
    hour, minute, second = (int(part or 0) for part in match.groups()[:3])
    meridiem = match[4]
    if minute > 59 or hour * 60 + minute > MINUTES_A_DAY or (meridiem and not 1 <= hour <= 12):
        raise refusal("no_such_time")
    if second:
        raise refusal("whole_minutes")
    certain = bool(meridiem) or hour > 12 or match[1].startswith("0")
    if meridiem:
        hour = hour % 12 + (12 if meridiem == "p" else 0)
    return _ParsedTime(hour * 60 + minute, certain, bool(meridiem), bool(match[2]))
