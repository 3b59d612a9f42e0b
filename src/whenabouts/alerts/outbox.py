"""The threads that send. An address gets its items in order, on one thread at a time."""

import threading
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

MAX_THREADS = 64
MAX_ADDRESSES = 10_000

_Item = TypeVar("_Item")


class Outbox(Generic[_Item]):
    def __init__(self, send: Callable[[_Item], None], max_per_address: int) -> None:
        """`send` must not raise."""
        self._send = send
        self._max_per_address = max_per_address
        self._changed = threading.Condition()
        self._waiting: dict[str, deque[_Item]] = {}
        """An address stays here while a thread is sending to it."""
        self._ready: deque[str] = deque()
        self._threads = 0
        self._posted_since_timeout = False

    def post(self, address: str, item: _Item) -> _Item | None:
        """Returns the item that there was no room for, if any."""
        with self._changed:
            self._posted_since_timeout = True
            if (queue := self._waiting.get(address)) is not None:
                queue.append(item)
                return queue.popleft() if len(queue) > self._max_per_address else None
            if len(self._waiting) >= MAX_ADDRESSES or not self._find_thread():
                return item
            self._waiting[address] = deque([item])
            self._ready.append(address)
            return None

    def wait(self, timeout: float) -> list[str]:
        """Until all is sent, or else returns the addresses that are behind.

        After a timeout, it waits again only if more has been posted.
        """
        with self._changed:
            if not self._posted_since_timeout or self._changed.wait_for(
                lambda: not self._waiting, timeout
            ):
                return []
            self._posted_since_timeout = False
            return list(self._waiting)

    def _find_thread(self) -> bool:
        if self._threads < MAX_THREADS:
            try:
                threading.Thread(target=self._work, name="whenabouts-sender", daemon=True).start()
                self._threads += 1
            except RuntimeError:  # The system has no thread to give, or Python is exiting.
                pass
        return self._threads > 0

    def _work(self) -> None:
        while True:
            with self._changed:
                if not self._ready:
                    self._threads -= 1
                    return
                address = self._ready.popleft()
                item = self._waiting[address].popleft()
            self._send(item)
            with self._changed:
                if self._waiting[address]:
                    self._ready.append(address)
                else:
                    del self._waiting[address]
                    self._changed.notify_all()
