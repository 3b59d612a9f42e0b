"""`/metrics`. Everything is read from the store at a scrape, so firing a job pays nothing."""

import threading
from collections import Counter
from collections.abc import Iterator
from typing import Literal

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from whenabouts.rules.instants import SECOND
from whenabouts.rules.statuses import Status
from whenabouts.scheduler import Scheduler
from whenabouts.store.tables.history_stats import HistoryStats
from whenabouts.store.tables.job_stats import JobStats
from whenabouts.web.health import is_ticking

_OUTCOMES = ("succeeded", "failed", "timed_out", "interrupted", "skipped")
_SKIPS = (
    "skip_late",
    "skip_overlap",
    "skip_absent",
    "skip_non_working_day",
    "skip_deadline",
    "skip_paused",
    "skip_no_checkin",
    "skip_by_job",
    "other",
)
_BUCKETS = (0.005, 0.025, 0.1, 0.25, 1.0, 5.0, 15.0, 60.0, 300.0, 900.0, 3600.0, 21600.0)
_BATCH = 10_000
_GAPS_AWAITED_FOR = 600 * SECOND


class HistoryTail:
    """Finds each record written since `start`, once."""

    def __init__(self, start: int) -> None:
        self._start = start
        self._last: int | None = None
        # On PostgreSQL a lower id may commit after a higher one. Each gap has when it was seen.
        self._gaps: dict[int, int] = {}

    def unread(self, tallies: HistoryStats) -> list[int]:
        if self._last is None:
            self._last = tallies.last_record_before(self._start)
        return tallies.records_among(list(self._gaps)) + tallies.records_after(self._last, _BATCH)

    def mark_read(self, ids: list[int], now: int) -> None:
        last, read = self._last or 0, set(ids)
        self._last = max([last, *ids])
        passed = range(max(last + 1, self._last - 2 * _BATCH), self._last)
        gaps = self._gaps | dict.fromkeys(passed, now)
        waiting = [g for g in gaps.items() if g[0] not in read and now - g[1] < _GAPS_AWAITED_FOR]
        self._gaps = dict(waiting[-_BATCH:])


class Histogram:
    def __init__(self, measure: Literal["lateness", "duration"], about: str) -> None:
        self._measure = measure
        self._about = about
        self._sums = [0] * (len(_BUCKETS) + 2)

    def measure(self, tallies: HistoryStats, ids: list[int]) -> list[int]:
        return tallies.spread(self._measure, [round(bound * SECOND) for bound in _BUCKETS], ids)

    def add(self, sums: list[int]) -> None:
        self._sums = [old + new for old, new in zip(self._sums, sums, strict=True)]

    def family(self) -> Metric:
        *counts, total = self._sums
        buckets = list(zip([*map(str, _BUCKETS), "+Inf"], counts, strict=True))
        name = f"whenabouts_{self._measure}_seconds"
        return HistogramMetricFamily(name, self._about, buckets, total / SECOND)


class StoreCollector(Collector):
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._lock = threading.Lock()
        self._tail = HistoryTail(scheduler._context.handle.clock.now())
        self._outcomes: Counter[str] = Counter()
        self._skips: Counter[str] = Counter()
        self._histograms = [
            Histogram("lateness", "From a slot to the start of its first attempt."),
            Histogram("duration", "From an attempt's start to its end."),
        ]

    def collect(self) -> list[Metric]:
        with self._lock:
            while self._count_new_records() >= _BATCH:
                pass
            return [*self._totals(), *self._gauges()]

    def _count_new_records(self) -> int:
        handle = self._scheduler._context.handle
        with handle.store.read() as transaction:
            tallies = HistoryStats(transaction.sql)
            ids = self._tail.unread(tallies)
            outcomes = tallies.outcomes(ids)
            spreads = [histogram.measure(tallies, ids) for histogram in self._histograms]
        # Only now, so that a store that fails halfway has nothing counted twice.
        self._tail.mark_read(ids, handle.clock.monotonic())
        for outcome, reason, count in outcomes:
            self._outcomes[outcome] += count
            if outcome == "skipped":
                self._skips[reason if reason and reason in _SKIPS else "other"] += count
        for histogram, spread in zip(self._histograms, spreads, strict=True):
            histogram.add(spread)
        return len(ids)

    def _totals(self) -> Iterator[Metric]:
        runs = CounterMetricFamily(
            "whenabouts_runs", "History records: ended attempts and skips.", labels=["outcome"]
        )
        for outcome in _OUTCOMES:
            runs.add_metric([outcome], self._outcomes[outcome])
        skips = CounterMetricFamily("whenabouts_skips", "Skip records.", labels=["reason"])
        for reason in _SKIPS:
            skips.add_metric([reason], self._skips[reason])
        yield from (runs, skips, *(histogram.family() for histogram in self._histograms))

    def _gauges(self) -> Iterator[Metric]:
        handle = self._scheduler._context.handle
        now = handle.clock.now()
        with handle.store.read() as transaction:
            census = JobStats(transaction.sql)
            statuses, running = transaction.jobs.count_by_status(None), census.running()
            due, since = census.due(now)
            processes = len(transaction.processes.live())
        jobs = GaugeMetricFamily("whenabouts_jobs", "Jobs in the store.", labels=["status"])
        for status in (Status.ACTIVE, Status.PAUSED, Status.COMPLETED):
            jobs.add_metric([status], statuses.get(status, 0))
        yield jobs
        waited = 0 if since is None else (now - since) / SECOND
        for name, about, value in [
            ("running_jobs", "Jobs with an attempt under way.", running),
            ("backlog_jobs", "Jobs that are due and not yet taken up.", due),
            ("backlog_age_seconds", "How long the oldest of the backlog has waited.", waited),
            ("processes", "Scheduler processes that hold a lease.", processes),
            ("healthy", "1 when /healthz passes.", is_ticking(self._scheduler)),
        ]:
            yield GaugeMetricFamily(f"whenabouts_{name}", about, value)


def routes(scheduler: Scheduler) -> list[Route]:
    registry = CollectorRegistry()
    registry.register(StoreCollector(scheduler))

    def metrics(_: Request) -> Response:
        return Response(generate_latest(registry), media_type="text/plain; version=0.0.4")

    return [Route("/metrics", metrics)]
