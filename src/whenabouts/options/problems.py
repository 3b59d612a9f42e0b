"""How a refusal is worded: the job, the option, the value and the fix."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import date, time
from itertools import islice
from typing import Any, TypeVar

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.secrets import mask_invalid_url
from whenabouts.textfiles import printable_path

_T = TypeVar("_T")
_LONGEST = 80
_ITEMS_SHOWN = 6
_MAX_TYPOS = 2


@dataclass(frozen=True)
class Problem:
    """A refusal or a warning. `message` is the full text, and `reason` its cause."""

    option: str | None
    message: Message
    reason: Message

    def error(self) -> ScheduleError:
        return ScheduleError(self.reason, self.message)


def refusal(name: str, /, **fields: Any) -> ScheduleError:
    return ScheduleError(Message(f"option.{name}", **fields))


def about(option: str, value: object, problem: Message) -> Message:
    """Pass None for a value that must not be shown."""
    if value is None:
        return Message("option.without_value", option=option, problem=problem)
    return Message("option.with_value", option=option, value=shown(value), problem=problem)


def read_named(name: str, value: object, read: Callable[[Any], _T]) -> _T:
    """`read(value)`, with the name and the value in any refusal."""
    try:
        return read(value)
    except ScheduleError as error:
        raise ScheduleError(error.reason, about(name, value, error.reason)) from None


def shown(value: object, depth: int = 0) -> str:
    """A value as a job file would write it: short, on one line, and without passwords."""
    if isinstance(value, str):
        return f'"{escaped(value)}"'
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) and value.bit_length() > 128:
        return "…"
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Mapping):
        return "{…}" if value else "{}"
    if isinstance(value, list | tuple | set | frozenset):
        items = [shown(item, 1) for item in islice(value, 0 if depth else _ITEMS_SHOWN)]
        if len(value) > len(items):
            items.append("…")
        return f"[{', '.join(items)}]"
    if callable(value):
        return escaped(str(getattr(value, "__qualname__", type(value).__name__)))
    return escaped(str(value))


def escaped(text: str) -> str:
    start = text.find("://")
    if start >= 0:
        text = text[:start] + mask_invalid_url(text[start:])
    if len(text) > _LONGEST:
        text = text[:_LONGEST] + "…"
    return printable_path(text)


def nearest(word: str, choices: Iterable[str], count: int = 1) -> list[str]:
    """The choices that `word` may be a misspelling or the beginning of, the likeliest first."""
    import difflib

    word = word[:_LONGEST]
    close = difflib.get_close_matches(word, list(choices), count + 5)
    return [choice for choice in close if _may_mean(word, choice)][:count]


def _may_mean(word: str, choice: str) -> bool:
    import difflib

    # Every flag starts with dashes, so they are no sign of likeness.
    word, choice = word.lstrip("-").lower(), choice.lstrip("-").lower()
    if sorted(word) == sorted(choice) or (len(word) >= 3 and choice.startswith(word)):
        return True
    matcher = difflib.SequenceMatcher(None, word, choice)
    shared = sum(block.size for block in matcher.get_matching_blocks())
    return matcher.ratio() >= 0.75 and max(len(word), len(choice)) - shared <= _MAX_TYPOS
