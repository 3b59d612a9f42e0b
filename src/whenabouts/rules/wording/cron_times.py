"""The second, minute and hour fields in words."""

from itertools import product
from typing import NamedTuple

from whenabouts.messages import Message
from whenabouts.rules.cron.fields import Field, values_of
from whenabouts.rules.cron.parse import Fields
from whenabouts.rules.cron.terms import Span
from whenabouts.rules.wording.cron_values import hashed_spans, listed, matches_all, stride
from whenabouts.rules.wording.phrases import Words, clock, every, spaced, with_and, with_commas

_MAX_TIMES = 4


class Times(NamedTuple):
    words: Words
    is_time_of_day: bool = False
    """Whether "every day" may follow the words."""


def describe_times(fields: Fields) -> Times:
    second, minute, hour = fields[:3]
    if not (second.hashed or minute.hashed or hour.hashed):
        times = _plain(second, minute, hour)
    elif not second.hashed and values_of(second) == [0]:
        times = _seeded(minute, hour)
    else:
        times = None
    return times or _field_by_field(second, minute, hour)


def _plain(second: Field, minute: Field, hour: Field) -> Times | None:
    seconds, minutes, hours = values_of(second), values_of(minute), values_of(hour)
    if len(seconds) * len(minutes) * len(hours) <= _MAX_TIMES and not _period(hour, hours, 3):
        times = [_time(*parts) for parts in product(hours, minutes, seconds)]
        return Times(Message("words.at", times=with_and(times)), is_time_of_day=True)
    if matches_all(minute) and (step := _period(second, seconds)):
        return _within_hours(every(step, "s"), hours, minutes, seconds)
    if seconds != [0]:
        rate = Message("words.at_seconds", rate=every(1, "m"), seconds=listed(second))
        return _within_hours(rate, hours, minutes, seconds) if matches_all(minute) else None
    if step := _period(minute, minutes):
        return _within_hours(every(step, "m"), hours, minutes, seconds)
    if step := _period(hour, hours):
        past = Message("words.at_minutes", minutes=listed(minute, ":{:02}"))
        return Times(every(step, "h") if minutes == [0] else spaced([every(step, "h"), past]))
    if len(minutes) == 1 and (step := stride(hours)):
        return _from_to(every(step, "h"), hours, minutes, seconds)
    return None


def _period(field: Field, values: list[int], least: int = 1) -> int | None:
    """The step, if the values go evenly round the whole field from zero, `least` times or more."""
    step = stride(values)
    even = step and values[0] == 0 and step * len(values) == field.unit.size
    return step if even and len(values) >= least else None


def _within_hours(
    rate: Message, hours: list[int], minutes: list[int], seconds: list[int]
) -> Times | None:
    if len(hours) == 24:
        return Times(rate)
    # A range such as 22-2 starts at the hour that follows the break.
    starts = [index for index, hour in enumerate(hours) if (hour - 1) % 24 not in hours]
    if len(starts) > 1:
        return None
    return _from_to(rate, hours[starts[0] :] + hours[: starts[0]], minutes, seconds)


def _from_to(rate: Message, hours: list[int], minutes: list[int], seconds: list[int]) -> Times:
    first, last = (_time(hours[end], minutes[end], seconds[end]) for end in (0, -1))
    return Times(Message("words.rate_from_to", rate=rate, first=first, last=last))


def _time(hour: int, minute: int, second: int) -> str:
    return clock(hour * 60 + minute) + (f":{second:02}" if second else "")


def _seeded(minute: Field, hour: Field) -> Times | None:
    if len(minute.terms) > 1 or len(hour.terms) > 1:
        return None
    if not minute.hashed:
        return _seeded_hour(values_of(minute), *hashed_spans(hour))
    (minutes,) = hashed_spans(minute)
    whole_hour = (minutes.first, minutes.last) == (0, 59)
    if matches_all(hour) and whole_hour and 60 % (minutes.step or 60) == 0:
        rate = every(minutes.step, "m") if minutes.step else every(1, "h")
        return Times(Message("words.seeded_offset", rate=rate))
    (hours,) = hour.terms
    if not isinstance(hours, Span) or minutes.step or hours.step or minutes.first > minutes.last:
        return None
    if hours.first != hours.last and not (hours.hashed and whole_hour):
        return None
    start, end = hours.first * 60 + minutes.first, hours.last * 60 + minutes.last
    if (start, end) == (0, 24 * 60 - 1):
        return Times(Message("words.seeded_time"), is_time_of_day=True)
    words = Message("words.seeded_time_between", start=clock(start), end=clock(end))
    return Times(words, is_time_of_day=True)


def _seeded_hour(minutes: list[int], hours: Span) -> Times | None:
    if len(minutes) > 1 or hours.step:
        return None
    minute = f":{minutes[0]:02}"
    words = Message("words.seeded_hour", minute=minute, first=hours.first, last=hours.last)
    return Times(words, is_time_of_day=True)


def _field_by_field(second: Field, minute: Field, hour: Field) -> Times:
    on_the_minute = not second.hashed and values_of(second) == [0]
    parts = [] if on_the_minute else [_one_field(second, "s")]
    return Times(with_commas([*parts, _one_field(minute, "m"), _one_field(hour, "h")]))


def _one_field(field: Field, unit: str) -> Message:
    if matches_all(field):
        return every(1, unit)
    return Message(f"words.field_{unit}", values=listed(field))
