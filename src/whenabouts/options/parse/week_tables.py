"""Tables by weekday: a mapping, or in a flag its JSON or `Mon-Thu=..., Fri=...`."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from whenabouts.calendars.values import read_weekdays
from whenabouts.errors import ScheduleError
from whenabouts.options.problems import about, escaped, refusal, shown
from whenabouts.rules.week_tables import EVE, WEEKDAYS, is_table, weekday_groups
from whenabouts.rules.wording.phrases import runs

_LONGEST_TEXT = 2000
_DAY = r"(?:mo|tu|we|th|fr|sa|su|eve)[a-z]*"
# The last word may be any, so that a misspelt day is reported as one.
_KEY = re.compile(rf"\b((?:{_DAY}[\s,.–—-]+(?:to\s+)?)*[^\W\d]+)\s*=", re.IGNORECASE)
_NAMED_DAYS = {
    EVE: (EVE,),
    "weekdays": WEEKDAYS[:5],
    "weekend": WEEKDAYS[5:],
    "weekends": WEEKDAYS[5:],
}


def or_table(read: Callable[[object], Any]) -> Callable[[object], Any]:
    """A reader of what `read` takes, or of a table of that."""

    def read_either(value: object) -> Any:
        if isinstance(value, str):
            is_plain = "=" not in value and "{" not in value
            return read(value) if is_plain else _read_table(_pairs_of_text(value), read)
        return _read_table(value.items(), read) if isinstance(value, Mapping) else read(value)

    return read_either


def or_table_text(show: Callable[[Any], str]) -> Callable[[Any], Any]:
    def show_either(value: Any) -> Any:
        if not is_table(value):
            return show(value)
        table = {weekdays_text(days): show(entry) for days, entry in weekday_groups(value)}
        return table | {EVE: show(value[EVE])} if EVE in value else table

    return show_either


def weekdays_text(weekdays: Iterable[int]) -> str:
    return ", ".join(
        WEEKDAYS[first] if first == last else f"{WEEKDAYS[first]}-{WEEKDAYS[last]}"
        for first, last in runs(sorted(weekdays))
    )


def _pairs_of_text(text: str) -> Iterable[tuple[object, object]]:
    if len(text) > _LONGEST_TEXT:
        raise refusal("not_week_table")
    if text.lstrip().startswith("{"):
        try:
            # As pairs, so that a key given twice is noticed.
            pairs: list[tuple[object, object]] = json.loads(text, object_pairs_hook=list)
        except (ValueError, RecursionError):
            raise refusal("not_week_table") from None
        return pairs
    before, *rest = _KEY.split(text)
    if before.strip():
        raise refusal("not_week_table")
    return zip(rest[::2], (value.strip(" \t\r\n,;") for value in rest[1::2]), strict=True)


def _read_table(
    pairs: Iterable[tuple[object, object]], read: Callable[[object], Any]
) -> dict[str, Any]:
    table = {}
    for key, value in pairs:
        days = _days_of(key)
        try:
            entry = read(value)
        except ScheduleError as error:
            raise ScheduleError(
                error.reason, about(escaped(str(key)), value, error.context or error.reason)
            ) from None
        for day in days:
            if day in table:
                raise refusal("day_twice", day=day)
            table[day] = entry
    if not table:
        raise refusal("not_week_table")
    return {day: table[day] for day in (*WEEKDAYS, EVE) if day in table}


def _days_of(key: object) -> list[str]:
    days: list[str] = []
    for word in key.lower().split(",") if isinstance(key, str) else ():
        try:
            days += _NAMED_DAYS.get(word.strip()) or read_weekdays(word)
        except ScheduleError:
            raise refusal("not_table_day", day=shown(word.strip())) from None
    if not days:
        raise refusal("not_table_day", day=shown(key))
    return days
