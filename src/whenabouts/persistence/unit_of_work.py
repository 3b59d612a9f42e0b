"""Reading jobs into the rules and writing what the rules did, within one transaction."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import msgspec

from whenabouts.clock import Clock, FakeClock
from whenabouts.errors import StoreError
from whenabouts.messages import Message
from whenabouts.persistence.history import entry_row, row_entry
from whenabouts.persistence.jobs import (
    CORRUPT_ROW_ERRORS,
    LoadedJob,
    corruption,
    policy_of,
    read_state,
    state_text,
)
from whenabouts.rules.absences import Absences
from whenabouts.rules.draws import random_unit
from whenabouts.rules.instants import MINUTE
from whenabouts.rules.job.attempts import wake_at
from whenabouts.rules.job.forecast import forecast_context
from whenabouts.rules.job.state import HistoryEntry, JobState, TransitionContext
from whenabouts.rules.policy import Policy
from whenabouts.rules.presence import Process, why_late
from whenabouts.rules.statuses import Outcome, PauseReason, SkipReason, Status
from whenabouts.store.base import Store, Transaction
from whenabouts.store.rows import DELETED, Activity, HistoryRow, JobRow, Progress
from whenabouts.store.tables.absences import AbsencesVersion

UNLIMITED = 1 << 30
_CLOCK_TOLERANCE = MINUTE


class Event(msgspec.Struct, frozen=True, gc=False):
    """A history entry, to be logged and reported once its transaction has committed."""

    entry: HistoryEntry
    policy: Policy
    final: bool
    job: JobState | None = None
    repeats: bool = False
    """It extends an entry, or makes one final, that was logged before."""


class _KnownAbsences(NamedTuple):
    version: AbsencesVersion
    absences: Absences


class StoreHandle:
    """A store, its clock, and what may be remembered of it between transactions."""

    def __init__(
        self, store: Store, clock: Clock, random: Callable[[], float] = random_unit
    ) -> None:
        self.store = store
        self.clock = clock
        self.random = random
        self.secret = b""
        self._known = _KnownAbsences(AbsencesVersion(0, 0), Absences())

    def unit_of_work(self, transaction: Transaction, max_at_once: int = UNLIMITED) -> "UnitOfWork":
        self.secret = self.secret or transaction.secret()
        known = self._known
        if transaction.absences.version() != known.version:
            spans = transaction.absences.all()
            version = AbsencesVersion(len(spans), max((absence.id for absence in spans), default=0))
            known = self._known = _KnownAbsences(version, Absences(spans))
        return UnitOfWork(self, transaction, known.absences, max_at_once)

    def check_clock(self, transaction: Transaction) -> None:
        """One machine with a wrong clock would otherwise use up the slots of all."""
        skew = abs(transaction.sql.now() - self.clock.now())
        if skew > _CLOCK_TOLERANCE and not isinstance(self.clock, FakeClock):
            minutes = round(skew / MINUTE)
            raise StoreError(
                Message("store.clocks_differ", store=self.store.label, minutes=minutes)
            )

    def forecast_context(self) -> TransitionContext:
        """A context for looking ahead, with the absences as they last were."""
        return forecast_context(self.clock.now(), self._known.absences)


class UnitOfWork:
    def __init__(
        self, handle: StoreHandle, transaction: Transaction, absences: Absences, max_at_once: int
    ) -> None:
        self.transaction = transaction
        self.secret = handle.secret
        self.context = TransitionContext(
            handle.clock.now(), absences, handle.random, self._why_late
        )
        self.events: list[Event] = []
        self.max_at_once = max_at_once
        self._needs: dict[str, str] = {}
        self._processes: list[Process] | None = None
        self._progress: list[Progress] = []
        self._runs: list[Progress] = []
        self._deleted: list[int] = []
        self._history: list[HistoryRow] = []

    def load(self, row: JobRow) -> LoadedJob:
        self.note_need(row)
        return LoadedJob(row, read_state(row, self.secret))

    def note_need(self, row: JobRow) -> None:
        """Kept so that a late slot can report that no process had the job's function."""
        self._needs[row.name] = row.need

    def progress(self, job_id: int, job: JobState) -> Progress:
        wakes = wake_at(job, self.max_at_once)
        return Progress(job_id, job.status, job.reason, wakes, self._activity(job), state_text(job))

    def _activity(self, job: JobState) -> Activity:
        is_waiting = False
        for run in job.runs:
            if run.claim is not None:
                return Activity.CLAIMED
            if run.began_at is not None or run.slot <= self.context.now:
                is_waiting = True
        return Activity.WAITING if is_waiting else Activity.IDLE

    def save(self, loaded: LoadedJob) -> None:
        new, old = self.progress(loaded.row.id, loaded.job), loaded.saved
        # A removal marks only the row that is handed in, so it is always written.
        if loaded.row.status == DELETED:
            if not loaded.job.runs:
                self._deleted.append(new.id)
                return
            new.status = DELETED
            self._progress.append(new)
        elif new.wake_at != old.wake_at or new.status != old.status or new.reason != old.reason:
            self._progress.append(new)
        elif new.state != old.state or new.activity != old.activity:
            self._runs.append(new)
        else:
            return
        loaded.saved = new
        loaded.revision += 1

    def set_aside(self, row: JobRow, status: str, reason: str | None) -> None:
        """Give an unreadable job a status, and never wake it. Its state stays as it is."""
        self._progress.append(Progress(row.id, status, reason, None, Activity.IDLE, row.state))

    def quarantine(self, row: JobRow, error: Exception) -> None:
        """Pause a job that cannot be read, leaving all of it in place for a repair."""
        name, now = str(row.name), self.context.now
        context = self.context
        context.records[:] = [record for record in context.records if record.job.name != name]
        context.abandoned[:] = [(job, run) for job, run in context.abandoned if job.name != name]
        if row.status in (Status.COMPLETED, DELETED):
            self.set_aside(row, row.status, row.reason)
            return
        self.set_aside(row, Status.PAUSED, PauseReason.CORRUPT)
        if row.reason == PauseReason.CORRUPT:
            return
        policy = Policy()
        with suppress(*CORRUPT_ROW_ERRORS):
            policy = policy_of(row.policy)
        slot = min(row.wake_at, now) if isinstance(row.wake_at, int) else now
        entry = HistoryEntry(
            job=name,
            at=slot,
            slot=slot,
            last_slot=None,
            timezone="UTC",
            kind=None,
            attempt=1,
            key=f"{row.generation}-corrupt{row.revision}",
            outcome=Outcome.SKIPPED,
            reason=SkipReason.PAUSED,
            message=corruption(error),
            started_at=None,
            finished_at=now,
            manual=False,
            output=None,
        )
        self._history.append(entry_row(entry))
        self.events.append(Event(entry, policy, True))

    def flush(self) -> None:
        jobs, history, context = self.transaction.jobs, self.transaction.history, self.context
        if self._progress:
            jobs.save_progress(self._progress)
        if self._runs:
            jobs.save_runs(self._runs)
        if self._deleted:
            jobs.delete(self._deleted)
        for record in context.records:
            job, entry, extends = record.job, record.entry, record.extends
            row = entry_row(entry)
            self.events.append(Event(entry, job.policy, record.final, job, extends is not None))
            if extends is not None:
                self._write_history()
            if extends is None or not history.extend_skip(row, extends):
                self._history.append(row)
        self._write_history()
        for job, run in context.abandoned:
            if attempts := history.with_key(job.name, run.key, run.slot):
                newest = row_entry(attempts[0])
                self.events.append(Event(newest, job.policy, True, job, repeats=True))
        self._progress, self._runs, self._deleted = [], [], []
        context.records, context.abandoned = [], []

    def _write_history(self) -> None:
        if self._history:
            self.transaction.history.add(self._history)
            self._history = []

    def _why_late(self, job: JobState, slot: int) -> Message:
        if self._processes is None:
            self._processes = self.transaction.processes.all()
        return why_late(self._processes, job.policy.queue, self._needs.get(job.name, ""), slot)
