"""Weeks, months, quarters and years, numbered in order. A day is a date's ordinal."""

from datetime import UTC, date
from functools import lru_cache

from whenabouts.rules.days.rule import Period
from whenabouts.rules.instants import END_OF_TIME, day_of

LAST_DAY = day_of(END_OF_TIME, UTC)
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}


def period_of(day: int, period: Period, week_start: int = 0) -> int:
    if period == "week":
        return (day - 1 - week_start) // 7
    on = date.fromordinal(day)
    return (on.year * 12 + on.month - 1) // MONTHS_IN[period]


@lru_cache(maxsize=4096)
def days_in(index: int, period: Period, week_start: int = 0) -> range:
    """The days of the period that `period_of` gave this index."""
    if period == "week":
        first = index * 7 + 1 + week_start
        return range(first, first + 7)
    months = MONTHS_IN[period]
    return range(_first_of_month(index * months), _first_of_month((index + 1) * months))


def aligned(index: int, first: int, every: int) -> int:
    """The lowest of `first`, `first + every` and so on that is not below `index`."""
    return first if index <= first else index + (first - index) % every


def _first_of_month(index: int) -> int:
    year, month = divmod(index, 12)
    return date(year, month + 1, 1).toordinal()
