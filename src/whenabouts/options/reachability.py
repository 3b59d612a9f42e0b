"""Whether a calendar leaves a schedule any day to run on."""

from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any

from whenabouts.calendars.ics.file import ics_of
from whenabouts.calendars.values import span_of
from whenabouts.calendars.verdicts import Verdicts, as_table, with_outcome
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.options.parse.moments import is_date
from whenabouts.options.parse.zones import default_zone
from whenabouts.options.validate import Validator
from whenabouts.rules.cadences.base import Cadence, Proposal
from whenabouts.rules.cron.monthly import on_days_for
from whenabouts.rules.feasibility import firing_days, may_work
from whenabouts.rules.instants import day_of, read_moment
from whenabouts.timezones import load_zone

# Dates and weekdays meet again in the same way after 28 years.
_CYCLE = timedelta(days=28 * 366)
ICS_PAST_LIMITS = ("calendar.ics_explodes", "calendar.ics_too_slow", "file.too_large")


def refuse_ics_past_limits(calendar: Mapping[str, Any]) -> None:
    """Any other fault of the file is only a warning: it may be in place where the job runs."""
    if "ics" in calendar:
        _, problem = ics_of(calendar).year(_today().year)
        if problem and problem.key in ICS_PAST_LIMITS:
            raise ScheduleError(problem)


def check_calendar(validator: Validator, cadence: type[Cadence], proposal: Proposal) -> None:
    """Raises `ScheduleError` for a fault of the calendar itself."""
    schedule, table = proposal.values, as_table(proposal.values["calendar"])
    refuse_ics_past_limits(table)
    today = _today()
    days = cadence.possible_days(proposal)
    if not _ever_works(table, None, today):
        raise ScheduleError(Message("calendar.no_working_day"))
    if days is not None and not _ever_works(table, days, today):
        validator.refuse(validator.chosen["schedule"], Message("calendar.cron_on_days_off"))
        return
    if "cron" in schedule:
        _warn_of_lost_months(validator, schedule)
    verdicts = Verdicts(table, log_problems=False)
    once = _date(schedule, cadence.only_time(schedule))
    last = once or _date(schedule, schedule.get("not_after"))
    first = once or _date(schedule, schedule.get("not_before")) or min(today, last or today)
    probed = [min(max(first, today), last or date.max), *([last] if last else [])]
    for problem in _problems(table, probed):
        validator.warn("calendar", with_outcome(problem, table.get("on_unknown") == "skip"))
    for warning in verdicts.ics_warnings(probed[0].year):
        validator.warn("calendar", warning)
    if once:
        if not (verdict := verdicts(once)).is_working:
            key = "calendar.once_on_holiday" if verdict.name else "calendar.once_on_day_off"
            name = verdict.translated_name or verdict.name
            validator.warn("once", Message(key, date=str(once), name=name))
    elif last and first <= last and ("not_before" in schedule or last > today):
        dates = firing_days(days, first, min(last, first + _CYCLE))
        if not any(verdicts(day).is_working for day in dates):
            message = Message("calendar.dates_all_off", first=str(first), last=str(last))
            validator.warn("not_after", message)


def _warn_of_lost_months(validator: Validator, schedule: Mapping[str, Any]) -> None:
    if monthly := on_days_for(schedule["cron"]):
        rule, day = monthly
        if not (day.keeps_to_weekdays and schedule["calendar"] == "weekdays"):
            validator.warn("cron", Message("cron.loses_months", rule=rule, roll=day.roll))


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
    for keys in (("ics", "ics_ignore"), ("holidays", "categories")):
        if keys[0] in table:
            source = Verdicts({key: table[key] for key in keys if key in table}, log_problems=False)
            found += [problem for day in days if (problem := source(day).problem)][:1]
    return found


def _date(schedule: Mapping[str, Any], text: str | None) -> date | None:
    if text is None:
        return None
    if is_date(text):
        return date.fromisoformat(text)
    zone = zone_of(schedule)
    return date.fromordinal(day_of(read_moment(text, zone), zone))


def zone_of(schedule: Mapping[str, Any]) -> tzinfo:
    try:
        return load_zone(schedule.get("timezone") or default_zone())
    except ScheduleError:
        # Refused where the job is given its zone.
        return UTC


def _today() -> date:
    return datetime.now(UTC).date()
