"""`explain`: why a job did or did not run, and what it does next."""

from whenabouts.cli.locate import find_file, from_file_or_store, open_scheduler
from whenabouts.cli.output import formats, terminal
from whenabouts.cli.output.table import print_table
from whenabouts.cli.parsing.base import command, flag
from whenabouts.cli.parsing.flags import NonBlank, common_flags, job_argument
from whenabouts.messages import Message
from whenabouts.scheduler.facade import Facade


@command(Message("explain.help"), more=Message("explain.help_more"))
@job_argument
@flag("--at", about=Message("explain.help_at"), metavar="TIME", type=NonBlank())
@common_flags
def explain(name: str, at: str | None, file: str | None, store: str | None, json: bool) -> None:
    path = find_file(file)
    with open_scheduler(path, store) as scheduler:
        found = from_file_or_store(
            path,
            lambda job_file: Facade(scheduler).explain_file(job_file, name, at),
            lambda: scheduler.explain(name, at),
            Message("explain.bad_file", path=str(path)),
        )
    if json:
        terminal.write_json(found)
        return
    terminal.print_line(f"{found.job}: {found.message}", "bold")
    if found.records:
        terminal.write([""])
    for record in found.records:
        print_table(None, [formats.record_cells(record, record.started_at or record.slot)])
        if record.output:
            terminal.write(f"  | {line}" for line in terminal.escape_lines(record.output))
    terminal.write([""])
    print_table(None, [[(label, "dim"), text] for label, text in found.details])
    if found.advice:
        terminal.write([""])
    for step in found.advice:
        terminal.print_line(Message("explain.to_do", step=step))
