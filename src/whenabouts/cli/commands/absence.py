"""`absence add`, `absence list` and `absence remove`."""

import click

from whenabouts.cli.locate import open_scheduler
from whenabouts.cli.output import terminal
from whenabouts.cli.output.table import Cell, print_table
from whenabouts.cli.parsing.base import Group, UsageError, command, flag, require_subcommand
from whenabouts.cli.parsing.flags import NonBlank, Number, common_flags, language_flag
from whenabouts.cli.parsing.suggestions import job_names
from whenabouts.messages import Message
from whenabouts.records import Absence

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
@flag("--all", "every_job", about=Message("absence.help_all"), is_flag=True)
@flag("--kind", about=Message("absence.help_kind"), metavar="KIND", default="vacation")
@flag("--note", about=Message("absence.help_note"), metavar="TEXT", default="")
@common_flags
def add(
    days: str,
    job: tuple[str, ...],
    every_job: bool,
    kind: str,
    note: str,
    file: str | None,
    store: str | None,
    json: bool,
) -> None:
    if every_job == bool(job):
        raise UsageError(Message("absence.job_or_all"))
    with open_scheduler(file, store) as scheduler:
        added = scheduler.add_absence(days, jobs=job or None, kind=kind, note=note)
    _report("absence.added", added, json)


@command(Message("absence.help_list"), name="list")
@common_flags
def list_absences(file: str | None, store: str | None, json: bool) -> None:
    with open_scheduler(file, store) as scheduler:
        absences = scheduler.absences()
    if json:
        terminal.write_json(absences)
    elif absences:
        print_table(HEADINGS, [_row(absence) for absence in absences])
    else:
        terminal.print_line(Message("absence.none"))


@command(Message("absence.help_remove"), name="remove")
@click.argument("id", type=Number(1))
@common_flags
def remove(id: int, file: str | None, store: str | None, json: bool) -> None:
    with open_scheduler(file, store) as scheduler:
        _report("absence.removed", scheduler.remove_absence(id), json)


@click.command(
    cls=Group,
    about=Message("absence.help"),
    commands=[add, list_absences, remove],
    invoke_without_command=True,
)
@language_flag
@click.pass_context
def absence(context: click.Context) -> None:
    require_subcommand(context)


def _fields(absence: Absence) -> dict[str, str]:
    return {
        "id": str(absence.id),
        "first": str(absence.first),
        "last": str(absence.last),
        "kind": Message(f"skip.{absence.kind}").render(),
        "jobs": ", ".join(absence.jobs) if absence.jobs else Message("absence.all_jobs").render(),
    }


def _row(absence: Absence) -> list[Cell]:
    return [*_fields(absence).values(), absence.note]


def _report(key: str, absence: Absence, json: bool) -> None:
    if json:
        terminal.write_json([absence])
    else:
        terminal.print_line(Message(key, **_fields(absence)))
