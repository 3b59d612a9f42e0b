import click

from whenabouts.cli import cells, terminal
from whenabouts.cli.flags import Number, common_flags
from whenabouts.cli.parsing import command, flag
from whenabouts.cli.places import open_scheduler
from whenabouts.cli.suggestions import job_names
from whenabouts.messages import Message
from whenabouts.records import Record


@command(Message("cli_help.logs"), more=Message("cli_help.logs_more"))
@click.argument("name", shell_complete=job_names)
@flag("--failed", about=Message("cli_help.failed"), is_flag=True)
@flag("--limit", about=Message("cli_help.logs_limit"), metavar="N", type=Number(0), default=10)
@common_flags
def logs(
    name: str, failed: bool, limit: int, file: str | None, store: str | None, json: bool
) -> None:
    with open_scheduler(file, store) as scheduler:
        records = scheduler.history(name, failed=failed, limit=limit)
    if json:
        terminal.write_json(records)
    elif not records:
        terminal.say(Message("cli.no_matching_history" if failed else "cli.no_history"))
    else:
        for record in reversed(records):
            _print(record)


def _print(record: Record) -> None:
    outcome, style = cells.coloured(record.outcome)
    slot = cells.local(record.slot, record.timezone)
    heading = filter(None, ["--", slot, outcome, cells.took(record), cells.details(record)])
    terminal.say(" ".join(heading), style)
    if record.output:
        terminal.write(terminal.inert_lines(record.output))
