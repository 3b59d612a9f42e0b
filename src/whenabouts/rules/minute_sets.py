"""Drawing several minutes at once: count the valid sets, draw a rank, and take that set."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from math import ceil, comb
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
    if not in_blocks and minutes[-1] - minutes[0] == len(minutes) - 1:
        # Squeezing out the gaps leaves a plain choice of `count` places, which needs no table.
        places = len(minutes) - (count - 1) * (gap - 1)
        chosen = _combination(places, count, seeded_below(seed, label, comb(places, count)))
        return [minutes[place + draw * (gap - 1)] for draw, place in enumerate(chosen)]
    tabulate = _cached_tables if count <= _CACHED_UP_TO else _tables
    tables = tabulate(minutes, count, gap, in_blocks)
    rank = seeded_below(seed, label, tables[0][0])
    drawn, earliest = [], 0
    for sets_from in tables:
        # Counted from the end, the wanted set is number `remaining`. The table descends, so this
        # finds the last index that still has so many sets from it on.
        remaining = sets_from[earliest] - rank
        index = bisect_right(sets_from, -remaining, key=neg) - 1
        rank = sets_from[index] - remaining
        drawn.append(minutes[index])
        earliest = bisect_left(minutes, minutes[index] + gap)
    return drawn


def _combination(places: int, count: int, rank: int) -> list[int]:
    """The choice of `count` from `range(places)` that has this rank in lexicographic order."""
    chosen: list[int] = []
    ways = comb(places, count)
    for place in range(places):
        ways_with_it = ways * (count - len(chosen)) // (places - place)
        if rank < ways_with_it:
            chosen.append(place)
            ways = ways_with_it
        else:
            rank -= ways_with_it
            ways -= ways_with_it
    return chosen


def _places(size: int, count: int, draw: int, in_blocks: bool) -> range:
    """The indexes open to one draw. The range's last minute belongs to the last block."""
    if not in_blocks:
        return range(size)
    start = ceil(draw * (size - 1) / count)
    end = ceil((draw + 1) * (size - 1) / count)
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
    next_allowed = [bisect_left(minutes, minute + gap) for minute in minutes]
    tables, later = [], [1] * (size + 1)
    for draw in reversed(range(count)):
        places = _places(size, count, draw, in_blocks)
        sums = list(accumulate(later[next_allowed[index]] for index in reversed(places)))
        later = [sums[-1]] * places.start + sums[::-1] + [0] * (size + 1 - places.stop)
        tables.append(later)
    return tables[::-1]


_cached_tables = lru_cache(maxsize=32)(_tables)
