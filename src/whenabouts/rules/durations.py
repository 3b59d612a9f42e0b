"""Durations as people write them: `90 min`, `1h30m`, `2h..3d`."""

import re
from datetime import timedelta

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.rules.instants import DAY, HOUR, MINUTE, SECOND

MIN_WAIT = timedelta(minutes=1)
MAX_WAIT = timedelta(days=366)

# Today plus or minus this much is still a date that `datetime` and a 64-bit column can hold.
_MAX_DAYS = 365_000
_MAX_CHARACTERS = 200

_SPELLINGS = {
    SECOND // 1000: "ms msec millisecond milliseconds мс",
    SECOND: "s sec secs second seconds с сек секунда секунду секунды секунд",
    MINUTE: "m min mins minute minutes мин минута минуту минуты минут",
    HOUR: "h hr hrs hour hours ч час часа часов",
    DAY: "d day days д дн день дня дней",
    7 * DAY: "w wk wks week weeks нед неделя неделю недели недель",
    30 * DAY: "mo mos month months мес месяц месяца месяцев",
}
_UNITS = {word: size for size, words in _SPELLINGS.items() for word in words.split()}

_NUMBER = r"[0-9]++(?:\.[0-9]++)?|\.[0-9]++"
_JOINER = r"\s*(?:,\s+)?(?:(?:and|и)\s+)?(?=[0-9])"
_PART = re.compile(rf"({_NUMBER})\s*([^\W\d_]*+)(?:$|{_JOINER})", re.IGNORECASE)
_NEGATIVE = re.compile(r"[-−–—]\s*\.?[0-9]")
_RANGE_MARK = re.compile(r"\.{2,}|[-−–—…]|\sto\s", re.IGNORECASE)


def parse_duration(text: str) -> timedelta:
    return timedelta(microseconds=duration_micros(text))


def duration_micros(text: str) -> int:
    text = _trimmed(text)
    total = 0
    seen: set[int] = set()
    for number, word in _parts(text):
        unit = _UNITS.get(word) or _unit(text, number, word)
        if unit in seen:
            raise ScheduleError(Message("duration.repeated_unit", value=text, unit=word))
        seen.add(unit)
        whole, _, fraction = number.partition(".")
        total += int(whole + fraction) * unit // 10 ** len(fraction)
    if total > _MAX_DAYS * DAY:
        raise ScheduleError(Message("duration.overflow", value=text, days=_MAX_DAYS))
    return total


def parse_duration_range(text: str) -> tuple[timedelta, timedelta]:
    """`2h..3d` or `2h-3d`, with each end clamped into 1 minute..366 days."""
    return clamp_range(read_duration_range(text))


def read_duration_range(text: str) -> tuple[timedelta, timedelta]:
    """The two ends as they were written, so that the caller can warn of clamping."""
    text = _trimmed(text)
    # From the second character, since a dash in the first is a minus sign.
    mark = _RANGE_MARK.search(text, 1)
    if mark is None or mark.end() == len(text):
        raise ScheduleError(Message("duration.not_a_range", value=text))
    first, last = text[: mark.start()].strip(), text[mark.end() :].strip()
    shortest, longest = parse_duration(first), parse_duration(last)
    if shortest > longest:
        raise ScheduleError(Message("duration.range_order", first=first, last=last))
    return shortest, longest


def clamp_range(ends: tuple[timedelta, timedelta]) -> tuple[timedelta, timedelta]:
    shortest, longest = (min(max(end, MIN_WAIT), MAX_WAIT) for end in ends)
    return shortest, longest


def split_duration(length: int) -> list[tuple[str, str]]:
    """The amounts that are not zero, each with its unit: `[("1", "h"), ("30", "m")]`."""
    parts = []
    for unit, size in (("d", DAY), ("h", HOUR), ("m", MINUTE)):
        amount, length = divmod(length, size)
        if amount:
            parts.append((str(amount), unit))
    if length or not parts:
        seconds, fraction = divmod(length, SECOND)
        parts.append((f"{seconds}.{fraction:06}".rstrip("0").rstrip("."), "s"))
    return parts


def format_duration(length: int) -> str:
    """Microseconds as text that `parse_duration` reads back exactly."""
    sign = "-" if length < 0 else ""
    return sign + "".join(amount + unit for amount, unit in split_duration(abs(length)))


def _trimmed(text: object) -> str:
    if not isinstance(text, str):
        if isinstance(text, int | float) and not isinstance(text, bool) and 0 <= text < 1e15:
            raise ScheduleError(Message("duration.bare_number", number=str(text)))
        raise ScheduleError(Message("duration.not_text", type=type(text).__name__))
    text = text.strip()
    if len(text) > _MAX_CHARACTERS:
        raise ScheduleError(Message("duration.too_long", limit=_MAX_CHARACTERS))
    if not text:
        raise ScheduleError(Message("duration.empty"))
    return text


def _parts(text: str) -> list[tuple[str, str]]:
    parts = []
    position = 0
    while part := _PART.match(text, position):
        parts.append((part[1], part[2]))
        position = part.end()
        if position == len(text):
            return parts
    key = "duration.negative" if _NEGATIVE.match(text) else "duration.unreadable"
    raise ScheduleError(Message(key, value=text))


def _unit(text: str, number: str, word: str) -> int:
    if not word:
        raise ScheduleError(Message("duration.bare_number", number=number))
    if word == "M":
        raise ScheduleError(Message("duration.capital_m", value=text, number=number))
    if word.lower() not in _UNITS:
        raise ScheduleError(Message("duration.unknown_unit", value=text, unit=word))
    return _UNITS[word.lower()]
