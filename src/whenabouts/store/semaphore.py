"""Letting a process's threads at the store a few at a time, in the order that they came."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from whenabouts.forks import register_after_fork


class FairSemaphore:
    def __init__(self, size: int) -> None:
        self._size = size
        self.after_fork()
        register_after_fork(self)

    def after_fork(self) -> None:
        """The threads that held places, or waited for them, are the parent's."""
        self._room = self._size
        self._passed = 0
        self._waiting: deque[threading.Event] = deque()
        self._lock = threading.Lock()

    @contextmanager
    def passing(self, timeout: float) -> Iterator[bool]:
        """Gives False, with no place, once nobody has got through for `timeout` seconds."""
        ticket, passed = self._queue_up(), -1
        try:
            while ticket and passed != self._passed and not ticket.is_set():
                passed = self._passed
                ticket.wait(timeout)
            admitted = ticket is None or ticket.is_set()
            yield admitted
            self._passed += admitted
        finally:
            self._leave(ticket)

    def _queue_up(self) -> threading.Event | None:
        """None when there is no need to wait."""
        with self._lock:
            if self._room:
                self._room -= 1
                return None
            self._waiting.append(threading.Event())
            return self._waiting[-1]

    def _leave(self, ticket: threading.Event | None) -> None:
        with self._lock:
            if ticket and not ticket.is_set():
                self._waiting.remove(ticket)
            elif self._waiting:
                self._waiting.popleft().set()
            else:
                self._room += 1
