"""The options that say when: checked against each other, and filled in."""

from collections.abc import Mapping
from copy import copy
from datetime import UTC, tzinfo
from typing import Any

from whenabouts.calendars.definition import problems_by_key
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.options.day_rules import check_day_rule
from whenabouts.options.definitions import SCHEDULE_OPTIONS, Defaults
from whenabouts.options.parse.moments import is_date
from whenabouts.options.parse.ranges import list_warnings
from whenabouts.options.parse.zones import default_zone
from whenabouts.options.problems import escaped, refusal
from whenabouts.options.reachability import check_calendar, zone_of
from whenabouts.options.validate import Validator
from whenabouts.options.week_tables import TABLE_OPTIONS, check_tables
from whenabouts.rules.cadences import cadence_of
from whenabouts.rules.cadences.base import Cadence, Proposal
from whenabouts.rules.instants import read_moment
from whenabouts.secrets import expand
from whenabouts.timezones import load_zone

_SELECTED_BY = {
    cadence: [option for option in SCHEDULE_OPTIONS.values() if option.selects == cadence]
    for cadence in {option.selects for option in SCHEDULE_OPTIONS.values()}
}


def normalise_schedule(
    options: Mapping[str, Any], defaults: Defaults | None = None
) -> tuple[dict[str, Any], bytes | None, list[Message]]:
    """The schedule, its seed and its warnings. The input may be an end user's: no `${NAME}`."""
    defaults = defaults or Defaults()
    validator = Validator(None, options, SCHEDULE_OPTIONS, defaults.options)
    schedule = normalise_cadence(validator, defaults)
    for option in schedule.keys() & {"follows", "manual"}:
        validator.refuse(option, Message("chain.needs_job"))
    if validator.problems:
        raise validator.problems[0].error()
    seed = schedule.pop("seed", None)
    warnings = [warning.message for warning in validator.warnings]
    return schedule, seed.encode() if isinstance(seed, str) else seed, warnings


def expanded_seed(seed: str | bytes) -> bytes:
    if isinstance(seed, bytes):
        return seed
    text = expand(seed)
    if not text:
        raise refusal("empty")
    return text.encode(errors="surrogateescape")


def normalise_cadence(validator: Validator, defaults: Defaults) -> dict[str, Any]:
    schedule = validator.groups["schedule"]
    parts = _SELECTED_BY.get(validator.require("schedule", "option.no_cadence") or "", ())
    for part in parts:
        if part.default is not None:
            schedule.setdefault(part.name, copy(part.normal_default))

    def was_given(option: str) -> bool:
        return validator.given.get(option) is not None or option in validator.invalid

    proposal = Proposal(schedule, validator.groups["policy"], was_given, lambda: zone_of(schedule))
    is_invalid = validator.invalid and any(part.name in validator.invalid for part in parts)
    cadence = cadence_of(schedule) if parts and not is_invalid else Cadence
    for option, message, is_warning in cadence.validate(proposal):
        (validator.warn if is_warning else validator.refuse)(option, message)
    if cadence.default_calendar and "on_days" not in schedule:
        schedule.setdefault("calendar", cadence.default_calendar)
    if "calendar" in schedule:
        _normalise_calendar(validator, schedule, defaults)
    if "not_before" in schedule and "not_after" in schedule:
        _check_bounds(validator, schedule)
    if "calendar" in schedule and "timezone" not in validator.invalid:
        try:
            check_calendar(validator, cadence, proposal)
        except ScheduleError as error:
            validator.refuse("calendar", error)
    if "on_days" in schedule or "roll" in schedule:
        check_day_rule(validator, schedule)
    if "daily" in schedule:
        for warning in list_warnings(validator.given.get("daily")):
            validator.warn("daily", warning)
    if not schedule.keys().isdisjoint(TABLE_OPTIONS):
        check_tables(validator, schedule)
    return schedule


def _normalise_calendar(validator: Validator, schedule: dict[str, Any], defaults: Defaults) -> None:
    given = schedule.pop("calendar")
    try:
        calendar = defaults.calendar(given)
    except ScheduleError as error:
        validator.refuse("calendar", error)
        for key, fault in problems_by_key(given) if isinstance(given, Mapping) else ():
            if fault != error.reason and key != "name":
                validator.refuse(
                    "calendar", Message("calendar.in_key", key=escaped(key), problem=fault)
                )
    else:
        if calendar is not None:
            schedule["calendar"] = calendar


def _check_bounds(validator: Validator, schedule: dict[str, Any]) -> None:
    first, last = schedule["not_before"], schedule["not_after"]
    zone: tzinfo = UTC
    if first.endswith("+00:00") != last.endswith("+00:00"):
        try:
            zone = load_zone(schedule.get("timezone") or default_zone())
        except ScheduleError as error:
            validator.refuse(None, error)
    end = f"{last}T23:59:59.999999" if is_date(last) else last
    if read_moment(first, zone) > read_moment(end, zone):
        validator.refuse("not_before", Message("option.bounds_order", not_after=last))
