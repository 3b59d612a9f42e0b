"""The formulas of docs/draws.md, written the slow way. It shares no code with the package."""

import hashlib
import hmac
from datetime import UTC, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo


def mac(seed, label):
    return hmac.new(seed.encode(), label.encode(), hashlib.sha256).hexdigest()


def unit(seed, label):
    return (int(mac(seed, label), 16) >> 203) / 2**53


def below(seed, label, bound):
    digits, block = mac(seed, label), 0
    while len(digits) * 4 < bound.bit_length() + 128:
        block += 1
        digits += mac(seed, f"{label}:{block}")
    return int(digits, 16) % bound


def range_minutes(day, start, end, zone):
    """The UTC minutes whose wall time is in the range."""
    first, last = (datetime.fromisoformat(f"{day}T{clock}") for clock in (start, end))
    last += timedelta(days=last < first)
    near = (first.replace(tzinfo=UTC) + timedelta(minutes=n) for n in range(-900, 2400))
    reopens = (first + timedelta(days=1)).replace(tzinfo=ZoneInfo(zone)).astimezone(UTC)
    near = [minute for minute in near if minute < reopens]
    return [m for m in near if first <= m.astimezone(ZoneInfo(zone)).replace(tzinfo=None) <= last]


def times(seed, day, minutes, count, gap, blocks):
    numbers = [int(minute.timestamp()) // 60 for minute in minutes]

    def block_of(index):
        return min(index * count // (len(numbers) - 1), count - 1)

    def choices(draw, previous):
        return [
            index
            for index, number in enumerate(numbers)
            if number >= previous + gap and (not blocks or block_of(index) == draw)
        ]

    @cache
    def sets(draw, previous):
        return (
            1 if draw == count else sum(sets(draw + 1, numbers[i]) for i in choices(draw, previous))
        )

    if not sets(0, 0):
        return times(seed, day, minutes, count - 1, gap, blocks)
    rank, previous, drawn = below(seed, f"times:{day}", sets(0, 0)), 0, []
    for draw in range(count):
        for index in choices(draw, previous):
            if rank < sets(draw + 1, numbers[index]):
                break
            rank -= sets(draw + 1, numbers[index])
        previous = numbers[index]
        drawn.append(minutes[index])
    return drawn


def has_draw(seed, day, chance):
    return unit(seed, f"chance:{day}") < chance


def jittered(seed, nominal, jitter, seconds_to_next):
    choices = min(jitter, seconds_to_next - 1) + 1
    return nominal + timedelta(seconds=below(seed, f"jitter:{int(nominal.timestamp())}", choices))


def between(seed, number, start, shortest, longest, opens, closes):
    """For hours in UTC, with every day open."""

    def open_seconds(origin, first, last):
        moments = (origin + timedelta(seconds=n) for n in range(first, last + 1))
        return [moment for moment in moments if opens <= moment.time() <= closes]

    seconds = open_seconds(start, shortest, longest)
    if not seconds:
        latest = start + timedelta(seconds=longest)
        opening = datetime.combine(latest, opens, UTC)
        opening += timedelta(days=opening < latest)
        seconds = open_seconds(opening, 0, 86_399)
    return seconds[int(unit(seed, f"random:{number}") * len(seconds))]


def minute_in(day, hours, choose):
    """`hours` is a range in UTC, and `choose` picks a number below the one that it is given."""
    minutes = range_minutes(day, *hours.split(".."), "UTC")
    return minutes[choose(len(minutes))]


def from_word(seed, day, number, hours):
    word = int(mac(seed, day)[8 * (number - 1) : 8 * number], 16)
    return minute_in(day, hours, lambda count: word % count)


def part(seed, day, number, hours):
    if number == 1:
        return from_word(seed, day, 1, hours)
    return minute_in(day, hours, lambda count: below(seed, f"part:{number}:{day}", count))


def drawn_days(seed, period, count, keeps=lambda day: True):
    left, orders = list(period), 1
    for factor in range(1, len(left) + 1):
        orders *= factor
    rank, shuffled = below(seed, f"days:{left[0]}", orders), []
    for size in range(len(left), 0, -1):
        shuffled.append(left.pop(rank % size))
        rank //= size
    return sorted([day for day in shuffled if keeps(day)][:count])
