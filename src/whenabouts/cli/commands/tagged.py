"""`--tag`, with which a command acts on all the jobs that have a tag."""

from typing import Any

import click

from whenabouts.cli.output import terminal
from whenabouts.cli.parsing.base import UsageError, combined, flag
from whenabouts.cli.parsing.flags import NonBlank
from whenabouts.cli.parsing.job_flags import only_value
from whenabouts.cli.parsing.suggestions import job_names
from whenabouts.messages import Message
from whenabouts.options.parse.values import read_name
from whenabouts.options.problems import read_named
from whenabouts.scheduler import Scheduler
from whenabouts.scheduler.facade import Facade

_DONE = {
    "pause": "tags.paused",
    "resume": "tags.resumed",
    "cancel": "tags.cancelled",
    "remove": "tags.removed",
}


def _one_tag(context: click.Context, param: click.Parameter, values: tuple[str, ...]) -> Any:
    tag = only_value(context, param, values)
    return tag and read_named("--tag", tag, read_name)


tag_flag = flag(
    "--tag",
    about=Message("tags.help_tag"),
    metavar="TAG",
    type=NonBlank(),
    multiple=True,
    callback=_one_tag,
)
name_or_tag = combined(click.argument("name", required=False, shell_complete=job_names), tag_flag)


def refuse_both(name: str | None, tag: str | None) -> None:
    if name is not None and tag is not None:
        raise UsageError(Message("tags.name_and_tag"))


def change_tagged(
    scheduler: Scheduler, change: str, name: str | None, tag: str | None, json: bool, **options: Any
) -> None:
    refuse_both(name, tag)
    if tag is None:
        raise UsageError(Message("tags.name_or_tag"))
    changed = Facade(scheduler).change_tagged(tag, change, **options)
    terminal.warn(*changed.warnings)
    if json:
        terminal.write_json({"changed": changed.jobs})
    elif not changed.jobs and not changed.passed_over:
        terminal.print_line(Message("tags.none", tag=tag))
    else:
        terminal.print_line(Message(_DONE[change], tag=tag, number=changed.jobs))
        if changed.passed_over:
            terminal.print_line(Message("tags.passed_over", number=changed.passed_over))
