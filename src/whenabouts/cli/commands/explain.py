from pathlib import Path
from typing import TYPE_CHECKING

import click

from whenabouts.cli.locate import find_file, open_scheduler
from whenabouts.cli.output import formats, terminal
from whenabouts.cli.output.table import print_table
from whenabouts.cli.parsing.base import command, flag
from whenabouts.cli.parsing.flags import Filled, common_flags
from whenabouts.cli.parsing.suggestions import job_names
from whenabouts.errors import JobNotFound, ScheduleError, StoreError
from whenabouts.messages import Message
from whenabouts.records import Explanation, Record

if TYPE_CHECKING:
    from whenabouts.context import SchedulerContext


@command(Message("explain.help"), more=Message("explain.help_more"))
@click.argument("name", shell_complete=job_names)
@flag("--at", about=Message("explain.help_at"), metavar="TIME", type=Filled())
@common_flags
def explain(name: str, at: str | None, file: str | None, store: str | None, json: bool) -> None:
    path = find_file(file)
    with open_scheduler(path, store) as scheduler:
        found = _explanation(scheduler._context, path, name, at)
    if json:
        terminal.write_json(found)
        return
    terminal.say(f"{found.job}: {found.message}", "bold")
    if found.records:
        terminal.write([""])
    for record in found.records:
        _print_record(record)
    terminal.write([""])
    print_table(None, [[(label, "dim"), text] for label, text in found.details])
    if found.advice:
        terminal.write([""])
    for step in found.advice:
        terminal.say(Message("explain.to_do", step=step))


def _explanation(
    workspace: "SchedulerContext", path: Path | None, name: str, at: str | None
) -> Explanation:
    from whenabouts.jobfile.load import load_job_file
    from whenabouts.queries.explain.answer import explain, explain_file

    if path is None:
        return explain(workspace, name, at)
    try:
        job_file = load_job_file(path)
    except ScheduleError as problems:
        try:
            found = explain(workspace, name, at)
        except (StoreError, JobNotFound):
            raise problems from None
        terminal.warn(Message("explain.bad_file", path=str(path)))
        return found
    return explain_file(workspace, job_file, name, at)


def _print_record(record: Record) -> None:
    when = formats.local(record.started_at or record.slot, record.timezone)
    print_table(
        None,
        [[when, formats.coloured(record.outcome), formats.took(record), formats.details(record)]],
    )
    if record.output:
        terminal.write(f"  | {line}" for line in terminal.inert_lines(record.output))
