"""Small pieces that the descriptions share."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import reduce
from zoneinfo import ZoneInfoNotFoundError

from whenabouts.messages import Message
from whenabouts.rules.durations import split_duration
from whenabouts.rules.instants import clock_time
from whenabouts.timezones import load_zone

Words = Message | str


def spaced(parts: Iterable[Words]) -> Words:
    return reduce(lambda first, second: Message("words.spaced", first=first, second=second), parts)


def with_commas(parts: Sequence[Words]) -> Message:
    return Message("words.list", items=list(parts))


def with_and(parts: Sequence[Words]) -> Words:
    if len(parts) == 1:
        return parts[0]
    return Message("words.and", items=list(parts[:-1]), last=parts[-1])


def clock(minute: int) -> str:
    return f"{clock_time(minute):%H:%M}"


def amount(number: int | str, unit: str) -> Message:
    """`3h`; the unit is one of `d h m s`."""
    return Message(f"words.short_{unit}", number=number)


def length(micros: int) -> Words:
    return spaced(amount(number, unit) for number, unit in split_duration(micros))


def every(count: int, unit: str) -> Message:
    """`every hour`, `every 5 minutes`."""
    if count == 1:
        return Message(f"words.each_{unit}")
    return Message(f"words.every_{unit}", count=count)


def on_days(calendar: Message | None) -> Message:
    return calendar or Message("words.each_d")


def only_on(words: Words, calendar: Message | None) -> list[Words]:
    return [words, Message("words.only", days=calendar)] if calendar else [words]


def moment_text(text: str, zone: str | None) -> str:
    """A date as it is; an instant in the zone that the description names, else in UTC."""
    if len(text) <= len("2027-01-04"):
        return text
    moment = datetime.fromisoformat(text)
    if moment.tzinfo and zone:
        with suppress(OverflowError, ZoneInfoNotFoundError):
            moment = moment.astimezone(load_zone(zone)).replace(tzinfo=None)
    precision = "seconds" if moment.second else "minutes"
    return moment.isoformat(" ", precision).replace("+00:00", " UTC")


def runs(values: Sequence[int]) -> list[tuple[int, int]]:
    """Sorted values as first and last of each run; a run has one value, or three and more."""
    found: list[tuple[int, int]] = []
    for value in values:
        if found and found[-1][1] == value - 1 and found[-1][0] < found[-1][1]:
            found[-1] = (found[-1][0], value)
        elif found[-2:] == [(value - 2, value - 2), (value - 1, value - 1)]:
            found[-2:] = [(value - 2, value)]
        else:
            found.append((value, value))
    return found
