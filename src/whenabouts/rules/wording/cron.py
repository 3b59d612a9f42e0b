"""A cron expression in words: its times of day, then its days."""

from itertools import pairwise, product
from typing import NamedTuple

from whenabouts.messages import Message
from whenabouts.rules.cron.fields import Field, values_of
from whenabouts.rules.cron.parse import Fields, either_day
from whenabouts.rules.cron.terms import SpecialDay, SpecialDayKind, ValueRange
from whenabouts.rules.wording.phrases import (
    Words,
    clock,
    every,
    runs,
    spaced,
    with_and,
    with_commas,
)

_FEW_TIMES = 4
_MAX_TIMES = 12
_MAX_SPANS = 3
_MAX_LISTED = 4


class _TimesText(NamedTuple):
    words: Words
    is_time_of_day: bool = False
    """Whether "every day" may follow the words."""


def describe_times(fields: Fields) -> _TimesText:
    second, minute, hour = fields[:3]
    if not (second.hashed or minute.hashed or hour.hashed):
        return _fixed_times(second, minute, hour)
    on_the_minute = not second.hashed and values_of(second) == [0]
    times = _seeded_times(minute, hour) if on_the_minute else None
    return times or _field_by_field(second, minute, hour)


def _fixed_times(second: Field, minute: Field, hour: Field) -> _TimesText:
    seconds, minutes, hours = values_of(second), values_of(minute), values_of(hour)
    if len(seconds) * len(minutes) * len(hours) <= _FEW_TIMES and not _period(hour, hours, 3):
        return _listed_times(hours, minutes, seconds)
    if _matches_all(minute) and seconds != [0]:
        step = _period(second, seconds)
        rate = every(step, "s") if step else _at_seconds(every(1, "m"), second)
        return _TimesText(_within_hours(rate, hours, minutes, seconds))
    words = _repeating(minute, hour)
    if not words and len(seconds) * len(minutes) * len(hours) <= _MAX_TIMES:
        return _listed_times(hours, minutes, seconds)
    words = words or _within_hours(_hourly_at(1, minute), hours, minutes, [0])
    return _TimesText(words if seconds == [0] else _at_seconds(words, second))


def _listed_times(hours: list[int], minutes: list[int], seconds: list[int]) -> _TimesText:
    times = [_time(*parts) for parts in product(hours, minutes, seconds)]
    return _TimesText(Message("words.at", times=with_and(times)), is_time_of_day=True)


def _at_seconds(rate: Words, second: Field) -> Message:
    return Message("words.at_seconds", rate=rate, seconds=_as_numbers(second))


def _repeating(minute: Field, hour: Field) -> Words | None:
    """The times as a rate and its limits, if they are regular enough to have one."""
    minutes, hours = values_of(minute), values_of(hour)
    if len(minutes) <= _MAX_LISTED and len(hours) < 24 and (step := _period(hour, hours, 3)):
        return _hourly_at(step, minute)
    if step := _period(minute, minutes):
        return _within_hours(every(step, "m"), hours, minutes, [0])
    step = _common_step(minutes)
    if step and len(minutes) > _MAX_LISTED and len(hours) == 24:
        rate = every(step, "m")
        return Message("words.rate_in_hour", rate=rate, first=minutes[0], last=minutes[-1])
    if hour_step := _period(hour, hours, 3):
        return _hourly_at(hour_step, minute)
    if step and step * len(minutes) == 60 and len(_hour_spans(hours)) < len(hours):
        return _within_hours(every(step, "m"), hours, minutes, [0])
    if step and len(minutes) > 2 and len(hours) <= _MAX_SPANS:
        return _from_to(every(step, "m"), [(h, h) for h in hours], minutes, [0])
    if len(minutes) > 1:
        return None
    if hour_step := _common_step(hours):
        return _from_to(every(hour_step, "h"), [(hours[0], hours[-1])], minutes, [0])
    if all(first != last for first, last in _hour_spans(hours)):
        return _within_hours(every(1, "h"), hours, minutes, [0])
    return None


def _hourly_at(step: int, minute: Field) -> Words:
    minutes = values_of(minute)
    if minutes == [0]:
        return every(step, "h")
    past = Message("words.at_minutes", minutes=_as_numbers(minute, "minute"), count=minutes[-1])
    return spaced([every(step, "h"), past])


def _period(field: Field, values: list[int], least: int = 1) -> int | None:
    """The step, if the values go evenly round the whole field from zero, `least` times or more."""
    step = _common_step(values)
    even = step and values[0] == 0 and step * len(values) == field.spec.size
    return step if even and len(values) >= least else None


def _within_hours(rate: Words, hours: list[int], minutes: list[int], seconds: list[int]) -> Words:
    return rate if len(hours) == 24 else _from_to(rate, _hour_spans(hours), minutes, seconds)


