"""A job's present state and its history, from one transaction so that they agree."""

from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from whenabouts.context import SchedulerContext, job_name, load, not_found
from whenabouts.errors import ScheduleError
from whenabouts.persistence.history import entry_record, row_entry
from whenabouts.persistence.unit_of_work import UnitOfWork
from whenabouts.queries.arguments import zone_for
from whenabouts.queries.history import running_entries
from whenabouts.queries.job_page.chain import Chain, chain_of
from whenabouts.queries.job_page.history import HistoryChoice, HistoryPage, HistoryReader
from whenabouts.queries.jobs import JobPresenter
from whenabouts.records import Job, Record
from whenabouts.rules.attempt import RunKind
from whenabouts.rules.instants import to_datetime
from whenabouts.rules.job.state import JobState, LiveRun
from whenabouts.rules.presence import Process
from whenabouts.store.rows import DELETED, HistoryRow, JobRow
from whenabouts.store.tables.history import Cursor
from whenabouts.store.tables.job_history import JobHistory

_WAITING_SHOWN = 10
_ATTEMPTS_CHARTED = 40


class RunningAttempt(NamedTuple):
    record: Record
    process: Process | None
    """None if its process is gone, and the attempt has yet to be taken back."""
    is_stopping: bool


class WaitingRun(NamedTuple):
    key: str
    slot: datetime
    ready_at: datetime
    kind: str | None
    attempt: int
    cause: str
    """`retry`, `backfill`, `manual`, `group` or `due`."""


class JobReport(NamedTuple):
    job: Job | None
    """None if it was removed."""
    zone: str
    kinds: tuple[RunKind | None, ...]
    """The values of `kind` that `trigger` takes."""
    failed_slots: int
    cancelled_at: datetime | None
    can_backfill: bool
    is_next_skipped: bool
    running: list[RunningAttempt]
    waiting: list[WaitingRun]
    """The first few."""
    waiting_count: int
    newest: Record | None
    attempts: list[tuple[Cursor, Record]]
    """The latest that have ended, newest first and without their output."""
    output_of: Record | None
    """The record that was asked for, or else the latest attempt."""
    history: HistoryPage
    chain: Chain


def job_report(
    scheduler: SchedulerContext, name: str, choice: HistoryChoice, output_of: Cursor | None
) -> JobReport:
    name = job_name(name)
    with scheduler.reading() as work:
        now = work.context.now
        # A removed job keeps its row while an attempt is running.
        row = next(iter(work.transaction.jobs.named([name])), None)
        newest = next(map(_record, work.transaction.history.results(name, 1)), None)
        if row is None and newest is None:
            raise not_found(work, name)
        state = _state(work, row)
        stored = row if row and row.status != DELETED else None
        presenter = JobPresenter(work, scheduler.defaults.secret)
        history = JobHistory(work.transaction.sql, name)
        attempts = history.attempts(_ATTEMPTS_CHARTED)
        place = output_of or (attempts[0].place if attempts else None)
        waiting = [run for run in state.runs if _is_waiting(run, now)] if state else []
        waiting.sort(key=lambda run: (run.backfill, run.ready_at, run.slot))
        zone = zone_for(scheduler, row)
        reader = HistoryReader(work, name, state if stored else None, row.need if row else "")
        return JobReport(
            job=presenter.of_row(stored) if stored else None,
            zone=zone.key,
            kinds=state.timetable.cadence.kinds if state else (),
            failed_slots=state.failed_slots if state else 0,
            cancelled_at=to_datetime(state.cancelled_at) if state and state.cancelled_at else None,
            can_backfill=bool(stored and state and state.timetable.cadence.can_backfill),
            is_next_skipped=bool(state and any(at > now for at in state.skipped_by_hand)),
            running=_running(work, row, state) if row and state else [],
            waiting=[_waiting(run) for run in waiting[:_WAITING_SHOWN]],
            waiting_count=len(waiting),
            newest=newest,
            attempts=[(each.place, _record(each.row)) for each in attempts],
            output_of=next((_record(r) for _, r in history.one(place)), None) if place else None,
            history=reader.page(choice, zone),
            chain=chain_of(work, presenter, stored) if stored else Chain([], False),
        )


def _state(work: UnitOfWork, row: JobRow | None) -> JobState | None:
    with suppress(ScheduleError):  # The job's own message says why it cannot be read.
        return load(work, row, whole=True).job if row else None
    return None


def _record(row: HistoryRow) -> Record:
    return entry_record(row_entry(row))


def _running(work: UnitOfWork, row: JobRow, job: JobState) -> list[RunningAttempt]:
    live = {process.id: process for process in work.transaction.processes.live()}
    runs = {run.key: run for run in job.runs if run.claim}
    return [
        RunningAttempt(
            entry_record(entry), live.get((run.claim or "").rpartition("/")[0]), run.stopped
        )
        for entry in running_entries(work, [row], with_output=True)
        for run in [runs[entry.key]]
    ]


def _is_waiting(run: LiveRun, now: int) -> bool:
    """A check-out is live from its check-in on, but until its time it is only a slot ahead."""
    return run.claim is None and (run.manual or run.began_at is not None or run.slot <= now)


def _waiting(run: LiveRun) -> WaitingRun:
    causes = {
        "retry": run.began_at is not None,
        "backfill": run.backfill,
        "group": run.waiting_since is not None,
        "manual": run.manual,
    }
    cause = next((name for name, applies in causes.items() if applies), "due")
    slot, ready_at = to_datetime(run.slot), to_datetime(run.ready_at)
    return WaitingRun(run.key, slot, ready_at, run.kind, run.attempt, cause)
