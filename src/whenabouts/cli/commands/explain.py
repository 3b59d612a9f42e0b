"""`explain`: why a job did or did not run, and what it does next."""

from pathlib import Path
from typing import TYPE_CHECKING

from whenabouts.cli.locate import find_file, open_scheduler
from whenabouts.cli.output import formats, terminal
from whenabouts.cli.output.table import print_table
from whenabouts.cli.parsing.base import command, flag
from whenabouts.cli.parsing.flags import NonBlank, common_flags, job_argument
from whenabouts.errors import JobNotFound, ScheduleError, StoreError
from whenabouts.messages import Message
from whenabouts.records import Explanation, Record
from whenabouts.scheduler.facade import Facade

if TYPE_CHECKING:
    from whenabouts.scheduler import Scheduler


@command(Message("explain.help"), more=Message("explain.help_more"))
@job_argument
@flag("--at", about=Message("explain.help_at"), metavar="TIME", type=NonBlank())
@common_flags
def explain(name: str, at: str | None, file: str | None, store: str | None, json: bool) -> None:
    path = find_file(file)
    with open_scheduler(path, store) as scheduler:
        found = _explanation(scheduler, path, name, at)
    if json:
        terminal.write_json(found)
        return
    terminal.print_line(f"{found.job}: {found.message}", "bold")
    if found.records:
        terminal.write([""])
    for record in found.records:
        _print_record(record)
    terminal.write([""])
    print_table(None, [[(label, "dim"), text] for label, text in found.details])
    if found.advice:
        terminal.write([""])
    for step in found.advice:
        terminal.print_line(Message("explain.to_do", step=step))


def _explanation(
    scheduler: "Scheduler", path: Path | None, name: str, at: str | None
) -> Explanation:
    from whenabouts.jobfile.load import load_job_file

    if path is None:
        return scheduler.explain(name, at=at)
    try:
        job_file = load_job_file(path)
    except ScheduleError as problems:
        try:
            found = scheduler.explain(name, at=at)
        except (StoreError, JobNotFound):
            raise problems from None
        terminal.warn(Message("explain.bad_file", path=str(path)))
        return found
    return Facade(scheduler).explain_file(job_file, name, at)


def _print_record(record: Record) -> None:
    when = formats.local_timestamp(record.started_at or record.slot, record.timezone)
    print_table(
        None,
        [
            [
                when,
                formats.coloured(record.outcome),
                formats.duration(record),
                formats.details(record),
            ]
        ],
    )
    if record.output:
        terminal.write(f"  | {line}" for line in terminal.escape_lines(record.output))
