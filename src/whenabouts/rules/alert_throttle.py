"""When alerts go out. Time is an argument, and what is to be sent is the result.

Two limits apply in turn. A job's repeated alerts are held for a growing delay, and then sent as
one summary. A receiver then gets a few alerts a minute from all jobs, and the rest as one digest.
"""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from heapq import heappop, heappush

from whenabouts.rules.alerts import Alert
from whenabouts.rules.instants import MINUTE

DELAYS = (MINUTE, 5 * MINUTE, 15 * MINUTE, 60 * MINUTE)
RESET_AFTER = 10 * MINUTE
"""A job with no alert for this long after a delay begins again with the shortest delay."""
MAX_PER_MINUTE = 10
MAX_JOBS_IN_DIGEST = 30
MAX_BACKOFFS = 20_000

_BackoffKey = tuple[str, str, str, str]  # Receiver, topic, job, and the half of a pair.
_WindowKey = tuple[
    str, str | None, str, bool
]  # Receiver, topic, and whether these are first alerts.


@dataclass(slots=True)
class _Backoff:
    """The delay on one job's alerts, on one topic for one receiver."""

    quiet_until: int
    step: int = 0
    held: Alert | None = None


@dataclass(slots=True)
class _RateWindow:
    """One minute of all jobs' alerts, on one topic for one receiver."""

    ends_at: int
    sent: int = 0
    digest: Alert | None = None


class Throttle:
    def __init__(self, on_merge: Callable[[Alert, Alert], None] = lambda *_: None) -> None:
        """`on_merge` hears of each held alert that a summary replaces, and of the summary."""
        self._on_merge = on_merge
        self._backoffs: dict[_BackoffKey, _Backoff] = {}
        self._timers: list[tuple[int, _BackoffKey]] = []
        self._windows: OrderedDict[_WindowKey, _RateWindow] = OrderedDict()

    def next_due(self) -> int | None:
        """When `release` next has something to do."""
        moments = [at for at, _ in self._timers[:1]]
        if self._windows:
            moments.append(next(iter(self._windows.values())).ends_at)
        return min(moments, default=None)

    def holds_any(self) -> bool:
        return any(backoff.held for backoff in self._backoffs.values()) or any(
            window.digest for window in self._windows.values()
        )

    def admit(self, alert: Alert, now: int) -> list[Alert]:
        ready = self.release(now)
        key = (alert.receiver, alert.topic, alert.entry.job, alert.entry.kind or "")
        backoff = self._backoffs.get(key)
        if backoff is None:
            if len(self._backoffs) < MAX_BACKOFFS:
                self._backoffs[key] = _Backoff(now + DELAYS[0])
                heappush(self._timers, (now + DELAYS[0], key))
            return ready + self._limit_rate(alert, now, first=True)
        if now >= backoff.quiet_until:
            self._increase_delay(key, now)
            return ready + self._limit_rate(alert, now, first=False)
        if backoff.held:
            alert = alert._replace(records=backoff.held.records + alert.records)
            self._on_merge(backoff.held, alert)
        backoff.held = alert
        return ready

    def release(self, now: int) -> list[Alert]:
        """The digests and summaries that are due."""
        ready = []
        while self._windows and next(iter(self._windows.values())).ends_at <= now:
            if digest := self._windows.popitem(last=False)[1].digest:
                ready.append(digest)
        while self._timers and self._timers[0][0] <= now:
            at, key = heappop(self._timers)
            backoff = self._backoffs.get(key)
            if backoff is None:
                continue
            if at == backoff.quiet_until + RESET_AFTER:
                del self._backoffs[key]
            elif at != backoff.quiet_until:
                continue  # The delay has been extended since this timer was set.
            elif backoff.held:
                ready += self._limit_rate(backoff.held, now, first=False)
                self._increase_delay(key, now)
            else:
                heappush(self._timers, (at + RESET_AFTER, key))
        return ready

    def release_all(self, now: int) -> list[Alert]:
        """All that is held back, for a process that is stopping."""
        ready = []
        for backoff in self._backoffs.values():
            if backoff.held:
                ready += self._limit_rate(backoff.held, now, first=False)
        ready += [window.digest for window in self._windows.values() if window.digest]
        self._backoffs, self._timers, self._windows = {}, [], OrderedDict()
        return ready

    def _increase_delay(self, key: _BackoffKey, now: int) -> None:
        step = min(self._backoffs[key].step + 1, len(DELAYS) - 1)
        self._backoffs[key] = _Backoff(now + DELAYS[step], step)
        heappush(self._timers, (now + DELAYS[step], key))

    def _limit_rate(self, alert: Alert, now: int, first: bool) -> list[Alert]:
        # Repeats are counted apart, so that they cannot use up the limit for first alerts.
        window = self._windows.setdefault(
            (alert.receiver, alert.env_file, alert.topic, first), _RateWindow(now + MINUTE)
        )
        if window.sent < MAX_PER_MINUTE:
            window.sent += 1
            return [alert]
        replaced = window.digest or alert._replace(records=0)
        window.digest = _add_to_digest(replaced, alert)
        self._on_merge(replaced, window.digest)
        return []


def _add_to_digest(digest: Alert, alert: Alert) -> Alert:
    jobs, more_jobs = digest.jobs, digest.more_jobs
    if alert.entry.job not in jobs:
        if len(jobs) < MAX_JOBS_IN_DIGEST:
            jobs = (*jobs, alert.entry.job)
        else:
            more_jobs = True
    return alert._replace(records=digest.records + alert.records, jobs=jobs, more_jobs=more_jobs)
