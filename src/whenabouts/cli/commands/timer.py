"""`checkin` and `checkout`: one of a pair's runs for today, started by a system timer."""

from pathlib import Path

from whenabouts.cli.locate import find_file, open_scheduler
from whenabouts.cli.output import formats, terminal
from whenabouts.cli.output.log import logging_to_stderr
from whenabouts.cli.parsing.base import FAILURE, Command, command, flag
from whenabouts.cli.parsing.flags import common_flags, job_argument
from whenabouts.messages import Message
from whenabouts.records import Record, Slot
from whenabouts.rules.attempt import Decision, RunKind
from whenabouts.rules.instants import local_text, to_datetime
from whenabouts.rules.job.pairs import PairRun, todays_pair_run
from whenabouts.rules.job.state import JobState
from whenabouts.rules.statuses import FAILURES, MISSES
from whenabouts.scheduler import Scheduler
from whenabouts.scheduler.facade import Facade


def _command(kind: RunKind, about: Message) -> Command:
    @command(about, more=Message("timer.help_more"), name=kind.value)
    @job_argument
    @flag("--dry-run", about=Message("timer.help_dry_run"), is_flag=True)
    @flag("--force", about=Message("timer.help_force"), is_flag=True)
    @common_flags
    def run_today(
        name: str, dry_run: bool, force: bool, file: str | None, store: str | None, json: bool
    ) -> int:
        path = find_file(file)
        with open_scheduler(path, store, create=bool(path) and not dry_run) as scheduler:
            if dry_run:
                return _dry_run(scheduler, path, name, kind, force, json)
            with logging_to_stderr():
                return _run(scheduler, path, name, kind, force, json)

    return run_today


checkin = _command(RunKind.CHECKIN, Message("timer.help_checkin"))
checkout = _command(RunKind.CHECKOUT, Message("timer.help_checkout"))


def _dry_run(
    scheduler: Scheduler, path: Path | None, name: str, kind: RunKind, force: bool, json: bool
) -> int:
    from whenabouts.jobfile.load import load_job_file

    facade, exact = Facade(scheduler), True
    if path:
        jobs, context = facade.file_preview_jobs(load_job_file(path), name, None)
        job, exact = jobs[0].job, jobs[0].exact
        half = todays_pair_run(job, kind, context)
    else:
        job, half = facade.stored_pair_run(name, kind)
    message, decision = _describe_plan(job, kind, half), Decision.RUN.value
    if force:
        message = Message("timer.would_force", job=job.name, kind=formats.word(kind))
    elif half and half.is_over:
        message = _describe_result(job, kind, half, facade.pair_run_records(job.name, half))
        decision = "done"
    elif half and half.refusal:
        decision = half.refusal.reason
    if json:
        slots = []
        if force or half:
            at = to_datetime(half.run.slot if half and not force else facade.now())
            local = at.astimezone(job.timetable.zone)
            slots.append(Slot(at, local, kind, exact, decision, message.render(), name))
        terminal.write_json(slots)
    else:
        terminal.print_line(message)
        if half and not exact:
            terminal.print_line(Message("timer.example"), "dim")
    return 0


def _run(
    scheduler: Scheduler, path: Path | None, name: str, kind: RunKind, force: bool, json: bool
) -> int:
    facade = Facade(scheduler)
    if path:
        terminal.warn(*scheduler.apply(path).warnings)
    job, half = facade.stored_pair_run(name, kind)
    if force:
        half = facade.force_pair_run(name, kind)
    elif half and not half.refusal and half.run.slot > facade.now():
        waiting = Message("timer.waiting", job=job.name, at=_when(job, half))
        terminal.write([terminal.escape(waiting.render())], error=True)
    facade.perform_pair_run(job, half)
    records = facade.pair_run_records(job.name, half) if half else []
    if json:
        terminal.write_json(records)
    elif half is None or (half.refusal and not records):
        terminal.print_line(_describe_plan(job, kind, half))
    else:
        terminal.print_line(_describe_result(job, kind, half, records))
    # With no record, the run failed if it was expected to start.
    failed = _is_failure(records[0]) if records else half is not None and not half.refusal
    return FAILURE if failed else 0


def _is_failure(record: Record) -> bool:
    return record.outcome in FAILURES or record.reason in MISSES


def _describe_plan(job: JobState, kind: RunKind, half: PairRun | None) -> Message:
    word = formats.word(kind)
    if half is None:
        return Message("timer.no_slot", job=job.name, kind=word)
    if half.refusal:
        why = half.refusal.message
        return Message("timer.skips", job=job.name, kind=word, at=_when(job, half), why=why)
    return Message("timer.would_run", job=job.name, kind=word, at=_when(job, half))


def _describe_result(job: JobState, kind: RunKind, half: PairRun, records: list[Record]) -> Message:
    fields = {"job": job.name, "kind": formats.word(kind), "at": _when(job, half)}
    if not records:
        return Message("timer.unfinished", **fields)
    last = records[0]
    outcome = "; ".join(filter(None, [formats.word(last.outcome), last.message]))
    return Message(
        "timer.ended_before" if half.is_over else "timer.ended", outcome=outcome, **fields
    )


def _when(job: JobState, half: PairRun) -> str:
    return local_text(half.run.slot, job.timetable.zone)
