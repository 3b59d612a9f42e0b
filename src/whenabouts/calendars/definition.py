"""From the `calendar` option to its stored form, and from that to verdicts."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import date
from typing import Any, Literal

from whenabouts.calendars import values
from whenabouts.calendars.holidays import check_categories, nearest, read_code
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.textfiles import printable_path

_EVERY_DAY = ("every day", "all", "none")
BUILT_IN_NAMES = ("weekdays", *_EVERY_DAY)

_READERS: dict[str, Callable[[object], Any]] = {
    "holidays": values.read_holidays,
    "categories": values.read_categories,
    "weekdays": values.read_weekdays,
    "ics": values.read_ics,
    "ics_ignore": values.read_phrases,
    "days_off": values.read_days,
    "working": values.read_days,
    "on_unknown": values.read_on_unknown,
}
_LISTS = ("weekdays", "days_off", "working")
_MAX_KEY_LENGTH = 40
_MAX_PROBLEMS = 50


@dataclass(frozen=True)
class Calendar:
    """Which days are working days; with no arguments, Monday to Friday. Checked when built."""

    holidays: str | None = None
    _: KW_ONLY
    categories: str | Sequence[str] | None = None
    weekdays: str | Sequence[str] | None = None
    ics: str | os.PathLike[str] | None = None
    ics_ignore: str | Sequence[str] | None = None
    days_off: str | date | Sequence[str | date] | None = None
    working: str | date | Sequence[str | date] | None = None
    on_unknown: Literal["fallback", "skip"] | None = None

    def __post_init__(self) -> None:
        table = _read_table(vars(self))
        for key in _READERS:
            value = table.get(key)
            object.__setattr__(self, key, tuple(value) if isinstance(value, list) else value)


def normalise_calendar(
    value: object, named: Mapping[str, Mapping[str, Any]], folder: str | None
) -> str | dict[str, Any] | None:
    """`weekdays`, a code, a table, or None for every day. No ICS file is opened."""
    if isinstance(value, str):
        return _from_text(value.strip(), named, folder)
    if isinstance(value, Calendar):
        value = vars(value)
    if not isinstance(value, Mapping):
        raise ScheduleError(Message("calendar.not_calendar"))
    name = value.get("name")
    if isinstance(name, str) and name and name.isprintable():
        return _named(name, {key: item for key, item in value.items() if key != "name"}, folder)
    table = with_absolute_ics(_read_table(value), folder)
    if table.keys() <= {"holidays"}:
        return str(table.get("holidays", "weekdays"))
    return table


def _from_text(
    text: str, named: Mapping[str, Mapping[str, Any]], folder: str | None
) -> str | dict[str, Any] | None:
    word = text.lower()
    if word in BUILT_IN_NAMES:
        return None if word in _EVERY_DAY else word
    for name in (text, *(name for name in named if name.lower() == word)):
        if name in named:
            return _named(name, named[name], folder)
    if word.endswith(".ics"):
        raise ScheduleError(Message("calendar.ics_as_name"))
    return read_code(text, ("weekdays", "every day", *map(printable_path, named)))


def _named(name: str, given: Mapping[str, Any], folder: str | None) -> dict[str, Any]:
    return {"name": name, **with_absolute_ics(_read_table(given), folder)}


def with_absolute_ics(table: dict[str, Any], folder: str | None) -> dict[str, Any]:
    try:
        path = values.read_ics(table.get("ics"))
    except ScheduleError:
        # There is no `ics`, or it is invalid and is reported when the calendar is checked.
        return table
    return table | {"ics": os.path.abspath(os.path.join(folder or "", path))}


def _read_table(given: Mapping[Any, Any]) -> dict[str, Any]:
    table = {}
    for key, raw in given.items():
        if key not in _READERS:
            raise ScheduleError(_unknown_key(key))
        try:
            value = None if raw is None else _READERS[key](raw)
        except ScheduleError as error:
            context = Message("calendar.in_key", key=key, problem=error.reason)
            raise ScheduleError(error.reason, context) from None
        # Empty `weekdays` means that no weekday works. Any other empty value means not given.
        if value or (key == "weekdays" and value is not None):
            table[key] = value
    if "categories" in table:
        if "holidays" not in table:
            raise ScheduleError(Message("calendar.categories_alone"))
        check_categories(table["holidays"], table["categories"])
    if "ics_ignore" in table and "ics" not in table:
        raise ScheduleError(Message("calendar.ics_ignore_alone"))
    if table.get("weekdays") == [] and "working" not in table:
        raise ScheduleError(Message("calendar.no_working_day"))
    return {key: table[key] for key in _READERS if key in table}


def problems_by_key(given: Mapping[Any, Any]) -> list[tuple[str, Message]]:
    """What is wrong with each key of a table, and with each item of a list, taken on its own."""
    problems = []
    for key, raw in given.items():
        if key not in _READERS:
            problems.append((str(key), _unknown_key(key)))
            continue
        for item in raw if key in _LISTS and isinstance(raw, list) else [raw]:
            try:
                if item is not None and len(problems) < _MAX_PROBLEMS:
                    _READERS[key](item)
            except ScheduleError as error:
                problems.append((key, error.reason))
    return problems


def _unknown_key(given: object) -> Message:
    key = str(given)[:_MAX_KEY_LENGTH]
    shown = printable_path(key)
    if close := nearest(key.lower(), {name: name for name in _READERS}, cutoff=0.75):
        return Message("calendar.near_key", key=shown, nearest=close[0])
    return Message("calendar.unknown_key", key=shown, choices=list(_READERS))
