"""How close together a schedule's slots can come, and whether they keep to given hours.

Hours are two minutes of the day, both included, and may cross midnight. A span is the seconds from
a day's midnight in which one slot can fall. Both are by the wall clock.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import tzinfo
from itertools import pairwise

from whenabouts.rules.cadences.base import Origin, unwrapped
from whenabouts.rules.cron.firing import Cron
from whenabouts.rules.instants import DAY, MINUTES_A_DAY, SECOND, day_of, to_datetime, wall_minute
from whenabouts.rules.timetable import Timetable

Span = tuple[int, int]


def cron_spans(cron: Cron) -> list[Span]:
    hours, minutes, seconds = (
        sorted({value for value in table if value < size})
        for table, size in ((cron.hours, 24), (cron.minutes, 60), (cron.seconds, 60))
    )
    times = (h * 3600 + m * 60 + s for h in hours for m in minutes for s in seconds)
    return [(time, time) for time in times]


def possible_days(timetable: Timetable, origin: Origin, start: int) -> Iterator[int]:
    """Drawn days may be neighbours, so two in a row stand for them."""
    if (days := timetable.cadence.days) and days.is_drawn:
        today = day_of(start, timetable.zone)
        yield from (today, today + 1)
        return
    moment = timetable.after(start, origin)
    while moment and timetable.in_time(moment):
        yield moment.day
        moment = timetable.after_day(moment.day, moment, origin)


def are_apart(spans: Sequence[Span], days: Iterable[int], least: int) -> bool:
    """Whether slots in these spans, on these days, are always at least `least` apart."""
    if any((later[0] - earlier[1]) * SECOND < least for earlier, later in pairwise(spans)):
        return False
    needed = least + (spans[-1][1] - spans[0][0]) * SECOND
    return needed <= DAY or all((later - day) * DAY >= needed for day, later in pairwise(days))


def is_within(span: Span, hours: Sequence[int]) -> bool:
    opens, closes = unwrapped(hours)
    first, last = span[0] // 60, span[1] // 60
    is_all_day = closes - opens == MINUTES_A_DAY - 1
    return is_all_day or (first - opens) % MINUTES_A_DAY + last - first <= closes - opens


def next_open(instant: int, hours: Sequence[int], zone: tzinfo) -> int:
    """`instant` if it is within the hours, or else the time at which they next begin."""
    local = to_datetime(instant, zone)
    second = local.hour * 3600 + local.minute * 60
    if is_within((second, second), hours):
        return instant
    today = day_of(instant, zone)
    opens = wall_minute(today, hours[0], zone)
    return opens if opens > instant else wall_minute(today + 1, hours[0], zone)


def shared_hours(one: Sequence[int], other: Sequence[int]) -> list[int] | None:
    """The longest stretch that is in both."""
    (start, end), (opens, closes) = unwrapped(one), unwrapped(other)
    shifts = (-MINUTES_A_DAY, 0, MINUTES_A_DAY)
    stretches = [(max(start, opens + shift), min(end, closes + shift)) for shift in shifts]
    first, last = max(stretches, key=lambda stretch: stretch[1] - stretch[0])
    return [first % MINUTES_A_DAY, last % MINUTES_A_DAY] if first < last else None
