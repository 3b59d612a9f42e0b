"""`list` and `show`."""

from collections import Counter
from datetime import UTC, datetime
from json import dumps

from whenabouts.cli.commands.history import print_records
from whenabouts.cli.commands.tagged import tag_flag
from whenabouts.cli.output import formats, terminal
from whenabouts.cli.output.table import TableCell, headings, print_table
from whenabouts.cli.parsing.base import command, flag
from whenabouts.cli.parsing.flags import OneOf, job_argument, with_scheduler
from whenabouts.messages import Message
from whenabouts.progress import counted
from whenabouts.records import Job
from whenabouts.rules.statuses import Outcome, Status
from whenabouts.scheduler import Scheduler

RECENT_RECORDS = 5
HEADINGS = headings("job", "status", "next_run", "when", "runs", "schedule")


@command(Message("cli_help.list"))
@flag("--status", about=Message("cli_help.status"), metavar="STATUS", type=OneOf(Status))
@flag("--search", about=Message("cli_help.search"), metavar="TEXT")
@tag_flag
@with_scheduler
def list_jobs(
    scheduler: Scheduler, status: Status | None, search: str | None, tag: str | None, json: bool
) -> None:
    jobs = (scheduler.tagged(tag) if tag else scheduler).jobs(status=status, search=search)
    if json:
        terminal.write_json(jobs)
    elif not jobs:
        terminal.print_line(
            Message("cli.no_matching_jobs" if status or search or tag else "cli.no_jobs")
        )
    else:
        now, common_reason = datetime.now(UTC), _common_reason(jobs)
        rows = [
            _row(job, now, common_reason) for job in counted(jobs, Message("progress.formatting"))
        ]
        print_table(HEADINGS, rows)
        if common_reason:
            terminal.write([""])
            terminal.print_line(Message("cli.nothing_runs", reason=common_reason), "yellow")


def _common_reason(jobs: list[Job]) -> str | None:
    """When no active job can run, the commonest reason is said once, under the table."""
    active = [job for job in jobs if job.status == Status.ACTIVE]
    if not active or any(job.runnable for job in active):
        return None
    return Counter(job.message for job in active).most_common(1)[0][0]


def _row(job: Job, now: datetime, common_reason: str | None) -> list[TableCell]:
    prose: TableCell = job.schedule
    if job.message and job.message != common_reason:
        style = None if job.status == Status.COMPLETED else "yellow"
        prose = f"{job.schedule} [{job.message}]", style
    countdown = formats.countdown(job.next_run, now) if job.next_run else "-"
    return [
        job.name,
        formats.coloured(job.status),
        formats.local_timestamp(job.next_run, job.timezone) if job.next_run else "-",
        formats.coloured(Outcome.RUNNING) if job.running else countdown,
        str(job.run_count),
        prose,
    ]


@command(Message("cli_help.show"))
@job_argument
@with_scheduler
def show(scheduler: Scheduler, name: str, json: bool) -> None:
    job = scheduler.get(name)
    recent = [] if json else scheduler.history(name, limit=RECENT_RECORDS)
    terminal.warn(*job.warnings)
    if json:
        terminal.write_json(job)
        return
    terminal.print_line(job.name, "bold")
    print_table(None, [[(label.render(), "dim"), value] for label, value in _fields(job) if value])
    if job.options:
        _section(Message("cli.label_options"))
        for option, value in job.options.items():
            terminal.print_line(f"{option} = {dumps(value, ensure_ascii=False, default=str)}")
    if recent:
        _section(Message("cli.label_recent"))
        print_records(recent, with_job=False)


def _fields(job: Job) -> list[tuple[Message, TableCell | None]]:
    return [
        (Message("cli.label_description"), job.description),
        (Message("cli.label_status"), formats.coloured(job.status)),
        (Message("cli.label_note"), job.message),
        (Message("cli.label_schedule"), job.schedule),
        (Message("cli.label_timezone"), job.timezone),
        (Message("cli.label_next_run"), formats.next_run(job, datetime.now(UTC))),
        (Message("cli.label_running"), str(job.running or "")),
        (Message("cli.label_runs"), str(job.run_count)),
        (Message("cli.label_action"), job.action),
        (Message("cli.label_queue"), job.queue),
        (Message("tags.label"), ", ".join(job.tags)),
        (Message("cli.label_source"), job.source),
        (Message("cli.label_created"), formats.local_timestamp(job.created_at, job.timezone)),
    ]


def _section(title: Message) -> None:
    terminal.write([""])
    terminal.print_line(title, "bold")
