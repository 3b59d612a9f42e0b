"""Instants and durations as whole microseconds, and their meeting with wall time."""

from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache

Now = Callable[[], int]

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
MINUTES_A_DAY = 24 * 60

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def micros(length: timedelta) -> int:
    return length // _MICROSECOND


def to_instant(moment: datetime) -> int:
    if moment.utcoffset() is None:
        raise ValueError(f"{moment} has no time zone; pass an aware datetime")
    return (moment - _EPOCH) // _MICROSECOND


def to_datetime(instant: int, zone: tzinfo = UTC) -> datetime:
    moment = _EPOCH + _MICROSECOND * instant
    return moment if zone is UTC else moment.astimezone(zone)


# No slot lies beyond this, which leaves room for date arithmetic below `datetime.max`.
END_OF_TIME = to_instant(datetime(9990, 1, 1, tzinfo=UTC))


# Jobs that are due together mostly ask about the same instant.
@lru_cache(maxsize=256)
def day_of(instant: int, zone: tzinfo) -> int:
    """The ordinal of the date in `zone`."""
    return datetime.fromtimestamp(instant // SECOND, zone).toordinal()


def resolve_wall(wall: datetime, zone: tzinfo) -> int:
    """A wall time that occurs twice means the first; one that is skipped, the end of the gap."""
    first = to_instant(wall.replace(tzinfo=zone, fold=0))
    other = to_instant(wall.replace(tzinfo=zone, fold=1))
    if first <= other:
        return first
    before, after = other // SECOND, first // SECOND
    new_offset = datetime.fromtimestamp(after, zone).utcoffset()
    while after - before > 1:
        middle = (before + after) // 2
        if datetime.fromtimestamp(middle, zone).utcoffset() == new_offset:
            after = middle
        else:
            before = middle
    return after * SECOND


@lru_cache(maxsize=4096)
def wall_minute(day: int, minute: int, zone: tzinfo) -> int:
    """The instant of a wall minute, counted from the day's midnight and free to pass the next."""
    return resolve_wall(datetime.fromordinal(day) + timedelta(0, minute * 60), zone)


def clock_time(minute: int) -> time:
    return time(*divmod(minute % MINUTES_A_DAY, 60))


def read_moment(text: str, zone: tzinfo) -> int:
    """An ISO date or date-time; without an offset it is in `zone`."""
    moment = datetime.fromisoformat(text)
    return to_instant(moment) if moment.tzinfo else resolve_wall(moment, zone)


def utc_text(moment: datetime) -> str:
    """`2027-01-04T06:41:00Z`, with a fraction only where there is one."""
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")


def local_text(instant: int, zone: tzinfo) -> str:
    """An instant as it is written in messages."""
    return f"{to_datetime(instant, zone):%Y-%m-%d %H:%M:%S %Z}"


def day_text(day: int) -> str:
    return date.fromordinal(day).isoformat()
