"""Drawing several minutes at once: count the valid sets, draw a rank, and take that set."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from operator import neg

from whenabouts.rules.draws import seeded_below

# Tables for hundreds of draws a day take megabytes, so only small ones are kept.
_CACHED_UP_TO = 48


def most_that_fit(minutes: Sequence[int], wanted: int, gap: int, in_blocks: bool) -> int:
    """The largest number of draws, up to `wanted`, for which a valid set exists."""
    count = min(wanted, len(minutes))
    while count and not _fits(minutes, count, gap, in_blocks):
        count -= 1
    return count


def draw_minutes(
    minutes: Sequence[int], wanted: int, gap: int, in_blocks: bool, seed: bytes, label: str
) -> list[int]:
    """Uniform over the sets of `minutes` that keep `gap`; as many as fit, if not `wanted`."""
    count = most_that_fit(minutes, wanted, gap, in_blocks)
    if not count:
        return []
    tabulate = _cached_tables if count <= _CACHED_UP_TO else _tables
    tables = tabulate(minutes, count, gap, in_blocks)
    rank = seeded_below(seed, label, tables[0][0])
    drawn, earliest = [], 0
    for sets_from in tables:
        behind = sets_from[earliest] - rank
        index = bisect_left(sets_from, 1 - behind, key=neg) - 1
        rank = sets_from[index] - behind
        drawn.append(minutes[index])
        earliest = bisect_left(minutes, minutes[index] + gap)
    return drawn


def _places(size: int, count: int, draw: int, in_blocks: bool) -> range:
    """The indexes open to one draw. The range's last minute belongs to the last block."""
    if not in_blocks:
        return range(size)
    start, end = (-(-block * (size - 1) // count) for block in (draw, draw + 1))
    return range(start, size if draw == count - 1 else end)


def _fits(minutes: Sequence[int], count: int, gap: int, in_blocks: bool) -> bool:
    earliest = 0
    for draw in range(count):
        places = _places(len(minutes), count, draw, in_blocks)
        index = max(earliest, places.start)
        if index >= places.stop:
            return False
        earliest = bisect_left(minutes, minutes[index] + gap)
    return True


def _tables(minutes: Sequence[int], count: int, gap: int, in_blocks: bool) -> list[list[int]]:
    """Entry [d][i]: the ways to place draw d, at index i or later, and the draws after it."""
    size = len(minutes)
    clear_of = [bisect_left(minutes, minute + gap) for minute in minutes]
    tables, later = [], [1] * (size + 1)
    for draw in reversed(range(count)):
        places, table = _places(size, count, draw, in_blocks), [0] * (size + 1)
        for index in reversed(range(places.stop)):
            table[index] = table[index + 1] + (later[clear_of[index]] if index in places else 0)
        tables.append(later := table)
    return tables[::-1]


_cached_tables = lru_cache(maxsize=32)(_tables)
