"""The next firing of an expression, clock changes included.

Here a `moment` is whole seconds since the epoch, and a `wall` is a moment plus the zone's offset.
"""

from datetime import date, datetime, timedelta, tzinfo
from functools import cache, lru_cache

import msgspec

from whenabouts.messages import Message
from whenabouts.rules.cron.days import EVERY_DAY, next_day
from whenabouts.rules.instants import END_OF_TIME, SECOND

_DAY = 86_400
_EPOCH_DAY = date(1970, 1, 1).toordinal()
_LAST_MOMENT = END_OF_TIME // SECOND
_local = datetime.fromtimestamp


class Cron(msgspec.Struct, frozen=True, gc=False):
    """`seconds`, `minutes` and `hours` come from `next_value_table`; `days` is a bit set."""

    seconds: tuple[int, ...]
    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    days: int
    follows_real_time: bool
    """The minute or hour starts with `*`, so a repeated hour fires twice."""
    hashed: bool
    warnings: tuple[Message, ...]

    def next_after(self, instant: int, zone: tzinfo) -> int | None:
        """The first firing strictly after `instant`; None when time runs out first."""
        now = instant // SECOND
        if now >= _LAST_MOMENT:
            return None
        # These fire often, so most answers lie in the same day, and most days have one offset.
        if self.follows_real_time and (shift := _offset_all_day(now // _DAY, zone)) is not None:
            moment = self._next_wall(now + shift + 1) - shift
            if moment // _DAY == now // _DAY:
                return moment * SECOND
        fixed = zone.utcoffset(None)
        offset = zone.utcoffset(_local(now, zone)) if fixed is None else fixed
        shift = _seconds(offset)
        moment = self._next_wall(now + shift + 1) - shift
        if fixed is None and moment < _LAST_MOMENT + _DAY:
            then = _local(moment, zone)
            # Over more than a day the clocks may change and change back, and an hour that is
            # repeated on the way must fire twice. No zone changes twice within a day.
            far = self.follows_real_time and moment - now > _DAY
            if far or then.fold or zone.utcoffset(then) != offset:
                moment = self._next_through_changes(now, zone)
        return moment * SECOND if moment <= _LAST_MOMENT else None

    def _next_wall(self, wall: int) -> int:
        """The first wall time that matches, from `wall` on."""
        seconds, minutes, hours = self.seconds, self.minutes, self.hours
        second, minute, hour = wall % 60, wall // 60 % 60, wall // 3600 % 24
        if hours[hour] != hour:
            time = hours[hour] * 3600 + minutes[0] * 60 + seconds[0]
        elif minutes[minute] == minute and seconds[second] < 60:
            time = hour * 3600 + minute * 60 + seconds[second]
        elif minutes[minute + 1] < 60:
            time = hour * 3600 + minutes[minute + 1] * 60 + seconds[0]
        else:
            time = hours[hour + 1] * 3600 + minutes[0] * 60 + seconds[0]
        wall += time - wall % _DAY
        if self.days == EVERY_DAY:
            return wall
        day = wall // _DAY + _EPOCH_DAY
        matching = next_day(self.days, day)
        if matching == day:
            return wall
        return (matching - _EPOCH_DAY) * _DAY + hours[0] * 3600 + minutes[0] * 60 + seconds[0]

    def _next_through_changes(self, now: int, zone: tzinfo) -> int:
        """Go from one stretch of steady offset to the next until one holds a firing."""
        start = now
        offset = _offset(start, zone)
        wall = now + offset + 1
        if not self.follows_real_time and _local(now, zone).fold:
            # `now` is in a repeated hour, whose times have fired the first time round.
            earlier = _offset(now - _DAY, zone)
            wall = _change_between(now - _DAY, now, zone) + earlier
        while True:
            moment = self._next_wall(wall) - offset
            if moment > _LAST_MOMENT + _DAY:
                return moment
            # Only a change within a day of either end can touch a matching wall time.
            horizon = min(moment, start + _DAY)
            if _offset(horizon, zone) != offset:
                start = _change_between(start, horizon, zone)
                before, offset = offset, _offset(start, zone)
                if self.follows_real_time:
                    wall = start + offset
                elif moment + before < start + offset:
                    return start  # the wall time fell into the gap
            elif horizon == moment:
                return moment
            else:
                start = max(horizon, moment - 2 * _DAY)
                offset = _offset(start, zone)


@cache
def _seconds(offset: timedelta | None) -> int:
    return int(offset.total_seconds()) if offset else 0


def _offset(moment: int, zone: tzinfo) -> int:
    return _seconds(zone.utcoffset(_local(moment, zone)))


@lru_cache(maxsize=1024)
def _offset_all_day(day: int, zone: tzinfo) -> int | None:
    """For a UTC day, counted from the epoch. None when the clocks change in it."""
    offset = _offset(day * _DAY, zone)
    return offset if offset == _offset((day + 1) * _DAY, zone) else None


def _change_between(before: int, after: int, zone: tzinfo) -> int:
    """The first moment that has the offset of `after`."""
    offset = _offset(after, zone)
    while after - before > 1:
        middle = (before + after) // 2
        if _offset(middle, zone) == offset:
            after = middle
        else:
            before = middle
    return after
