"""The life of a schedule, in datetimes, for callers outside the package."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Protocol

from whenabouts.rules.absences import Absences
from whenabouts.rules.instants import to_datetime, to_instant
from whenabouts.rules.job.forecast import Forecast, fast_forward, forecast_context
from whenabouts.rules.job.state import JobState
from whenabouts.rules.policy import Policy
from whenabouts.rules.statuses import EndReason
from whenabouts.rules.timetable import Timetable, last_start
from whenabouts.rules.wording.schedule import describe_values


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
    last = to_instant(now)
    origin = schedule._timetable.origin_of_unstored(schedule._seed, last)
    job = JobState("", schedule._timetable, Policy(), origin, False, "")
    job.run_count = run_count_after
    context = replace(forecast_context(last, Absences()), random_unit=lambda: unit)
    fast_forward(job, last, context)
    forecast = Forecast(job, last, context)
    for planned in forecast:
        return RunAt(to_datetime(planned.at, now.tzinfo or UTC))
    reason = job.timetable.end_reason(forecast.job.next, run_count_after)
    return Finished(reason or EndReason.EXHAUSTED)


def describe_schedule(schedule: Scheduled, language: str = "en") -> str:
    return describe_values(schedule._timetable.values, language)
