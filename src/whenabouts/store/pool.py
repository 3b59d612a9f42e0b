"""Idle connections, which never cross a fork, and the limit on threads that use a store at once.

psycopg-pool cannot serve SQLite, and is unsafe in a forking host. Measured with its 3.3.4: a child
is handed its parent's connection, and times out on a new one, since the pool's four threads do not
survive the fork. It also reports a missing database as a timeout, without the cause.
"""

import os
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, Protocol, TypeVar

from whenabouts.forks import register_after_fork

_MAX_IDLE = 4


class Closable(Protocol):
    def close(self) -> None: ...


Connection = TypeVar("Connection", bound=Closable)


class Pool(Generic[Connection]):
    def __init__(self, connect: Callable[[], Connection], close_for_fork: bool = False) -> None:
        self._connect = connect
        self._idle: list[Connection] = []
        self.close_for_fork = close_for_fork
        _pools.add(self)

    def take(self) -> Connection:
        try:
            return self._idle.pop()
        except IndexError:
            return self._connect()

    def give_back(self, connection: Connection) -> None:
        if len(self._idle) < _MAX_IDLE:
            self._idle.append(connection)
        else:
            connection.close()

    def close(self) -> None:
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                return
            connection.close()

    def disown(self) -> None:
        """In a forked child: closing the parent's connections would harm the parent."""
        _inherited.extend(self._idle)
        self._idle = []


_pools: weakref.WeakSet[Pool[Any]] = weakref.WeakSet()
_inherited: list[Closable] = []


def _before_fork() -> None:
    for pool in list(_pools):
        if pool.close_for_fork:
            pool.close()


def _in_child() -> None:
    for pool in _pools:
        pool.disown()


os.register_at_fork(before=_before_fork, after_in_child=_in_child)


class FairSemaphore:
    """Admits `size` threads at a time, in the order that they came."""

    def __init__(self, size: int) -> None:
        self._size = size
        self.after_fork()
        register_after_fork(self)

    def after_fork(self) -> None:
        """The threads that held it, or waited for it, are the parent's."""
        self._free = self._size
        self._finished = 0
        self._waiting: deque[threading.Event] = deque()
        self._lock = threading.Lock()

    @contextmanager
    def acquire(self, timeout: float) -> Iterator[bool]:
        """Gives False, and holds nothing, once no holder has finished for `timeout` seconds."""
        waiter = self._enqueue()
        try:
            while waiter:
                finished_before = self._finished
                if waiter.wait(timeout) or self._finished == finished_before:
                    break
            admitted = waiter is None or waiter.is_set()
            yield admitted
            if admitted:
                self._finished += 1
        finally:
            self._release(waiter)

    def _enqueue(self) -> threading.Event | None:
        """None when there is no need to wait."""
        with self._lock:
            if self._free:
                self._free -= 1
                return None
            self._waiting.append(threading.Event())
            return self._waiting[-1]

    def _release(self, waiter: threading.Event | None) -> None:
        with self._lock:
            if waiter and not waiter.is_set():
                self._waiting.remove(waiter)
            elif self._waiting:
                self._waiting.popleft().set()
            else:
                self._free += 1
