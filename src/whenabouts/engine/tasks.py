"""A claimed attempt, on its way from the tick to a worker and back."""

import os
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

import msgspec

from whenabouts import log
from whenabouts.actions.context import ActionResult, Attempt
from whenabouts.actions.runner import Runner
from whenabouts.clock import Clock
from whenabouts.messages import Message
from whenabouts.persistence.jobs import LoadedJob, action_of
from whenabouts.persistence.unit_of_work import Event
from whenabouts.rules import wakeups
from whenabouts.rules.attempt import RunKind
from whenabouts.rules.durations import format_duration
from whenabouts.rules.job.attempts import AttemptResult
from whenabouts.rules.job.state import HistoryEntry, LiveRun, Upstream
from whenabouts.rules.policy import Policy
from whenabouts.rules.presence import process_label
from whenabouts.rules.statuses import Outcome


class _Stop(NamedTuple):
    outcome: Outcome
    message: Message


@cache
def _this_process() -> str:
    """Kept, because asking for the host's name hands the interpreter to another thread."""
    return process_label(os.uname().nodename, os.getpid())


os.register_at_fork(after_in_child=_this_process.cache_clear)


# The garbage collector need not follow thousands of these: an action that refers back to its
# task through `Attempt.on_cancel` lets go when it ends.
class Task(msgspec.Struct, eq=False, gc=False):
    loaded: LoadedJob
    """Spares reading the job again when the attempt ends, if its revision still stands."""
    job_id: int
    claim: str
    attempt: Attempt
    action: Mapping[str, Any]
    slot: int
    last_start: int
    timeout: int | None
    upstream: Upstream | None
    wakeup: dict[str, Any] | None = None
    """What an agent's job delivers. It is made at the claim, before later ticks change the job."""
    on_first_start: Callable[[str, Policy], None] | None = None
    """Called on the worker as a run's first attempt starts."""
    stop: _Stop | None = None
    started_at: int | None = None
    result: AttemptResult | None = None
    """Still None on a task that comes back without having started."""

    def perform(self, runner: Runner, clock: Clock) -> None:
        if self.start(clock):
            self.finish(runner.perform(self.action, self.attempt, bool(self.timeout)), clock)

    def start(self, clock: Clock) -> bool:
        """False if the attempt may no longer start."""
        now = clock.now()
        # Time has passed since the claim, or the clock was set.
        if self.stop is not None or not self.slot <= now <= self.last_start:
            return False
        self.started_at = now
        if self.wakeup:
            self.action = wakeups.with_whole_wakeup(self.action, self.wakeup, self.loaded.job, now)
        if self.on_first_start and self.attempt.attempt == 1:
            self.on_first_start(self.attempt.job, self.loaded.job.policy)
        return True

    def finish(self, result: ActionResult, clock: Clock) -> None:
        outcome, message, output, returned = result
        if (stop := self.stop) is not None:
            outcome, message, returned = stop.outcome, stop.message, None
        started_at = self.started_at or 0
        self.result = AttemptResult(
            outcome,
            started_at,
            max(clock.now(), started_at),
            message,
            output,
            returned,
            _this_process(),
        )

    def overrun_event(self) -> Event:
        """For the alert that it goes on past its timeout. The history gets no such record."""
        attempt, job = self.attempt, self.loaded.job
        entry = HistoryEntry(
            job=attempt.job,
            at=self.started_at or attempt.slot,
            slot=attempt.slot,
            last_slot=None,
            timezone=job.timetable.zone.key,
            kind=attempt.kind,
            attempt=attempt.attempt,
            key=attempt.key,
            outcome=Outcome.RUNNING,
            reason=None,
            message=Message("alert.overrun", timeout=format_duration(self.timeout or 0)),
            started_at=self.started_at,
            finished_at=None,
            manual=self.slot == 0,
            output=None,
        )
        return Event(entry, job.policy, False)

    def time_out(self) -> None:
        if self.stop is None and "call" in self.action:
            log.warn(Message("log.overdue", job=self.attempt.job))
        self._end(
            Outcome.TIMED_OUT, Message("run.timed_out", timeout=format_duration(self.timeout or 0))
        )

    def interrupt(self, why: Message) -> None:
        self._end(Outcome.INTERRUPTED, why)

    def give_up(self, now: int) -> None:
        """Count a stopped attempt as ended though its function has not returned."""
        if self.result is None and self.started_at is not None and self.stop is not None:
            output = self.attempt.output.close() if self.attempt.output else None
            self.result = AttemptResult(
                self.stop.outcome,
                self.started_at,
                now,
                self.stop.message,
                output,
                None,
                _this_process(),
            )

    def _end(self, outcome: Outcome, why: Message) -> None:
        if self.stop is None:
            self.stop = _Stop(outcome, why)
            self.attempt.cancel()


def task_for(loaded: LoadedJob, run: LiveRun, claim: str) -> Task:
    row, policy, upstream = loaded.row, loaded.job.policy, run.upstream
    kind = RunKind(run.kind) if run.kind else None
    series = None if policy.overlap == "allow" else row.generation
    attempt = Attempt(row.name, run.slot, kind, run.attempt, run.key, run.crashes > 0, series)
    if upstream:
        attempt.root_slot = upstream.root_slot
    action, slot = action_of(run.action or row.action), 0 if run.manual else run.slot
    task = Task(
        loaded, row.id, claim, attempt, action, slot, run.last_start(), policy.timeout, upstream
    )
    if wakeups.MARKER in row.action and (stored := wakeups.stored_wakeup(action)):
        task.wakeup = wakeups.wakeup_for(stored, loaded.job, run)
    return task
