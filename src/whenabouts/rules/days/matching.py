"""The next day that a rule names, found from its period and never by a walk from the anchor."""

from collections.abc import Callable, Sequence
from datetime import date
from itertools import islice

from whenabouts.rules.days.periods import (
    LAST_DAY,
    MONTHS_IN,
    aligned,
    days_in,
    period_of,
)
from whenabouts.rules.days.rule import InPeriod, Place, Weekly
from whenabouts.rules.week_tables import weekday_of

IsWorking = Callable[[int], bool]

# Dates and weekdays meet again in the same way after 28 years.
SEARCH_DAYS = 28 * 366


def nearest_working(day: int, step: int, is_working: IsWorking) -> int | None:
    """`day` itself, or the first working day after it; with a `step` of -1, before it."""
    for candidate in range(day, min(max(day + step * SEARCH_DAYS, 0), LAST_DAY), step):
        if is_working(candidate):
            return candidate
    return None


def next_weekly(rule: Weekly, day: int, anchor: int) -> int:
    weekdays = rule.weekdays or (weekday_of(anchor),)
    if rule.every == 1:
        return _next_weekday(weekdays, day)
    first = _next_weekday(weekdays, anchor)
    day = _next_weekday(weekdays, max(day, first))
    week = aligned(period_of(day, "week"), period_of(first, "week"), rule.every)
    return _next_weekday(weekdays, max(day, days_in(week, "week").start))


def _next_weekday(weekdays: Sequence[int], day: int) -> int:
    today = weekday_of(day)
    for weekday in weekdays:
        if weekday >= today:
            return day + weekday - today
    return day + 7 + weekdays[0] - today


def next_in_period(rule: InPeriod, day: int, anchor: int, is_working: IsWorking) -> int | None:
    if not rule.places:
        return _next_anniversary(rule, day, anchor)
    index = period_of(day, rule.period)
    if rule.every > 1:
        first = _search(rule, period_of(anchor, rule.period), 1, anchor, is_working)
        if first is None or day <= first:
            return first
        index = aligned(index, period_of(first, rule.period), rule.every)
    return _search(rule, index, rule.every, day, is_working)


def _next_anniversary(rule: InPeriod, day: int, anchor: int) -> int | None:
    """`every 3 months` keeps the anchor's day of the month."""
    months, number = rule.every * MONTHS_IN[rule.period], date.fromordinal(anchor).day
    month = aligned(period_of(day, "month"), period_of(anchor, "month"), months)
    for index in (month, month + months):
        if index < period_of(LAST_DAY, "month"):
            found = days_in(index, "month")[:number][-1]
            if found >= day:
                return found
    return None


def _search(rule: InPeriod, index: int, step: int, day: int, is_working: IsWorking) -> int | None:
    searched = 0
    for each in range(index, period_of(LAST_DAY, rule.period), step):
        days = days_in(each, rule.period)
        found = [_day_at(place, days, is_working) for place in rule.places]
        if ahead := [match for match in found if match and match >= day]:
            return min(ahead)
        searched += len(days)
        if searched > SEARCH_DAYS:
            break
    return None


def _day_at(place: Place, days: range, is_working: IsWorking) -> int | None:
    """A date that the period lacks is its last day. A fifth Friday that it lacks is no day."""
    if place.month:
        days = days_in(period_of(days.start, "month") + place.month - 1, "month")
    if place.weekday is not None:
        days = days[(place.weekday - weekday_of(days.start)) % 7 :: 7]
    if place.number < 0:
        days = days[::-1]
    count = abs(place.number)
    if place.working:
        return next(islice(filter(is_working, days), count - 1, None), None)
    if place.weekday is not None and count > len(days):
        return None
    return days[:count][-1]
