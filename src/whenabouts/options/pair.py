"""The check-in and check-out pair: its defaults, and how its options must fit together."""

from copy import copy
from datetime import timedelta
from typing import Any

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.options.definitions import OPTIONS, PAIR
from whenabouts.options.parse.ranges import range_text, time_range
from whenabouts.options.validate import Validator
from whenabouts.rules.attempt import window_from
from whenabouts.rules.draws import check_pair
from whenabouts.rules.instants import MINUTE, clock_time

_PARTS = [option for option in OPTIONS.values() if option.selects == PAIR]


def normalise_pair(validator: Validator) -> None:
    schedule = validator.groups["schedule"]
    for part in _PARTS:
        schedule.setdefault(part.name, copy(part.normal_default))
    if any(part.name in validator.invalid for part in _PARTS):
        return
    checkin, checkout = time_range(schedule["checkin"]), time_range(schedule["checkout"])
    try:
        check_pair(checkin, timedelta(0, 0, schedule["session"]), checkout)
    except ScheduleError as error:
        validator.refuse(
            "checkin" if validator.given.get("checkout") is None else "checkout", error
        )
        return
    _warn_if_always_clipped(validator, schedule)
    _check_windows(validator, schedule)


def _warn_if_always_clipped(validator: Validator, schedule: dict[str, Any]) -> None:
    earliest = schedule["checkin"][0] + schedule["session"] // MINUTE
    latest = schedule["checkin"][1] + (schedule["session"] + schedule["extra"]) // MINUTE
    opens, closes = schedule["checkout"]
    if earliest > closes:
        validator.warn("session", Message("option.always_cut", time=range_text([closes])))
    elif latest < opens:
        validator.warn("session", Message("option.always_stretched", time=range_text([opens])))


def _check_windows(validator: Validator, schedule: dict[str, Any]) -> None:
    own_grace = validator.given.get("checkout_grace") is not None
    latest = schedule["checkin" if own_grace else "checkout"][1]
    if isinstance(grace := validator.groups["policy"].get("grace"), int):
        try:
            window_from(clock_time(latest), timedelta(0, 0, grace))
        except ScheduleError as error:
            validator.refuse("grace", error)
