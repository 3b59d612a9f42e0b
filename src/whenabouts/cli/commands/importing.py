import io
import os
import sys

import click

from whenabouts.cli import terminal
from whenabouts.cli.flags import language_flag
from whenabouts.cli.parsing import Group, UsageError, command, flag
from whenabouts.cli.suggestions import files
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.textfiles import decode, printable_path, read_file_text, read_within_limit


@command(Message("crontab.help"), more=Message("crontab.help_more"), name="crontab")
@click.argument("path", metavar="FILE", shell_complete=files)
@flag("--system", about=Message("crontab.help_system"), is_flag=True)
@language_flag
def crontab(path: str, system: bool) -> None:
    from whenabouts.jobfile.crontab import import_crontab
    from whenabouts.jobfile.crontab_accounts import current_account, is_system_path

    if path == "-":
        name = Message("crontab.standard_input").render()
        text = decode(read_within_limit(sys.stdin.buffer, name) if sys.stdin else b"", name)
    else:
        path = os.path.expanduser(path)
        name = printable_path(path)
        if is_system_path(path) and not system:
            raise ScheduleError(Message("crontab.system_path", file=name))
        text = read_file_text(path)
    imported = import_crontab(text, name, current_account(), system)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a job file is UTF-8 in any locale
    terminal.write([imported.text], end="")
    terminal.warn(*imported.warnings)


@click.command(
    "import",
    cls=Group,
    about=Message("crontab.help_import"),
    commands=[crontab],
    invoke_without_command=True,
)
@language_flag
@click.pass_context
def import_(context: click.Context) -> None:
    if context.invoked_subcommand is None:
        raise UsageError(Message("crontab.which_format"), context)
