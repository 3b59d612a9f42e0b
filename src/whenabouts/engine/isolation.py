"""Rerunning one at a time the runs that keep crashing, so that the one at fault fails alone."""

from collections.abc import Sequence

from whenabouts.engine.tasks import Task
from whenabouts.rules.instants import MINUTE
from whenabouts.rules.job import attempts
from whenabouts.rules.job.state import LiveRun

# After this the rest start together, since the reruns may be very long or very many.
_LONGEST_WAIT = 5 * MINUTE


class CrashIsolation:
    """Knows which such runs this process has under way."""

    def __init__(self) -> None:
        self._running: set[str] = set()
        self._uncommitted: set[str] = set()
        self._wait_until = 0
        self._last_asked = 0

    def begin_tick(self, finished: Sequence[Task]) -> None:
        self._uncommitted.clear()
        if self._running:
            self._running.difference_update(task.attempt.key for task in finished)

    def end_tick(self, claimed: Sequence[Task]) -> None:
        if self._uncommitted:
            self._running |= self._uncommitted.intersection(task.attempt.key for task in claimed)

    def admit(self, run: LiveRun, now: int) -> bool:
        """Whether the run may be claimed now. If not, it has been postponed."""
        if not attempts.needs_isolation(run):
            return True
        is_busy = bool(self._running or self._uncommitted)
        if not is_busy and now - self._last_asked > MINUTE:
            self._wait_until = now + _LONGEST_WAIT
        self._last_asked = now
        if is_busy and now < self._wait_until and attempts.postpone_rerun(run, now):
            return False
        self._uncommitted.add(run.key)
        return True
