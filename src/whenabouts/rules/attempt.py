"""The attempt rule: whether an attempt may start now."""

from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from enum import StrEnum, auto
from typing import TypeVar

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message

FIRST_ATTEMPT = 1

_Moment = TypeVar("_Moment", int, time)


class RunKind(StrEnum):
    CHECKIN = auto()
    CHECKOUT = auto()


class Decision(StrEnum):
    RUN = auto()
    RETRY = auto()
    SKIP_EARLY = auto()
    SKIP_LATE = auto()
    SKIP_NON_WORKING_DAY = auto()
    SKIP_ABSENT = auto()
    GIVE_UP = auto()


@dataclass(frozen=True)
class Window:
    start: time
    end: time

    def __post_init__(self) -> None:
        if self.start >= self.end:
            raise ValueError(f"a window must start before it ends, not {self.start}..{self.end}")

    def contains(self, moment: time) -> bool:
        return self.start <= moment <= self.end


@dataclass(frozen=True)
class RetryPolicy:
    max_attempts: int
    backoff: timedelta

    def __post_init__(self) -> None:
        if self.max_attempts < FIRST_ATTEMPT:
            raise ValueError(f"max_attempts must be 1 or more, not {self.max_attempts}")
        if self.backoff < timedelta(0):
            raise ValueError(f"backoff must not be negative, not {self.backoff}")


@dataclass(frozen=True)
class WorkingDayVerdict:
    is_working: bool
    source: str = "calendar"
    """What answered: a calendar's name or part, or `fallback` for Monday to Friday."""
    name: str | None = None
    """The holiday or event, if the day has one."""
    problem: Message | None = None
    """Set when a source could not answer, and the rest of the calendar did."""
    translated_name: Message | None = field(default=None, compare=False, repr=False)
    """`name` for a reader of any language, where the holiday data has translations."""


def window_from(moment: time, grace: timedelta) -> Window:
    if grace <= timedelta(0):
        raise ScheduleError(Message("schedule.grace_not_positive"))
    start = datetime.combine(date.min, moment)
    if grace >= datetime.min + timedelta(days=1) - start:
        raise ScheduleError(Message("schedule.window_crosses_midnight", moment=f"{moment:%H:%M}"))
    return Window(moment, (start + grace).time())


def precedence(
    now: _Moment, start: _Moment, end: _Moment, is_working: bool, attempt: int, max_attempts: int
) -> Decision:
    """The one order of reasons, for wall times within a day and for instants alike."""
    if attempt < FIRST_ATTEMPT:
        raise ValueError(f"attempts count from {FIRST_ATTEMPT}, not {attempt}")
    if not is_working:
        return Decision.SKIP_NON_WORKING_DAY
    if attempt > max_attempts:
        return Decision.GIVE_UP
    if now < start:
        return Decision.SKIP_EARLY
    if now > end:
        return Decision.SKIP_LATE
    return Decision.RUN if attempt == FIRST_ATTEMPT else Decision.RETRY


def decide(
    now: datetime, window: Window, verdict: WorkingDayVerdict, attempt: int, policy: RetryPolicy
) -> Decision:
    """`now` is in the job's zone. The caller looks at absences first."""
    return precedence(
        now.time(), window.start, window.end, verdict.is_working, attempt, policy.max_attempts
    )
