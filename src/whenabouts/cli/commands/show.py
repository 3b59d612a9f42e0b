from datetime import UTC, datetime
from json import dumps

import click

from whenabouts.cli import cells, terminal
from whenabouts.cli.commands.history import print_records
from whenabouts.cli.flags import common_flags
from whenabouts.cli.parsing import command
from whenabouts.cli.places import open_scheduler
from whenabouts.cli.suggestions import job_names
from whenabouts.cli.table import Cell, print_table
from whenabouts.messages import Message
from whenabouts.records import Job

RECENT = 5


@command(Message("cli_help.show"))
@click.argument("name", shell_complete=job_names)
@common_flags
def show(name: str, file: str | None, store: str | None, json: bool) -> None:
    with open_scheduler(file, store) as scheduler:
        job = scheduler.get(name)
        recent = [] if json else scheduler.history(name, limit=RECENT)
    terminal.warn(*job.warnings)
    if json:
        terminal.write_json(job)
        return
    terminal.say(job.name, "bold")
    print_table(None, [[(label.render(), "dim"), value] for label, value in _facts(job) if value])
    if job.options:
        _section(Message("cli.label_options"))
        for option, value in job.options.items():
            terminal.say(f"{option} = {dumps(value, ensure_ascii=False, default=str)}")
    if recent:
        _section(Message("cli.label_recent"))
        print_records(recent, with_job=False)


def _facts(job: Job) -> list[tuple[Message, Cell | None]]:
    return [
        (Message("cli.label_status"), cells.coloured(job.status)),
        (Message("cli.label_note"), job.message),
        (Message("cli.label_schedule"), job.schedule),
        (Message("cli.label_timezone"), job.timezone),
        (Message("cli.label_next_run"), cells.next_run(job, datetime.now(UTC))),
        (Message("cli.label_running"), str(job.running or "")),
        (Message("cli.label_runs"), str(job.run_count)),
        (Message("cli.label_action"), job.action),
        (Message("cli.label_queue"), job.queue),
        (Message("cli.label_source"), job.source),
        (Message("cli.label_created"), cells.local(job.created_at, job.timezone)),
    ]


def _section(title: Message) -> None:
    terminal.write([""])
    terminal.say(title, "bold")
