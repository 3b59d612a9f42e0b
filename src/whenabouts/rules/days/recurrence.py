"""The next day of an RRULE.

dateutil walks from a rule's start, and to the year 9999 if nothing matches. So it is asked for
one year at a time, and INTERVAL, BYSETPOS and COUNT are applied to its answer.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from datetime import MAXYEAR, date, datetime
from functools import lru_cache
from itertools import groupby, islice

from whenabouts.rules.days.periods import LAST_DAY, aligned, days_in, period_of
from whenabouts.rules.days.rule import Recurrence
from whenabouts.rules.week_tables import weekday_of

_YEARS_SEARCHED = 100
_EVERY_MONTH = tuple(range(1, 13))


@lru_cache(maxsize=4096)
def next_recurring(rule: Recurrence, day: int, anchor: int) -> int | None:
    """UNTIL is left to the caller, since it may need the zone and the time of day."""
    found = next(_days_from(rule, max(day, anchor), anchor), None)
    if found and rule.count and found > _last_counted(rule, anchor):
        return None
    return found


@lru_cache(maxsize=4096)
def _last_counted(rule: Recurrence, anchor: int) -> int:
    return max(islice(_days_from(rule, anchor, anchor), rule.count))


def _days_from(rule: Recurrence, day: int, anchor: int) -> Iterator[int]:
    filled, first = _filled(rule, anchor), _index(rule, anchor)
    empty_years = 0
    while empty_years < _YEARS_SEARCHED:
        index = aligned(_index(rule, day), first, rule.every)
        if index >= _index(rule, LAST_DAY):
            return
        if rule.frequency == "day":
            day = index
        else:
            day = max(day, days_in(index, rule.frequency, rule.week_start).start)
        year = date.fromordinal(day).year
        days = _at_positions(filled, year) if rule.positions else _expanded(filled, year)
        empty_years += 1
        for found in days[bisect_left(days, day) :]:
            if (_index(rule, found) - first) % rule.every == 0:
                empty_years = 0
                yield found
        day = days_in(year, "year").stop


def _index(rule: Recurrence, day: int) -> int:
    return day if rule.frequency == "day" else period_of(day, rule.frequency, rule.week_start)


def _filled(rule: Recurrence, anchor: int) -> Recurrence:
    """What a rule does not say about its days, it takes from its start."""
    if rule.week_numbers or rule.year_days or rule.month_days or rule.weekdays:
        return rule
    start = date.fromordinal(anchor)
    if rule.frequency == "day":
        return replace(rule, weekdays=tuple((weekday, 0) for weekday in range(7)))
    if rule.frequency == "week":
        return replace(rule, weekdays=((weekday_of(anchor), 0),))
    if rule.frequency == "month":
        return replace(rule, month_days=(start.day,))
    return replace(rule, month_days=(start.day,), months=rule.months or (start.month,))


@lru_cache(maxsize=512)
def _at_positions(rule: Recurrence, year: int) -> tuple[int, ...]:
    days = _expanded(rule, year)
    if rule.frequency == "week":
        # A week may reach into the year before or after.
        days = _expanded(rule, max(year - 1, 1))[-7:] + days + _expanded(rule, year + 1)[:7]
    found: set[int] = set()
    for _, group in groupby(days, lambda day: _index(rule, day)):
        period = list(group)
        found.update(
            period[position - 1 if position > 0 else position]
            for position in rule.positions
            if abs(position) <= len(period)
        )
    return tuple(sorted(day for day in found if day in days_in(year, "year")))


@lru_cache(maxsize=512)
def _expanded(rule: Recurrence, year: int) -> tuple[int, ...]:
    from dateutil import rrule  # type: ignore[import-untyped,unused-ignore]

    # With BYMONTH, a yearly rule counts `-1FR` within each month, as a monthly one does.
    months = rule.months or (_EVERY_MONTH if rule.frequency == "month" else None)
    days = rrule.rrule(
        rrule.YEARLY,
        datetime(year, 1, 1),
        interval=MAXYEAR,
        wkst=rule.week_start,
        bymonth=months,
        byweekno=rule.week_numbers or None,
        byyearday=rule.year_days or None,
        bymonthday=rule.month_days or None,
        byweekday=[rrule.weekday(day, number or None) for day, number in rule.weekdays] or None,
    )
    return tuple(day.toordinal() for day in days)
