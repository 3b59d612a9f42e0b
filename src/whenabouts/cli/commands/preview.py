"""`preview`: the coming slots as a picture, a table, JSON or a calendar file."""

from datetime import UTC, datetime
from typing import Any

import click

from whenabouts.cli.locate import find_file
from whenabouts.cli.output import formats, terminal
from whenabouts.cli.output.table import TableCell, headings, print_table
from whenabouts.cli.parsing.base import UsageError, command, flag
from whenabouts.cli.parsing.flags import Number, common_flags, require_one_format
from whenabouts.cli.parsing.job_flags import given_options, job_flags
from whenabouts.cli.parsing.suggestions import job_names
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message, current_language
from whenabouts.options.definitions import SCHEDULE_OPTIONS
from whenabouts.records import Slot
from whenabouts.rules.attempt import Decision
from whenabouts.rules.statuses import Outcome
from whenabouts.rules.wording.schedule import describe_values

DEFAULT_SLOTS, MAX_SLOTS = 10, 1_000_000
DEFAULT_DAYS, MAX_DAYS = 14, 3_660
HEADINGS = headings("day", "slot", "when", "job", "details")


@command(Message("cli_help.preview"), more=Message("cli_help.preview_more"))
@click.argument("name", required=False, shell_complete=job_names)
@flag("--after", about=Message("cli_help.after"), metavar="TIME")
@flag("--count", about=Message("cli_help.count"), metavar="N", type=Number(1, MAX_SLOTS))
@flag("--days", about=Message("picture.help_days"), metavar="N", type=Number(1, MAX_DAYS))
@flag("--skipped", about=Message("cli_help.skipped"), is_flag=True)
@flag("--picture", about=Message("picture.help_picture"), is_flag=True)
@flag("--table", about=Message("picture.help_table"), is_flag=True)
@flag("--ics", about=Message("picture.help_ics"), is_flag=True)
@common_flags
@job_flags(SCHEDULE_OPTIONS.values())
def preview(
    name: str | None,
    after: str | None,
    count: int | None,
    days: int | None,
    skipped: bool,
    picture: bool,
    table: bool,
    ics: bool,
    file: str | None,
    store: str | None,
    json: bool,
    **flags: Any,
) -> None:
    from whenabouts.cli.preview_source import source_from_flags, source_from_jobs
    from whenabouts.scheduler.facade import draws_by_day

    require_one_format(picture=picture, table=table, ics=ics, json=json)
    options, path = given_options(flags), find_file(file)
    if options and name is not None:
        raise UsageError(Message("cli.name_and_schedule"))
    source = (
        source_from_flags(options, path, after)
        if options
        else source_from_jobs(name, path, store, after)
    )
    timetables = [previewed.job.timetable for previewed in source.jobs]
    if not (picture or table or ics or json):
        picture = len(timetables) == 1 and draws_by_day(timetables[0])
    if picture and timetables:
        from whenabouts.cli.output.picture import print_picture

        length = days or (MAX_DAYS if count else DEFAULT_DAYS)
        for number, previewed in enumerate(source.jobs):
            if number:
                terminal.write([""])
            print_picture(source, previewed, length, count, skipped)
        return
    upcoming = source.upcoming(count or (MAX_SLOTS if days else DEFAULT_SLOTS), days, skipped)
    if not count and len(upcoming) == MAX_SLOTS:
        terminal.warn(Message("picture.cut_short", number=MAX_SLOTS))
    if json:
        terminal.write_json([item.slot for item in upcoming])
    elif ics:
        from whenabouts.cli.output.ics import calendar_lines

        if not upcoming:  # the format has no empty calendar
            raise ScheduleError(Message("picture.nothing_to_export"))
        terminal.write_file(calendar_lines(upcoming, datetime.now(UTC)))
    else:
        if options:
            terminal.print_line(describe_values(timetables[0].values, current_language()), "bold")
        if not upcoming and days:
            terminal.print_line(Message("picture.none_in_days"))
        elif not upcoming:
            terminal.print_line(Message("cli.no_slots_in_schedule" if options else "cli.no_slots"))
        _print_slots([item.slot for item in upcoming])


def _print_slots(slots: list[Slot]) -> None:
    now = datetime.now(UTC)
    print_table(HEADINGS, [_row(slot, now) for slot in slots])
    if not all(slot.exact for slot in slots):
        terminal.print_line(Message("cli.examples_note"), "dim")


def _row(slot: Slot, now: datetime) -> list[TableCell]:
    runs = slot.decision == Decision.RUN
    notes = [formats.word(slot.kind)] if slot.kind else []
    if not runs:
        notes.append(f"{formats.word(Outcome.SKIPPED)}: {slot.message or slot.decision}")
    elif slot.message:
        notes.append(slot.message)
    return [
        formats.weekday(slot.local),
        (formats.timestamp(slot.local) + ("" if slot.exact else " ~"), None if runs else "dim"),
        formats.countdown(slot.at, now) if runs and slot.at >= now else "",
        slot.job or "",
        ("; ".join(notes), None if runs else "yellow"),
    ]
