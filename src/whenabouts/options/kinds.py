"""The kinds of value: how each is read, written back, and taken as a flag."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum, auto
from functools import lru_cache
from typing import Any

from whenabouts.options.parse import actions, moments, ranges, rates, values
from whenabouts.options.parse.moments import length_of, or_unlimited
from whenabouts.options.parse.week_tables import or_table, or_table_text
from whenabouts.options.parse.when import read_when
from whenabouts.options.parse.zones import find_zone
from whenabouts.rules.cadences.pair import ANY_SESSION
from whenabouts.rules.cron import parse_cron
from whenabouts.rules.days import parse_day_rule
from whenabouts.rules.durations import format_duration
from whenabouts.rules.instants import MINUTE, SECOND
from whenabouts.secrets import mask_receiver, mask_url, mask_value

_RANGE_SIGN = re.compile(r"\.\.|\w\s*[-–—…]| to ")


class FlagStyle(StrEnum):
    TEXT = auto()
    SWITCH = auto()
    REPEATED = auto()
    PAIRS = auto()
    """A repeated `KEY=VALUE`."""
    JSON = auto()
    BY_WEEKDAY = auto()
    """One text, or a repeated `DAYS=VALUE`."""


def _unchanged(value: Any) -> Any:
    return value


@dataclass(frozen=True, slots=True)
class Kind:
    """`read` takes what the flag gives as it stands: a text, a tuple of texts, or a bool."""

    read: Callable[[Any], Any]
    metavar: str
    show: Callable[[Any], Any] = _unchanged
    flag: FlagStyle = FlagStyle.TEXT
    json_types: tuple[str, ...] = ("string",)
    choices: tuple[str, ...] = ()
    secret: bool = False
    """The value never appears in a message."""


def choice(*choices: str) -> Kind:
    return Kind(values.one_of(choices), "|".join(choices), choices=choices)


def _read_cron(value: object) -> str:
    return _cron_of_text(values.read_text(value))


@lru_cache(maxsize=4096)
def _cron_of_text(text: str) -> str:
    expression = " ".join(text.upper().split())
    parse_cron(expression)
    return expression


def _read_calendar(value: object) -> object:
    """Looked up later, among the calendars that the file names."""
    return values.read_word(value) if isinstance(value, str) else value


def _length_text(length: int | str) -> str:
    return length if isinstance(length, str) else format_duration(length)


def _length(read: Callable[[object], int | str]) -> Kind:
    return Kind(read, "DURATION", _length_text)


def _by_weekday(
    read: Callable[[object], Any], metavar: str, show: Callable[[Any], str], types: tuple[str, ...]
) -> Kind:
    return Kind(read, metavar, or_table_text(show), FlagStyle.BY_WEEKDAY, (*types, "object"))


_session_length = length_of(1, MINUTE, "schedule.session_length_not_positive")


def _read_session(value: object) -> int | str:
    is_any = isinstance(value, str) and value.strip().lower() == ANY_SESSION
    return ANY_SESSION if is_any else _session_length(value)


def _read_delay(value: object) -> list[int]:
    if isinstance(value, list | tuple) or (isinstance(value, str) and _RANGE_SIGN.search(value)):
        return moments.read_length_range(value)
    return [length_of(0)(value)] * 2


def _masked_urls(urls: list[str]) -> list[str]:
    return [mask_receiver(url) for url in urls]


def _entries(read: Callable[[object], dict[str, str]]) -> Kind:
    def show(entries: dict[str, str]) -> dict[str, str]:
        return {name: mask_value(text) for name, text in entries.items()}

    return Kind(read, "KEY=VALUE", show, FlagStyle.PAIRS, ("object",), secret=True)


_NUMBER = ("number", "string")
_INTEGER = ("integer", "string")
_ONE_OR_MORE = ("string", "array")
_EVENTS = ("failure", "missed", "output", "success")

TEXT = Kind(values.read_text, "TEXT")
QUEUE = Kind(values.read_queue, "NAME")
TAGS = Kind(values.read_tags, "TAG", list, FlagStyle.REPEATED, _ONE_OR_MORE)
GROUP = Kind(values.read_name, "NAME")
RATE = Kind(rates.read_rate, "N/PERIOD", rates.rate_text)
PATH = Kind(actions.read_path, "PATH")
SWITCH = Kind(values.read_switch, "", flag=FlagStyle.SWITCH, json_types=("boolean", "string"))
COUNT = Kind(values.read_count, "N", json_types=_INTEGER)
CAP = Kind(values.read_cap, "N", json_types=_INTEGER)
CHANCE = Kind(values.read_chance, "P", json_types=_NUMBER)
FACTOR = Kind(values.read_factor, "NUMBER", json_types=_NUMBER)
SEED = Kind(values.read_seed, "TEXT", json_types=_INTEGER, secret=True)

PHRASE = Kind(read_when, "PHRASE")
CRON = Kind(_read_cron, "EXPRESSION")
DAY_RULE = Kind(lambda value: parse_day_rule(values.read_text(value)).text, "DAYS")
INSTANT = Kind(moments.read_once, "TIME")
BOUND = Kind(moments.read_bound, "DATE|TIME")
ZONE = Kind(find_zone, "ZONE")
CALENDAR = Kind(_read_calendar, "CALENDAR", json_types=("string", "object"))
TIME_OR_HOURS = _by_weekday(ranges.read_daily_or_table, "FROM..TO", ranges.daily_text, _ONE_OR_MORE)
HOURS = Kind(ranges.read_hours, "FROM..TO", ranges.range_text, json_types=_ONE_OR_MORE)
HOURS_IN_A_DAY = _by_weekday(
    or_table(ranges.read_hours_in_a_day), "FROM..TO", ranges.range_text, _ONE_OR_MORE
)
LENGTH_RANGE = Kind(
    moments.read_length_range,
    "MIN..MAX",
    lambda ends: "..".join(map(format_duration, ends)),
    json_types=_ONE_OR_MORE,
)
DELAY = Kind(
    _read_delay,
    "DURATION|MIN..MAX",
    lambda ends: "..".join(map(format_duration, sorted(set(ends)))),
    json_types=_ONE_OR_MORE,
)
JOB_NAME = Kind(values.read_name, "NAME")
LENGTH = _length(length_of(0))
INTERVAL = _length(length_of(SECOND))
SECONDS = _length(length_of(0, SECOND))
MINUTES = _length(length_of(0, MINUTE))
GAP = _length(length_of(MINUTE, MINUTE))
SESSION = _by_weekday(or_table(_read_session), "DURATION", _length_text, ("string",))
GRACE = _length(or_unlimited(length_of(1, too_short="schedule.grace_not_positive")))
LIMIT = _length(or_unlimited(length_of(1)))

NOTIFY = Kind(
    actions.read_notify, "URL", _masked_urls, FlagStyle.REPEATED, _ONE_OR_MORE, secret=True
)
PING = Kind(actions.read_ping, "URL", mask_receiver, secret=True)
EVENTS = Kind(values.some_of(_EVENTS), "EVENT", list, FlagStyle.REPEATED, _ONE_OR_MORE, _EVENTS)
CALL = Kind(actions.read_call, "MODULE:NAME")
KWARGS = Kind(actions.read_kwargs, "JSON", flag=FlagStyle.JSON, json_types=("object",))
COMMAND = Kind(actions.read_command, "COMMAND", json_types=_ONE_OR_MORE)
ENV = _entries(actions.read_env)
URL = Kind(actions.read_url, "URL", mask_url)
METHOD = Kind(actions.read_method, "METHOD")
HEADERS = _entries(actions.read_headers)
BODY = Kind(actions.read_body, "TEXT", json_types=("string", "object", "array"))
ACTION = Kind(
    actions.read_checkout_action, "JSON", flag=FlagStyle.JSON, json_types=("object",), secret=True
)
