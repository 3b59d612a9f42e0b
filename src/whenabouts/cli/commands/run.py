"""`run` and `web`, which go on until they are stopped."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from whenabouts.cli.locate import find_file, load_app, open_scheduler
from whenabouts.cli.output.log import logging_to_stderr
from whenabouts.cli.parsing.base import F, UsageError, command, flag
from whenabouts.cli.parsing.flags import (
    NonBlank,
    Number,
    OneOf,
    file_flag,
    language_flag,
    store_flag,
)
from whenabouts.messages import Message
from whenabouts.scheduler.facade import Facade, stopping_on_signals

if TYPE_CHECKING:
    from whenabouts.scheduler import Scheduler

DEFAULT_PORT = 8765
_ADDRESS = re.compile(r"(?:\[([^\]\s]+)\]:|([^:/\[\]\s]*):)?([0-9]{1,5})")


class Address(NamedTuple):
    host: str | None
    port: int

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in (self.host or "") else self.host
        return f"{host}:{self.port}" if host else str(self.port)


class HostAndPort(click.ParamType):  # type: ignore[type-arg]
    name = "address"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if (match := _ADDRESS.fullmatch(value.strip())) and int(match[3]) < 65536:
            return Address(match[1] or match[2] or None, int(match[3]))
        raise UsageError(Message("api.bad_address", value=value))


log_format_flag = flag(
    "--log-format",
    about=Message("api.help_log_format"),
    metavar="text|json",
    type=OneOf(["text", "json"]),
    default="text",
)
json_log_flag = flag("--json", "log_format", about=Message("cli_help.json_log"), flag_value="json")


@contextmanager
def dashboard(scheduler: "Scheduler", address: Address) -> Iterator[None]:
    from whenabouts import log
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
@click.argument("address", metavar="[[HOST:]PORT]", type=HostAndPort(), required=False)
@flag(
    "--web",
    "flag_address",
    about=Message("api.help_same"),
    metavar="[HOST:]PORT",
    type=HostAndPort(),
)
@log_format_flag
@json_log_flag
@file_flag
@store_flag
@language_flag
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
        with (
            stopping_on_signals(lambda: stops.put(None)),
            dashboard(scheduler, address or flag_address or Address(None, DEFAULT_PORT)),
        ):
            stops.get()


def run_flags(function: F) -> F:
    flags: list[Callable[[F], F]] = [
        flag("--until-idle", about=Message("cli_help.until_idle"), is_flag=True),
        flag("--app", about=Message("cli_help.app"), metavar="MODULE:NAME", type=NonBlank()),
        flag("--workers", about=Message("cli_help.workers"), metavar="N", type=Number(1)),
        flag(
            "--queue",
            about=Message("cli_help.queue"),
            metavar="NAME",
            type=NonBlank(),
            multiple=True,
        ),
        flag("--lease", about=Message("cli_help.lease"), metavar="DURATION"),
        flag("--shutdown-timeout", about=Message("cli_help.shutdown_timeout"), metavar="DURATION"),
        flag("--web", about=Message("api.help_run_web"), metavar="[HOST:]PORT", type=HostAndPort()),
        log_format_flag,
        json_log_flag,
        file_flag,
        store_flag,
        language_flag,
    ]
    for add in reversed(flags):
        function = add(function)
    return function


@command(Message("cli_help.run"), more=Message("cli_help.run_more"))
@run_flags
def run(
    until_idle: bool,
    app: str | None,
    workers: int | None,
    queue: tuple[str, ...],
    lease: str | None,
    shutdown_timeout: str | None,
    web: Address | None,
    log_format: str,
    file: str | None,
    store: str | None,
) -> None:
    path = find_file(file)
    with (
        logging_to_stderr(log_format),
        closing(load_app(app)) if app else open_scheduler(path, store, create=True) as scheduler,
    ):
        Facade(scheduler).configure(
            workers=workers,
            queues=list(queue) or None,
            lease=lease,
            shutdown_timeout=shutdown_timeout,
            store=store if app else None,
        )
        with dashboard(scheduler, web) if web else nullcontext():
            scheduler.run(until_idle=until_idle, file=path)
