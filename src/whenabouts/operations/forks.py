"""Keeping a scheduler usable in a child that is forked while other threads are using it."""

import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

from whenabouts.store.base import Store

# Also for the order of fork hooks: the pool's, which closes idle connections, runs after ours.
from whenabouts.store.sqlite.store import MemoryStore, SqliteStore
from whenabouts.store.transaction import Transaction

_PATIENCE = 30.0
"""Seconds that a fork waits for transactions to end. A stuck one must not hang the host."""


class Inherited(Protocol):
    def after_fork(self) -> None:
        """Drop the locks and loops of threads that the child does not have."""


class _Gate:
    """Any number of threads may be inside, or else one may fork."""

    def __init__(self) -> None:
        self._inside: list[int] = []
        self.after_fork()

    @contextmanager
    def passing(self) -> Iterator[None]:
        thread = threading.get_ident()
        with self._changed:
            while self._forking and thread not in self._inside and thread not in self._forking:
                self._changed.wait()
            self._inside.append(thread)
        try:
            yield
        finally:
            with self._changed:
                self._inside.remove(thread)
                if self._forking:
                    self._changed.notify_all()

    def shut(self) -> None:
        with self._changed:
            self._forking.add(threading.get_ident())
            self._changed.wait_for(lambda: self._forking.issuperset(self._inside), _PATIENCE)

    def reopen(self) -> None:
        with self._changed:
            self._forking.discard(threading.get_ident())
            self._changed.notify_all()

    def after_fork(self) -> None:
        self._changed = threading.Condition()
        self._forking: set[int] = set()
        self._inside = [thread for thread in self._inside if thread == threading.get_ident()]


class _BetweenForks(Store):
    def __init__(self, store: Store) -> None:
        self.label = store.label
        self._store = store

    def exists(self) -> bool:
        return self._store.exists()

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        with _gate.passing(), self._store.read() as transaction:
            yield transaction

    @contextmanager
    def write(self, wake: bool = False) -> Iterator[Transaction]:
        with _gate.passing(), self._store.write(wake) as transaction:
            yield transaction

    def listen(self, on_wake: Callable[[], None]) -> Callable[[], None]:
        return self._store.listen(on_wake)

    def close(self) -> None:
        with _gate.passing():
            self._store.close()


def fork_safe(store: Store) -> Store:
    """Make a fork wait for SQLite's transactions.

    SQLite notes its locks in the process's memory, so a child forked during a transaction
    would find the store locked for ever.
    """
    return _BetweenForks(store) if isinstance(store, SqliteStore | MemoryStore) else store


def renew_in_children(inherited: Inherited) -> None:
    _inherited.add(inherited)


def _in_child() -> None:
    for inherited in list(_inherited):
        inherited.after_fork()


_gate = _Gate()
_inherited = weakref.WeakSet[Inherited]([_gate])
os.register_at_fork(before=_gate.shut, after_in_parent=_gate.reopen, after_in_child=_in_child)
