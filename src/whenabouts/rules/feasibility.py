"""Finding settings that can never fire."""

from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, date, datetime, tzinfo

from whenabouts.rules.attempt import WorkingDayVerdict
from whenabouts.rules.cron.days import EVERY_DAY, next_day
from whenabouts.rules.cron.firing import Cron
from whenabouts.rules.instants import to_instant

# A zone's present rules hold to the end of time, so its last century stands for all the others.
_LAST_CENTURY = to_instant(datetime(9890, 1, 1, tzinfo=UTC))


def only_in_clock_gaps(cron: Cron, zone: Callable[[], tzinfo]) -> bool:
    """A fixed time in a gap fires when the gap ends, so only real time can be lost in one."""
    if not cron.follows_real_time or cron.hashed or cron.days == EVERY_DAY:
        return False
    return cron.next_after(_LAST_CENTURY, zone()) is None


def firing_days(days: int | None, first: date, last: date) -> Iterator[date]:
    """The dates from `first` to `last` that are among a cron's `days`; with None, all of them."""
    day, end = first.toordinal(), last.toordinal()
    while day <= end:
        if days is not None and (day := next_day(days, day)) > end:
            return
        yield date.fromordinal(day)
        day += 1


def may_work(
    days: Iterable[date], calendar: Callable[[date], WorkingDayVerdict], unknown_may_work: bool
) -> bool:
    return any(
        verdict.is_working or (unknown_may_work and verdict.problem is not None)
        for verdict in map(calendar, days)
    )
