"""`backfill`: run the past slots that have no success on record."""

import shlex

import click

from whenabouts.cli.output import formats, terminal
from whenabouts.cli.output.table import TableCell, headings, print_table
from whenabouts.cli.parsing.base import command, flag
from whenabouts.cli.parsing.flags import job_argument, with_scheduler
from whenabouts.messages import Message
from whenabouts.records import Slot
from whenabouts.scheduler import Scheduler

HEADINGS = headings("day", "slot", "details")


@command(Message("backfill.help"), more=Message("backfill.help_more"))
@job_argument
@click.argument("dates", metavar="FIRST..LAST")
@flag("--dry-run", about=Message("backfill.help_dry_run"), is_flag=True)
@flag("--force", about=Message("backfill.help_force"), is_flag=True)
@with_scheduler
def backfill(
    scheduler: Scheduler, name: str, dates: str, dry_run: bool, force: bool, json: bool
) -> None:
    slots = scheduler.backfill(name, dates, dry_run=dry_run, force=force)
    if json:
        terminal.write_json(slots)
    elif not slots:
        terminal.print_line(Message("backfill.nothing", job=name))
    else:
        print_table(HEADINGS, [_row(slot) for slot in slots])
        if dry_run:
            terminal.print_line(Message("backfill.would_queue", number=len(slots)))
        else:
            word = shlex.quote(name)
            terminal.print_line(Message("backfill.queued", number=len(slots), word=word))
    if slots and not dry_run and not scheduler.get(name).runnable:
        terminal.warn(Message("cli.waits_for_scheduler"))


def _row(slot: Slot) -> list[TableCell]:
    kind = formats.word(slot.kind) if slot.kind else ""
    return [formats.weekday(slot.local), formats.timestamp(slot.local), kind]
