"""Loading the calendars of jobs that are soon due, so that they are not late for it."""

from contextlib import suppress

from whenabouts.calendars.loading import (
    CalendarNotReady,
    NotLoaded,
    load_in_background,
    when_not_loaded,
)
from whenabouts.engine.settings import Settings
from whenabouts.errors import StoreError
from whenabouts.persistence.jobs import CORRUPT_ROW_ERRORS, timetable_of
from whenabouts.persistence.unit_of_work import StoreHandle
from whenabouts.rules.instants import MINUTE, day_of

LOOK_EVERY = 5.0
_HORIZON = 5 * MINUTE
_JOBS_SEARCHED = 5_000
_SCHEDULES_READ = 200


def load_calendars_ahead(handle: StoreHandle, settings: Settings) -> None:
    until = handle.clock.now() + _HORIZON
    schedules: list[str] = []
    # The coordinator reports a store that is down, and a row that is corrupt.
    with suppress(StoreError), handle.store.read() as transaction:
        for queue in settings.queues:
            schedules += transaction.jobs.schedules_with_calendars(
                queue, until, _JOBS_SEARCHED, _SCHEDULES_READ
            )
    for schedule in schedules:
        try:
            with suppress(*CORRUPT_ROW_ERRORS), when_not_loaded(NotLoaded.RAISE):
                timetable = timetable_of(schedule)
                timetable.verdict(day_of(until, timetable.zone))
        except CalendarNotReady as missing:
            load_in_background(missing)
