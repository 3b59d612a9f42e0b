from collections.abc import Callable
from contextlib import closing, nullcontext

from whenabouts.cli.commands.web import Address, HostAndPort, dashboard, log_format_flag
from whenabouts.cli.flags import Filled, Number, file_flag, language_flag, store_flag
from whenabouts.cli.parsing import F, command, flag
from whenabouts.cli.places import find_file, open_scheduler
from whenabouts.cli.runlog import logging_to_stderr
from whenabouts.messages import Message


def run_flags(function: F) -> F:
    flags: list[Callable[[F], F]] = [
        flag("--until-idle", about=Message("cli_help.until_idle"), is_flag=True),
        flag("--app", about=Message("cli_help.app"), metavar="MODULE:NAME", type=Filled()),
        flag("--workers", about=Message("cli_help.workers"), metavar="N", type=Number(1)),
        flag(
            "--queue", about=Message("cli_help.queue"), metavar="NAME", type=Filled(), multiple=True
        ),
        flag("--lease", about=Message("cli_help.lease"), metavar="DURATION"),
        flag("--shutdown-timeout", about=Message("cli_help.shutdown_timeout"), metavar="DURATION"),
        flag("--web", about=Message("api.help_run_web"), metavar="[HOST:]PORT", type=HostAndPort()),
        log_format_flag,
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
    from whenabouts.cli.app_loader import load_app

    path = find_file(file)
    with (
        logging_to_stderr(log_format),
        closing(load_app(app)) if app else open_scheduler(path, store, create=True) as scheduler,
    ):
        scheduler._configure(
            workers=workers,
            queues=list(queue) or None,
            lease=lease,
            shutdown_timeout=shutdown_timeout,
            store=store if app else None,
        )
        with dashboard(scheduler, web) if web else nullcontext():
            scheduler.run(until_idle=until_idle, file=path)
