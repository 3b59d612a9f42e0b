"""What a seed draws. These formulas are a compatibility promise: see docs/draws.md."""

import hmac
import os
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, time, timedelta
from math import factorial

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.rules.instants import MINUTE, SECOND, clock_time, day_text, micros

_UNIT_BITS = 53  # all that a float holds, so no unit rounds up to 1


@dataclass(frozen=True)
class TimeRange:
    """Whole minutes, both ends included."""

    start: time
    end: time

    def __post_init__(self) -> None:
        if any(end.second or end.microsecond for end in (self.start, self.end)):
            raise ValueError(f"a range holds whole minutes, not {self.start}..{self.end}")
        if self.start >= self.end:
            raise ScheduleError(
                Message(
                    "schedule.range_order", start=f"{self.start:%H:%M}", end=f"{self.end:%H:%M}"
                )
            )


@dataclass(frozen=True)
class DailyMoments:
    check_in: time
    check_out: time


def job_seed(secret: bytes, name: str) -> bytes:
    return hmac.digest(secret, name.encode(), "sha256")


def random_unit() -> float:
    return _unit(os.urandom(8))


def seeded_unit(seed: bytes, label: str) -> float:
    return _unit(hmac.digest(seed, label.encode(), "sha256"))


def _unit(entropy: bytes) -> float:
    return (int.from_bytes(entropy[:8]) >> (64 - _UNIT_BITS)) / (1 << _UNIT_BITS)


def seeded_below(seed: bytes, label: str, bound: int) -> int:
    """A whole number in [0, bound). Extra blocks keep a huge bound free of bias."""
    digest = hmac.digest(seed, label.encode(), "sha256")
    for block in range(1, (bound.bit_length() + 127) // 256 + 1):
        digest += hmac.digest(seed, f"{label}:{block}".encode(), "sha256")
    return int.from_bytes(digest) % bound


def drawn_delay(seed: bytes, root_slot: int, shortest: int, longest: int) -> int:
    """A child's `delay`: the shortest, and whole seconds more. Both ends are included."""
    if shortest == longest:
        return shortest
    seconds = (longest - shortest) // SECOND
    return shortest + seeded_below(seed, f"delay:{root_slot}", seconds + 1) * SECOND


def shuffled_days(seed: bytes, period: range) -> Iterator[int]:
    """A period's days, as ordinals, in an order that is uniform over all orders."""
    number = seeded_below(seed, f"days:{day_text(period.start)}", factorial(len(period)))
    left = list(period)
    while left:
        number, index = divmod(number, len(left))
        yield left.pop(index)


def day_words(seed: bytes, day: date) -> tuple[int, int]:
    digest = hmac.digest(seed, day.isoformat().encode(), "sha256")
    return int.from_bytes(digest[:4]), int.from_bytes(digest[4:8])


def minute_within(word: int, first: int, last: int) -> int:
    return first + word % (last - first + 1)


def part_minute(seed: bytes, day: date, index: int, first: int, last: int) -> int:
    """A day's first part draws as a lone range does, so adding a later part does not move it."""
    if first == last:
        return first
    if index == 0:
        return minute_within(day_words(seed, day)[0], first, last)
    return first + seeded_below(seed, f"part:{index + 1}:{day.isoformat()}", last - first + 1)


def check_pair(checkin: TimeRange, session_length: timedelta | None, checkout: TimeRange) -> None:
    if checkout.start <= checkin.end:
        raise ScheduleError(
            Message(
                "schedule.checkout_after_checkin",
                checkin_end=f"{checkin.end:%H:%M}",
                checkout_start=f"{checkout.start:%H:%M}",
            )
        )
    if session_length is not None and session_length <= timedelta(0):
        raise ScheduleError(Message("schedule.session_length_not_positive"))


def draw_moments(
    day: date,
    seed: bytes,
    checkin_range: TimeRange,
    session_length: timedelta,
    extra_max: timedelta,
    checkout_range: TimeRange,
) -> DailyMoments:
    check_pair(checkin_range, session_length, checkout_range)
    if not seed:
        raise ValueError("the seed must not be empty")
    if extra_max < timedelta(0):
        raise ValueError(f"extra_max must not be negative, not {extra_max}")
    first_word, second_word = day_words(seed, day)
    check_in = minute_within(first_word, *_bounds(checkin_range))
    check_out = checkout_minute(check_in, second_word, session_length, extra_max, checkout_range)
    return DailyMoments(clock_time(check_in), clock_time(check_out))


def checkout_minute(
    check_in: int,
    word: int,
    session_length: timedelta | None,
    extra_max: timedelta,
    within: TimeRange,
) -> int:
    """With no session length, the check-out is uniform over its range."""
    if session_length is None:
        return minute_within(word, *_bounds(within))
    extra = minute_within(word, 0, _whole_minutes(extra_max))
    earliest, latest = _bounds(within)
    return min(max(check_in + _whole_minutes(session_length) + extra, earliest), latest)


def minute_of(moment: time) -> int:
    return moment.hour * 60 + moment.minute


def _bounds(times: TimeRange) -> tuple[int, int]:
    return minute_of(times.start), minute_of(times.end)


def _whole_minutes(length: timedelta) -> int:
    minutes, rest = divmod(micros(length), MINUTE)
    if rest:
        raise ValueError(f"a pair's lengths are whole minutes, not {length}")
    return minutes
