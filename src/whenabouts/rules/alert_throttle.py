"""When alerts go out. Time is an argument, and what is to be sent is the result.

An alert passes two gates. The first holds back a job's repeats, and sums them up. The second
keeps a crowd of jobs from flooding a receiver, by putting the excess into a digest.
"""

from collections import OrderedDict
from dataclasses import dataclass
from heapq import heappop, heappush

from whenabouts.rules.alerts import Alert
from whenabouts.rules.instants import MINUTE

PAUSES = (MINUTE, 5 * MINUTE, 15 * MINUTE, 60 * MINUTE)
CALM = 10 * MINUTE
"""A job with no news for this long after a pause begins again with the shortest one."""
MAX_A_MINUTE = 10
MAX_NAMED = 30
MAX_STREAKS = 20_000

_StreakKey = tuple[str, str, str, str]
_CrowdKey = tuple[str, str, bool]


@dataclass(slots=True)
class _Streak:
    """One job's news on one topic for one receiver."""

    quiet_until: int
    step: int = 0
    held: Alert | None = None


@dataclass(slots=True)
class _Crowd:
    """A minute of all jobs' news on one topic for one receiver."""

    ends_at: int
    sent: int = 0
    digest: Alert | None = None


class Throttle:
    def __init__(self) -> None:
        self._streaks: dict[_StreakKey, _Streak] = {}
        self._looks: list[tuple[int, _StreakKey]] = []
        self._crowds: OrderedDict[_CrowdKey, _Crowd] = OrderedDict()

    def next_look(self) -> int | None:
        """When `release` next has something to do."""
        moments = [at for at, _ in self._looks[:1]]
        if self._crowds:
            moments.append(next(iter(self._crowds.values())).ends_at)
        return min(moments, default=None)

    def admit(self, alert: Alert, now: int) -> list[Alert]:
        ready = self.release(now)
        key = (alert.receiver, alert.topic, alert.entry.job, alert.entry.kind or "")
        streak = self._streaks.get(key)
        if streak is None:
            if len(self._streaks) < MAX_STREAKS:
                self._streaks[key] = _Streak(now + PAUSES[0])
                heappush(self._looks, (now + PAUSES[0], key))
            return ready + self._ration(alert, now, first=True)
        if now >= streak.quiet_until:
            self._lengthen(key, now)
            return ready + self._ration(alert, now, first=False)
        streak.held = alert._replace(records=1 + (streak.held.records if streak.held else 0))
        return ready

    def release(self, now: int) -> list[Alert]:
        """The digests and summaries that are due."""
        ready = []
        while self._crowds and next(iter(self._crowds.values())).ends_at <= now:
            if digest := self._crowds.popitem(last=False)[1].digest:
                ready.append(digest)
        while self._looks and self._looks[0][0] <= now:
            at, key = heappop(self._looks)
            streak = self._streaks.get(key)
            if streak is None:
                continue
            if at == streak.quiet_until + CALM:
                del self._streaks[key]
            elif at != streak.quiet_until:
                continue  # A look that was planned before the streak went on.
            elif streak.held:
                ready += self._ration(streak.held, now, first=False)
                self._lengthen(key, now)
            else:
                heappush(self._looks, (at + CALM, key))
        return ready

    def release_all(self, now: int) -> list[Alert]:
        """All that is held back, for a process that is stopping."""
        ready = []
        for streak in self._streaks.values():
            if streak.held:
                ready += self._ration(streak.held, now, first=False)
        ready += [crowd.digest for crowd in self._crowds.values() if crowd.digest]
        self._streaks, self._looks, self._crowds = {}, [], OrderedDict()
        return ready

    def _lengthen(self, key: _StreakKey, now: int) -> None:
        step = min(self._streaks[key].step + 1, len(PAUSES) - 1)
        self._streaks[key] = _Streak(now + PAUSES[step], step)
        heappush(self._looks, (now + PAUSES[step], key))

    def _ration(self, alert: Alert, now: int, first: bool) -> list[Alert]:
        # Repeats have a ration of their own, so that old news cannot crowd out new.
        crowd = self._crowds.setdefault((alert.receiver, alert.topic, first), _Crowd(now + MINUTE))
        if crowd.sent < MAX_A_MINUTE:
            crowd.sent += 1
            return [alert]
        crowd.digest = _added(crowd.digest or alert._replace(records=0), alert)
        return []


def _added(digest: Alert, alert: Alert) -> Alert:
    jobs, more_jobs = digest.jobs, digest.more_jobs
    if alert.entry.job not in jobs:
        if len(jobs) < MAX_NAMED:
            jobs = (*jobs, alert.entry.job)
        else:
            more_jobs = True
    return alert._replace(records=digest.records + alert.records, jobs=jobs, more_jobs=more_jobs)
