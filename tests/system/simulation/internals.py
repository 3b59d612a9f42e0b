"""All that the simulation knows of the package's insides."""

from contextlib import contextmanager
from typing import NamedTuple

from msgspec import structs

from whenabouts import Scheduler, StoreError
from whenabouts.actions.context import ActionResult
from whenabouts.clock import FakeClock
from whenabouts.engine.callables import CallableLoader
from whenabouts.engine.engine import Engine
from whenabouts.engine.settings import Settings
from whenabouts.engine.skips import record_skips
from whenabouts.engine.stops import interrupt_stopped
from whenabouts.messages import Message
from whenabouts.persistence.unit_of_work import StoreHandle
from whenabouts.store.base import Transaction
from whenabouts.store.rows import Activity
from whenabouts.store.sqlite.store import MemoryStore

FENCE = "whenabouts.rules.job.attempts.claimed_run"
STOP = "whenabouts.rules.job.controls.stop"
REVISION_CHECK = "whenabouts.engine.tick.is_unchanged"

KEPT_A_LANE = "whenabouts.rules.job.queues.KEPT_A_LANE"
RULES = [f"whenabouts.rules.job.attempts.{name}" for name in ("sweep", "end_run", "claim")]
BEFORE_COMMIT, AFTER_COMMIT = "before the commit", "after the commit"


class Row(NamedTuple):
    life: str
    """Changes when the job is replaced."""
    busy: bool
    """A slot of it is due, claimed or awaiting a retry."""
    revision: int


class Machine:
    """A clock and a store."""

    def __init__(self, now, random):
        self.clock = FakeClock(now)
        self._store = MemoryStore(self.clock.now)
        self._random = random

    def handle(self):
        return StoreHandle(Connection(self._store), self.clock, self._random)

    def client(self):
        scheduler = Scheduler(":memory:")
        scheduler._context.handle = handle = self.handle()
        return scheduler, handle.store

    def rows(self):
        found = self._query("SELECT name, generation, activity, revision FROM whenabouts_jobs")
        return {name: Row(life, doing != Activity.IDLE, n) for name, life, doing, n in found}

    def uses(self):
        """Which of the ways to keep jobs apart the store shows now."""
        places = {
            "queued runs": "whenabouts_queued_runs",
            "wait list": "whenabouts_jobs WHERE wait_list IS NOT NULL",
        }
        return [name for name, place in places.items() if self._query(f"SELECT 1 FROM {place}")]

    def history(self, after=0):
        """In the order written, which a clock that is set back does not change."""
        return self._query(
            "SELECT job, key, kind, slot, coalesce(last_slot, slot), outcome, started_at, manual, "
            f"output FROM whenabouts_history ORDER BY id LIMIT -1 OFFSET {after}"
        )

    def reasons(self):
        by_key = {}
        for key, reason in self._query("SELECT key, reason FROM whenabouts_history ORDER BY id"):
            by_key.setdefault(key, []).append(reason)
        return by_key

    def links(self, job):
        """The job's records in the order written, each with the parent's run that it follows."""
        return self._query(
            "SELECT key, outcome, reason, upstream FROM whenabouts_history "
            f"WHERE job = '{job}' ORDER BY id"
        )

    def _query(self, sql):
        with self._store.read() as transaction:
            return transaction.sql.rows(sql)


def life_of(key):
    return key.partition("-")[0]


class Connection:
    """One process's way to the store. `fault` spoils its next write."""

    def __init__(self, store):
        self._store = store
        self.fault = None
        """A statement's number, BEFORE_COMMIT or AFTER_COMMIT."""
        self.landed = False

    def __getattr__(self, name):
        return getattr(self._store, name)

    @contextmanager
    def write(self, *arguments, **options):
        fault, self.fault, self.landed = self.fault, None, False
        with self._store.write(*arguments, **options) as transaction:
            breaks = isinstance(fault, int)
            yield Transaction(_Breaking(transaction.sql, fault)) if breaks else transaction
            if fault == BEFORE_COMMIT:
                raise _outage()
        self.landed = True
        if fault == AFTER_COMMIT:
            raise _outage()


class _Breaking:
    def __init__(self, sql, statements):
        self._sql = sql
        self._left = statements

    def __getattr__(self, name):
        found = getattr(self._sql, name)
        if callable(found) and name != "listed":
            self._left -= 1
            if self._left < 0:
                raise _outage()
        return found


def _outage():
    return StoreError(Message("store.failed", store="simulation", problem="injected"))


class _Runner:
    def __init__(self, result=None, able=True):
        self.able = able
        self._result = result
        self.functions = self

    def needs_import(self, need):
        return False

    def check(self, need):
        return None if self.able or not need else Message("action.unknown")

    def perform(self, *_):
        return self._result


class Work:
    """A claimed attempt."""

    def __init__(self, task, clock):
        self.task, self._clock = task, clock
        attempt = task.attempt
        self.job, self.key, self.slot = attempt.job, attempt.key, attempt.slot
        self.kind = attempt.kind and str(attempt.kind)
        self.manual = task.slot == 0
        self.is_backfill = any(r.backfill and r.key == self.key for r in task.loaded.job.runs)

    def start(self, outcome, output):
        """False if the task declined to start."""
        self.task.perform(_Runner(ActionResult(outcome, None, output)), self._clock)
        return self.task.result is not None

    def finish(self, outcome):
        result = self.task.result
        finished_at = max(self._clock.now(), result.started_at)
        self.task.result = structs.replace(result, outcome=outcome, finished_at=finished_at)


class Node:
    """A real engine, with its own memory and connection."""

    def __init__(self, machine, workers, lease, able):
        handle = machine.handle()
        self.connection, self._clock = handle.store, machine.clock
        self._handle = handle
        self._runner = _Runner(able=able)
        settings = Settings(workers=workers, lease=lease)
        self.record_skips = lambda: record_skips(handle, settings, lambda events: None)
        self._engine = Engine(
            handle, settings, CallableLoader(self._runner, None), lambda events: None
        )

    def stopped(self, running):
        """Those of the running attempts that it finds it must end."""
        results = [work.task.result for work in running]
        for work in running:
            work.task.result = None  # A simulated attempt has its result from the start.
        interrupt_stopped(self._handle, [work.task for work in running])
        for work, result in zip(running, results, strict=True):
            work.task.result = result
        return [work for work in running if work.task.stop]

    def deploy(self):
        """Give it the function that it lacked."""
        self._runner.able = True
        self._engine.loader.try_again()
        self._engine.loader.run_imports(self._clock.now())
        self._engine.refresh()

    def tick(self, finished, free, ahead=0, leave=False):
        """What it claimed, and whether it lost its lease."""
        if leave:
            self._engine.lease.stopped_at = self._clock.now()
        tasks = [work.task for work in finished]
        if free is None:
            tick = self._engine.record(tasks, leave)
        else:
            tick = self._engine.tick(tasks, free, ahead)
        return [Work(task, self._clock) for task in tick.claimed], tick.lost_lease
