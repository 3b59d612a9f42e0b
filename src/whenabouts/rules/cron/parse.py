"""From the text of an expression to a `Cron`, or to the reason why it is refused."""

import re
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.rules.cron.fields import (
    Field,
    days_of,
    next_value_table,
    possible_days,
    read_field,
    values_of,
)
from whenabouts.rules.cron.firing import Cron
from whenabouts.rules.cron.terms import DAYS, HOURS, MINUTES, MONTHS, SECONDS, WEEKDAYS

_MAX_CHARACTERS = 1000
_EXAMPLE_SEED = b"example"
_SPECS = (SECONDS, MINUTES, HOURS, DAYS, MONTHS, WEEKDAYS)
_NICKNAMES = {
    "@HOURLY": "0 * * * *",
    "@DAILY": "0 0 * * *",
    "@MIDNIGHT": "0 0 * * *",
    "@WEEKLY": "0 0 * * 0",
    "@MONTHLY": "0 0 1 * *",
    "@YEARLY": "0 0 1 1 *",
    "@ANNUALLY": "0 0 1 1 *",
}
_NUMBERED_WEEKDAY = re.compile(r"(?<![#/0-9])[0-9]")


class Fields(NamedTuple):
    second: Field
    minute: Field
    hour: Field
    day: Field
    month: Field
    weekday: Field


def parse_cron(text: str, seed: bytes | None = None) -> Cron:
    """Without a seed, hashed fields take example values."""
    if not isinstance(text, str):
        raise ScheduleError(Message("cron.not_text", type=type(text).__name__))
    example = _build(text, _EXAMPLE_SEED)
    return _build(text, seed) if example.hashed and seed is not None else example


def read_fields(text: str) -> Fields:
    if len(text) > _MAX_CHARACTERS:
        raise ScheduleError(Message("cron.too_long", limit=_MAX_CHARACTERS))
    words = text.upper().split()
    if words and words[0][0] == "@":
        words = _expand_nickname(words)
    if len(words) == 5:
        return Fields._make(map(read_field, _SPECS, ("0", *words)))
    if len(words) == 7:
        raise ScheduleError(Message("cron.seven_fields", value=text.strip()))
    if len(words) != 6:
        raise ScheduleError(Message("cron.field_count", value=text.strip(), found=len(words)))
    try:
        return Fields._make(map(read_field, _SPECS, words))
    except ScheduleError as error:
        # Elsewhere the sixth field is the year, or the command, which shifts all the others.
        raise ScheduleError(Message("cron.in_six_fields", problem=error.reason)) from None


def either_day(day: Field, weekday: Field) -> bool:
    """Whether a match of one of the two is enough."""
    return not (day.starred or weekday.starred)


@lru_cache(maxsize=4096)
def _build(text: str, seed: bytes) -> Cron:
    second, minute, hour, day, month, weekday = read_fields(text)
    hashed_days = day.hashed or month.hashed or weekday.hashed
    if hashed_days and not _fires_with_any_seed(day, month, weekday):
        raise ScheduleError(Message("cron.may_never_fire", value=text.strip()))
    # What is not hashed gets no seed, so that all jobs share its cached form.
    days, day_warnings = _days(day, month, weekday, seed if hashed_days else None)
    return Cron(
        next_value_table(second, seed if second.hashed else None),
        next_value_table(minute, seed if minute.hashed else None),
        next_value_table(hour, seed if hour.hashed else None),
        days,
        minute.starred or hour.starred,
        bool(second.hashed or minute.hashed or hour.hashed or hashed_days),
        second.warnings + minute.warnings + hour.warnings + day_warnings,
    )


@lru_cache(maxsize=256)
def _days(
    day: Field, month: Field, weekday: Field, seed: bytes | None
) -> tuple[int, tuple[Message, ...]]:
    """The days that the three fields give together, and their warnings."""
    dates = days_of(day, seed if day.hashed else None)
    weekdays = days_of(weekday, seed if weekday.hashed else None)
    months = days_of(month, seed if month.hashed else None)
    days = months & (dates | weekdays if either_day(day, weekday) else dates & weekdays)
    if not days:
        raise ScheduleError(
            Message("cron.never_fires", day=day.text, month=month.text, weekday=weekday.text)
        )
    warnings = day.warnings + month.warnings + weekday.warnings
    if day.text == "?" and _NUMBERED_WEEKDAY.search(weekday.text):
        warnings += (_quartz_warning(weekday, seed),)
    return days, warnings


@lru_cache(maxsize=256)
def _fires_with_any_seed(day: Field, month: Field, weekday: Field) -> bool:
    """True when some term of each field meet on a day, whichever values they take."""
    if either_day(day, weekday):
        return True  # every month has every weekday, a fifth one too in some year
    return any(
        all(dates & months & weekdays for dates, months, weekdays in product(*terms))
        for terms in product(possible_days(day), possible_days(month), possible_days(weekday))
    )


def _expand_nickname(words: list[str]) -> list[str]:
    if len(words) == 1 and words[0] in _NICKNAMES:
        return _NICKNAMES[words[0]].split()
    if words[0] == "@REBOOT":
        raise ScheduleError(Message("cron.reboot"))
    if words[0] == "@EVERY":
        raise ScheduleError(Message("cron.at_every"))
    known = [name.lower() for name in _NICKNAMES]
    raise ScheduleError(Message("cron.nickname", value=" ".join(words).lower(), known=known))


def _quartz_warning(weekday: Field, seed: bytes | None) -> Message:
    numbers = sorted({*values_of(weekday, seed), *(day.number for day in weekday.specials)})
    days = [Message(f"cron.weekday_{number}") for number in numbers]
    return Message("cron.quartz_weekday", value=weekday.text, days=days)
