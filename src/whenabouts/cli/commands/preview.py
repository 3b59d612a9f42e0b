from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import click

from whenabouts.cli import cells, terminal
from whenabouts.cli.flags import Number, common_flags
from whenabouts.cli.job_flags import given, job_flags
from whenabouts.cli.moments import read_after, zone_meant
from whenabouts.cli.parsing import UsageError, command, flag
from whenabouts.cli.places import find_file, open_scheduler
from whenabouts.cli.table import Cell, print_table
from whenabouts.errors import JobNotFound, ScheduleError, StoreError
from whenabouts.messages import Message
from whenabouts.options.definitions import SCHEDULE_OPTIONS
from whenabouts.records import Slot

MOST_SLOTS = 1_000_000
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
HEADINGS = (
    Message("cli.heading_day"),
    Message("cli.heading_slot"),
    Message("cli.heading_when"),
    Message("cli.heading_job"),
    Message("cli.heading_details"),
)


class Question(NamedTuple):
    after: str | None
    most: int
    skipped: bool

    def keywords(self, zone: str) -> dict[str, Any]:
        after = None if self.after is None else read_after(self.after, zone)
        return {"after": after, "count": self.most, "skipped": self.skipped}


@command(Message("cli_help.preview"), more=Message("cli_help.preview_more"))
@click.argument("name", required=False)
@flag("--after", about=Message("cli_help.after"), metavar="TIME")
@flag(
    "--count", about=Message("cli_help.count"), metavar="N", type=Number(1, MOST_SLOTS), default=10
)
@flag("--skipped", about=Message("cli_help.skipped"), is_flag=True)
@common_flags
@job_flags(SCHEDULE_OPTIONS.values())
def preview(
    name: str | None,
    after: str | None,
    count: int,
    skipped: bool,
    file: str | None,
    store: str | None,
    json: bool,
    **flags: Any,
) -> None:
    options, path, question = given(flags), find_file(file), Question(after, count, skipped)
    if options and name is not None:
        raise UsageError(Message("cli.name_and_schedule"))
    words = None
    if options:
        words, slots = _of_schedule(options, path, question)
    else:
        slots = _of_jobs(name, path, store, question)
    if json:
        terminal.write_json(slots)
        return
    if words:
        terminal.say(words, "bold")
    if not slots:
        terminal.say(Message("cli.no_slots_in_schedule" if options else "cli.no_slots"))
    now = datetime.now(UTC)
    print_table(HEADINGS, [_row(slot, now) for slot in slots])
    if not all(slot.exact for slot in slots):
        terminal.say(Message("cli.examples_note"), "dim")


def _of_schedule(
    options: dict[str, Any], path: Path | None, question: Question
) -> tuple[str, list[Slot]]:
    """Read as `add` would read them: with the zone and the calendars of the job file."""
    from whenabouts.jobfile.load import read_job_file
    from whenabouts.schedule import Schedule

    if path:
        defaults = read_job_file(path).defaults
        options = {k: v for k, v in defaults.options.items() if k in SCHEDULE_OPTIONS} | options
        if "calendar" in options:
            options["calendar"] = defaults.calendar(options["calendar"]) or "every day"
    schedule = Schedule(**options)
    terminal.warn(*schedule.warnings)
    slots = schedule.upcoming(
        read_after(question.after, schedule.timezone), skipped=question.skipped
    )
    return schedule.describe(), list(islice(slots, question.most))


def _of_jobs(
    name: str | None, path: Path | None, store: str | None, question: Question
) -> list[Slot]:
    from whenabouts.jobfile.load import load_job_file
    from whenabouts.operations.preview import preview_file

    with open_scheduler(path, store) as scheduler:

        def stored() -> list[Slot]:
            return scheduler.preview(name, **question.keywords(zone_meant(scheduler, name, path)))

        if path is None:
            return stored()
        try:
            job_file = load_job_file(path)
        except ScheduleError as problems:
            try:
                slots = stored()
            except (StoreError, JobNotFound):
                raise problems from None
            terminal.warn(Message("cli.previewing_store", path=str(path)))
            return slots
        terminal.warn(*job_file.warnings)
        declared = next((job.schedule for job in job_file.declarations if job.name == name), {})
        zone = declared.get("timezone") or zone_meant(scheduler, name, path)
        return preview_file(scheduler._workspace, job_file, name, **question.keywords(zone))


def _row(slot: Slot, now: datetime) -> list[Cell]:
    runs = slot.decision == "run"
    notes = [cells.word(slot.kind)] if slot.kind else []
    if not runs:
        notes.append(f"{cells.word('skipped')}: {slot.message or slot.decision}")
    return [
        cells.word(WEEKDAYS[slot.local.weekday()]),
        (cells.clock(slot.local) + ("" if slot.exact else " ~"), None if runs else "dim"),
        cells.countdown(slot.at, now) if runs and slot.at >= now else "",
        slot.job or "",
        ("; ".join(notes), None if runs else "yellow"),
    ]
