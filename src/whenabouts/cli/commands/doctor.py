"""`doctor`: what is wrong with the job file, the store and the running processes."""

import sys
from contextlib import redirect_stdout

from whenabouts.cli.locate import find_file, open_scheduler
from whenabouts.cli.output import terminal
from whenabouts.cli.output.table import TableCell, print_table
from whenabouts.cli.parsing.base import FAILURE, command, flag
from whenabouts.cli.parsing.flags import common_flags
from whenabouts.errors import WhenaboutsError
from whenabouts.messages import Message
from whenabouts.scheduler.facade import DEGRADED, FAILED, OK, Check, Facade, doctor_without_store

STYLES = {FAILED: "red", DEGRADED: "yellow", OK: "green"}


@command(Message("doctor.help"), more=Message("doctor.help_more"))
@flag("--strict", about=Message("doctor.help_strict"), is_flag=True)
@common_flags
def doctor(strict: bool, file: str | None, store: str | None, json: bool) -> int:
    # A module that prints as it is imported must not spoil the report.
    with redirect_stdout(sys.stderr):
        checks = _run_checks(file, store)
    if json:
        terminal.write_json(checks)
    else:
        _print(sorted(checks, key=lambda check: list(STYLES).index(check.status)))
    bad = (FAILED, DEGRADED) if strict else (FAILED,)
    return FAILURE if any(check.status in bad for check in checks) else 0


def _run_checks(file: str | None, store: str | None) -> list[Check]:
    from whenabouts.jobfile.load import read_job_file

    path = find_file(file)
    job_file = read_job_file(path) if path else None
    try:
        with open_scheduler(path, store) as scheduler:
            return Facade(scheduler).doctor(job_file)
    except WhenaboutsError as error:
        return doctor_without_store(job_file, error)


def _print(checks: list[Check]) -> None:
    worst = checks[0]
    terminal.print_line(Message(f"doctor.verdict_{worst.status}", problem=worst.message), "bold")
    terminal.write([""])
    rows: list[list[TableCell]] = []
    for check in checks:
        status = Message(f"doctor.status_{check.status}").render(), STYLES[check.status]
        rows.append([status, Message(f"doctor.check_{check.check}").render(), check.message])
        if check.fix:
            rows.append(["", "", (Message("doctor.to_do", fix=check.fix).render(), "cyan")])
    print_table(None, rows)
