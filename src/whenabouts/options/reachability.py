"""Whether a schedule can fire at all, given its calendar and zone."""

import re
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from whenabouts.calendars.ics.file import current_ics
from whenabouts.calendars.values import span_of
from whenabouts.calendars.verdicts import Verdicts, as_table, with_outcome
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.options.parse.moments import is_date
from whenabouts.options.parse.zones import default_zone
from whenabouts.options.validate import Validator
from whenabouts.rules.cron import parse_cron
from whenabouts.rules.feasibility import firing_days, may_work, only_in_clock_gaps
from whenabouts.rules.instants import DAY, day_of, read_moment

# Dates and weekdays meet again in the same way after 28 years.
_CYCLE = timedelta(days=28 * 366)
_WEEK = 7 * DAY
ICS_PAST_LIMITS = ("calendar.ics_explodes", "file.too_large")
_HASHED = re.compile(r"(?<![A-Z])H")


def check_reachable(validator: Validator, schedule: Mapping[str, Any]) -> None:
    if "cron" in schedule and only_in_clock_gaps(
        parse_cron(schedule["cron"]), lambda: _zone(schedule)
    ):
        validator.refuse("cron", Message("calendar.cron_in_gap", zone=str(_zone(schedule))))
    if "calendar" in schedule:
        try:
            _check_calendar(validator, schedule, as_table(schedule["calendar"]))
        except ScheduleError as error:
            validator.refuse("calendar", error)


def refuse_ics_past_limits(calendar: Mapping[str, Any]) -> None:
    """Any other fault of the file is only a warning: it may be in place where the job runs."""
    if "ics" in calendar:
        _, problem = current_ics(calendar["ics"]).year(_today().year)
        if problem and problem.key in ICS_PAST_LIMITS:
            raise ScheduleError(problem)


def _check_calendar(
    validator: Validator, schedule: Mapping[str, Any], table: Mapping[str, Any]
) -> None:
    refuse_ics_past_limits(table)
    today = _today()
    days = _interval_days(schedule) if "every" in schedule else _cron_days(schedule)
    if not _ever_works(table, None, today):
        raise ScheduleError(Message("calendar.no_working_day"))
    if days is not None and not _ever_works(table, days, today):
        validator.refuse(
            "cron" if "cron" in schedule else "every", Message("calendar.cron_on_days_off")
        )
        return
    verdicts = Verdicts(table, log_problems=False)
    once = _date(schedule, "once")
    last = once or _date(schedule, "not_after")
    first = once or _date(schedule, "not_before") or min(today, last or today)
    probed = [min(max(first, today), last or date.max), *([last] if last else [])]
    for problem in _problems(table, probed):
        validator.warn("calendar", with_outcome(problem, table.get("on_unknown") == "skip"))
    if once:
        if not (verdict := verdicts(once)).is_working:
            key = "calendar.once_on_holiday" if verdict.name else "calendar.once_on_day_off"
            validator.warn("once", Message(key, date=str(once), name=verdict.name))
    elif last and first <= last and ("not_before" in schedule or last > today):
        dates = firing_days(days, first, min(last, first + _CYCLE))
        if not any(verdicts(day).is_working for day in dates):
            message = Message("calendar.dates_all_off", first=str(first), last=str(last))
            validator.warn("not_after", message)


def _ever_works(table: Mapping[str, Any], days: int | None, today: date) -> bool:
    """What can change or pass is left out, so that a file once accepted stays so."""
    for first, last in map(span_of, table.get("working", ())):
        if next(firing_days(days, first, last), None):
            return True
    lasting = {key: value for key, value in table.items() if key not in ("ics", "on_unknown")}
    # Only a calendar's own dates can close every day, so its holidays need not be loaded.
    if days is None:
        if "days_off" not in table:
            return True
        lasting.pop("holidays", None)
    # Moved days off never open a week that the calendar gives itself.
    unknown_may_work = "weekdays" not in table
    verdicts = Verdicts(lasting, log_problems=False)
    return may_work(firing_days(days, today, today + _CYCLE), verdicts, unknown_may_work)


def _problems(table: Mapping[str, Any], days: Iterable[date]) -> list[Message]:
    """The first problem of each source, which is asked alone so that no other hides it."""
    found = []
    for keys in (("ics",), ("holidays", "categories")):
        if keys[0] in table:
            source = Verdicts({key: table[key] for key in keys if key in table}, log_problems=False)
            found += [problem for day in days if (problem := source(day).problem)][:1]
    return found


def _cron_days(schedule: Mapping[str, Any]) -> int | None:
    """None for any day: there is no cron, or its days wait for the job's seed."""
    text = schedule.get("cron")
    if text is None or _HASHED.search(" ".join(text.split()[-3:]).replace("@H", "")):
        return None
    return parse_cron(text).days


def _interval_days(schedule: Mapping[str, Any]) -> int | None:
    """Whole weeks from `not_before` keep to its weekday, or to two where clocks change."""
    if schedule["every"] % _WEEK or "not_before" not in schedule:
        return None
    zone = _zone(schedule)
    start = read_moment(schedule["not_before"], zone)
    weekdays = {str(day_of(start + week * _WEEK, zone) % 7) for week in range(53)}
    return parse_cron(f"0 0 * * {','.join(sorted(weekdays))}").days


def _date(schedule: Mapping[str, Any], option: str) -> date | None:
    if (text := schedule.get(option)) is None:
        return None
    if is_date(text):
        return date.fromisoformat(text)
    zone = _zone(schedule)
    return date.fromordinal(day_of(read_moment(text, zone), zone))


def _zone(schedule: Mapping[str, Any]) -> tzinfo:
    try:
        return ZoneInfo(schedule.get("timezone") or default_zone())
    except ScheduleError:
        # Refused where the job is given its zone.
        return UTC


def _today() -> date:
    return datetime.now(UTC).date()