def _hour_spans(hours: list[int]) -> list[tuple[int, int]]:
    """The first and last of each unbroken run of hours. One may cross midnight, as 22-2 does."""
    starts = [hour for hour in hours if (hour - 1) % 24 not in hours]
    ends = [hour for hour in hours if (hour + 1) % 24 not in hours]
    return [(start, next((end for end in ends if end >= start), ends[0])) for start in starts]


def _from_to(
    rate: Words, spans: list[tuple[int, int]], minutes: list[int], seconds: list[int]
) -> Words:
    if len(spans) > _MAX_SPANS and all(first == last for first, last in spans):
        starts = with_and([clock(first * 60) for first, _ in spans])
        return Message("words.rate_in_hours", rate=rate, starts=starts)
    parts: list[Words] = []
    singles: list[Words] = []
    for first, last in spans:
        start, end = _time(first, minutes[0], seconds[0]), _time(last, minutes[-1], seconds[-1])
        if start == end:
            singles.append(start)
        else:
            parts.append(Message("words.time_span", first=start, last=end))
    if singles:
        parts.append(Message("words.at", times=with_and(singles)))
    return spaced([rate, with_and(parts)])


def _time(hour: int, minute: int, second: int) -> str:
    return clock(hour * 60 + minute) + (f":{second:02}" if second else "")


def _seeded_times(minute: Field, hour: Field) -> _TimesText | None:
    if len(minute.ranges) > 1:
        return None
    if not minute.hashed:
        return _seeded_hour(values_of(minute), *hour.hashed) if len(hour.ranges) == 1 else None
    (minutes,) = minute.hashed
    whole_hour = (minutes.first, minutes.last) == (0, 59)
    if whole_hour and (rate := _seeded_rate(minutes.step, hour)):
        return _TimesText(Message("words.seeded_offset", rate=rate))
    if len(hour.ranges) > 1:
        return None
    (hours,) = hour.ranges
    if minutes.step or hours.step or minutes.first > minutes.last:
        return None
    if hours.first != hours.last and not (hours.hashed and whole_hour):
        return None
    start, end = hours.first * 60 + minutes.first, hours.last * 60 + minutes.last
    if (start, end) == (0, 24 * 60 - 1):
        return _TimesText(Message("words.seeded_time"), is_time_of_day=True)
    words = Message("words.seeded_time_between", start=clock(start), end=clock(end))
    return _TimesText(words, is_time_of_day=True)


def _seeded_rate(minute_step: int | None, hour: Field) -> Words | None:
    """How often `H` or `H/15` in the minute field fires in these hours."""
    if hour.hashed:
        first, last, step = hour.hashed[0].first, hour.hashed[0].last, hour.hashed[0].step
        all_day = len(hour.ranges) == 1 and (first, last) == (0, 23) and not minute_step
        return every(step, "h") if all_day and step and 24 % step == 0 else None
    hours = values_of(hour)
    if minute_step:
        rate = every(minute_step, "m")
        return _within_hours(rate, hours, [0, 59], [0]) if 60 % minute_step == 0 else None
    if period := _period(hour, hours):
        return every(period, "h")
    return _within_hours(every(1, "h"), hours, [0, 59], [0]) if len(hours) > 1 else None


def _seeded_hour(minutes: list[int], hours: ValueRange) -> _TimesText | None:
    if len(minutes) > 1 or hours.step:
        return None
    words = Message("words.seeded_hour", minute=minutes[0], first=hours.first, last=hours.last)
    return _TimesText(words, is_time_of_day=True)


def _field_by_field(second: Field, minute: Field, hour: Field) -> _TimesText:
    on_the_minute = not second.hashed and values_of(second) == [0]
    parts = [] if on_the_minute else [_one_field(second, "s")]
    return _TimesText(with_commas([*parts, _one_field(minute, "m"), _one_field(hour, "h")]))


def _one_field(field: Field, unit: str) -> Message:
    if _matches_all(field):
        return every(1, unit)
    return Message(f"words.field_{unit}", values=_as_numbers(field))


def describe_days(fields: Fields) -> Words | None:
    """None when the expression fires on every day."""
    day, month, weekday = fields[3:]
    if _matches_all(weekday) and weekday.starred and _single(day) and _single(month):
        name = Message(f"words.month_from_{_single(month)}")
        return Message("words.on_date", day=_single(day), month=name)
    days, months = _days(day, weekday), _months(month)
    return spaced([days or Message("words.each_d"), months]) if months else days


def _single(field: Field) -> int | None:
    values = values_of(field)
    return values[0] if len(field.ranges) == len(values) == 1 and not field.specials else None


def _days(day: Field, weekday: Field) -> Words | None:
    if either_day(day, weekday):
        if _matches_all(day) or _matches_all(weekday):
            return None
        return Message("words.either_day", dates=_dates(day), weekdays=_weekdays(weekday))
    if _matches_all(day):
        return None if _matches_all(weekday) else _weekdays(weekday)
    if _matches_all(weekday):
        return _dates(day)
    return Message("words.both_days", dates=_dates(day), weekdays=_weekdays(weekday))


