"""The commands that do one thing to one stored job."""

from datetime import UTC, datetime

import click

from whenabouts.cli import cells, terminal
from whenabouts.cli.flags import OneOf, common_flags
from whenabouts.cli.parsing import command, flag
from whenabouts.cli.places import open_scheduler
from whenabouts.cli.suggestions import job_names
from whenabouts.messages import Message
from whenabouts.records import Job
from whenabouts.rules.attempt import RunKind


@command(Message("cli_help.pause"))
@click.argument("name", shell_complete=job_names)
@common_flags
def pause(name: str, file: str | None, store: str | None, json: bool) -> None:
    with open_scheduler(file, store) as scheduler:
        report(scheduler.pause(name), Message("cli.paused", job=name), json)


@command(Message("cli_help.resume"))
@click.argument("name", shell_complete=job_names)
@common_flags
def resume(name: str, file: str | None, store: str | None, json: bool) -> None:
    with open_scheduler(file, store) as scheduler:
        report(scheduler.resume(name), Message("cli.resumed", job=name), json, upcoming=True)


@command(Message("cli_help.cancel"), more=Message("cli_help.cancel_more"))
@click.argument("name", shell_complete=job_names)
@common_flags
def cancel(name: str, file: str | None, store: str | None, json: bool) -> None:
    with open_scheduler(file, store) as scheduler:
        report(scheduler.cancel(name), Message("cli.cancelled", job=name), json)


@command(Message("cli_help.remove"))
@click.argument("name", shell_complete=job_names)
@common_flags
def remove(name: str, file: str | None, store: str | None, json: bool) -> None:
    with open_scheduler(file, store) as scheduler:
        report(scheduler.remove(name), Message("cli.removed", job=name), json)


@command(Message("cli_help.trigger"), more=Message("cli_help.trigger_more"))
@click.argument("name", shell_complete=job_names)
@flag("--kind", about=Message("cli_help.kind"), metavar="checkin|checkout", type=OneOf(RunKind))
@flag("--force", about=Message("cli_help.force"), is_flag=True)
@common_flags
def trigger(
    name: str, kind: str | None, force: bool, file: str | None, store: str | None, json: bool
) -> None:
    with open_scheduler(file, store) as scheduler:
        job = scheduler.trigger(name, kind=RunKind(kind) if kind else None, force=force)
    _report_queued(job, Message("cli.triggered", job=name), json)


@command(Message("cli_help.replay"), more=Message("cli_help.replay_more"))
@click.argument("name", shell_complete=job_names)
@click.argument("slot", required=False, metavar="SLOT|KEY")
@flag("--force", about=Message("cli_help.force"), is_flag=True)
@common_flags
def replay(
    name: str, slot: str | None, force: bool, file: str | None, store: str | None, json: bool
) -> None:
    with open_scheduler(file, store) as scheduler:
        job = scheduler.replay(name, slot, force=force)
    _report_queued(job, Message("cli.replayed", job=name), json)


def report(job: Job, done: Message, json: bool, *, upcoming: bool = False) -> None:
    terminal.warn(*job.warnings)
    if json:
        terminal.write_json([job])
        return
    terminal.say(done)
    if upcoming and job.next_run:
        terminal.say(Message("cli.next_run", when=cells.next_run(job, datetime.now(UTC))))


def _report_queued(job: Job, done: Message, json: bool) -> None:
    report(job, done, json)
    if not job.runnable and not job.warnings:
        terminal.warn(Message("cli.waits_for_scheduler"))
