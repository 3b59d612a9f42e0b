"""A probe of the store, the job file and the processes. It writes nothing, and runs no job."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from whenabouts.context import SchedulerContext, load
from whenabouts.errors import ScheduleError, StoreError
from whenabouts.messages import Message
from whenabouts.persistence.drafts import Drafter
from whenabouts.persistence.jobs import CORRUPT_ROW_ERRORS
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.queries.doctor.findings import (
    DEGRADED,
    FAILED,
    MAX_EXAMINED,
    MAX_SHOWN,
    OK,
    Check,
    Finding,
    about,
    report,
)
from whenabouts.queries.doctor.machine import (
    Inventory,
    add_declared,
    machine_checks,
    stored_inventory,
)
from whenabouts.queries.explain.details import day_draw
from whenabouts.queries.explain.question import read_question, slots_of_day
from whenabouts.queries.problems import Problems
from whenabouts.rules.job.judging import MAY_START, judge, refusal, run_for
from whenabouts.rules.job.state import JobState, TransitionContext
from whenabouts.rules.presence import Process, why_unrunnable
from whenabouts.rules.statuses import EndReason, PauseReason, Status
from whenabouts.store.rows import DELETED
from whenabouts.store.tables.job_stats import JobStats

if TYPE_CHECKING:
    from whenabouts.jobfile.load import JobFile

_MAX_DRAWN = 200


def doctor(scheduler: SchedulerContext, job_file: "JobFile | None" = None) -> list[Check]:
    inventory, label = Inventory(), scheduler.handle.store.label
    file_findings = list(file_problems(job_file)) if job_file else []
    try:
        with scheduler.reading() as work:
            stats = JobStats(work.transaction.sql)
            total = stats.total()
            fine = Message("doctor.store_fine", store=label, jobs=total)
            first = report("store", _store_findings(label), fine)
            inventory = stored_inventory(stats)
            live = work.transaction.processes.live()
            inventory.served = _needs_met(stats, live)
            found, unread = _findings_by_check(Problems(work, live))
            last = report("clock", found["clock"], Message("doctor.clock_fine"))
            last += report("processes", _with_processes(found["processes"], live))
            jobs, unreadable = _sample(work)
            fine = Message("doctor.jobs_fine", read=len(jobs), jobs=total)
            last += report("jobs", unreadable + found["jobs"], fine, unread)
            last += report("draws", _draws(jobs, work.context), Message("doctor.no_draws"))
            if job_file and not job_file.problems:
                file_findings += _differences(work, job_file)
    except StoreError as error:
        first, last = report("store", [Finding(FAILED, error.context or error.reason)]), []
    if job_file:
        fine = Message("doctor.file_fine", path=job_file.path)
        first += report("file", file_findings, fine)
        if file_findings or not last:
            add_declared(inventory, job_file)
    # After the transaction, since a module may use the store as it is imported.
    return first + machine_checks(scheduler, inventory) + last


def file_problems(job_file: "JobFile") -> Iterator[Finding]:
    for problem in job_file.problems:
        yield Finding(FAILED, problem, Message("doctor.fix_file"))


def _store_findings(label: str) -> Iterator[Finding]:
    places = (label, os.path.dirname(label)) if os.path.isfile(label) else ()
    if not all(os.access(place, os.W_OK) for place in places):
        yield Finding(
            FAILED, Message("doctor.read_only", store=label), Message("doctor.fix_access")
        )


def _findings_by_check(problems: Problems) -> tuple[dict[str, list[Finding]], int]:
    """Enough of the problems to fill the report, and how many more there are."""
    first = problems.page(0, len(problems.obstacles) + MAX_SHOWN + 2)
    found = defaultdict(list)
    for problem in first:
        message = problem.message
        if problem.job:
            message = about(problem.job, problem.others + 1, message)
        found[problem.check].append(Finding(problem.status, message, problem.fix))
    return found, problems.total - len(first)


def _with_processes(problems: list[Finding], live: Sequence[Process]) -> list[Finding]:
    alive = [Message("doctor.alive", pid=p.pid, host=p.host, queues=list(p.queues)) for p in live]
    none_alive = Finding(DEGRADED, Message("job.no_process"), Message("doctor.fix_start"))
    return problems + [Finding(OK, message) for message in alive] or [none_alive]


def _needs_met(stats: JobStats, live: Sequence[Process]) -> set[str]:
    groups = stats.groups(["queue", "need", "min_format"], MAX_EXAMINED) if live else []
    return {g.need for g in groups if not why_unrunnable(live, g.queue, g.need, g.min_format)}


def _sample(work: UnitOfWork) -> tuple[list[JobState], list[Finding]]:
    jobs, unreadable = [], []
    for status in (Status.ACTIVE, Status.PAUSED):
        for row in work.transaction.jobs.page(status, None, MAX_EXAMINED, 0):
            try:
                if row.reason != PauseReason.CORRUPT:
                    jobs.append(load(work, row).job)
            except ScheduleError as error:
                if error.reason.key != "job.needs_newer":
                    unreadable.append(Finding(FAILED, error.context or error.reason))
    return jobs, unreadable


def _draws(jobs: list[JobState], context: TransitionContext) -> Iterator[Finding]:
    drawn = [job for job in jobs if job.timetable.cadence.needs_seed or job.gap_start is not None]
    for job in drawn[:_MAX_DRAWN]:
        with suppress(*CORRUPT_ROW_ERRORS):
            today = read_question(None, job.timetable.zone, context.now)
            if first := next(slots_of_day(job, today), None):
                run, draw = run_for(job, first), day_draw(job, today, 6)
                if (reason := judge(job, run, run.slot, context.absences)) not in MAY_START:
                    why = refusal(job, run, reason, context).message
                    draw = Message("doctor.draw_skipped", draw=draw, why=why)
                yield Finding(OK, about(job.name, 1, draw))


def _differences(work: UnitOfWork, job_file: "JobFile") -> Iterator[Finding]:
    jobs, fix = work.transaction.jobs, Message("doctor.fix_apply")
    rows = {row.name: row for row in jobs.from_source(job_file.source) if row.status != DELETED}
    drafter = Drafter(work.context, work.secret, job_file.defaults.secret, job_file.source)
    names: dict[str, list[str]] = {"missing": [], "changed": []}
    for declaration in job_file.declarations:
        old = rows.pop(declaration.name, None)
        if old is None or old.reason == EndReason.REMOVED:
            names["missing"].append(declaration.name)
        elif drafter.declared_row(declaration, old) != old:
            names["changed"].append(declaration.name)
    names["dropped"] = [name for name, row in rows.items() if row.status != Status.COMPLETED]
    for change, found in names.items():
        if found:
            problem = Message(f"doctor.file_{change}")
            yield Finding(DEGRADED, about(found[0], len(found), problem), fix)
