"""What `preview` looks at: a schedule given as flags, the job file, or the store."""

import heapq
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from whenabouts.cli.locate import from_file_or_store, open_scheduler
from whenabouts.cli.output import terminal
from whenabouts.cli.parsing.times import read_after, zone_for_input
from whenabouts.jobfile.load import JobFile, read_job_file
from whenabouts.messages import Message
from whenabouts.options.definitions import SCHEDULE_OPTIONS
from whenabouts.options.problems import read_named
from whenabouts.records import Slot
from whenabouts.rules.job.state import JobState, TransitionContext
from whenabouts.schedule import Schedule
from whenabouts.scheduler.facade import (
    Facade,
    PreviewJob,
    dated_slots,
    opening_day,
    schedule_preview_job,
)


class UpcomingSlot(NamedTuple):
    job: JobState
    day: int
    """The date that the slot belongs to, as an ordinal."""
    slot: Slot


class PreviewSource(NamedTuple):
    jobs: list[PreviewJob]
    context: TransitionContext
    after: int

    def upcoming(self, count: int, days: int | None, skipped: bool) -> list[UpcomingSlot]:
        """The slots of all the jobs in order, until `count` or `days` runs out."""
        streams = [self._slots_of(previewed, days, skipped) for previewed in self.jobs]
        return list(islice(heapq.merge(*streams, key=lambda item: item.slot.at), count))

    def _slots_of(
        self, previewed: PreviewJob, days: int | None, skipped: bool
    ) -> Iterator[UpcomingSlot]:
        first_day = opening_day(previewed.job.timetable, self.after)
        for day, slot in dated_slots(previewed, self.after, self.context, skipped):
            if days and day >= first_day + days:
                return
            yield UpcomingSlot(previewed.job, day, slot)


def source_from_flags(
    options: dict[str, Any], path: Path | None, after: str | None
) -> PreviewSource:
    """Read as `add` would read them: with the zone and the calendars of the job file."""
    if path:
        defaults = read_job_file(path).defaults
        inherited = {
            key: value for key, value in defaults.options.items() if key in SCHEDULE_OPTIONS
        }
        options = inherited | options
        if "calendar" in options:
            calendar = read_named("calendar", options["calendar"], defaults.calendar)
            options["calendar"] = calendar or "every day"
    schedule = Schedule(**options)
    terminal.warn(*schedule.warnings)
    start = read_after(after, schedule.timezone)
    previewed, context = schedule_preview_job(schedule, start)
    return PreviewSource([previewed], context, start)


def source_from_jobs(
    name: str | None, path: Path | None, store: str | None, after: str | None
) -> PreviewSource:
    def start_in(zone: str) -> int | None:
        return None if after is None else read_after(after, zone)

    with open_scheduler(path, store) as scheduler:

        def stored() -> PreviewSource:
            start = start_in(zone_for_input(scheduler, name, path))
            jobs, context = Facade(scheduler).stored_preview_jobs(name)
            return PreviewSource(jobs, context, context.now if start is None else start)

        def declared(job_file: JobFile) -> PreviewSource:
            terminal.warn(*job_file.warnings)
            schedule = next((job.schedule for job in job_file.declarations if job.name == name), {})
            start = start_in(schedule.get("timezone") or zone_for_input(scheduler, name, path))
            jobs, context = Facade(scheduler).file_preview_jobs(job_file, name, start)
            return PreviewSource(jobs, context, context.now if start is None else start)

        warning = Message("cli.previewing_store", path=str(path))
        return from_file_or_store(path, declared, stored, warning)
