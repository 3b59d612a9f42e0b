"""Making a fork wait for SQLite's transactions.

SQLite notes its locks in the process's memory, so a child forked during a transaction would find
the store locked for ever.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# Hooks run newest first before a fork, so the pool closes its connections after this one waits.
import whenabouts.store.pool  # noqa: F401

_TIMEOUT = 30.0
"""Seconds that a fork waits for transactions to end. A stuck one must not hang the host."""


class _ForkLock:
    """Any number of threads may be in a transaction, or else one may fork."""

    def __init__(self) -> None:
        self._holders: list[int] = []
        self.after_fork()

    @contextmanager
    def shared(self) -> Iterator[None]:
        thread = threading.get_ident()
        with self._changed:
            while self._forking and thread not in self._holders and thread not in self._forking:
                self._changed.wait()
            self._holders.append(thread)
        try:
            yield
        finally:
            with self._changed:
                self._holders.remove(thread)
                if self._forking:
                    self._changed.notify_all()

    def before_fork(self) -> None:
        with self._changed:
            self._forking.add(threading.get_ident())
            self._changed.wait_for(lambda: self._forking.issuperset(self._holders), _TIMEOUT)

    def after_fork_in_parent(self) -> None:
        with self._changed:
            self._forking.discard(threading.get_ident())
            self._changed.notify_all()

    def after_fork(self) -> None:
        self._changed = threading.Condition()
        self._forking: set[int] = set()
        self._holders = [thread for thread in self._holders if thread == threading.get_ident()]


fork_lock = _ForkLock()
os.register_at_fork(
    before=fork_lock.before_fork,
    after_in_parent=fork_lock.after_fork_in_parent,
    after_in_child=fork_lock.after_fork,
)
