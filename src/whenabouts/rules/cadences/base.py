"""What every cadence offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from datetime import date, tzinfo
from typing import Any

import msgspec

from whenabouts.rules.attempt import WorkingDayVerdict
from whenabouts.rules.instants import MINUTE, wall_minute

Values = Mapping[str, Any]
WorkingDays = Callable[[date], WorkingDayVerdict]

SHORT_GRACE = 5 * MINUTE


class Moment(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """One slot of a cadence. Slots in order rise in both `at` and `nominal`."""

    at: int
    nominal: int
    """Names the slot whatever was drawn, and so goes into its key."""
    day: int
    checkout: int | None = None


class Origin(msgspec.Struct, frozen=True, gc=False):
    """What makes one job's slots differ from those of another on the same schedule."""

    seed: bytes
    anchor: int


class Cadence(ABC):
    merges_skips = False
    needs_seed = False
    needs_anchor = False

    def __init__(self, values: Values, zone: tzinfo, calendar: WorkingDays | None) -> None:
        self.zone = zone

    @abstractmethod
    def after(self, instant: int, origin: Origin) -> Moment | None:
        """The first slot strictly after `instant`."""

    def following(self, moment: Moment, origin: Origin) -> Moment | None:
        return self.after(moment.at, origin)

    def may_follow(self, last: Moment, moment: Moment) -> bool:
        """Whether `moment` may come after a slot that was fired, perhaps under other settings."""
        return moment.nominal > last.nominal

    def adopt(self, kept: Moment, fresh: Moment, origin: Origin) -> Moment:
        """After an edit: `kept` if this cadence could have drawn it, else its own `fresh`."""
        return fresh

    def default_window_end(self, moment: Moment) -> int | None:
        """None leaves it to the calendar."""
        return None

    def day_end(self, moment: Moment) -> int:
        """The last instant of the slot's date, stretched for a slot drawn past midnight."""
        midnight = wall_minute(moment.day + 1, 0, self.zone)
        if moment.at < midnight:
            return midnight - 1
        return self.default_window_end(moment) or moment.at + SHORT_GRACE


def last_until(
    after: Callable[[int], Moment | None],
    first: Moment,
    limit: int,
    holds: Callable[[Moment], bool] = lambda moment: True,
) -> Moment:
    """The last slot from `first` to `limit` for which `holds`, by bisection rather than a walk."""
    best, halve = first, False
    while best.at < limit:
        probe = (best.at + limit) // 2 if halve else best.at
        found = after(probe)
        if found is not None and found.at <= limit and holds(found):
            best = found
        else:
            limit = probe
        halve = not halve
    return best
