"""One process's ticks. It has no thread and never waits, so a fake clock can drive it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from whenabouts import log
from whenabouts.calendars.loading import NotLoaded, is_loading, when_not_loaded
from whenabouts.engine.callables import CallableLoader
from whenabouts.engine.chains import Deliveries, attach_previous
from whenabouts.engine.faults import load_readable
from whenabouts.engine.groups import GroupTurns, LockedJobs, wake_groups
from whenabouts.engine.isolation import CrashIsolation
from whenabouts.engine.leases import LeaseStatus, ProcessLease, Rescuer
from whenabouts.engine.settings import Settings
from whenabouts.engine.tasks import Task
from whenabouts.engine.tick import STALE, Claims, Recorded, record
from whenabouts.engine.wait_lists import WaitLists
from whenabouts.messages import Message
from whenabouts.persistence.unit_of_work import Event, StoreHandle, UnitOfWork
from whenabouts.rules.instants import SECOND
from whenabouts.store.base import Transaction
from whenabouts.store.rows import CLOSURES, GROUPS, ClaimFilter, JobRow, WaitList

_SWEEP_SIZE = 256
_SKIP_BATCH = 384
# Other jobs wait while a batch moves. Closure jobs take longest, since each is checked separately.
_WAIT_LIST_BATCH = 250
_GROUP_BATCH = 200
_SHORTEST_PAUSE = SECOND // 20
_FIRST_RETRY, _LONGEST_RETRY = SECOND // 500, SECOND // 4


class Commit(NamedTuple):
    """What a tick wrote, to act on once it is known to have committed."""

    recorded: int
    events: list[Event]
    claimed: list[Task]
    results: Recorded


class Tick(NamedTuple):
    claimed: list[Task]
    lost_lease: bool
    """Attempts claimed before this tick are no longer ours, and must be ended."""
    worked: bool


class Engine:
    def __init__(
        self,
        handle: StoreHandle,
        settings: Settings,
        loader: CallableLoader,
        report: Callable[[list[Event]], None],
        waits_for_calendars: bool = True,
    ) -> None:
        """Only on a fake clock may a tick wait for a calendar to load."""
        self._waits_for_calendars = waits_for_calendars
        self._awaited_by_results: set[str] = set()
        self._handle = handle
        self._settings = settings
        self._report = report
        self.loader = loader
        self.lease = ProcessLease(settings.lease, settings.queues, loader, settings.tags)
        self.lease.only_job = settings.only_job
        self.unrecorded: list[Task] = []
        self.wake_at: int | None = None
        """When the next job needs a tick, by the wall clock."""
        self.later_wake_at: int | None = None
        """If the last tick left due jobs and claimed none: when the next of the others is due."""
        self.retry_pause = 0
        """While results wait for locked jobs, the time from one try to the next."""
        self._retry_at = 0
        self.rescue_at = 0
        """When to look for dead processes, by the monotonic clock."""
        self._in_doubt: Commit | None = None
        self._lost_lease = False
        self._sweep_offset = 0
        self._wait_lists = WaitLists(loader, handle.clock)
        self._groups_wake_at: int | None = None
        self._locked_in_groups = LockedJobs()
        self._moved = False
        self._isolation = CrashIsolation()
        self._rescuer = Rescuer()
        self._deliveries = Deliveries()

    def tick(
        self, finished: Sequence[Task], free: int, ahead: int = 0, hurry: bool = False
    ) -> Tick:
        """Record results, fire the due slots, and claim up to `free + ahead` runs.

        With `hurry`, a tick that claims may leave `wake_at` as it was, so that the runs start
        sooner. The caller must then `refresh`.
        """
        return self._transact(
            finished, partial(self._claim, free, ahead), room=free + ahead, hurry=hurry
        )

    def record(self, finished: Sequence[Task], leave: bool = False) -> Tick:
        """A tick that fires and claims nothing. With `leave`, it also gives up the lease."""
        return self._transact(finished, lambda work, already_read: [], leave)

    def _transact(
        self,
        finished: Sequence[Task],
        claim: Callable[[UnitOfWork, list[JobRow]], list[Task]],
        leave: bool = False,
        room: int = 0,
        hurry: bool = False,
    ) -> Tick:
        """After an exception nothing is lost: the next tick records what this one could not."""
        self.unrecorded += finished
        self._isolation.begin_tick(finished)
        self._moved = False
        try:
            with (
                when_not_loaded(self._calendar_choice(leave)),
                self._handle.store.write(wake=leave) as transaction,
            ):
                work = self._handle.unit_of_work(transaction, self._settings.max_at_once)
                self._resolve_last_commit(self.lease.lock(transaction, work.context.now))
                self._handle.check_clock(transaction)
                self.lease.renew(transaction, work.context.now)
                due = self._lock_due_early(work, room)
                results = record(work, self.unrecorded)
                self._awaited_by_results = results.calendars
                self._plan_retry(results.any_locked, work.context.now)
                work.flush()
                sought_dead_processes = self._rescue_if_due(work)
                self._moved |= self._deliveries.deliver(work)
                if sought_dead_processes or self._changes_others(work):
                    due = []  # Those jobs may have been written since they were read.
                claimed = claim(work, due)
                attach_previous(work, claimed)
                if leave:
                    transaction.processes.end(self.lease.id)
                if not (hurry and claimed) or work.woke_groups:
                    self._read_next_wake(transaction, work.woke_groups)
                self._read_later_wake(work, claimed)
                commit = Commit(len(self.unrecorded), work.events, claimed, results)
                self._in_doubt = commit
        except BaseException:
            for task in self.unrecorded:
                task.loaded.revision = STALE  # Its state is ahead of what may have been stored.
            raise
        self.lease.confirm()
        self._isolation.end_tick(claimed)
        self._after_commit(commit)
        lost_lease, self._lost_lease = self._lost_lease, False
        recorded = commit.recorded > len(results.put_off)
        return Tick(claimed, lost_lease, bool(claimed or commit.events or recorded or self._moved))

    def _lock_due_early(self, work: UnitOfWork, room: int) -> list[JobRow]:
        """In a backlog, the due jobs, read before the results are written. Otherwise none.

        A read waits for every write that was sent before it. Reading first lets the server write
        the results while Python works out the claims.
        """
        enough = work.transaction.sql.write_ahead
        if not enough or min(room, len(self.unrecorded)) < enough or self._changes_others(work):
            return []
        rows = work.transaction.jobs.lock_due(self._claim_filter(), work.context.now, room)
        recording = {task.job_id for task in self.unrecorded}
        return rows if len(rows) == room and recording.isdisjoint(row.id for row in rows) else []

    def _changes_others(self, work: UnitOfWork) -> bool:
        """Whether chains or groups are at work, so that one job's result may change another job."""
        return (
            self._deliveries.due_at is not None
            or self._groups_wake_at is not None
            or work.woke_groups
        )

    def _plan_retry(self, any_locked: bool, now: int) -> None:
        longer = min(max(2 * self.retry_pause, _FIRST_RETRY), _LONGEST_RETRY)
        self.retry_pause = longer if any_locked else 0
        self._retry_at = now + self.retry_pause

    def _read_later_wake(self, work: UnitOfWork, claimed: list[Task]) -> None:
        """A due job that stays locked would otherwise hide when the others are due."""
        now, later = work.context.now, None
        if not (claimed or work.events) and self.wake_at is not None and self.wake_at < now:
            later = work.transaction.jobs.next_wake(self._claim_filter(), after=now)
        self.later_wake_at = later.at if later else None

    def _calendar_choice(self, leave: bool) -> NotLoaded:
        if self._waits_for_calendars:
            return NotLoaded.WAIT
        # In the last write, a result can neither hold up the exit nor be left unrecorded.
        return NotLoaded.FALL_BACK if leave else NotLoaded.RAISE

    def refresh(self) -> None:
        """Learn of other processes' changes without writing."""
        with self._handle.store.read() as transaction:
            self._read_next_wake(transaction)

    def is_idle(self) -> bool:
        """Whether no job that this process takes on is due, running or awaiting a retry."""
        with self._handle.store.read() as transaction:
            # Jobs whose function is still being imported count too.
            if self.loader.loading or self._wait_lists.awaits_calendar:
                return False
            if self._wait_lists.has_events:
                return False
            jobs, claimable = transaction.jobs, self._claim_filter()
            upcoming = jobs.next_wake(claimable)
            moments = [upcoming and upcoming.at, jobs.next_skip(claimable.queues, claimable.tags)]
            due = any(at is not None and at <= self._handle.clock.now() for at in moments)
            unable = claimable._replace(unmet_needs=list(self.loader.unable))
            if self._wait_lists.awaits_group and not due:
                waiting = jobs.next_wake(unable._replace(wait_lists=[WaitList(GROUPS)]))
                due = waiting is not None and waiting.at <= self._handle.clock.now()
            return not (due or jobs.any_under_way(unable))

    def _resolve_last_commit(self, status: LeaseStatus) -> None:
        commit, self._in_doubt = self._in_doubt, None
        if commit and status.last_tick_committed:
            self._after_commit(commit)
            # These never started, and their jobs may have changed since: they are given back.
            self.unrecorded += commit.claimed
        if status.lost and not self._lost_lease:
            self._lost_lease = True
            log.warn(Message("log.lease_lost"))
        if status.lapsed:
            # What kept us from renewing (an outage, a suspend, a clock set forward) may have
            # kept the others too. They get time to show that they are alive.
            self.rescue_at = self._handle.clock.monotonic() + 2 * self._settings.heartbeat

    def _rescue_if_due(self, work: UnitOfWork) -> bool:
        """True if it was time to look for dead processes."""
        now = self._handle.clock.monotonic()
        if now < self.rescue_at:
            return False
        next_expiry = self._rescuer.rescue(work)
        work.flush()
        pause = min(self._settings.heartbeat, next_expiry or self._settings.heartbeat)
        self.rescue_at = now + max(pause + 1, _SHORTEST_PAUSE)
        return True

    def _claim(
        self, free: int, ahead: int, work: UnitOfWork, already_read: list[JobRow]
    ) -> list[Task]:
        jobs, now = work.transaction.jobs, work.context.now
        if work.woke_groups or self._groups_wake_at is not None:
            self._moved |= wake_groups(work, free + ahead, self._locked_in_groups)
        if free + ahead > 0:
            self._sweep_offset = 0
            rows = already_read or jobs.lock_due(self._claim_filter(), now, free + ahead)
        else:
            # Every worker is busy, yet windows close and slots overlap: page through the due jobs.
            rows = jobs.lock_due(self._claim_filter(), now, _SWEEP_SIZE, self._sweep_offset)
            self._sweep_offset = self._sweep_offset + len(rows) if len(rows) == _SWEEP_SIZE else 0
        if self._move_to_wait_lists(work, rows):
            # There may be very many more, so they go in bulk, and the newest due jobs go first.
            self._move_to_wait_lists(
                work, jobs.lock_due(self._claim_filter(), now, _WAIT_LIST_BATCH)
            )
            rows = jobs.lock_due(self._claim_filter(), now, free + ahead, newest=True)
        claims = Claims(
            work, self.lease.claim, free, ahead, self._settings.only_key, self._isolation
        )
        turns = self._take(work, claims, rows)
        if turns and turns.crowded:
            # As above: the group's other jobs go in bulk, and the newest due jobs go first.
            turns.move_to_wait_list(jobs.lock_due(self._claim_filter(), now, _GROUP_BATCH))
            work.flush()
            if (room := free - len(claims.tasks)) > 0:
                newest = jobs.lock_due(self._claim_filter(), now, room, newest=True)
                self._take(work, claims, newest)
        elif 2 * len(claims.tasks) < len(rows) == free + ahead:
            # Most were skipped, as when a holiday begins, so a larger batch will take few workers.
            self._take(work, claims, jobs.lock_due(self._claim_filter(), now, _SKIP_BATCH))
        self._moved |= claims.any_put_off and self._settings.only_job is None
        return claims.tasks

    def _take(self, work: UnitOfWork, claims: Claims, rows: list[JobRow]) -> GroupTurns | None:
        unmet = self._unmet_needs(rows)
        runnable = [row for row in rows if row.need not in unmet]
        grouped = [row for row in runnable if row.group_name]
        turns = GroupTurns(work, grouped, self._locked_in_groups) if grouped else None
        # A timer's process has no thread for skips, so it always fires its job.
        if turns and self._settings.only_job is None:
            runnable = turns.move_to_wait_list(runnable)
        has_turn = turns.may_start if turns else ()
        for loaded in load_readable(work, runnable):
            if loaded.row.wait_list == CLOSURES:
                self._wait_lists.found_closures()
            claims.take(loaded, has_turn)
            work.write_ahead()
        work.flush()
        return turns

    def _move_to_wait_lists(self, work: UnitOfWork, rows: list[JobRow]) -> bool:
        """True if any had to move."""
        if self._settings.only_job is not None or not self._unmet_needs(rows):
            return False
        moved = False
        for row in rows:
            if (name := self._wait_lists.list_for(row)) and name != row.wait_list:
                work.put_off(row, row.wake_at, name)
                moved = self._moved = True
        if moved:
            work.flush()
        return moved

    def _unmet_needs(self, rows: list[JobRow]) -> set[str]:
        needs = dict.fromkeys([row.need for row in rows])
        return {need for need in needs if not self.loader.is_met(need)}

    def _read_next_wake(self, transaction: Transaction, woke_groups: bool = False) -> None:
        if self._settings.only_job is None:
            self._wait_lists.refresh(transaction, self._settings.queues)
        upcoming = transaction.jobs.next_wake(self._claim_filter())
        self.wake_at = upcoming.at if upcoming else None
        if self._settings.only_job is None:
            self._deliveries.note_waiting(self._wait_lists.has_events, self._handle.clock.now())
            if (due_at := self._deliveries.due_at) is not None:
                self.wake_at = min(due_at, self.wake_at or due_at)
        if woke_groups or self._wait_lists.awaits_group or self._groups_wake_at is not None:
            at = self._groups_wake_at = transaction.groups.next_wake()
            if at is not None and (self.wake_at is None or at < self.wake_at):
                self.wake_at = at
        if self.retry_pause:
            retry_at = min(self._retry_at, self._handle.clock.now() + self.retry_pause)
            self.wake_at = min(retry_at, self.wake_at or retry_at)
        if not all(map(is_loading, self._awaited_by_results)):
            self.wake_at = self._handle.clock.now()
        if upcoming:
            self.loader.is_met(upcoming.need)  # Starts its import, so that it is not late for it.

    def _after_commit(self, commit: Commit) -> None:
        self._in_doubt = None
        self.unrecorded[: commit.recorded] = commit.results.put_off
        for task in commit.results.refused:
            log.warn(Message("log.result_refused", job=task.attempt.job))
        if commit.events:
            self._report(commit.events)

    def _claim_filter(self) -> ClaimFilter:
        settings, served = self._settings, self._wait_lists.served
        unmet = [*self.loader.loading]
        # Other jobs that cannot run here leave for a wait list, so no search has to pass them.
        if settings.only_job is not None:
            unmet += self.loader.unable
        elif any(wait_list.only_jobs for wait_list in served):
            unmet += filter(self.loader.has_other_closure, self.loader.unable)
        return ClaimFilter(settings.queues, unmet, settings.only_job, served, tags=settings.tags)
