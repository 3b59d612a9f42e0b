"""Reading jobs into the rules and writing what the rules did, within one transaction."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from operator import attrgetter
from typing import NamedTuple

import msgspec
from msgspec import structs

from whenabouts.clock import Clock, FakeClock
from whenabouts.errors import StoreError
from whenabouts.messages import Message
from whenabouts.persistence.alerts import StoredAlerts, alerts_of
from whenabouts.persistence.chains import events_of_endings, is_over, write_events
from whenabouts.persistence.history import entry_row, row_entry, write_history
from whenabouts.persistence.jobs import (
    CORRUPT_ROW_ERRORS,
    LoadedJob,
    corruption,
    loaded_job,
    policy_of,
    read_run,
    read_state,
    state_text,
    to_text,
)
from whenabouts.rules.absences import Absences
from whenabouts.rules.alerts import Alert
from whenabouts.rules.draws import random_unit
from whenabouts.rules.instants import END_OF_TIME, MINUTE
from whenabouts.rules.job import grouping, queues
from whenabouts.rules.job.attempts import closed_until, wake_at
from whenabouts.rules.job.chains import ParentEvent
from whenabouts.rules.job.forecast import forecast_context
from whenabouts.rules.job.removal import removal_at
from whenabouts.rules.job.state import HistoryEntry, JobState, LiveRun, RunLane, TransitionContext
from whenabouts.rules.policy import Policy
from whenabouts.rules.presence import Process, why_late
from whenabouts.rules.statuses import Outcome, PauseReason, SkipReason, Status, is_failure
from whenabouts.store.base import Store, Transaction
from whenabouts.store.rows import (
    DELETED,
    GROUPS,
    PURGE,
    Activity,
    HistoryRow,
    JobRow,
    Progress,
    QueuedRunRow,
)
from whenabouts.store.tables.absences import AbsencesVersion
from whenabouts.store.tables.groups import Start, Wake

UNLIMITED = 1 << 30
_CLOCK_TOLERANCE = MINUTE
# Plain numbers, which a database's driver takes without converting each.
_IDLE, _WAITING, _CLAIMED = map(int, Activity)


class Event(msgspec.Struct, frozen=True, gc=False):
    """A history entry, to be logged and reported once its transaction has committed."""

    entry: HistoryEntry
    policy: Policy
    final: bool
    job: JobState | None = None
    repeats: bool = False
    """It extends an entry, or makes one final, that was logged before."""
    alerts: tuple[Alert, ...] = ()
    """What was stored with it for the job's receivers."""


class _KnownAbsences(NamedTuple):
    version: AbsencesVersion
    absences: Absences


class RecentReading(NamedTuple):
    """What drafting and showing a new job needs from the store."""

    at: int
    """By the monotonic clock."""
    absences: Absences
    live: list[Process]


class StoreHandle:
    """A store, its clock, and what may be remembered of it between transactions."""

    def __init__(
        self, store: Store, clock: Clock, random: Callable[[], float] = random_unit
    ) -> None:
        self.store = store
        self.clock = clock
        self.random = random
        self.secret = b""
        self.alerts = StoredAlerts(store, clock)
        self._known = _KnownAbsences(AbsencesVersion(0, 0), Absences())
        self.recent: RecentReading | None = None

    def through(self, joined: Store) -> "StoreHandle":
        """The same store inside an application's transaction, whose commit this never sees."""
        handle = StoreHandle(joined, self.clock, self.random)
        handle.secret, handle._known = self.secret, self._known
        handle.alerts.lease = 0  # So that any running scheduler takes them over at once.
        return handle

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


