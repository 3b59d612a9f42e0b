import os
from dataclasses import replace
from typing import Any

import click

from whenabouts.cli.commands.control import report
from whenabouts.cli.flags import OneOf, common_flags
from whenabouts.cli.job_flags import given, job_flags
from whenabouts.cli.parsing import UsageError, command, flag
from whenabouts.cli.places import find_file, open_scheduler
from whenabouts.messages import Message
from whenabouts.options.defaults import Defaults
from whenabouts.options.definitions import OPTIONS

IF_EXISTS = ("update", "replace", "error")


@command(Message("cli_help.add"), more=Message("cli_help.add_more"), trailing="words")
@click.argument("name")
@job_flags(OPTIONS.values())
@flag(
    "--if-exists",
    about=Message("cli_help.if_exists"),
    metavar="|".join(IF_EXISTS),
    type=OneOf(IF_EXISTS),
    default="update",
)
@common_flags
def add(
    name: str,
    words: list[str],
    if_exists: Any,
    file: str | None,
    store: str | None,
    json: bool,
    **flags: Any,
) -> None:
    from whenabouts.jobfile.load import load_job_file

    options = given(flags)
    if words and "command" in options:
        raise UsageError(Message("cli.two_commands"))
    if words:
        options["command"] = words
    path = find_file(file)
    defaults = load_job_file(path).defaults if path else Defaults()
    with open_scheduler(path, store, create=True) as scheduler:
        scheduler._use_defaults(replace(defaults, folder=os.getcwd()))
        job = scheduler.add(name, if_exists=if_exists, **options)
    report(job, Message("cli.stored", job=job.name, schedule=job.schedule), json, upcoming=True)
