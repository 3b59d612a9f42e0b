"""`FakeScheduler`: the real scheduler, on a clock that moves only when told to."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, tzinfo
from typing import Literal

from whenabouts.actions.around import AttemptFailed
from whenabouts.actions.context import Attempt, Run
from whenabouts.clock import Clock, FakeClock
from whenabouts.engine.callables import CallableLoader
from whenabouts.engine.closures import free_closures
from whenabouts.engine.engine import Engine
from whenabouts.engine.pruner import prune
from whenabouts.engine.runtime.watchdog import Watchdog, perform_watched
from whenabouts.engine.skips import record_skips
from whenabouts.engine.stops import interrupt_stopped
from whenabouts.engine.tasks import Task
from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.options.parse.moments import parse_length, parse_moment
from whenabouts.options.parse.values import read_count, read_name
from whenabouts.options.problems import read_named, shown
from whenabouts.queries.arguments import When, zone_for
from whenabouts.records import Job, Record
from whenabouts.rules.attempt import RunKind
from whenabouts.rules.instants import END_OF_TIME, SECOND, utc_text
from whenabouts.rules.statuses import Outcome
from whenabouts.scheduler import Scheduler
from whenabouts.scheduler.configuring import Length

__all__ = ["FakeScheduler", "make_run"]


class FakeScheduler(Scheduler):
    """Jobs run one at a time, inside `advance`, and take no time unless they call `sleep`.

    With `raise_errors`, a job's exception is recorded and then raised to whoever moved the clock.
    """

    def __init__(
        self,
        store: str | os.PathLike[str] = ":memory:",
        *,
        now: When | None = None,
        seed: str | bytes | None = None,
        timezone: str | tzinfo | None = None,
        workers: int = 32,
        queues: str | Iterable[str] | None = None,
        tags: str | Iterable[str] | None = None,
        raise_errors: bool = False,
    ) -> None:
        self._clock: FakeClock = FakeClock(0)
        super().__init__(
            store, timezone=timezone, seed=seed, workers=workers, queues=queues, tags=tags
        )
        self._clock.jump(Clock().now() // SECOND * SECOND if now is None else self._instant(now))
        self._context.reports.inline = True
        self._engine: Engine | None = None
        self._watchdog = Watchdog()
        self._claimed: deque[Task] = deque()
        self._under_way: list[Task] = []
        self._finished: list[Task] = []
        self._raised: dict[tuple[str, str], BaseException] = {}
        """By job and key, the exceptions of the attempts under way."""
        self._errors: deque[BaseException] = deque()
        """The exceptions of failed attempts, which have yet to be raised to the test."""
        if raise_errors:
            self.around(self._note_exception)

    def advance(self, length: Length) -> list[Record]:
        """Run all that falls due in this time, in order, and return the history, newest first."""
        return self._advance_until(self._clock.now() + parse_length(length))

    def advance_to(self, time: When) -> list[Record]:
        """`advance` up to and including this time. Without an offset, it is in our zone."""
        end = self._instant(time)
        if end < self._clock.now():
            now = utc_text(self.now)
            raise ScheduleError(Message("job.fake_goes_back", time=shown(time), now=now))
        return self._advance_until(end)

    def sleep(self, length: Length) -> None:
        """`advance` without its result. Called from a job, it makes that run take this long."""
        self._run_until(self._clock.now() + parse_length(length))

    def downtime(self, length: Length) -> None:
        """Stop, and let time pass with no process alive. The next `advance` is a restart."""
        self.stop()
        self._clock.run_until(self._clock.now() + parse_length(length))

    def run(self, *, until_idle: bool = False, file: str | os.PathLike[str] | None = None) -> None:
        """Move the clock until nothing is due, running or to be retried. Needs `until_idle`."""
        if not until_idle:
            raise ScheduleError(Message("job.fake_runs_for_ever"))
        if file is not None:
            self.apply(file)
        engine = self._run_until(self._clock.now())
        while not engine.is_idle() and engine.wake_at is not None:
            self._run_until(engine.wake_at)

    def start(self) -> None:
        """Nothing runs in the background: only `advance` runs jobs."""

    def stop(self) -> None:
        """Leave the store as a process that stops would. The next `advance` is a restart."""
        if self._engine and not self._under_way:
            self._engine.record([], leave=True)
            self._engine = None
            self._context.reports.flush()

    def stop_run(self, name: str, key: str | None = None) -> Job:
        """End the running attempt, with no retry, and drop queued manual runs."""
        job = super().stop_run(name, key)
        interrupt_stopped(self._context.handle, [*self._under_way, *self._claimed])
        return job

    def _instant(self, moment: When) -> int:
        return parse_moment(moment, zone_for(self._context, None))

    def _advance_until(self, end: int) -> list[Record]:
        self._run_until(end)
        prune(self._context.handle)
        free_closures(self._context.handle, self._context.runner.functions)
        return self.history(limit=0)

    def _run_until(self, end: int) -> Engine:
        context = self._ready()
        # No heartbeat renews the lease between ticks, so it must outlast any of them.
        settings = replace(self._settings, lease=END_OF_TIME)
        engine = self._engine = self._engine or Engine(
            context.handle, settings, CallableLoader(context.runner, None), context.report
        )
        engine.loader.try_again()
        while context.reports.take_over_alerts(context.handle, settings.queues):
            pass
        while True:
            self._record_skips()
            self._work(engine)
            skips_at = self._record_skips()
            moments = [
                at for at in (engine.wake_at, skips_at, *map(_timeout_at, self._under_way)) if at
            ]
            if (pause := context.reports.send_due_alerts()) is not None:
                moments.append(self._clock.now() + pause)
            upcoming = [at for at in moments if self._clock.now() < at <= end]
            if not upcoming:
                self._clock.run_until(end)
                return engine
            self._clock.run_until(min(upcoming))

    def _record_skips(self) -> int | None:
        """Returns when more are due."""
        while True:
            due_at = record_skips(self._context.handle, self._settings, self._context.report)
            if due_at is None or due_at > self._clock.now():
                return due_at

    def _work(self, engine: Engine) -> None:
        """Until nothing more can happen at this instant."""
        clock = self._clock
        for task in self._under_way:
            if (_timeout_at(task) or END_OF_TIME) <= clock.now():
                task.time_out()
        while True:
            while self._claimed:
                self._perform(self._claimed.popleft())
            engine.loader.run_imports(clock.now())
            free = self._settings.workers - len(self._under_way)
            finished, self._finished = self._finished, []
            self._claimed += engine.tick(finished, free).claimed
            # Inside a job's `sleep`, raising would fail that job for another's error.
            if self._errors and not self._under_way and not self._claimed:
                raise self._errors.popleft()
            due = free > 0 and engine.wake_at is not None and engine.wake_at <= clock.now()
            if not (
                self._claimed or due or engine.loader.loading or engine.lease.has_unsaved_abilities
            ):
                return

    def _perform(self, task: Task) -> None:
        self._under_way.append(task)
        task.on_first_start = self._context.reports.ping_start
        try:
            perform_watched(task, self._context.runner, self._clock, self._watchdog)
        finally:
            self._under_way.remove(task)
            self._finished.append(task)
        error = self._raised.pop((task.attempt.job, task.attempt.key), None)
        if error is not None and task.result and task.result.outcome == Outcome.FAILED:
            self._errors.append(error)

    def _note_exception(self, run: Run) -> Iterator[None]:
        try:
            yield
        except AttemptFailed:
            raise
        except BaseException as error:
            self._raised[run.job, run.key] = error
            raise


def make_run(
    *,
    job: str = "test",
    slot: When | None = None,
    kind: RunKind | Literal["checkin", "checkout"] | None = None,
    attempt: int = 1,
    key: str | None = None,
) -> Run:
    """A `Run`, for calling a job's function directly.

    `slot` is now unless given, and in UTC unless it has an offset. The default `key` is the same
    for the same job, slot and kind.
    """
    job = read_named("job", job, read_name)
    instant = Clock().now() if slot is None else parse_moment(slot, UTC)
    if kind is not None and kind not in list(RunKind):
        raise ScheduleError(Message("job.bad_kind", value=shown(kind)))
    if key is None:
        key = f"{job}-{instant:x}-{kind}" if kind else f"{job}-{instant:x}"
    attempt = read_named("attempt", attempt, read_count)
    return Run(Attempt(job, instant, RunKind(kind) if kind else None, attempt, key))


def _timeout_at(task: Task) -> int | None:
    return task.started_at + task.timeout if task.started_at and task.timeout else None
