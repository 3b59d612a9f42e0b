from collections import Counter
from datetime import UTC, datetime

from whenabouts.cli import cells, terminal
from whenabouts.cli.flags import OneOf, common_flags
from whenabouts.cli.parsing import command, flag
from whenabouts.cli.places import open_scheduler
from whenabouts.cli.table import Cell, print_table
from whenabouts.messages import Message
from whenabouts.progress import counted
from whenabouts.records import Job

STATUSES = ("active", "paused", "completed")
HEADINGS = (
    Message("cli.heading_job"),
    Message("cli.heading_status"),
    Message("cli.heading_next_run"),
    Message("cli.heading_when"),
    Message("cli.heading_runs"),
    Message("cli.heading_schedule"),
)


@command(Message("cli_help.list"))
@flag("--status", about=Message("cli_help.status"), metavar="STATUS", type=OneOf(STATUSES))
@flag("--search", about=Message("cli_help.search"), metavar="TEXT")
@common_flags
def list_jobs(
    status: str | None, search: str | None, file: str | None, store: str | None, json: bool
) -> None:
    with open_scheduler(file, store) as scheduler:
        jobs = scheduler.jobs(status=status, search=search)
    if json:
        terminal.write_json(jobs)
    elif not jobs:
        terminal.say(Message("cli.no_matching_jobs" if status or search else "cli.no_jobs"))
    else:
        now, shared = datetime.now(UTC), shared_note(jobs)
        rows = [_row(job, now, shared) for job in counted(jobs, Message("progress.formatting"))]
        print_table(HEADINGS, rows)
        if shared:
            terminal.write([""])
            terminal.say(Message("cli.nothing_runs", reason=shared), "yellow")


def shared_note(jobs: list[Job]) -> str | None:
    """When no active job can run, the commonest reason is said once, under the table."""
    active = [job for job in jobs if job.status == "active"]
    if not active or any(job.runnable for job in active):
        return None
    return Counter(job.message for job in active).most_common(1)[0][0]


def _row(job: Job, now: datetime, shared: str | None) -> list[Cell]:
    prose: Cell = job.schedule
    if job.message and job.message != shared:
        prose = (f"{job.schedule} [{job.message}]", None if job.status == "completed" else "yellow")
    return [
        job.name,
        cells.coloured(job.status),
        cells.local(job.next_run, job.timezone) if job.next_run else "-",
        cells.coloured("running") if job.running else _countdown(job, now),
        str(job.run_count),
        prose,
    ]


def _countdown(job: Job, now: datetime) -> str:
    return cells.countdown(job.next_run, now) if job.next_run else "-"
