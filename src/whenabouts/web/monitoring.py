"""`/metrics` and `/healthz`."""

import threading
from collections.abc import Iterator

import anyio
from prometheus_client import generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import Response

from whenabouts.rules.attempt import Decision
from whenabouts.rules.instants import SECOND
from whenabouts.rules.statuses import Outcome, SkipReason, Status
from whenabouts.scheduler.facade import Facade
from whenabouts.web.errors import json_response

_HEALTH_TIMEOUT = 3
# Any other reason is counted under the label "other".
_SKIP_LABELS = (
    Decision.SKIP_LATE,
    SkipReason.OVERLAP,
    Decision.SKIP_ABSENT,
    Decision.SKIP_NON_WORKING_DAY,
    SkipReason.DEADLINE,
    SkipReason.PAUSED,
    SkipReason.NO_CHECKIN,
    SkipReason.UPSTREAM,
    SkipReason.BY_JOB,
    SkipReason.BY_HAND,
)


class StoreCollector(Collector):
    def __init__(self, facade: Facade) -> None:
        self._facade = facade
        self._lock = threading.Lock()
        self._history = facade.history_counter()

    def collect(self) -> list[Metric]:
        with self._lock:
            self._history.update()
            return [*self._totals(), *self._gauges()]

    def response(self, _: Request) -> Response:
        return Response(generate_latest(self), media_type="text/plain; version=0.0.4")

    def _totals(self) -> Iterator[Metric]:
        history = self._history
        runs = CounterMetricFamily(
            "whenabouts_runs", "History records: ended attempts and skips.", labels=["outcome"]
        )
        for outcome in Outcome:
            if outcome != Outcome.RUNNING:
                runs.add_metric([outcome], history.outcomes[outcome])
        skips = CounterMetricFamily("whenabouts_skips", "Skip records.", labels=["reason"])
        for reason in _SKIP_LABELS:
            skips.add_metric([reason], history.skips[reason])
        others = [count for reason, count in history.skips.items() if reason not in _SKIP_LABELS]
        skips.add_metric(["other"], sum(others))
        yield from (runs, skips)
        for name, about, histogram in [
            ("lateness", "From a slot to the start of its first attempt.", history.lateness),
            ("duration", "From an attempt's start to its end.", history.duration),
        ]:
            buckets, total = list(histogram.buckets.items()), histogram.total / SECOND
            yield HistogramMetricFamily(f"whenabouts_{name}_seconds", about, buckets, total)

    def _gauges(self) -> Iterator[Metric]:
        gauges = self._facade.gauges()
        jobs = GaugeMetricFamily("whenabouts_jobs", "Jobs in the store.", labels=["status"])
        for status in Status:
            jobs.add_metric([status], gauges.jobs_by_status.get(status, 0))
        yield jobs
        waited = gauges.backlog_age_seconds
        for name, about, value in [
            ("running_jobs", "Jobs with an attempt under way.", gauges.running_jobs),
            ("backlog_jobs", "Jobs that are due and not yet taken up.", gauges.backlog_jobs),
            ("backlog_age_seconds", "How long the oldest of the backlog has waited.", waited),
            ("processes", "Scheduler processes that hold a lease.", gauges.processes),
            ("healthy", "1 when /healthz passes.", self._facade.is_healthy()),
        ]:
            yield GaugeMetricFamily(f"whenabouts_{name}", about, value)


class HealthCheck:
    def __init__(self, facade: Facade) -> None:
        self._facade = facade
        # Its own threads, which stuck requests cannot use up.
        self._threads = anyio.CapacityLimiter(2)

    async def response(self) -> Response:
        healthy = False
        if self._facade.has_started():  # The answer is in memory, so it needs no thread.
            healthy = self._facade.is_healthy()
        else:
            with anyio.move_on_after(_HEALTH_TIMEOUT):
                healthy = await anyio.to_thread.run_sync(
                    self._facade.is_healthy, abandon_on_cancel=True, limiter=self._threads
                )
        return json_response({"status": "ok" if healthy else "stopped"}, 200 if healthy else 503)
