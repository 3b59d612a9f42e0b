import sys
from collections.abc import Iterator
from contextlib import closing, redirect_stdout
from typing import TYPE_CHECKING

import click

from whenabouts.cli import terminal
from whenabouts.cli.flags import common_flags
from whenabouts.cli.parsing import command
from whenabouts.cli.places import require_file
from whenabouts.cli.table import Cell, print_table
from whenabouts.messages import Message, current_language
from whenabouts.progress import counted

if TYPE_CHECKING:
    from whenabouts.jobfile.load import JobFile


@command(Message("cli_help.check"), more=Message("cli_help.check_more"))
@common_flags
def check(file: str | None, store: str | None, json: bool) -> None:
    from whenabouts.jobfile.load import read_job_file

    path = require_file(file)
    job_file = read_job_file(path)
    # A module that prints as it is imported must not spoil the JSON.
    with redirect_stdout(sys.stderr):
        warnings = [*job_file.warnings, *_import_warnings(job_file), *_alert_warnings(job_file)]
    terminal.complain(*job_file.problems)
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
        terminal.say(Message("cli.file_fine", path=str(path), count=len(job_file.declarations)))
    if job_file.problems:
        terminal.write([Message("cli.problems", count=len(job_file.problems)).render()], error=True)
        raise click.exceptions.Exit(2)


def _import_warnings(job_file: "JobFile") -> Iterator[Message]:
    from whenabouts.actions.needs import need_of
    from whenabouts.actions.runner import Runner

    with closing(Runner()) as runner:
        for job in job_file.declarations:
            if problem := runner.check(need_of(job.name, job.action)):
                yield Message("cli.cannot_import", job=job.name, problem=problem)


def _alert_warnings(job_file: "JobFile") -> Iterator[Message]:
    from whenabouts.alerts.receivers import problem_with

    first_users: dict[str, str] = {}
    for job in job_file.declarations:
        for receiver in job.policy.get("notify", ()):
            first_users.setdefault(receiver, job.name)
    for receiver, name in first_users.items():
        if problem := problem_with(receiver):
            yield Message("job.about", job=name, problem=problem)


def _describe_jobs(job_file: "JobFile") -> None:
    from whenabouts.rules.wording import describe_values

    language = current_language()
    rows: list[list[Cell]] = [
        [(job.name, "bold"), describe_values(job.schedule, language)]
        for job in counted(job_file.declarations, Message("progress.formatting"))
    ]
    print_table(None, rows)
