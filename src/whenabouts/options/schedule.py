"""The options that say when: checked against each other, and filled in."""

from collections.abc import Mapping
from datetime import UTC, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from whenabouts.calendars.definition import problems_by_key
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.options.definitions import PAIR, SCHEDULE_OPTIONS, Defaults
from whenabouts.options.kinds import LENGTH_RANGE
from whenabouts.options.pair import normalise_pair
from whenabouts.options.parse.moments import is_date
from whenabouts.options.parse.zones import default_zone
from whenabouts.options.problems import escaped, refusal
from whenabouts.options.reachability import check_reachable
from whenabouts.options.validate import Validator
from whenabouts.rules.cron import parse_cron
from whenabouts.rules.durations import clamp_range
from whenabouts.rules.feasibility import check_schedule
from whenabouts.rules.instants import micros, read_moment
from whenabouts.secrets import expand


def normalise_schedule(
    options: Mapping[str, Any], defaults: Defaults | None = None
) -> tuple[dict[str, Any], bytes | None, list[Message]]:
    """The schedule, its seed and its warnings. The input may be an end user's: no `${NAME}`."""
    defaults = defaults or Defaults()
    validator = Validator(None, options, SCHEDULE_OPTIONS, defaults.options)
    schedule = normalise_cadence(validator, defaults)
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
    cadence = validator.require("schedule", "option.no_cadence")
    if cadence == PAIR:
        normalise_pair(validator)
        schedule.setdefault("calendar", "weekdays")
    elif "cron" in schedule:
        for warning in parse_cron(schedule["cron"]).warnings:
            validator.warn("cron", warning)
    elif "random" in schedule:
        _clamp(validator, schedule)
    elif "daily" in schedule:
        _normalise_times(validator, schedule)
    if "calendar" in schedule:
        _normalise_calendar(validator, schedule, defaults)
    if "not_before" in schedule and "not_after" in schedule:
        _check_bounds(validator, schedule)
    if "timezone" not in validator.invalid:
        check_reachable(validator, schedule)
    return schedule


def _clamp(validator: Validator, schedule: dict[str, Any]) -> None:
    shortest, longest = schedule["random"]
    ends = clamp_range((timedelta(0, 0, shortest), timedelta(0, 0, longest)))
    clamped = [micros(end) for end in ends]
    if clamped != schedule["random"]:
        schedule["random"] = clamped
        validator.warn("random", Message("option.clamped", range=LENGTH_RANGE.show(clamped)))


def _normalise_times(validator: Validator, schedule: dict[str, Any]) -> None:
    if "times" in schedule:
        try:
            check_schedule(schedule)
        except ScheduleError as error:
            validator.refuse("times", error)
        return
    if (
        "spread" in schedule
        and validator.given.get("times") is None
        and "times" not in validator.invalid
    ):
        validator.refuse("spread", Message("option.needs_times"))
    # Neither shapes a single draw.
    schedule.pop("spread", None)
    schedule.pop("min_gap", None)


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
            zone = ZoneInfo(schedule.get("timezone") or default_zone())
        except ScheduleError as error:
            validator.refuse(None, error)
    end = f"{last}T23:59:59.999999" if is_date(last) else last
    if read_moment(first, zone) > read_moment(end, zone):
        validator.refuse("not_before", Message("option.bounds_order", not_after=last))
