"""Values that differ by weekday. A table maps `Mon` to `Sun`, and `eve`, to a plain value."""

from collections.abc import Callable, Sequence
from datetime import date
from typing import Any

from whenabouts.rules.attempt import WorkingDayVerdict

WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
EVE = "eve"
_CLOSURES = ("days_off", "ics")
_LAST_DAY = date.max.toordinal()


def is_table(value: object) -> bool:
    return isinstance(value, dict)


def has_eve(value: Any) -> bool:
    return is_table(value) and EVE in value


def entries(value: Any) -> list[Any]:
    """Every plain value of a table, or the plain value itself."""
    return list(value.values()) if is_table(value) else [value]


def entry_for(value: Any, weekday: int, on_eve: bool) -> Any:
    """None if the table leaves the day out. Monday is 0."""
    if not is_table(value):
        return value
    return value[EVE] if on_eve and EVE in value else value.get(WEEKDAYS[weekday])


def weekday_of(day: int) -> int:
    return (day - 1) % 7


def is_eve(day: int, calendar: Callable[[date], WorkingDayVerdict] | None) -> bool:
    """Whether it is a working day, and the next date is a holiday or a closure."""
    if calendar is None or not 0 < day < _LAST_DAY:
        return False
    tomorrow = calendar(date.fromordinal(day + 1))
    is_closed = not tomorrow.is_working and (bool(tomorrow.name) or tomorrow.source in _CLOSURES)
    return is_closed and calendar(date.fromordinal(day)).is_working


def weekday_groups(table: dict[str, Any]) -> list[tuple[list[int], Any]]:
    """Each value with the weekdays that share it, in the order of the week. `eve` is left out."""
    values = [table.get(name) for name in WEEKDAYS]
    return [
        ([weekday for weekday, other in enumerate(values) if other == value], value)
        for first, value in enumerate(values)
        if value is not None and values.index(value) == first
    ]


def parts_of(bounds: Sequence[int]) -> list[tuple[int, int]]:
    """`daily` is stored as one flat list: the start and the end of each part in turn."""
    return list(zip(bounds[::2], bounds[1::2], strict=True))
