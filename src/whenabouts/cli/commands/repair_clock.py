"""`repair-clock`: bring jobs back to the present, after a clock that was ahead."""

from dataclasses import asdict

from whenabouts.cli.output import terminal
from whenabouts.cli.parsing.base import command
from whenabouts.cli.parsing.flags import with_scheduler
from whenabouts.messages import Message
from whenabouts.scheduler import Scheduler
from whenabouts.scheduler.facade import Facade


@command(Message("doctor.repair_help"), more=Message("doctor.repair_help_more"))
@with_scheduler
def repair_clock(scheduler: Scheduler, json: bool) -> None:
    repair = Facade(scheduler).repair_clock()
    if json:
        terminal.write_json([repair])
    elif repair.jobs or repair.records or repair.processes:
        terminal.print_line(Message("doctor.repaired", **asdict(repair)))
    else:
        terminal.print_line(Message("doctor.nothing_to_repair"))
