"""Whenabouts runs jobs at about the right time, and accounts for every one.

Public: the names in `__all__` here, and in `whenabouts.rules`, `.testing`, `.web` and `.django`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from whenabouts.errors import JobNotFound, ScheduleError, Skip, StoreError, WhenaboutsError
from whenabouts.messages import Message

if TYPE_CHECKING:
    from whenabouts.actions.context import Run
    from whenabouts.calendars import Calendar
    from whenabouts.records import Absence, Applied, Explanation, Job, Record, Slot
    from whenabouts.rules.attempt import RunKind
    from whenabouts.schedule import Schedule
    from whenabouts.scheduler import Scheduler

__all__ = [
    "Absence",
    "Applied",
    "Calendar",
    "Explanation",
    "Job",
    "JobNotFound",
    "Message",
    "Record",
    "Run",
    "RunKind",
    "Schedule",
    "ScheduleError",
    "Scheduler",
    "Skip",
    "Slot",
    "StoreError",
    "WhenaboutsError",
]

# Loaded when first asked for, so that a short command starts quickly.
_HOMES = {
    "Calendar": "calendars",
    "Run": "actions.context",
    "RunKind": "rules.attempt",
    "Schedule": "schedule",
    "Scheduler": "scheduler",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'whenabouts' has no attribute {name!r}")
        value = getattr(import_module(f"whenabouts.{_HOMES.get(name, 'records')}"), name)
        return globals().setdefault(name, value)

    def __dir__() -> list[str]:
        return __all__
