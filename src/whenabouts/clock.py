"""The clocks, in microseconds."""

import time


class Clock:
    def now(self) -> int:
        return time.time_ns() // 1000

    def monotonic(self) -> int:
        return time.monotonic_ns() // 1000


class FakeClock(Clock):
    """Stands still until it is moved."""

    def __init__(self, now: int) -> None:
        self._now = now
        self._elapsed = 0

    def now(self) -> int:
        return self._now

    def monotonic(self) -> int:
        return self._elapsed

    def run_until(self, instant: int) -> None:
        if instant > self._now:
            self._elapsed += instant - self._now
            self._now = instant

    def jump(self, length: int) -> None:
        """Set the wall clock, either way, with no time passing."""
        self._now += length
