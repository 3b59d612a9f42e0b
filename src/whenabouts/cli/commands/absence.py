"""`absence add`, `absence list` and `absence remove`."""

from typing import Any

import click

from whenabouts.cli.output import terminal
from whenabouts.cli.output.table import print_table
from whenabouts.cli.parsing.base import UsageError, command, flag, group, require_subcommand
from whenabouts.cli.parsing.flags import (
    NonBlank,
    Number,
    language_flag,
    with_scheduler,
)
from whenabouts.cli.parsing.suggestions import job_names
from whenabouts.messages import Message
from whenabouts.records import Absence
from whenabouts.scheduler import Scheduler

HEADINGS = tuple(
    Message(f"absence.heading_{name}") for name in ("id", "first", "last", "kind", "jobs", "note")
)


@command(Message("absence.help_add"), more=Message("absence.help_add_more"), name="add")
@click.argument("days", metavar="FIRST[..LAST]")
@flag(
    "--job",
    about=Message("absence.help_job"),
    metavar="NAME",
    type=NonBlank(),
    multiple=True,
    shell_complete=job_names,
)
@flag("--tag", about=Message("tags.help_absence"), metavar="TAG", type=NonBlank(), multiple=True)
@flag("--all", "every_job", about=Message("absence.help_all"), is_flag=True)
@flag("--kind", about=Message("absence.help_kind"), metavar="KIND", default="vacation")
@flag("--note", about=Message("absence.help_note"), metavar="TEXT", default="")
@with_scheduler
def add(
    scheduler: Scheduler,
    days: str,
    job: tuple[str, ...],
    tag: tuple[str, ...],
    every_job: bool,
    kind: Any,  # `add_absence` checks it, and takes other spellings than its hint lists.
    note: str,
    json: bool,
) -> None:
    if every_job == bool(job or tag):
        raise UsageError(Message("absence.job_or_all"))
    added = scheduler.add_absence(days, jobs=job or None, tags=tag or None, kind=kind, note=note)
    _report("absence.added", added, json)


@command(Message("absence.help_list"), name="list")
@with_scheduler
def list_absences(scheduler: Scheduler, json: bool) -> None:
    absences = scheduler.absences()
    if json:
        terminal.write_json(absences)
    elif absences:
        print_table(HEADINGS, [[*_fields(each).values(), each.note] for each in absences])
    else:
        terminal.print_line(Message("absence.none"))


@command(Message("absence.help_remove"), name="remove")
@click.argument("id", type=Number(1))
@with_scheduler
def remove(scheduler: Scheduler, id: int, json: bool) -> None:
    _report("absence.removed", scheduler.remove_absence(id), json)


@group(Message("absence.help"), commands=[add, list_absences, remove])
@language_flag
def absence() -> None:
    require_subcommand()


def _fields(absence: Absence) -> dict[str, str]:
    tags = [Message("tags.jobs_with", tag=tag).render() for tag in absence.tags]
    return {
        "id": str(absence.id),
        "first": str(absence.first),
        "last": str(absence.last),
        "kind": Message(f"skip.{absence.kind}").render(),
        "jobs": ", ".join([*(absence.jobs or ()), *tags]) or Message("absence.all_jobs").render(),
    }


def _report(key: str, absence: Absence, json: bool) -> None:
    if json:
        terminal.write_json([absence])
    else:
        terminal.print_line(Message(key, **_fields(absence)))