def _dates(field: Field) -> Words:
    values, hashed = values_of(field), field.hashed
    parts: list[Words] = []
    if len(values) == 1 and not hashed:
        parts.append(Message("words.on_day", day=values[0]))
    elif not values and len(hashed) == 1 and not hashed[0].step:
        parts.append(Message("words.on_seeded_day", first=hashed[0].first, last=hashed[0].last))
    elif len(runs(values)) == 1 and not hashed:
        parts.append(Message("words.on_day_range", first=values[0], last=values[-1]))
    elif values or hashed:
        parts.append(Message("words.on_days", days=_as_numbers(field, "day")))
    return with_and(parts + [_special(day) for day in field.specials])


def _weekdays(field: Field) -> Words:
    # Sunday counts as 7 here, so that the week reads from Monday.
    parts = named_values("weekday", {value or 7 for value in values_of(field)}, 7)
    return with_and(
        parts + _seeded_names(field, "weekday") + [_special(day) for day in field.specials]
    )


def _months(field: Field) -> Words | None:
    if _matches_all(field):
        return None
    return with_and(
        named_values("month", set(values_of(field)), 12) + _seeded_names(field, "month")
    )


def named_values(unit: str, values: set[int], size: int) -> list[Words]:
    """`on Mondays and Fridays`, `from March to June`. Each use has its own grammatical case."""
    parts: list[Words] = []
    singles: list[Words] = []
    for first, last in _wrapping_runs(values, size):
        if first == last:
            singles.append(Message(f"words.{unit}_at_{first}"))
        else:
            start, end = Message(f"words.{unit}_from_{first}"), Message(f"words.{unit}_to_{last}")
            parts.append(Message(f"words.{unit}_range", first=start, last=end))
    return [*parts, Message(f"words.{unit}_list", names=with_and(singles))] if singles else parts


def _wrapping_runs(values: set[int], size: int) -> list[tuple[int, int]]:
    """As `runs`, for values from 1 to `size`, where a run may wrap: November to February."""
    start = min(set(range(1, size + 1)) - values, default=1) if size in values else 1
    unwrapped = sorted(value + size if value < start else value for value in values)
    return [((first - 1) % size + 1, (last - 1) % size + 1) for first, last in runs(unwrapped)]


def _seeded_names(field: Field, unit: str) -> list[Words]:
    parts: list[Words] = []
    for span in field.hashed:
        if not span.step and len(span.choices(field.spec)) == field.spec.size:
            parts.append(Message(f"words.{unit}_seeded"))
        else:
            first, last = (Message(f"words.{unit}_short_{end or 7}") for end in span[:2])
            parts.append(Message(f"words.{unit}_among", choice=_seeded_range(span, first, last)))
    return parts


def _special(day: SpecialDay) -> Message:
    match day.kind:
        case SpecialDayKind.LAST if day.number:
            return Message("words.before_last_day", count=day.number)
        case SpecialDayKind.LAST:
            return Message("words.last_day")
        case SpecialDayKind.LAST_WEEKDAY:
            return Message("words.last_weekday")
        case SpecialDayKind.NEAREST_WEEKDAY:
            return Message("words.nearest_weekday", day=day.number)
        case SpecialDayKind.LAST_OF:
            return Message(f"words.weekday_last_{day.number or 7}")
        case SpecialDayKind.NTH_OF:
            nth = Message(f"words.nth_{day.nth}")
            return Message(f"words.weekday_nth_{day.number or 7}", nth=nth)


def _matches_all(field: Field) -> bool:
    return len(values_of(field)) == field.spec.size


def _common_step(values: list[int]) -> int | None:
    """The distance between neighbours, if it is always the same."""
    steps = {later - earlier for earlier, later in pairwise(values)}
    return steps.pop() if len(steps) == 1 else None


def _as_numbers(field: Field, kind: str = "plain") -> Words:
    """`1–5 and 30`, `1, 3, …, 31`, `a seeded one of 0–7`. A language marks each `kind` its way."""

    def show(number: int) -> Message:
        return Message(f"words.number_{kind}", number=number)

    values = values_of(field)
    parts: list[Words]
    if len(values) > _MAX_LISTED and _common_step(values) not in (None, 1):
        parts = [with_commas([show(values[0]), show(values[1]), "…", show(values[-1])])]
    else:
        parts = [
            show(a) if a == b else Message("words.number_range", first=show(a), last=show(b))
            for a, b in runs(values)
        ]
    return with_and(parts + [_seeded_range(span, span.first, span.last) for span in field.hashed])


def _seeded_range(span: ValueRange, first: Words | int, last: Words | int) -> Message:
    if span.step:
        return Message("words.seeded_steps", step=span.step, first=first, last=last)
    return Message("words.seeded_one", first=first, last=last)