def _differs_in_status(new: Progress, old: JobRow | Progress) -> bool:
    """Whether a column has changed that an ordinary firing leaves alone."""
    return (
        new.status != old.status
        or new.reason != old.reason
        or new.skips_at != old.skips_at
        or new.wait_list != old.wait_list
        or new.failed_slots != old.failed_slots
    )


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
        self._stored_alerts = handle.alerts
        self._events_flushed = 0
        self.max_at_once = max_at_once
        self.has_told_children = False
        self._for_children: list[tuple[str, ParentEvent]] = []
        self._needs: dict[str, str] = {}
        self._processes: list[Process] | None = None
        self._progress: list[Progress] = []
        self._any_status_changed = False
        self._runs: list[Progress] = []
        self._deleted: list[JobRow] = []
        self._retentions: dict[str, int | None] = {}
        self._paused_as_failing: set[str] = set()
        self._corruptions: list[HistoryRow] = []
        self._queued: list[QueuedRunRow] = []
        self._unqueued: list[int] = []
        self._starts: list[Start] = []
        self._groups_to_wake: set[str] = set()
        self._last_in_group: dict[str, str | None] = {}
        self.woke_groups = False
        self.on_group_wait_list: set[str] = set()

    def load(self, row: JobRow) -> LoadedJob:
        self.note_need(row)
        return loaded_job(row, read_state(row, self.secret))

    def note_need(self, row: JobRow) -> None:
        """Kept so that a late slot can report that no process had the job's function."""
        self._needs[row.name] = row.need

    def load_whole(self, row: JobRow) -> LoadedJob:
        """With all its queued runs, for a request that may concern any of them."""
        loaded = self.load(row)
        self._unqueue_all(loaded)
        return loaded

    def take_queued(self, row: JobRow, job: JobState) -> None:
        """Bring in all the queued runs of a job that is certain to be saved."""
        loaded = loaded_job(row, job)
        self._unqueue_all(loaded)
        self._unqueued += loaded.unqueued

    def _unqueue_all(self, loaded: LoadedJob) -> None:
        if queued := loaded.job.queued:
            lanes = [(loaded.job.generation, lane) for lane in queued]
            self.refill(
                loaded,
                list(queued),
                self.transaction.queued_runs.first(lanes, UNLIMITED),
                whole=True,
            )

    def first_queued(self, jobs: Iterable[JobState]) -> dict[str, list[QueuedRunRow]]:
        """By generation, what `refill` needs for all these jobs, in one statement."""
        lanes = [(job.generation, lane) for job in jobs for lane in queues.lanes_to_refill(job)]
        rows = defaultdict(list)
        for row in self.transaction.queued_runs.first(lanes, queues.KEPT_A_LANE + 1):
            rows[row.generation].append(row)
        return rows

    def refill(
        self, loaded: LoadedJob, lanes: list[RunLane], rows: list[QueuedRunRow], whole: bool = False
    ) -> None:
        for lane in lanes:
            first = [row for row in rows if row.lane == lane]
            taken = queues.refill(loaded.job, lane, [read_run(row.run) for row in first], whole)
            loaded.unqueued = [*loaded.unqueued, *(row.id for row in first[:taken])]

    def with_progress(self, row: JobRow, job: JobState) -> JobRow:
        """Fill in the rest of a declared row."""
        new = self._progress_of(loaded_job(row, job))
        row.status, row.reason, row.state = new.status, new.reason, new.state
        row.wake_at, row.skips_at, row.wait_list = new.wake_at, new.skips_at, new.wait_list
        row.activity, row.failed_slots = new.activity, new.failed_slots
        return row

    def _progress_of(self, loaded: LoadedJob) -> Progress:
        """What the job's row is to hold. Runs that do not fit in it are stored at the flush."""
        job = loaded.job
        spilled = queues.spill(job) if job.runs else ()
        wakes, skips_at = wake_at(job, self.max_at_once), None
        if wakes is not None and (opens := closed_until(job, self.context.absences)):
            wakes, skips_at = (opens if opens < END_OF_TIME else None), wakes
        elif wakes is None and job.policy.remove_after is not None:
            skips_at = removal_at(job, self.context.now)
        activity, state = self._activity(job), state_text(job)
        for lane, run in spilled:
            self._queued.append(
                QueuedRunRow(0, job.generation, int(lane), run.ready_at, run.slot, to_text(run))
            )
        if loaded.unqueued:
            self._unqueued += loaded.unqueued
            loaded.unqueued = ()
        return Progress(
            loaded.row.id,
            job.status,
            job.reason,
            wakes,
            activity,
            state,
            skips_at,
            None,
            job.failed_slots or None,
        )

    def _activity(self, job: JobState) -> int:
        is_waiting = bool(job.queued)
        for run in job.runs:
            if run.claim is not None:
                return _CLAIMED
            if run.began_at is not None or run.slot <= self.context.now:
                is_waiting = True
        return _WAITING if is_waiting else _IDLE

    def take_place(self, job: JobState, run: LiveRun) -> None:
        """Count a run that has just been claimed as running in its job's group."""
        run.group = group = job.policy.group or ""
        self._starts.append(Start(group, job.name, run.key, self.context.now, run.claim or ""))

    def save(self, loaded: LoadedJob, waits_for_group: bool = False) -> None:
        new, old = self._progress_of(loaded), loaded.saved
        if loaded.row.has_children and is_over(new) != is_over(old):
            self.tell_children(loaded.row.name, is_over(new))
        if group := loaded.row.group_name:
            now = self.context.now
            if waits_for_group:
                new.wait_list, new.skips_at = GROUPS, grouping.next_change(loaded.job, now)
            if old.wake_at is not None and old.wake_at <= now:
                # The job was among its group's due jobs, so another's turn may have come.
                self._groups_to_wake.add(group)
        # A removal marks only the row that is handed in, so it is always written.
        if loaded.row.status == DELETED:
            if not loaded.job.runs:
                self.delete(loaded.row)
                return
            new.status = DELETED
            self._change_status(new)
        elif _differs_in_status(new, old):
            if new.reason == PauseReason.FAILING != old.reason:
                self._paused_as_failing.add(loaded.row.name)
            self._change_status(new)
        elif new.wake_at != old.wake_at:
            self._progress.append(new)
        elif new.state != old.state or new.activity != old.activity:
            self._runs.append(new)
        else:
            return
        loaded.saved = new
        loaded.revision += 1

    def _change_status(self, new: Progress) -> None:
        self._progress.append(new)
        self._any_status_changed = True

    def delete(self, row: JobRow) -> None:
        if row.has_children:
            self.tell_children(row.name, True)
        self._deleted.append(row)

    def keep_history(self, name: str, length: int | None) -> None:
        """For a job that is being removed. None is the default length."""
        self._retentions[name] = length

    def tell_children(self, parent: str, is_over: bool) -> None:
        """That the parent has completed or is gone, or that it has returned."""
        self._for_children.append((parent, ParentEvent(is_over=is_over)))

    def set_aside(self, row: JobRow, status: str, reason: str | None) -> None:
        """Give an unreadable job a status, and never wake it. Its state stays as it is."""
        if row.has_children and status != Status.PAUSED:
            self.tell_children(row.name, True)
        self._change_status(Progress(row.id, status, reason, None, Activity.IDLE, row.state))

    def put_off(self, row: JobRow, wake_at: int | None, wait_list: str | None = None) -> None:
        """Leave the job as it was read, to be looked at later or from a wait list."""
        self.discard(row.name)
        if row.group_name:
            self._groups_to_wake.add(row.group_name)
        unchanged = Progress(*attrgetter(*Progress.__struct_fields__)(row))
        self._change_status(
            structs.replace(unchanged, wake_at=wake_at, wait_list=wait_list, skips_at=None)
        )

    def wait_for_groups(self, rows: list[JobRow]) -> None:
        """Put jobs on the wait list of groups as they are, in one statement."""
        self.transaction.groups.start_waiting([row.id for row in rows])
        self._groups_to_wake.update(row.group_name for row in rows if row.group_name)

    def discard(self, name: str) -> None:
        """Forget what an unfinished transition of this job has recorded."""
        context = self.context
        context.records[:] = [record for record in context.records if record.job.name != name]
        context.abandoned[:] = [(job, run) for job, run in context.abandoned if job.name != name]
        context.left_places[:] = [place for place in context.left_places if place.job != name]
        self._starts = [start for start in self._starts if start.job != name]

    def quarantine(self, row: JobRow, error: Exception) -> None:
        """Pause a job that cannot be read, leaving all of it in place for a repair."""
        name, now = str(row.name), self.context.now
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
        self._corruptions.append(entry_row(entry))
        self.events.append(Event(entry, policy, True))

    def write_ahead(self) -> None:
        """Between two jobs of many: let a server write those before, while the rest are decided."""
        enough = self.transaction.sql.write_ahead
        if enough and len(self._progress) + len(self._runs) >= enough:
            self.flush()

    def flush(self) -> None:
        jobs, history, context = self.transaction.jobs, self.transaction.history, self.context
        if for_children := [*events_of_endings(context), *self._for_children]:
            write_events(self.transaction, for_children)
            self.has_told_children, self._for_children = True, []
        if self._any_status_changed:
            jobs.save_progress(self._progress)
        elif self._progress:
            jobs.save_wakes(self._progress)
        if self._runs:
            jobs.save_runs(self._runs)
        if self._deleted:
            jobs.delete([row.id for row in self._deleted])
        if self._unqueued:
            self.transaction.queued_runs.delete(self._unqueued)
        if self._queued:
            self.transaction.queued_runs.add(self._queued)
        if self._corruptions:
            history.add(self._corruptions)
        if self._groups_to_wake or self._starts or context.left_places:
            self._flush_groups()
        write_history(history, context.records)
        if self._retentions or self._deleted:
            self._settle_removed_history()
        self.events += [
            Event(
                record.entry,
                record.job.policy,
                record.final,
                record.job,
                record.extends is not None,
            )
            for record in context.records
        ]
        if context.abandoned:
            self._report_abandoned()
        if self._paused_as_failing:
            self._report_failing()
        self._store_alerts()
        self._progress, self._runs, self._deleted = [], [], []
        self._any_status_changed = False
        self._corruptions, self._queued, self._unqueued = [], [], []
        context.records, context.abandoned = [], []

    def _store_alerts(self) -> None:
        alerts: list[Alert] = []
        for index, event in enumerate(self.events[self._events_flushed :], self._events_flushed):
            if event.policy.notify and (event.final or event.entry.reason == PauseReason.FAILING):
                new = alerts_of(event.entry, event.policy, self.context.now)
                self.events[index] = structs.replace(event, alerts=new)
                alerts += new
        self._events_flushed = len(self.events)
        if alerts:
            self._stored_alerts.add(self.transaction, alerts)

    def _settle_removed_history(self) -> None:
        retentions, self._retentions = self._retentions, {}
        if retentions:
            self.transaction.set_retentions(retentions)
        if purged := [name for name, length in retentions.items() if length == PURGE]:
            self.transaction.history.erase(purged)
        self.transaction.finish_purges([str(row.name) for row in self._deleted])

    def _flush_groups(self) -> None:
        groups, context = self.transaction.groups, self.context
        if context.left_places:
            groups.end_starts(context.left_places)
        if self._starts:
            groups.add_starts(self._starts)
        names = self._groups_to_wake | {place.group for place in context.left_places}
        groups.add_wakes([Wake(name, context.now) for name in names])
        self._starts, self._groups_to_wake, context.left_places = [], set(), []
        self.woke_groups = True

    def _report_abandoned(self) -> None:
        """A run whose retry came too late ends with the record of its last attempt."""
        abandoned = self.context.abandoned
        rows = self.transaction.history.with_keys(
            [(job.name, run.key, run.slot) for job, run in abandoned]
        )
        newest = {row.key: row for row in rows.values()}
        for job, run in abandoned:
            if row := newest.get(run.key):
                self.events.append(Event(row_entry(row), job.policy, True, job, repeats=True))

    def _report_failing(self) -> None:
        """Follow the failure that paused a job with an event for the log and the alerts."""
        for event in self.events[::-1]:
            entry = event.entry
            if entry.job in self._paused_as_failing and is_failure(entry.outcome, entry.reason):
                self._paused_as_failing.remove(entry.job)
                message = Message("steer.failing", count=event.policy.pause_after)
                if entry.message:
                    message = Message("run.and_then", what=entry.message, then=message)
                entry = entry.replace(reason=PauseReason.FAILING, message=message)
                self.events.append(Event(entry, event.policy, final=False))
        self._paused_as_failing.clear()

    def _why_late(self, job: JobState, slot: int) -> Message:
        group = job.policy.group
        # In a crowded group, a job goes on the wait list before its slot has fired.
        if group and (
            job.name in self.on_group_wait_list
            or any(run.slot == slot and run.waiting_since for run in job.runs)
        ):
            return self._late_in_group(group)
        if self._processes is None:
            self._processes = self.transaction.processes.all()
        return why_late(
            self._processes, job.policy.queue, self._needs.get(job.name, ""), slot, job.tags
        )

    def _late_in_group(self, group: str) -> Message:
        if group not in self._last_in_group:
            table = self.transaction.groups
            running = table.running_jobs(group, 1)
            last = running[0] if running else table.last_started(group, self.context.now)
            self._last_in_group[group] = last
        if holder := self._last_in_group[group]:
            return Message("group.late", group=group, job=holder)
        return Message("group.late_in_turn", group=group)
