"""A cron expression with one day a month at most, and the `on_days` that says the same."""

from typing import NamedTuple

from whenabouts.rules.cron.fields import Field, values_of
from whenabouts.rules.cron.parse import either_day, read_fields
from whenabouts.rules.cron.terms import MONTHS, WEEKDAYS, SpecialDay, SpecialDayKind

_DAYS_IN_EVERY_MONTH = 28
_PLACES = ("first", "second", "third", "fourth")


class MonthlyDay(NamedTuple):
    phrase: str | None
    """For `on_days`, where a phrase says it exactly."""
    rrule_part: str
    roll: str
    keeps_to_weekdays: bool = False
    """Whether the expression already avoids plain weekends, or names its weekday."""


def on_days_for(text: str) -> tuple[str, MonthlyDay] | None:
    """None for an expression that can fire on several days of a month."""
    dates, months, weekdays = read_fields(text)[3:]
    if either_day(dates, weekdays):
        return None
    if _is_unrestricted(weekdays):
        day = _only_day(dates)
    else:
        day = _only_day(weekdays) if _is_unrestricted(dates) and weekdays.specials else None
    if day is None:
        return None
    # A hashed month has no value here, so the first of its range stands for it.
    chosen = sorted({*values_of(months), *(span.first for span in months.hashed)})
    if len(chosen) == MONTHS.size:
        return day.phrase or f"FREQ=MONTHLY;{day.rrule_part}", day
    return f"FREQ=MONTHLY;BYMONTH={','.join(map(str, chosen))};{day.rrule_part}", day


def _is_unrestricted(field: Field) -> bool:
    return len(values_of(field)) == field.spec.size


def _only_day(field: Field) -> MonthlyDay | None:
    values = values_of(field)
    if len(values) + len(field.specials) + len(field.hashed) != 1:
        return None
    if field.hashed:
        span = field.hashed[0]
        return None if span.step else _date(span.first)
    return _date(values[0]) if values else _special(field.specials[0])


def _date(number: int) -> MonthlyDay:
    suffix = "th" if 11 <= number <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    # Cron passes over a month that lacks the date, where the phrase would take its last day.
    phrase = f"the {number}{suffix} of the month" if number <= _DAYS_IN_EVERY_MONTH else None
    return MonthlyDay(phrase, f"BYMONTHDAY={number}", "next")


def _special(day: SpecialDay) -> MonthlyDay:
    match day.kind:
        case SpecialDayKind.LAST:
            phrase = None if day.number else "last day of the month"
            return MonthlyDay(phrase, f"BYMONTHDAY=-{day.number + 1}", "previous")
        case SpecialDayKind.LAST_WEEKDAY:
            return MonthlyDay("last day of the month", "BYMONTHDAY=-1", "previous", True)
        case SpecialDayKind.NEAREST_WEEKDAY:
            return _date(day.number)._replace(keeps_to_weekdays=True)
        case SpecialDayKind.LAST_OF:
            name = WEEKDAYS.names[day.number]
            phrase = f"last {name.title()} of the month"
            return MonthlyDay(phrase, f"BYDAY=-1{name[:2]}", "previous", True)
        case SpecialDayKind.NTH_OF:
            name = WEEKDAYS.names[day.number]
            in_every_month = day.nth <= len(_PLACES)
            phrase = (
                f"{_PLACES[day.nth - 1]} {name.title()} of the month" if in_every_month else None
            )
            return MonthlyDay(phrase, f"BYDAY={day.nth}{name[:2]}", "next", True)
