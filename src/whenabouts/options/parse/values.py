"""Text, numbers, switches and choices."""

import math
import re
from collections.abc import Callable, Iterable
from typing import Any, cast

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.options.problems import nearest, refusal

UNLIMITED = "unlimited"
MAX_NAME_LENGTH = 200
MAX_TAGS = 100
MAX_COUNT = 1_000_000_000

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
# Line separators and direction overrides disturb a terminal as the control codes do.
CONTROL = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_GROUPED = re.compile(r"\s*[0-9]{1,3}(?:\.[0-9]{3})+\s*")
_SWITCH = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "0"), False
)


def read_text(value: object) -> str:
    """Text exactly as given."""
    if not isinstance(value, str):
        raise refusal("not_text")
    if not value.isprintable() and _UNSTORABLE.search(value):
        raise refusal("unstorable_text")
    # A subclass, such as an enum, becomes plain text.
    return value if type(value) is str else str.__str__(value)


def read_word(value: object) -> str:
    """Text that is not blank, without the spaces round it."""
    word = read_text(value).strip()
    if not word:
        raise refusal("empty")
    return word


def read_name(value: object) -> str:
    name = read_word(value)
    if len(name) > MAX_NAME_LENGTH:
        raise refusal("name_too_long", length=len(name), limit=MAX_NAME_LENGTH)
    if not name.isprintable() and CONTROL.search(name):
        raise refusal("control_character")
    return name


def read_queue(value: object) -> str:
    """`Default` is the default queue; as one of its own, no process would serve it."""
    name = read_name(value)
    return "default" if name.lower() == "default" else name


def read_tags(value: object) -> list[str]:
    """Sorted, so that their order never makes a job differ from itself."""
    given = as_list(value)
    if len(given) > MAX_TAGS:
        raise ScheduleError(Message("tags.too_many", given=len(given), limit=MAX_TAGS))
    return sorted(set(map(read_name, given)))


def read_some_tags(value: object) -> tuple[str, ...]:
    """Tags that choose jobs. An empty list is refused, since it would choose them all."""
    is_many = isinstance(value, Iterable) and not isinstance(value, str)
    if tags := read_tags([*cast(Iterable[object], value)] if is_many else value):
        return tuple(tags)
    raise refusal("empty")


def is_integer(value: object) -> bool:
    """Whether this is an int, not a bool, and small enough for `str` to convert."""
    return isinstance(value, int) and not isinstance(value, bool) and value.bit_length() < 4096


def is_unlimited(value: object) -> bool:
    return isinstance(value, str) and value.strip().lower() == UNLIMITED


def _number(value: Any) -> float:
    """NaN for what is not a number, so that every range check refuses it."""
    if isinstance(value, str):
        value = value.strip()
        return float(value) if len(value) < 100 and _NUMBER.fullmatch(value) else math.nan
    try:
        return math.nan if isinstance(value, bool | bytes) else float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def read_count(value: object) -> int:
    if isinstance(value, str) and _GROUPED.fullmatch(value):
        raise refusal("grouped_digits")
    number = _number(value)
    if not (1 <= number <= MAX_COUNT and number.is_integer()):
        raise refusal("not_count", limit=MAX_COUNT)
    return int(number)


def read_cap(value: object) -> int | None:
    return None if is_unlimited(value) else read_count(value)


def read_chance(value: object) -> float:
    if isinstance(value, str) and value.rstrip().endswith("%"):
        chance = round(_number(value.rstrip()[:-1]) / 100, 15)
    else:
        chance = _number(value)
    if not 0 < chance <= 1:
        raise refusal("not_chance")
    return chance


def read_factor(value: object) -> float:
    factor = _number(value)
    if not 1 <= factor <= 1000:
        raise refusal("not_factor")
    return factor


def read_switch(value: object) -> bool:
    if isinstance(value, bool):
        return value
    if isinstance(value, str) and (word := value.strip().lower()) in _SWITCH:
        return _SWITCH[word]
    raise refusal("not_switch")


def one_of(choices: tuple[str, ...]) -> Callable[[object], str]:
    def read(value: object) -> str:
        word = value.strip().lower() if isinstance(value, str) else ""
        if word in choices:
            return word
        if meant := nearest(word, choices):
            raise refusal("near_choice", nearest=meant[0], choices=list(choices))
        raise refusal("not_choice", choices=list(choices))

    return read


def some_of(choices: tuple[str, ...]) -> Callable[[object], list[str]]:
    read_one = one_of(choices)

    def read(value: object) -> list[str]:
        texts = [read_text(item).replace(",", " ") for item in as_list(value)]
        chosen = {read_one(word) for text in texts for word in text.split()}
        return [choice for choice in choices if choice in chosen]

    return read


def as_list(value: object) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | set | frozenset) else [value]


def read_seed(value: object) -> str | bytes:
    """Text stays text here, since it may yet hold a `${NAME}`."""
    if is_integer(value):
        value = str(value)
    seed = bytes(value) if isinstance(value, bytes | bytearray) else read_text(value)
    if not seed:
        raise refusal("empty")
    return seed
