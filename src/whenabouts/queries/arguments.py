"""Reading the arguments that several queries take."""

from contextlib import suppress
from datetime import date, datetime
from typing import Literal
from zoneinfo import ZoneInfo

from whenabouts.context import SchedulerContext
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.options.parse.values import is_integer
from whenabouts.options.parse.zones import default_zone, find_zone
from whenabouts.options.problems import shown
from whenabouts.persistence.jobs import CORRUPT_ROW_ERRORS, timetable_of
from whenabouts.rules.statuses import Status
from whenabouts.store.rows import JobRow
from whenabouts.timezones import load_zone

When = str | date | datetime
StatusName = Literal["active", "paused", "completed"] | Status
_LARGEST_COUNT = 1 << 60


def zone_for(scheduler: SchedulerContext, row: JobRow | None) -> ZoneInfo:
    """The zone of a time that is given without an offset."""
    if row is not None:
        with suppress(*CORRUPT_ROW_ERRORS):
            return timetable_of(row.schedule).zone
    given = scheduler.defaults.options.get("timezone")
    return load_zone(find_zone(given) if given else default_zone())


def check_status(status: str | None) -> None:
    if status not in (None, *Status):
        raise ScheduleError(Message("job.bad_status", value=shown(status)))


def read_count(name: str, value: int) -> int:
    if not is_integer(value) or value < 0:
        raise ScheduleError(Message("job.bad_count", name=name, value=shown(value)))
    return min(value, _LARGEST_COUNT)
