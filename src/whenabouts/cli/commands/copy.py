"""`copy`: everything in the store, into an empty one."""

from whenabouts.cli.output import terminal
from whenabouts.cli.parsing.base import UsageError, command, flag
from whenabouts.cli.parsing.flags import NonBlank, with_scheduler
from whenabouts.cli.parsing.suggestions import files
from whenabouts.messages import Message
from whenabouts.scheduler import Scheduler
from whenabouts.scheduler.facade import Facade


@command(Message("copy.help"), more=Message("copy.help_more"))
@flag(
    "--to", about=Message("copy.help_to"), metavar="PATH|URL", type=NonBlank(), shell_complete=files
)
@with_scheduler
def copy(scheduler: Scheduler, to: str | None, json: bool) -> None:
    if to is None:
        raise UsageError(Message("copy.needs_target"))
    copied = Facade(scheduler).copy_to(to)._asdict()
    if json:
        terminal.write_json([copied])
    else:
        terminal.print_line(Message("copy.done", **copied))
