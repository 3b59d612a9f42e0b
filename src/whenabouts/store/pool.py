"""Idle connections, kept for reuse and never carried across a fork."""

import os
import weakref
from collections.abc import Callable
from typing import Any, Generic, Protocol, TypeVar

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
