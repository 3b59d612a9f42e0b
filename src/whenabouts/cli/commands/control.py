"""The commands that add a job, or do one thing to a stored one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import click

from whenabouts.cli.commands.tagged import change_tagged, name_or_tag
from whenabouts.cli.locate import find_file, open_scheduler
from whenabouts.cli.output import formats, terminal
from whenabouts.cli.parsing.base import UsageError, command, flag
from whenabouts.cli.parsing.flags import OneOf, common_flags, job_argument, with_scheduler
from whenabouts.cli.parsing.job_flags import given_options, job_flags
from whenabouts.cli.parsing.suggestions import one_of
from whenabouts.messages import Message
from whenabouts.options.definitions import OPTIONS, Defaults
from whenabouts.options.validate import canonical_key
from whenabouts.records import Job
from whenabouts.rules.attempt import RunKind
from whenabouts.scheduler import Scheduler
from whenabouts.scheduler.facade import Facade

IF_EXISTS = ("update", "replace", "keep", "error")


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
    options = _options(flags, words)
    with _open_with_defaults(file, store, create=True) as scheduler:
        job = scheduler.add(name, if_exists=if_exists, **options)
    stored = Message("cli.stored", job=job.name, schedule=job.schedule)
    _report(job, stored, json, show_next_run=True)


@command(Message("edit.help"), more=Message("edit.help_more"), trailing="words")
@job_argument
@flag(
    "--unset",
    about=Message("edit.help_unset"),
    metavar="OPTION",
    multiple=True,
    shell_complete=one_of(tuple(OPTIONS)),
)
@job_flags(OPTIONS.values())
@common_flags
def edit(
    name: str,
    words: list[str],
    unset: tuple[str, ...],
    file: str | None,
    store: str | None,
    json: bool,
    **flags: Any,
) -> None:
    changes = _options(flags, words)
    for option in map(canonical_key, unset):
        if option in ("name", "self"):
            raise UsageError(Message("edit.not_an_option", option=option))
        option = "tags" if option == "tag" else option
        if changes.setdefault(option, None) is not None:
            raise UsageError(Message("edit.set_and_unset", option=option))
    with _open_with_defaults(file, store, create=False) as scheduler:
        job = scheduler.update(name, **changes)
    stored = Message("cli.stored", job=job.name, schedule=job.schedule)
    _report(job, stored, json, show_next_run=True)


def _options(flags: dict[str, Any], words: list[str]) -> dict[str, Any]:
    options = given_options(flags)
    if words and "command" in options:
        raise UsageError(Message("cli.two_commands"))
    if words:
        options["command"] = words
    return options


@contextmanager
def _open_with_defaults(file: str | None, store: str | None, create: bool) -> Iterator[Scheduler]:
    from whenabouts.jobfile.load import load_job_file

    path = find_file(file)
    defaults = load_job_file(path).defaults if path else Defaults()
    with (
        open_scheduler(path, store, create=create) as scheduler,
        Facade(scheduler).using_defaults(replace(defaults, folder=os.getcwd())),
    ):
        yield scheduler


@command(Message("cli_help.pause"))
@name_or_tag
@flag("--until", about=Message("cli_help.pause_until"), metavar="WHEN")
@with_scheduler
def pause(
    scheduler: Scheduler, name: str | None, tag: str | None, until: str | None, json: bool
) -> None:
    if name is None or tag is not None:
        change_tagged(scheduler, "pause", name, tag, json, until=until)
        return
    job = scheduler.pause(name, until)
    done = Message("steer.paused", job=name, until=job.message) if until else None
    _report(job, done or Message("cli.paused", job=name), json, show_next_run=True)


@command(Message("cli_help.resume"))
@name_or_tag
@with_scheduler
def resume(scheduler: Scheduler, name: str | None, tag: str | None, json: bool) -> None:
    if name is None or tag is not None:
        change_tagged(scheduler, "resume", name, tag, json)
        return
    _report(scheduler.resume(name), Message("cli.resumed", job=name), json, show_next_run=True)


@command(Message("cli_help.cancel"), more=Message("cli_help.cancel_more"))
@name_or_tag
@with_scheduler
def cancel(scheduler: Scheduler, name: str | None, tag: str | None, json: bool) -> None:
    if name is None or tag is not None:
        change_tagged(scheduler, "cancel", name, tag, json)
        return
    _report(scheduler.cancel(name), Message("cli.cancelled", job=name), json)


@command(Message("cli_help.remove"))
@name_or_tag
@flag("--purge", about=Message("tags.help_purge"), is_flag=True)
@with_scheduler
def remove(
    scheduler: Scheduler, name: str | None, tag: str | None, purge: bool, json: bool
) -> None:
    if name is None or tag is not None:
        change_tagged(scheduler, "remove", name, tag, json, purge=purge)
        return
    done = Message("tags.purged" if purge else "cli.removed", job=name)
    _report(scheduler.remove(name, purge=purge), done, json)


@command(Message("cli_help.skip"))
@job_argument
@with_scheduler
def skip(scheduler: Scheduler, name: str, json: bool) -> None:
    job = scheduler.skip(name)
    _report(job, job.message or "", json, show_next_run=True)


@command(Message("cli_help.stop"), more=Message("cli_help.stop_more"))
@job_argument
@flag("--key", about=Message("cli_help.stop_key"), metavar="KEY")
@with_scheduler
def stop(scheduler: Scheduler, name: str, key: str | None, json: bool) -> None:
    job = scheduler.stop_run(name, key)
    done = "steer.stopping" if job.running else "steer.not_running"
    _report(job, Message(done, job=name), json)


@command(Message("cli_help.trigger"), more=Message("cli_help.trigger_more"))
@job_argument
@flag("--kind", about=Message("cli_help.kind"), metavar="checkin|checkout", type=OneOf(RunKind))
@flag("--force", about=Message("cli_help.force"), is_flag=True)
@with_scheduler
def trigger(scheduler: Scheduler, name: str, kind: str | None, force: bool, json: bool) -> None:
    job = scheduler.trigger(name, kind=RunKind(kind) if kind else None, force=force)
    _report_queued(job, Message("cli.triggered", job=name), json)


@command(Message("cli_help.replay"), more=Message("cli_help.replay_more"))
@job_argument
@click.argument("slot", required=False, metavar="SLOT|KEY")
@flag("--force", about=Message("cli_help.force"), is_flag=True)
@with_scheduler
def replay(scheduler: Scheduler, name: str, slot: str | None, force: bool, json: bool) -> None:
    job = scheduler.replay(name, slot, force=force)
    done = job.message if slot is None else None
    _report_queued(job, done or Message("cli.replayed", job=name), json)


def _report(job: Job, done: Message | str, json: bool, *, show_next_run: bool = False) -> None:
    terminal.warn(*job.warnings)
    if json:
        terminal.write_json([job])
        return
    terminal.print_line(done)
    if show_next_run and job.next_run:
        terminal.print_line(Message("cli.next_run", when=formats.next_run(job, datetime.now(UTC))))


def _report_queued(job: Job, done: Message | str, json: bool) -> None:
    _report(job, done, json)
    if not job.runnable and not job.warnings:
        terminal.warn(Message("cli.waits_for_scheduler"))
