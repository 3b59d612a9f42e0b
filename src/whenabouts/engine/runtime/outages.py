"""x"""

import time

from whenabouts import log
from whenabouts.errors import StoreError
from whenabouts.messages import Message
from whenabouts.rules.instants import SECOND

_FIRST_PAUSE, _LONGEST_PAUSE = SECOND // 20, 2 * SECOND
_REPEAT_EVERY = 60.0


class Outage:
    """Backs off while ticks fail, and logs that without repeating it on every try."""

    def __init__(self) -> None:
        self.pause = 0
        self._logged: Message | None = None
        self._logged_at = 0.0

    @property
    def is_ongoing(self) -> bool:
        return self._logged is not None

    def report(self, error: Exception) -> None:
        self.pause = min(max(2 * self.pause, _FIRST_PAUSE), _LONGEST_PAUSE)
        expected = isinstance(error, StoreError)
        problem = error.reason if isinstance(error, StoreError) else repr(error)
        message = Message("log.tick_failed", problem=problem)
        if message != self._logged or time.monotonic() - self._logged_at > _REPEAT_EVERY:
            log.error(message, exc_info=None if expected else error)
            self._logged, self._logged_at = message, time.monotonic()

    def clear(self) -> None:
        if self._logged is not None:
            log.warn(Message("log.recovered"))
            self._logged, self.pause = None, 0
