"""The life of a schedule, in datetimes, for callers outside the package."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Protocol

from whenabouts.rules.cadences.base import Origin
from whenabouts.rules.instants import DAY, to_datetime, to_instant
from whenabouts.rules.statuses import EndReason
from whenabouts.rules.timetable import Timetable, last_start
from whenabouts.rules.wording import describe_values


class Scheduled(Protocol):
    """A `whenabouts.Schedule`."""

    @property
    def _timetable(self) -> Timetable: ...

    @property
    def _seed(self) -> bytes: ...


@dataclass(frozen=True)
class RunAt:
    at: datetime


@dataclass(frozen=True)
class Finished:
    reason: EndReason


NextRunDecision = RunAt | Finished


def deadline_passed(not_after: datetime | None, now: datetime) -> bool:
    return not_after is not None and to_instant(now) > last_start(to_instant(not_after))


def decide_next_run(
    schedule: Scheduled, now: datetime, run_count_after: int, unit: float
) -> NextRunDecision:
    """`now` is the last slot, or for `random` the end of the last run. Days off are passed over."""
    timetable, last = schedule._timetable, to_instant(now)
    origin, zone = Origin(schedule._seed, last), now.tzinfo or UTC
    if timetable.is_pair:
        moment = timetable.next_working(timetable.after(last - 2 * DAY, origin), origin)
        while moment and moment.at <= last:
            if moment.checkout and moment.checkout > last and timetable.in_time(moment):
                return RunAt(to_datetime(moment.checkout, zone))
            moment = timetable.next_working(timetable.next_day(moment, origin), origin)
    elif timetable.gap:
        moment = timetable.draw_gap(last, unit)
    else:
        moment = timetable.next_working(
            timetable.after(last, origin), origin, stop_at_deadline=True
        )
    reason = timetable.end_reason(moment, run_count_after)
    if moment is None or reason:
        return Finished(reason or EndReason.EXHAUSTED)
    return RunAt(to_datetime(moment.at, zone))


def describe_schedule(schedule: Scheduled, language: str = "en") -> str:
    return describe_values(schedule._timetable.values, language)
