"""From the `calendar` option to its stored form, and from that to verdicts."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.rules.attempt import WorkingDayVerdict
from whenabouts.rules.cadences.base import WorkingDays

_SATURDAY = 5


@dataclass(frozen=True)
class Calendar:
    """Monday to Friday."""


def normalise_calendar(
    value: object, named: Mapping[str, Mapping[str, Any]], folder: str | None
) -> str | dict[str, Any] | None:
    text = "weekdays" if isinstance(value, Calendar) else str(value).strip().lower()
    if text in ("every day", "all", "none"):
        return None
    if text != "weekdays":
        raise ScheduleError(Message("calendar.unknown"))
    return text


def working_days(calendar: str | Mapping[str, Any]) -> WorkingDays:
    return _weekdays


def _weekdays(day: date) -> WorkingDayVerdict:
    return WorkingDayVerdict(day.weekday() < _SATURDAY, "weekdays")
