"""`on_days` and `roll`, checked against each other and the calendar."""

import json
from collections.abc import Callable
from datetime import UTC, date, datetime
from functools import lru_cache
from itertools import chain, takewhile
from typing import Any

from whenabouts.calendars.verdicts import Verdicts, as_table
from whenabouts.messages import Message
from whenabouts.options.reachability import zone_of
from whenabouts.options.validate import Validator
from whenabouts.rules.cadences.base import Origin
from whenabouts.rules.days.chosen import ChosenDays, counts_from_anchor
from whenabouts.rules.days.matching import SEARCH_DAYS
from whenabouts.rules.days.parse import parse_day_rule
from whenabouts.rules.days.periods import LAST_DAY, days_in, period_of
from whenabouts.rules.days.rule import Drawn, Recurrence
from whenabouts.rules.instants import day_of, read_moment
from whenabouts.rules.week_tables import entry_for, weekday_of

# The year has 29 February, and the date is one that every month has.
_ANY_START = date(2000, 1, 1)


def check_day_rule(validator: Validator, schedule: dict[str, Any]) -> None:
    if "on_days" not in schedule:
        if "roll" in schedule and not {"on_days", "when"} & {*validator.invalid}:
            validator.refuse("roll", Message("days.roll_needs_days"))
        return
    start = None
    if "not_before" in schedule:
        zone = zone_of(schedule)
        start = date.fromordinal(day_of(read_moment(schedule["not_before"], zone), zone))
    calendar = json.dumps(schedule["calendar"]) if "calendar" in schedule else None
    today = datetime.now(UTC).date()
    hours = schedule.get("daily") or schedule.get("checkin")
    weekdays = tuple(day for day in range(7) if not hours or entry_for(hours, day, True))
    text, roll = schedule["on_days"], schedule.get("roll")
    if problem := _problem(text, roll, calendar, weekdays, start, today):
        validator.refuse("on_days", problem)


@lru_cache(maxsize=1024)
def _problem(
    text: str,
    roll: str | None,
    calendar: str | None,
    weekdays: tuple[int, ...],
    start: date | None,
    today: date,
) -> Message | None:
    """What can change or pass is left out, so that a file once accepted stays so."""
    verdicts = None
    if calendar:
        table = as_table(json.loads(calendar))
        lasting = {key: value for key, value in table.items() if key not in ("ics", "on_unknown")}
        verdicts = Verdicts(lasting, log_problems=False)
    rule = parse_day_rule(text)
    if isinstance(rule, Recurrence) and start is None:
        # INTERVAL, COUNT and UNTIL depend on the day on which the job is stored.
        parts = text.split(";")
        text = ";".join(p for p in parts if not p.startswith(("INTERVAL", "COUNT", "UNTIL")))
    values = {"on_days": text, "roll": roll, "not_before": str(start or _ANY_START)}
    days = ChosenDays(values, UTC, verdicts)
    first = min((start or today).toordinal(), LAST_DAY - SEARCH_DAYS)

    def has_slot(day: int) -> bool:
        return weekday_of(day) in weekdays and (verdicts is None or days.is_working(day))

    if isinstance(rule, Drawn):
        return _too_many(rule, has_slot, first)
    named = days.each_from(first, Origin(b"", 0))
    if (day := next(named, None)) is None:
        return Message("days.never" if isinstance(rule, Recurrence) else "days.never_working")
    if verdicts is None or (start is None and counts_from_anchor(rule)):
        return None
    searched = takewhile(lambda later: later < day + SEARCH_DAYS, chain([day], named))
    return None if any(map(days.is_working, searched)) else Message("days.never_working")


def _too_many(rule: Drawn, has_slot: Callable[[int], bool], first: int) -> Message | None:
    most = 0
    for index in range(period_of(first, rule.period), period_of(first + SEARCH_DAYS, rule.period)):
        most = max(most, sum(map(has_slot, days_in(index, rule.period))))
        if most >= rule.count:
            return None
    return Message("days.too_many_working", count=rule.count, most=most)
