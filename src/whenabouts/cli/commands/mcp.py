"""`mcp`, which serves one owner's tools to an agent and runs that owner's jobs."""

import os
import pkgutil
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from queue import SimpleQueue
from typing import Any, TextIO

from whenabouts.cli.locate import open_scheduler
from whenabouts.cli.output.log import logging_to_stderr
from whenabouts.cli.parsing.base import UsageError, combined, command, flag
from whenabouts.cli.parsing.flags import NonBlank, Number, file_flag, language_flag, store_flag
from whenabouts.errors import ScheduleError, WhenaboutsError
from whenabouts.messages import Message
from whenabouts.options.definitions import Defaults
from whenabouts.options.parse.values import read_name
from whenabouts.options.parse.zones import find_zone
from whenabouts.options.problems import about
from whenabouts.scheduler import Scheduler
from whenabouts.scheduler.facade import Facade, function_problem, stopping_on_signals


def _flag(name: str, metavar: str) -> Any:
    about = Message(f"mcp.help_{name.replace('-', '_')}")
    kind = Number(1) if metavar == "N" else NonBlank()
    return flag(f"--{name}", about=about, metavar=metavar, type=kind, required=name == "owner")


@command(Message("mcp.help"), more=Message("mcp.help_more"))
@combined(
    _flag("owner", "NAME"),
    _flag("deliver-call", "MODULE:FUNCTION"),
    _flag("deliver-command", "COMMAND"),
    _flag("deliver-http", "URL"),
    _flag("timezone", "ZONE"),
    _flag("max-jobs", "N"),
    _flag("min-interval", "DURATION"),
    _flag("max-per-day", "N"),
    _flag("hours", "HH:MM..HH:MM"),
    _flag("lifetime", "DURATION"),
    _flag("max-prompt", "N"),
    file_flag,
    store_flag,
    language_flag,
)
def mcp(
    owner: str,
    deliver_call: str | None,
    deliver_command: str | None,
    deliver_http: str | None,
    timezone: str | None,
    file: str | None,
    store: str | None,
    **limits: Any,
) -> None:
    from whenabouts.agents import Limits, Toolkit
    from whenabouts.agents.toolkit import owner_tag

    deliver = _given({"call": deliver_call, "command": deliver_command, "http": deliver_http})
    if len(deliver) != 1:
        raise UsageError(Message("mcp.one_delivery"))
    if find_spec("mcp") is None:
        raise WhenaboutsError(Message("mcp.needs_extra"))
    from whenabouts.agents.mcp_server import serve

    _check_flags(owner, timezone, deliver, _given(limits))
    streams = _take_standard_streams()
    # Stored with each job, so that a scheduler in another folder can import the function too.
    folder = os.getcwd()
    with logging_to_stderr(), open_scheduler(file, store, create=True) as scheduler:
        facade = Facade(scheduler)
        toolkit = Toolkit(
            scheduler,
            owner=owner,
            timezone=timezone,
            deliver=deliver,
            limits=Limits(**_given(limits)),
        )
        if deliver_call:
            with _about_flag("deliver-call", deliver_call):
                _check_function(deliver_call, folder)
        facade.configure(tags=owner_tag(owner))
        with facade.using_defaults(Defaults(folder=folder)):
            _run_while_serving(scheduler, lambda: serve(toolkit, *streams))


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _check_flags(
    owner: str, timezone: str | None, deliver: dict[str, str], limits: dict[str, Any]
) -> None:
    """The toolkit checks these too, but its errors name Python's keywords and not the flags."""
    from whenabouts.agents import Limits
    from whenabouts.agents.delivery import check_delivery

    with _about_flag("owner", owner):
        read_name(owner)
    if timezone:
        with _about_flag("timezone", timezone):
            find_zone(timezone)
    for kind, value in deliver.items():
        with _about_flag(f"deliver-{kind}", value):
            check_delivery(deliver)
    for name, value in limits.items():
        with _about_flag(name.replace("_", "-"), value):
            Limits(**{name: limits[name]})


@contextmanager
def _about_flag(name: str, value: object) -> Iterator[None]:
    try:
        yield
    except ScheduleError as error:
        reason = (
            Message("mcp.no_keyword") if error.reason.key == "action.bad_kwargs" else error.reason
        )
        raise ScheduleError(reason, about(f"--{name}", value, reason)) from None


def _take_standard_streams() -> tuple[TextIO, TextIO]:
    """Keep input and output for the protocol. Other code reads nothing, and prints to the log.

    `mcp` does this too, but only while it serves. The user's code also runs before and after that.
    """
    requests = os.fdopen(os.dup(0), encoding="utf-8", errors="replace")
    answers = os.fdopen(os.dup(1), "w", encoding="utf-8")
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return requests, answers


def _check_function(reference: str, folder: str) -> None:
    """Otherwise the model would be promised wake-ups that cannot be delivered."""
    from whenabouts.agents.delivery import check_delivery

    if problem := function_problem(reference, folder):
        raise ScheduleError(problem)
    check_delivery({"call": pkgutil.resolve_name(reference)})


def _run_while_serving(scheduler: Scheduler, serve: Callable[[], None]) -> None:
    """A read of standard input cannot be interrupted, so it gets a thread that may be left."""
    # A queue, because unlike an event it may be used from a signal handler.
    endings: SimpleQueue[BaseException | None] = SimpleQueue()

    def run() -> None:
        try:
            serve()
        except BaseException as error:
            endings.put(error)
        else:
            endings.put(None)

    def on_signal() -> None:
        Facade(scheduler).on_stop_signal()
        endings.put(None)

    scheduler.start()
    with stopping_on_signals(on_signal):
        threading.Thread(target=run, name="whenabouts-mcp", daemon=True).start()
        error = endings.get()
        # Still inside the block: a client closes the input, and sends TERM if the exit is slow.
        scheduler.stop()
    if error:
        raise error
