"""The options that say when: checked against each other, and filled in."""

from collections.abc import Mapping
from datetime import UTC, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from whenabouts.calendars.definition import faults_by_key
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.options.defaults import Defaults
from whenabouts.options.definitions import PAIR, SCHEDULE_OPTIONS
from whenabouts.options.kinds import LENGTH_RANGE
from whenabouts.options.moments import is_date
from whenabouts.options.pair import normalise_pair
from whenabouts.options.problems import escaped, refusal
from whenabouts.options.reachability import check_reachable
from whenabouts.options.review import Review
from whenabouts.options.zones import default_zone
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
    review = Review(None, options, SCHEDULE_OPTIONS, defaults.options)
    schedule = normalise_cadence(review, defaults)
    if review.problems:
        raise review.problems[0].error()
    seed = schedule.pop("seed", None)
    warnings = [warning.message for warning in review.warnings]
    return schedule, seed.encode() if isinstance(seed, str) else seed, warnings


def expanded_seed(seed: str | bytes) -> bytes:
    if isinstance(seed, bytes):
        return seed
    text = expand(seed)
    if not text:
        raise refusal("empty")
    return text.encode(errors="surrogateescape")


def normalise_cadence(review: Review, defaults: Defaults) -> dict[str, Any]:
    schedule = review.groups["schedule"]
    cadence = review.require("schedule", "option.no_cadence")
    if cadence == PAIR:
        normalise_pair(review)
        schedule.setdefault("calendar", "weekdays")
    elif "cron" in schedule:
        for warning in parse_cron(schedule["cron"]).warnings:
            review.warn("cron", warning)
    elif "random" in schedule:
        _clamp(review, schedule)
    elif "daily" in schedule:
        _normalise_times(review, schedule)
    if "calendar" in schedule:
        _normalise_calendar(review, schedule, defaults)
    if "not_before" in schedule and "not_after" in schedule:
        _check_bounds(review, schedule)
    if "timezone" not in review.unread:
        check_reachable(review, schedule)
    return schedule


def _clamp(review: Review, schedule: dict[str, Any]) -> None:
    shortest, longest = schedule["random"]
    ends = clamp_range((timedelta(0, 0, shortest), timedelta(0, 0, longest)))
    clamped = [micros(end) for end in ends]
    if clamped != schedule["random"]:
        schedule["random"] = clamped
        review.warn("random", Message("option.clamped", range=LENGTH_RANGE.show(clamped)))


def _normalise_times(review: Review, schedule: dict[str, Any]) -> None:
    if "times" in schedule:
        try:
            check_schedule(schedule)
        except ScheduleError as error:
            review.refuse("times", error)
        return
    if "spread" in schedule and review.given.get("times") is None and "times" not in review.unread:
        review.refuse("spread", Message("option.needs_times"))
    # Neither shapes a single draw.
    schedule.pop("spread", None)
    schedule.pop("min_gap", None)


def _normalise_calendar(review: Review, schedule: dict[str, Any], defaults: Defaults) -> None:
    given = schedule.pop("calendar")
    try:
        calendar = defaults.calendar(given)
    except ScheduleError as error:
        review.refuse("calendar", error)
        for key, fault in faults_by_key(given) if isinstance(given, Mapping) else ():
            if fault != error.reason and key != "name":
                review.refuse(
                    "calendar", Message("calendar.in_key", key=escaped(key), problem=fault)
                )
    else:
        if calendar is not None:
            schedule["calendar"] = calendar


def _check_bounds(review: Review, schedule: dict[str, Any]) -> None:
    first, last = schedule["not_before"], schedule["not_after"]
    zone: tzinfo = UTC
    if first.endswith("+00:00") != last.endswith("+00:00"):
        try:
            zone = ZoneInfo(schedule.get("timezone") or default_zone())
        except ScheduleError as error:
            review.refuse(None, error)
    end = f"{last}T23:59:59.999999" if is_date(last) else last
    if read_moment(first, zone) > read_moment(end, zone):
        review.refuse("not_before", Message("option.bounds_order", not_after=last))
