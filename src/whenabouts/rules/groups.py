"""Which of a group's due jobs may start, and what holds up the rest."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from whenabouts.rules.durations import format_duration
from whenabouts.rules.instants import DAY

LONGEST_PERIOD = 31 * DAY
"""Of a rate, and so how long the starts of a group are remembered."""
MAX_TURNS = 64
"""The most jobs of one group that start in one tick."""


class Rate(NamedTuple):
    starts: int
    period: int

    def __str__(self) -> str:
        length = format_duration(self.period)
        return f"{self.starts}/{length[1:] if length in ('1s', '1m', '1h', '1d') else length}"

    @property
    def passed_over(self) -> int:
        """How many of the newest starts are too new to decide any of the next turns."""
        return max(0, self.starts - MAX_TURNS)


class Waiter(NamedTuple):
    """A due job of the group. Waiters sort in the order in which they go."""

    due_at: int
    id: int
    name: str
    limit: int | None
    rate: Rate | None


class GroupState(NamedTuple):
    waiters: Sequence[Waiter]
    """The first few, in order."""
    running: int
    starts: Mapping[Rate, Sequence[int]]
    """For each waiter's rate, the starts within its period: newest first, after `passed_over`."""


class Turns(NamedTuple):
    may_start: Sequence[Waiter]
    held: Waiter | None = None
    """The first that must wait. None after it goes first, so a strict job is never starved."""
    until: int | None = None
    """When its rate lets it start. None if it waits for an attempt to end."""


def turns(group: GroupState, now: int) -> Turns:
    waiters = group.waiters[:MAX_TURNS]
    for ahead, waiter in enumerate(waiters):
        if waiter.limit is not None and group.running + ahead >= waiter.limit:
            return Turns(waiters[:ahead], waiter)
        if waiter.rate and (until := _rate_opens(waiter.rate, group, ahead, now)):
            return Turns(waiters[:ahead], waiter, until)
    return Turns(waiters)


def _rate_opens(rate: Rate, group: GroupState, ahead: int, now: int) -> int | None:
    """None if the rate has room for one more, after `ahead` others have started now."""
    if ahead >= rate.starts:
        return now + rate.period
    starts, deciding = group.starts[rate], rate.starts - 1 - ahead - rate.passed_over
    return starts[deciding] + rate.period if deciding < len(starts) else None
