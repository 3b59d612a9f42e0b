"""Which days an expression fires on.

There are only fourteen kinds of year: leap or not, starting on one of seven weekdays. A set of
days is an int with a bit for each day of each kind. So fields combine with `&` and `|`, and an
expression that can never fire comes out as zero, with no search.
"""

from collections.abc import Iterator
from datetime import MAXYEAR, date
from functools import cache

from whenabouts.rules.cron.terms import DAYS, MONTHS, FieldSpec, SpecialDay, SpecialDayKind

_YEAR_BITS = 366
_EVERY_SEVENTH_DAY = 0b1_0000001_0000001_0000001_0000001
_SUNDAY, _SATURDAY = 0, 6


def next_day(days: int, day: int) -> int:
    """The first ordinal in the set from `day` on; past `date.max` when there is none."""
    year = date.fromordinal(day).year
    while year < MAXYEAR:
        shift, end = _year_layout(year)
        ahead = days >> (day + shift) & ((1 << (end - day)) - 1)
        if ahead:
            lowest_bit = ahead & -ahead
            return day + lowest_bit.bit_length() - 1
        year, day = year + 1, end
    return date.max.toordinal() + 1


@cache
def _year_layout(year: int) -> tuple[int, int]:
    """What to add to an ordinal of this year to get its bit, and the next year's first ordinal."""
    start, end = date(year, 1, 1).toordinal(), date(year + 1, 1, 1).toordinal()
    return _first_bit(end - start == 366, start % 7) - start, end


@cache
def days_of_value(spec: FieldSpec, value: int) -> int:
    """The days with this date, month or weekday."""
    days = 0
    for bit, month, length, first_weekday in _months():
        if spec is MONTHS:
            pattern = -1 if month == value else 0  # -1 has every bit set
        elif spec is DAYS:
            pattern = 1 << (value - 1)
        else:
            pattern = _EVERY_SEVENTH_DAY << (value - first_weekday) % 7
        days |= (pattern & ((1 << length) - 1)) << bit
    return days


@cache
def special_days(special: SpecialDay) -> int:
    days = 0
    for bit, _, length, first_weekday in _months():
        day = _special_date(special, length, first_weekday)
        if 1 <= day <= length:
            days |= 1 << (bit + day - 1)
    return days


def _special_date(special: SpecialDay, length: int, first_weekday: int) -> int:
    """A date outside the month means that this month has no such day."""
    first_such_weekday = 1 + (special.number - first_weekday) % 7
    match special.kind:
        case SpecialDayKind.LAST:
            return length - special.number
        case SpecialDayKind.LAST_WEEKDAY:
            return _nearest_weekday(length, length, first_weekday)
        case SpecialDayKind.NEAREST_WEEKDAY:
            return _nearest_weekday(special.number, length, first_weekday)
        case SpecialDayKind.LAST_OF:
            return length - (length - first_such_weekday) % 7
        case SpecialDayKind.NTH_OF:
            return first_such_weekday + 7 * (special.nth - 1)


def _nearest_weekday(day: int, length: int, first_weekday: int) -> int:
    """The nearest of Monday to Friday that is in the same month."""
    weekday = (first_weekday + day - 1) % 7
    if weekday == _SATURDAY and day <= length:
        return day - 1 if day > 1 else day + 2
    if weekday == _SUNDAY and day <= length:
        return day + 1 if day < length else day - 2
    return day


def _first_bit(leap: bool, first_weekday: int) -> int:
    return (7 * leap + first_weekday) * _YEAR_BITS


def _months() -> Iterator[tuple[int, int, int, int]]:
    """The first bit, number, length and first weekday of each month in each kind of year."""
    for leap in (False, True):
        lengths = (31, 28 + leap, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
        for new_year in range(7):
            bit, weekday = _first_bit(leap, new_year), new_year
            for month, length in enumerate(lengths, 1):
                yield bit, month, length, weekday
                bit, weekday = bit + length, (weekday + length) % 7


EVERY_DAY = sum(((1 << length) - 1) << bit for bit, _, length, _ in _months())
