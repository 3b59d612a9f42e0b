"""Reading an RRULE (RFC 5545) that is daily or coarser."""

import re
from datetime import datetime
from typing import Literal

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.rules.days.rule import Recurrence

_FREQUENCIES: dict[str, Literal["day", "week", "month", "year"]] = {
    "DAILY": "day",
    "WEEKLY": "week",
    "MONTHLY": "month",
    "YEARLY": "year",
}
_WEEKDAYS = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
_TIME_PARTS = ("BYHOUR", "BYMINUTE", "BYSECOND")
_PARTS = (
    *("FREQ", "INTERVAL", "COUNT", "UNTIL", "WKST", "BYMONTH"),
    *("BYWEEKNO", "BYYEARDAY", "BYMONTHDAY", "BYDAY", "BYSETPOS"),
)
_ONLY_WITH = {
    "BYWEEKNO": ("YEARLY",),
    "BYYEARDAY": ("YEARLY",),
    "BYMONTHDAY": ("DAILY", "MONTHLY", "YEARLY"),
}
_MAX_INTERVAL = 1_000
_MAX_COUNT = 1_000


def parse_rrule(text: str) -> Recurrence:
    parts = _split(text)
    if parts.get("FREQ") in ("HOURLY", "MINUTELY", "SECONDLY"):
        raise ScheduleError(Message("days.rrule_too_fine", frequency=parts["FREQ"]))
    if parts.keys() & _TIME_PARTS:
        raise ScheduleError(Message("days.rrule_has_times", daily=_as_daily(parts)))
    if "FREQ" not in parts:
        raise ScheduleError(Message("days.rrule_needs_frequency"))
    if parts["FREQ"] not in _FREQUENCIES:
        raise _bad(parts, "FREQ", ", ".join(_FREQUENCIES))
    if parts.get("WKST", "MO") not in _WEEKDAYS:
        raise _bad(parts, "WKST", ", ".join(_WEEKDAYS))
    if "COUNT" in parts and "UNTIL" in parts:
        raise ScheduleError(Message("days.rrule_count_and_until"))
    for name, frequencies in _ONLY_WITH.items():
        if name in parts and parts["FREQ"] not in frequencies:
            raise ScheduleError(Message("days.rrule_misplaced", part=name, frequency=parts["FREQ"]))
    return Recurrence(
        ";".join(f"{name}={parts[name]}" for name in _PARTS if name in parts),
        _FREQUENCIES[parts["FREQ"]],
        every=_single(parts, "INTERVAL", _MAX_INTERVAL) or 1,
        count=_single(parts, "COUNT", _MAX_COUNT),
        until=_until(parts),
        week_start=_WEEKDAYS.index(parts.get("WKST", "MO")),
        months=_numbers(parts, "BYMONTH", 1, 12),
        week_numbers=_numbers(parts, "BYWEEKNO", -53, 53),
        year_days=_numbers(parts, "BYYEARDAY", -366, 366),
        month_days=_numbers(parts, "BYMONTHDAY", -31, 31),
        weekdays=_weekdays(parts),
        positions=_numbers(parts, "BYSETPOS", -366, 366),
    )


def _split(text: str) -> dict[str, str]:
    text = re.sub(r"\s*([;,=:])\s*", r"\1", text.strip().upper())
    if "DTSTART" in text:
        raise ScheduleError(Message("days.rrule_has_start"))
    parts: dict[str, str] = {}
    for part in filter(None, text.removeprefix("RRULE:").split(";")):
        name, _, value = part.partition("=")
        if name not in _PARTS + _TIME_PARTS:
            raise ScheduleError(
                Message("days.rrule_unknown", part=repr(name), parts=", ".join(_PARTS))
            )
        if name in parts:
            raise ScheduleError(Message("days.rrule_repeated", part=name))
        parts[name] = value
    return parts


def _bad(parts: dict[str, str], name: str, allowed: str) -> ScheduleError:
    return ScheduleError(
        Message("days.rrule_value", part=name, value=repr(parts[name]), allowed=allowed)
    )


def _numbers(parts: dict[str, str], name: str, lowest: int, highest: int) -> tuple[int, ...]:
    """Zero is allowed only as `lowest`: the other parts count from 1, or back from -1."""
    items = parts[name].split(",") if name in parts else []
    for item in items:
        is_number = re.fullmatch("[+-]?[0-9]+", item)
        if not is_number or not lowest <= int(item) <= highest or (lowest and not int(item)):
            allowed = f"1..{highest}, {lowest}..-1" if lowest < 0 else f"{lowest}..{highest}"
            raise _bad(parts, name, allowed)
    return tuple(sorted(set(map(int, items))))


def _single(parts: dict[str, str], name: str, highest: int) -> int | None:
    if "," in parts.get(name, ""):
        raise _bad(parts, name, f"1..{highest}")
    return next(iter(_numbers(parts, name, 1, highest)), None)


def _weekdays(parts: dict[str, str]) -> tuple[tuple[int, int], ...]:
    highest = {"MONTHLY": 5, "YEARLY": 5 if "BYMONTH" in parts else 53}.get(parts["FREQ"], 0)
    if "BYWEEKNO" in parts:
        highest = 0
    found = set()
    for item in parts["BYDAY"].split(",") if "BYDAY" in parts else []:
        match = re.fullmatch(f"([+-]?[1-9][0-9]?)?({'|'.join(_WEEKDAYS)})", item)
        if not match or abs(int(match[1] or 0)) > highest:
            numbered = f", 1MO..{highest}SU, -1MO..-{highest}SU" if highest else ""
            raise _bad(parts, "BYDAY", ", ".join(_WEEKDAYS) + numbered)
        found.add((_WEEKDAYS.index(match[2]), int(match[1] or 0)))
    # dateutil would keep only the days that both kinds name, where the RFC keeps all.
    if len({number == 0 for _, number in found}) > 1:
        raise ScheduleError(Message("days.rrule_mixed_weekdays"))
    return tuple(sorted(found))


def _until(parts: dict[str, str]) -> str | None:
    if (text := parts.get("UNTIL")) is None:
        return None
    try:
        if re.fullmatch("[2-8][0-9]{7}(T[0-9]{6}Z?)?", text) and datetime.fromisoformat(text):
            return text
    except ValueError:
        pass
    raise _bad(parts, "UNTIL", "20271231, 20271231T170000Z")


def _as_daily(parts: dict[str, str]) -> str:
    hours = _numbers(parts, "BYHOUR", 0, 23) or (9,)
    minutes = _numbers(parts, "BYMINUTE", 0, 59) or (0,)
    return ", ".join(f"{hour:02}:{minute:02}" for hour in hours for minute in minutes)
