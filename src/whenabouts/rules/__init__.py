"""The pure decisions that the scheduler runs on. The names in `__all__` are public."""

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.rules.attempt import (
    FIRST_ATTEMPT,
    Decision,
    RetryPolicy,
    RunKind,
    Window,
    WorkingDayVerdict,
    decide,
    window_from,
)
from whenabouts.rules.cadences.gap import sample_random_next
from whenabouts.rules.draws import DailyMoments, TimeRange, draw_moments, random_unit
from whenabouts.rules.durations import parse_duration, parse_duration_range
from whenabouts.rules.lifecycle import (
    Finished,
    NextRunDecision,
    RunAt,
    deadline_passed,
    decide_next_run,
    describe_schedule,
)
from whenabouts.rules.wording.until import humanize_until

__all__ = [
    "FIRST_ATTEMPT",
    "DailyMoments",
    "Decision",
    "Finished",
    "Message",
    "NextRunDecision",
    "RetryPolicy",
    "RunAt",
    "RunKind",
    "ScheduleError",
    "TimeRange",
    "Window",
    "WorkingDayVerdict",
    "deadline_passed",
    "decide",
    "decide_next_run",
    "describe_schedule",
    "draw_moments",
    "humanize_until",
    "parse_duration",
    "parse_duration_range",
    "random_unit",
    "sample_random_next",
    "window_from",
]
