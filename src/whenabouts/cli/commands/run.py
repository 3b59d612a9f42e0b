"""`run` and `web`, which go on until they are stopped."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple

import click

from whenabouts import log
from whenabouts.cli.init_process import fork_if_init
from whenabouts.cli.locate import HOST, find_file, load_app, open_scheduler
from whenabouts.cli.output.log import logging_to_stderr
from whenabouts.cli.parsing.base import UsageError, combined, command, flag
from whenabouts.cli.parsing.flags import (
    NonBlank,
    Number,
    OneOf,
    file_flag,
    language_flag,
    store_flag,
)
from whenabouts.messages import Message
from whenabouts.scheduler import Scheduler
from whenabouts.scheduler.facade import Facade, stopping_on_signals

DEFAULT_PORT = 8765
_ADDRESS = re.compile(r"(?:\[([^\]\s]+)\]:|([^:/\[\]\s]*):)?([0-9]{1,5})")


class Address(NamedTuple):
    host: str | None
    port: int

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in (self.host or "") else self.host
        return f"{host}:{self.port}" if host else str(self.port)


def read_address(text: str) -> Address:
    if (match := _ADDRESS.fullmatch(text.strip())) and int(match[3]) < 65536:
        return Address(match[1] or match[2] or None, int(match[3]))
    raise UsageError(Message("api.bad_address", value=text))


log_format_flag = flag(
    "--log-format",
    about=Message("api.help_log_format"),
    metavar="text|json",
    type=OneOf(["text", "json"]),
    default="text",
)
json_log_flag = flag("--json", "log_format", about=Message("cli_help.json_log"), flag_value="json")
shared_flags = combined(log_format_flag, json_log_flag, file_flag, store_flag, language_flag)


@contextmanager
def dashboard(scheduler: Scheduler, address: Address) -> Iterator[None]:
    from whenabouts.web.serving import serving

    with serving(scheduler, *address) as served:
        if served.token_is_new:
            log.info(Message("api.serving", url=f"{served.url}/?token={served.token}"))
        else:
            log.info(Message("api.serving_with_own_token", url=f"{served.url}/"))
        if not served.is_local:
            log.warn(Message("api.not_local", host=address.host))
        yield


@command(Message("api.help_web"), more=Message("api.help_web_more", port=DEFAULT_PORT))
@click.argument("address", metavar="[[HOST:]PORT]", type=read_address, required=False)
@flag(
    "--web",
    "flag_address",
    about=Message("api.help_same"),
    metavar="[HOST:]PORT",
    type=read_address,
)
@shared_flags
def web(
    address: Address | None,
    flag_address: Address | None,
    log_format: str,
    file: str | None,
    store: str | None,
) -> None:
    # A queue, because unlike an event it may be used from a signal handler.
    stops: SimpleQueue[None] = SimpleQueue()
    with logging_to_stderr(log_format), open_scheduler(file, store) as scheduler:
        scheduler.jobs(limit=1)  # A missing store is reported now, not on each page.
        Facade(scheduler).use_calendars_of(find_file(file))
        with (
            stopping_on_signals(lambda: stops.put(None)),
            dashboard(scheduler, address or flag_address or Address(None, DEFAULT_PORT)),
        ):
            stops.get()


run_flags = combined(
    flag("--until-idle", about=Message("cli_help.until_idle"), is_flag=True),
    flag("--app", about=Message("cli_help.app"), metavar="MODULE:NAME", type=NonBlank()),
    flag("--workers", about=Message("cli_help.workers"), metavar="N", type=Number(1)),
    flag(
        "--queue",
        "queues",
        about=Message("cli_help.queue"),
        metavar="NAME",
        type=NonBlank(),
        multiple=True,
        callback=lambda _context, _flag, names: list(names) or None,
    ),
    flag(
        "--tag",
        "tags",
        about=Message("tags.help_run"),
        metavar="TAG",
        type=NonBlank(),
        multiple=True,
        callback=lambda _context, _flag, tags: list(tags) or None,
    ),
    flag("--lease", about=Message("cli_help.lease"), metavar="DURATION"),
    flag("--shutdown-timeout", about=Message("cli_help.shutdown_timeout"), metavar="DURATION"),
    flag("--show-output", about=Message("output.help_show"), is_flag=True),
    flag("--web", about=Message("api.help_run_web"), metavar="[HOST:]PORT", type=read_address),
    shared_flags,
)


@command(Message("cli_help.run"), more=Message("cli_help.run_more"))
@run_flags
def run(
    until_idle: bool,
    show_output: bool,
    app: str | None,
    web: Address | None,
    log_format: str,
    file: str | None,
    store: str | None,
    **settings: Any,
) -> None:
    fork_if_init()
    path = find_file(file)
    with logging_to_stderr(log_format), _scheduler_to_run(app, path, store) as scheduler:
        Facade(scheduler).configure(store=store if app or HOST.get() else None, **settings)
        if show_output:
            Facade(scheduler).show_output()
        with dashboard(scheduler, web) if web else nullcontext():
            scheduler.run(until_idle=until_idle, file=path)


def _scheduler_to_run(
    app: str | None, path: Path | None, store: str | None
) -> AbstractContextManager[Scheduler]:
    if app:
        return closing(load_app(app))
    if host := HOST.get():
        return closing(host.scheduler)
    return open_scheduler(path, store, create=True)
