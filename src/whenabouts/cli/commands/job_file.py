"""The commands that make, check and apply a job file."""

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from datetime import UTC, datetime, timedelta
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING

import click

from whenabouts.cli.locate import DEFAULT_FILE, open_scheduler, require_file
from whenabouts.cli.output import terminal
from whenabouts.cli.output.formats import coloured
from whenabouts.cli.output.table import TableCell, print_table
from whenabouts.cli.parsing.base import BAD_INPUT, UsageError, command, flag, group
from whenabouts.cli.parsing.flags import common_flags, file_flag, language_flag
from whenabouts.cli.parsing.suggestions import files
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message, current_language
from whenabouts.progress import counted
from whenabouts.rules.wording.schedule import describe_values
from whenabouts.scheduler import facade
from whenabouts.textfiles import decode, printable_path, read_file_text, read_within_limit

if TYPE_CHECKING:
    from whenabouts.jobfile.load import JobFile


@command(Message("cli_help.init"))
@file_flag
@language_flag
def init(file: str | None) -> None:
    from whenabouts.options.parse.zones import default_zone

    path = Path(os.path.expanduser(file or DEFAULT_FILE))
    text = Message("cli_starter.file", timezone=default_zone()).render()
    try:
        with open(path, "x", encoding="utf-8") as starter:
            starter.write(text)
    except FileExistsError:
        raise ScheduleError(Message("cli.file_exists", path=str(path.absolute()))) from None
    except (FileNotFoundError, NotADirectoryError):
        raise ScheduleError(Message("cli.no_folder", path=str(path.absolute().parent))) from None
    terminal.print_line(Message("cli.wrote", path=str(path)))
    terminal.print_line(Message("cli.after_init", flags=f" -f {shlex.quote(file)}" if file else ""))


@command(Message("cli_help.check"), more=Message("cli_help.check_more"))
@common_flags
def check(file: str | None, store: str | None, json: bool) -> None:
    from whenabouts.jobfile.load import read_job_file

    path = require_file(file)
    job_file = read_job_file(path)
    # A module that prints as it is imported must not spoil the JSON.
    with redirect_stdout(sys.stderr):
        warnings = [*job_file.warnings, *_machine_warnings(job_file)]
    terminal.print_error(*job_file.problems)
    terminal.warn(*warnings)
    if json:
        levels = {"error": job_file.problems, "warning": warnings}
        terminal.write_json(
            [
                {"level": level, "line": found.fields.get("line"), "message": found.render()}
                for level in levels
                for found in levels[level]
            ]
        )
    elif not job_file.problems:
        _describe_jobs(job_file)
        _describe_feeds(job_file)
        jobs = len(job_file.declarations)
        terminal.print_line(
            Message("cli.file_warned", path=str(path), count=jobs, warnings=len(warnings))
            if warnings
            else Message("cli.file_fine", path=str(path), count=jobs)
        )
    if job_file.problems:
        terminal.write([Message("cli.problems", count=len(job_file.errors)).render()], error=True)
        raise click.exceptions.Exit(BAD_INPUT)


def _machine_warnings(job_file: "JobFile") -> Iterator[Message]:
    """What the file needs and this machine lacks: a zone, functions, and ways to send alerts."""
    from whenabouts.options.parse.zones import default_zone

    if any("timezone" not in job.schedule for job in job_file.declarations):
        try:
            default_zone()
        except ScheduleError as error:
            yield error.context or error.reason
    for name, problem in facade.import_problems(job_file):
        yield Message("cli.cannot_import", job=name, problem=problem)
    first_job_with: dict[str, str] = {}
    for job in job_file.declarations:
        for receiver in job.policy.get("notify", ()):
            first_job_with.setdefault(receiver, job.name)
    for receiver, name in first_job_with.items():
        if reason := facade.receiver_problem(receiver):
            yield Message("job.about", job=name, problem=reason)


def _describe_jobs(job_file: "JobFile") -> None:
    language = current_language()
    rows: list[list[TableCell]] = [
        [(job.name, "bold"), describe_values(job.schedule, language)]
        for job in counted(job_file.declarations, Message("progress.formatting"))
    ]
    print_table(None, rows)


def _describe_feeds(job_file: "JobFile") -> None:
    from whenabouts.calendars.ics.file import ics_of

    calendars = (job.schedule.get("calendar") for job in job_file.declarations)
    feeds = {ics_of(c): c["ics"] for c in calendars if isinstance(c, dict) and "ics" in c}
    today, untitled = datetime.now(UTC).date(), Message("cli.untitled").render()
    for feed, path in feeds.items():
        if feed.expanded(today.year).problem:
            continue  # A warning has said why.
        closed = feed.days_by_title(today, today + timedelta(days=365))
        key = "cli.feed_closes" if closed else "cli.feed_closes_nothing"
        terminal.print_line(Message(key, file=printable_path(path)))
        print_table(
            None,
            [[title or untitled, str(len(days)), str(days[0])] for title, days in closed.items()],
        )


CHANGES = ("added", "changed", "removed", "unchanged")


@command(Message("cli_help.apply"), more=Message("cli_help.apply_more"))
@common_flags
def apply(file: str | None, store: str | None, json: bool) -> None:
    path = require_file(file)
    with open_scheduler(path, store, create=True) as scheduler:
        applied = scheduler.apply(path)
    terminal.warn(*applied.warnings)
    names = {change: getattr(applied, change) for change in CHANGES}
    changes = [(change, name) for change in CHANGES for name in names[change]]
    if json:
        terminal.write_json([{"name": name, "change": change} for change, name in changes])
        return
    rows = [[coloured(change), name, ""] for change, name in changes if change != "unchanged"]
    print_table(None, rows)
    terminal.print_line(
        Message("cli.applied", **{change: len(names[change]) for change in CHANGES})
    )


@command(Message("crontab.help"), more=Message("crontab.help_more"), name="crontab")
@click.argument("path", metavar="FILE", shell_complete=files)
@flag("--system", about=Message("crontab.help_system"), is_flag=True)
@language_flag
def crontab(path: str, system: bool) -> None:
    from whenabouts.jobfile.crontab.convert import import_crontab
    from whenabouts.jobfile.crontab.parse import current_account, is_system_path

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
    terminal.reconfigure(encoding="utf-8")  # a job file is UTF-8 in any locale
    terminal.write([imported.text], end="")
    terminal.warn(*imported.warnings)


@group(Message("crontab.help_import"), name="import", commands=[crontab])
@language_flag
@click.pass_context
def import_(context: click.Context) -> None:
    if context.invoked_subcommand is None:
        raise UsageError(Message("crontab.which_format"), context)


@command(Message("setup.help_schema"), more=Message("setup.help_schema_more"))
@language_flag
def schema() -> None:
    from whenabouts.jobfile.schema import job_file_schema

    terminal.write([dumps(job_file_schema(), indent=2)])
