"""Whether tables by weekday fit the days on which their job runs."""

from collections import Counter
from collections.abc import Mapping
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from itertools import islice
from typing import Any

from whenabouts.calendars.values import span_of, weekday_numbers
from whenabouts.calendars.verdicts import Verdicts, as_table
from whenabouts.messages import Message
from whenabouts.options.parse.week_tables import weekdays_text
from whenabouts.options.validate import Validator
from whenabouts.rules.days import parse_day_rule
from whenabouts.rules.days.rule import (
    MONDAY_TO_FRIDAY,
    EveryWorkingDay,
    InPeriod,
    Recurrence,
    Weekly,
)
from whenabouts.rules.feasibility import firing_days
from whenabouts.rules.week_tables import EVE, entry_for, has_eve, is_table

TABLE_OPTIONS = ("daily", "checkin", "checkout", "session")
_WEEK = frozenset(range(7))
_WEEKS_SAMPLED = 52


def check_tables(validator: Validator, schedule: Mapping[str, Any]) -> None:
    tables = [name for name in TABLE_OPTIONS if is_table(schedule.get(name))]
    if not tables or validator.problems:
        return
    calendar = schedule.get("calendar")
    usual, occasional = _working_weekdays(calendar)
    if "on_days" in schedule:
        chosen = _chosen_weekdays(schedule)
        usual, occasional = usual & chosen, occasional & chosen
    has_holidays = calendar is not None and bool(
        as_table(calendar).keys() & {"holidays", "ics", "days_off"}
    )
    first = "daily" if "daily" in schedule else "checkin"
    starts = {day for day in usual | occasional if entry_for(schedule[first], day, False)}
    starts_on_eves = has_holidays and has_eve(schedule[first])
    if not starts and not starts_on_eves:
        key = "option.table_misses_on_days" if "on_days" in schedule else "option.table_on_days_off"
        if has_eve(schedule[first]) and len(schedule[first]) == 1:
            key = "option.eve_needs_holidays"
        validator.refuse(first, Message(key))
        return
    for name in tables:
        table = schedule[name]
        if has_eve(table) and not has_holidays:
            validator.warn(name, Message("option.eve_needs_holidays"))
        if name == first:
            continue
        missing = {day for day in starts if entry_for(table, day, False) is None}
        if missing & usual:
            key = "option.days_not_covered" if calendar else "option.days_not_covered_no_calendar"
            validator.refuse(name, Message(key, days=weekdays_text(missing & usual)))
        elif starts_on_eves and any(entry_for(table, day, True) is None for day in usual):
            validator.refuse(name, Message("option.days_not_covered", days=EVE))
        elif missing:
            # Only a warning, since such days come and go with the years.
            days = weekdays_text(missing)
            validator.warn(name, Message("option.moved_days_not_covered", days=days))


def _chosen_weekdays(schedule: Mapping[str, Any]) -> frozenset[int]:
    """The weekdays on which `on_days` can fall. The caller applies the calendar."""
    working = _WEEK if "calendar" in schedule else frozenset(MONDAY_TO_FRIDAY)
    if "roll" in schedule:
        return working
    match rule := parse_day_rule(schedule["on_days"]):
        case EveryWorkingDay():
            return working
        case Weekly() if rule.weekdays:
            return frozenset(rule.weekdays)
        case Recurrence() if rule.weekdays:
            return frozenset(weekday for weekday, _ in rule.weekdays)
        case InPeriod() if rule.places:
            weekdays: set[int] = set()
            for place in rule.places:
                if place.weekday is not None:
                    weekdays.add(place.weekday)
                else:
                    weekdays |= working if place.working else _WEEK
            return frozenset(weekdays)
    return _WEEK


def _working_weekdays(calendar: Any) -> tuple[frozenset[int], frozenset[int]]:
    """The weekdays that the calendar itself opens, and those that a country only sometimes does."""
    if calendar is None:
        return _WEEK, frozenset()
    table = as_table(calendar)
    usual, occasional = frozenset(range(5)), frozenset[int]()
    if "weekdays" in table:
        usual = weekday_numbers(table["weekdays"])
    elif "holidays" in table:
        usual, occasional = _week_of(table["holidays"], datetime.now(UTC).date())
    for first, last in map(span_of, table.get("working", ())):
        usual |= {day.weekday() for day in islice(firing_days(None, first, last), 7)}
    return usual, occasional - usual


@lru_cache(maxsize=256)
def _week_of(code: str, today: date) -> tuple[frozenset[int], frozenset[int]]:
    verdicts = Verdicts(code, log_problems=False)
    days = (today + timedelta(days=ahead) for ahead in range(_WEEKS_SAMPLED * 7))
    worked = Counter(day.weekday() for day in days if verdicts(day).is_working)
    usual = frozenset(day for day, count in worked.items() if count > _WEEKS_SAMPLED // 2)
    return usual, frozenset(worked) - usual
