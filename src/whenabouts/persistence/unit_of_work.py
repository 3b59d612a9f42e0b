"""Reading jobs into the rules and writing what the rules did, within one transaction."""

from collections.abc import Callable
from contextlib import suppress

import msgspec

from whenabouts.clock import Clock, FakeClock
from whenabouts.errors import StoreError
from whenabouts.messages import Message
from whenabouts.persistence.history import entry_row, row_entry
from whenabouts.persistence.jobs import (
    FAULTS_OF_A_ROW,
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
from whenabouts.store.base import Store
from whenabouts.store.rows import CLAIMED, DELETED, IDLE, WAITING, HistoryRow, JobRow, Progress
from whenabouts.store.transaction import Transaction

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


class StoreHandle:
    """A store, its clock, and what may be remembered of it between transactions."""

    def __init__(self, store: Store, clock: Clock, unit: Callable[[], float] = random_unit) -> None:
        self.store = store
        self.clock = clock
        self.unit = unit
        self.secret = b""
        self.absences = ((0, 0), Absences())

    def unit_of_work(self, transaction: Transaction, max_at_once: int = UNLIMITED) -> "UnitOfWork":
        self.secret = self.secret or transaction.secret()
        known = self.absences
        if transaction.absences.version() != known[0]:
            spans = transaction.absences.all()
            version = (len(spans), max((absence.id for absence in spans), default=0))
            known = self.absences = (version, Absences(spans))
        return UnitOfWork(self, transaction, known[1], max_at_once)

    def check_clock(self, transaction: Transaction) -> None:
        """One machine with a wrong clock would otherwise use up the slots of all."""
        skew = abs(transaction.sql.now() - self.clock.now())
        if skew > _CLOCK_TOLERANCE and not isinstance(self.clock, FakeClock):
            minutes = round(skew / MINUTE)
            raise StoreError(
                Message("store.clocks_differ", store=self.store.label, minutes=minutes)
            )

    def forecast_context(self) -> TransitionContext:
        """A turn for looking ahead, with the absences as they last were."""
        return forecast_context(self.clock.now(), self.absences[1])


class UnitOfWork:
    def __init__(
        self, handle: StoreHandle, transaction: Transaction, absences: Absences, max_at_once: int
    ) -> None:
        self.transaction = transaction
        self.secret = handle.secret
        self.context = TransitionContext(handle.clock.now(), absences, handle.unit, self._why_late)
        self.events: list[Event] = []
        self.max_at_once = max_at_once
        self._needs: dict[str, str] = {}
        self._processes: list[Process] | None = None
        self._progress: list[Progress] = []
        self._runs: list[tuple[int, str, int]] = []
        self._deleted: list[int] = []
        self._history: list[HistoryRow] = []

    def load(self, row: JobRow) -> LoadedJob:
        self.note_need(row)
        return LoadedJob(row, read_state(row, self.secret))

    def note_need(self, row: JobRow) -> None:
        """Should one of the job's slots be late, its need helps to tell why."""
        self._needs[row.name] = row.need

    def progress(self, job: JobState) -> tuple[str, str | None, int | None, int, str]:
        activity = IDLE
        for run in job.runs:
            if run.claim is not None:
                activity = CLAIMED
            elif activity == IDLE and (run.began_at is not None or run.slot <= self.context.now):
                activity = WAITING
        return job.status, job.reason, wake_at(job, self.max_at_once), activity, state_text(job)

    def save(self, stored: LoadedJob) -> None:
        progress = self.progress(stored.job)
        # A removal shows only in the row that is handed in, so comparing with that would miss it.
        removed = stored.row.status == DELETED
        if removed:
            if not stored.job.runs:
                self._deleted.append(stored.row.id)
                return
            progress = (DELETED, *progress[1:])
        if removed or progress[:3] != stored.progress[:3]:
            self._progress.append((*progress, stored.row.id))
        elif progress != stored.progress:
            self._runs.append((progress[3], progress[4], stored.row.id))
        else:
            return
        stored.progress = progress
        stored.revision += 1

    def quarantine(self, row: JobRow, error: Exception) -> None:
        """Pause a job that cannot be read, leaving all of it in place for a repair."""
        name, now = str(row.name), self.context.now
        self.context.records[:] = [note for note in self.context.records if note.job.name != name]
        self.context.abandoned[:] = [
            pair for pair in self.context.abandoned if pair[0].name != name
        ]
        if row.status in (Status.COMPLETED, DELETED):
            self._progress.append((row.status, row.reason, None, IDLE, row.state, row.id))
            return
        self._progress.append((Status.PAUSED, PauseReason.CORRUPT, None, IDLE, row.state, row.id))
        if row.reason == PauseReason.CORRUPT:
            return
        policy = Policy()
        with suppress(*FAULTS_OF_A_ROW):
            policy = policy_of(row.policy)
        slot = min(row.wake_at, now) if isinstance(row.wake_at, int) else now
        key, why = f"{row.generation}-corrupt{row.revision}", (SkipReason.PAUSED, corruption(error))
        entry = HistoryEntry(
            name,
            slot,
            slot,
            None,
            "UTC",
            None,
            1,
            key,
            Outcome.SKIPPED,
            *why,
            None,
            now,
            False,
            None,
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
        for note in context.records:
            job, entry, extends = note.job, note.entry, note.extends
            row = entry_row(entry)
            self.events.append(Event(entry, job.policy, note.final, job, extends is not None))
            if extends is not None:
                self._write_history()
            if extends is None or not history.extend_skip(row, extends):
                self._history.append(row)
        self._write_history()
        for job, run in context.abandoned:
            for row in history.with_key(job.name, run.key, run.slot)[:1]:
                self.events.append(Event(row_entry(row), job.policy, True, job, repeats=True))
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
