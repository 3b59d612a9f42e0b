"""The figures behind `/metrics`. They are read from the store, so firing a job pays nothing."""

from collections import Counter
from typing import NamedTuple

from whenabouts.context import SchedulerContext
from whenabouts.rules.instants import SECOND
from whenabouts.rules.statuses import Outcome
from whenabouts.store.tables.history_stats import HistoryStats
from whenabouts.store.tables.job_stats import JobStats

_BUCKET_SECONDS = (0.005, 0.025, 0.1, 0.25, 1.0, 5.0, 15.0, 60.0, 300.0, 900.0, 3600.0, 21600.0)
_BATCH = 10_000
_GAP_TIMEOUT = 600 * SECOND


class Gauges(NamedTuple):
    jobs_by_status: dict[str, int]
    running_jobs: int
    backlog_jobs: int
    backlog_age_seconds: float
    processes: int


def read_gauges(scheduler: SchedulerContext) -> Gauges:
    now = scheduler.handle.clock.now()
    with scheduler.handle.store.read() as transaction:
        stats = JobStats(transaction.sql)
        due, since = stats.due(now)
        return Gauges(
            jobs_by_status=transaction.jobs.count_by_status(None),
            running_jobs=stats.running(),
            backlog_jobs=due,
            backlog_age_seconds=0 if since is None else (now - since) / SECOND,
            processes=len(transaction.processes.live()),
        )


class Histogram:
    def __init__(self) -> None:
        self.buckets = dict.fromkeys([*map(str, _BUCKET_SECONDS), "+Inf"], 0)
        """How many values are at most each bound."""
        self.total = 0

    def add(self, spread: list[int]) -> None:
        """`spread` is as `HistoryStats.spread` returns it."""
        *counts, total = spread
        for bound, count in zip(self.buckets, counts, strict=True):
            self.buckets[bound] += count
        self.total += total


class HistoryCounter:
    """Totals of the records written since it was made. Not thread-safe."""

    def __init__(self, scheduler: SchedulerContext) -> None:
        self.outcomes: Counter[str] = Counter()
        self.skips: Counter[str | None] = Counter()
        self.lateness = Histogram()
        self.duration = Histogram()
        self._scheduler = scheduler
        self._tail = HistoryTail(scheduler.handle.clock.now())

    def update(self) -> None:
        while self._count_batch() >= _BATCH:
            pass

    def _count_batch(self) -> int:
        handle = self._scheduler.handle
        bounds = [round(seconds * SECOND) for seconds in _BUCKET_SECONDS]
        with handle.store.read() as transaction:
            stats = HistoryStats(transaction.sql)
            ids = self._tail.unread(stats)
            outcomes = stats.outcomes(ids)
            lateness = stats.spread("lateness", bounds, ids)
            duration = stats.spread("duration", bounds, ids)
        # Totals change only after every read, so a failed read leaves nothing to count twice.
        self._tail.mark_read(ids, handle.clock.monotonic())
        for outcome, reason, count in outcomes:
            self.outcomes[outcome] += count
            if outcome == Outcome.SKIPPED:
                self.skips[reason] += count
        self.lateness.add(lateness)
        self.duration.add(duration)
        return len(ids)


class HistoryTail:
    """Finds each record written since `start`, once.

    On PostgreSQL a lower id may commit after a higher one, so the ids that were passed over
    (the gaps) are looked for again for a while.
    """

    def __init__(self, start: int) -> None:
        self._start = start
        self._last: int | None = None
        self._gaps_seen_at: dict[int, int] = {}

    def unread(self, stats: HistoryStats) -> list[int]:
        if self._last is None:
            self._last = stats.last_record_before(self._start)
        filled_gaps = stats.records_among(list(self._gaps_seen_at))
        return filled_gaps + stats.records_after(self._last, _BATCH)

    def mark_read(self, ids: list[int], now: int) -> None:
        previous, read = self._last or 0, set(ids)
        self._last = max([previous, *ids])
        passed = range(max(previous + 1, self._last - 2 * _BATCH), self._last)
        gaps = self._gaps_seen_at | dict.fromkeys(passed, now)
        still_open = [
            (gap, seen_at)
            for gap, seen_at in gaps.items()
            if gap not in read and now - seen_at < _GAP_TIMEOUT
        ]
        self._gaps_seen_at = dict(still_open[-_BATCH:])
