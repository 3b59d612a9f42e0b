"""A probe of the store, the job file and the processes. It writes nothing, and runs no job."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from whenabouts.context import Workspace, load
from whenabouts.errors import ScheduleError, StoreError
from whenabouts.messages import Message
from whenabouts.persistence.drafts import Drafter
from whenabouts.persistence.jobs import CORRUPT, FAULTS_OF_A_ROW
from whenabouts.persistence.unit_of_work import Books
from whenabouts.queries.doctor.findings import (
    DEGRADED,
    FAILED,
    MOST_EXAMINED,
    OK,
    Check,
    Finding,
    about,
    report,
)
from whenabouts.queries.doctor.inventory import (
    Inventory,
    add_declared,
    machine_checks,
    stored_inventory,
)
from whenabouts.queries.explain.case import read_question, slots_of_day
from whenabouts.queries.explain.details import day_draw
from whenabouts.rules.instants import DAY
from whenabouts.rules.job.judging import MAY_START, judge, refusal, run_for
from whenabouts.rules.job.state import ACTIVE, COMPLETED, JobState, Turn
from whenabouts.rules.presence import why_unrunnable
from whenabouts.store.rows import DELETED, JOB_FORMAT
from whenabouts.store.tables.history_stats import Tallies
from whenabouts.store.tables.job_stats import OVERDUE_AFTER, Census

if TYPE_CHECKING:
    from whenabouts.jobfile.load import JobFile

_MOST_DRAWN = 200


def doctor(workspace: Workspace, job_file: "JobFile | None" = None) -> list[Check]:
    inventory, label = Inventory(), workspace.ledger.store.label
    file_findings = list(file_problems(job_file)) if job_file else []
    try:
        with workspace.reading() as books:
            census = Census(books.transaction.sql)
            total = census.total()
            fine = Message("doctor.store_fine", store=label, jobs=total)
            first = report("store", _store_findings(label), fine)
            inventory = stored_inventory(census)
            processes, inventory.served = _probe_processes(books, census)
            last = report("processes", processes)
            jobs, unreadable = _sample(books)
            fine = Message("doctor.jobs_fine", read=len(jobs), jobs=total)
            last += report("jobs", _job_findings(books, census, unreadable), fine)
            last += report("draws", _draws(jobs, books.turn), Message("doctor.no_draws"))
            if job_file and not job_file.problems:
                file_findings += _differences(books, job_file)
    except StoreError as error:
        first, last = report("store", [Finding(FAILED, error.context or error.reason)]), []
    if job_file:
        fine = Message("doctor.file_fine", path=job_file.path)
        first += report("file", file_findings, fine)
        if file_findings or not last:
            add_declared(inventory, job_file)
    # After the transaction, since a module may use the store as it is imported.
    return first + machine_checks(workspace, inventory) + last


def file_problems(job_file: "JobFile") -> Iterator[Finding]:
    for problem in job_file.problems:
        yield Finding(FAILED, problem, Message("doctor.fix_file"))


def _store_findings(label: str) -> Iterator[Finding]:
    places = (label, os.path.dirname(label)) if os.path.isfile(label) else ()
    if not all(os.access(place, os.W_OK) for place in places):
        yield Finding(
            FAILED, Message("doctor.read_only", store=label), Message("doctor.fix_access")
        )


def _probe_processes(books: Books, census: Census) -> tuple[list[Finding], set[str]]:
    """The findings, and the needs that some live process meets."""
    live = books.transaction.processes.live()
    if not live:
        return [Finding(DEGRADED, Message("job.no_process"), Message("doctor.fix_start"))], set()
    findings, served = [], set()
    for name, jobs, queue, need in census.groups("queue, need", MOST_EXAMINED):
        if why := why_unrunnable(live, queue, need, JOB_FORMAT):
            findings.append(Finding(FAILED, about(name, jobs, why), Message("doctor.fix_serve")))
        else:
            served.add(need)
    alive = [Message("doctor.alive", pid=p.pid, host=p.host, queues=list(p.queues)) for p in live]
    return findings + [Finding(OK, message) for message in alive], served


def _sample(books: Books) -> tuple[list[JobState], list[Finding]]:
    jobs, unreadable = [], []
    for status in (ACTIVE, "paused"):
        for row in books.transaction.jobs.page(status, None, MOST_EXAMINED, 0):
            try:
                if row.reason != CORRUPT:
                    jobs.append(load(books, row).job)
            except ScheduleError as error:
                if error.reason.key != "job.needs_newer":
                    unreadable.append(Finding(FAILED, error.context or error.reason))
    return jobs, unreadable


def _job_findings(books: Books, census: Census, unreadable: list[Finding]) -> Iterator[Finding]:
    now = books.turn.now
    yield from unreadable
    for status, (jobs, name), problem, fix in (
        (FAILED, census.overdue(now - OVERDUE_AFTER), "doctor.overdue", "doctor.fix_overdue"),
        (FAILED, census.corrupt(), "job.was_corrupt", None),
        (DEGRADED, census.newer(), "job.needs_newer", None),
    ):
        if jobs:
            yield Finding(
                status, about(name, jobs, Message(problem)), Message(fix) if fix else None
            )
    for name, number in Tallies(books.transaction.sql).failures(now - DAY):
        message = about(name, 1, Message("doctor.failures", number=number))
        yield Finding(DEGRADED, message, Message("doctor.fix_failures"))


def _draws(jobs: list[JobState], turn: Turn) -> Iterator[Finding]:
    drawn = [job for job in jobs if job.timetable.cadence.needs_seed or job.timetable.gap]
    for job in drawn[:_MOST_DRAWN]:
        with suppress(*FAULTS_OF_A_ROW):
            today = read_question(None, job.timetable.zone, turn.now)
            if first := next(slots_of_day(job, today), None):
                run, draw = run_for(job, first), day_draw(job, today, 6)
                if (reason := judge(job, run, run.slot, turn.absences)) not in MAY_START:
                    why = refusal(job, run, reason, turn).message
                    draw = Message("doctor.draw_skipped", draw=draw, why=why)
                yield Finding(OK, about(job.name, 1, draw))


def _differences(books: Books, job_file: "JobFile") -> Iterator[Finding]:
    jobs, fix = books.transaction.jobs, Message("doctor.fix_apply")
    stored = {row.name: row for row in jobs.from_source(job_file.source) if row.status != DELETED}
    drafter = Drafter(books.turn, books.secret, job_file.defaults.secret, job_file.source)
    names: dict[str, list[str]] = {"missing": [], "changed": []}
    for declaration in job_file.declarations:
        old = stored.pop(declaration.name, None)
        if old is None or old.reason == "removed":
            names["missing"].append(declaration.name)
        elif drafter.declared_row(declaration, old) != old:
            names["changed"].append(declaration.name)
    names["dropped"] = [name for name, row in stored.items() if row.status != COMPLETED]
    for change, found in names.items():
        if found:
            problem = Message(f"doctor.file_{change}")
            yield Finding(DEGRADED, about(found[0], len(found), problem), fix)
