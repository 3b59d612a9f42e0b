"""Saying that ticks fail, without saying it on every try."""

import time

from whenabouts import log
from whenabouts.errors import StoreError
from whenabouts.messages import Message
from whenabouts.rules.instants import SECOND

_FIRST_PAUSE, _LONGEST_PAUSE = SECOND // 20, 2 * SECOND
_REPEAT_EVERY = 60.0


class Outage:
    def __init__(self) -> None:
        self.pause = 0
        self._said: Message | None = None
        self._said_at = 0.0

    @property
    def is_on(self) -> bool:
        return self._said is not None

    def note(self, error: Exception) -> None:
        self.pause = min(max(2 * self.pause, _FIRST_PAUSE), _LONGEST_PAUSE)
        expected = isinstance(error, StoreError)
        problem = error.reason if isinstance(error, StoreError) else repr(error)
        message = Message("log.tick_failed", problem=problem)
        if message != self._said or time.monotonic() - self._said_at > _REPEAT_EVERY:
            log.error(message, exc_info=None if expected else error)
            self._said, self._said_at = message, time.monotonic()

    def clear(self) -> None:
        if self._said is not None:
            log.warn(Message("log.recovered"))
            self._said, self.pause = None, 0
