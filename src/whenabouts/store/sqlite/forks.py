"""Making a fork wait for SQLite's transactions.

SQLite notes its locks in the process's memory, so a child forked during a transaction would find
the store locked for ever.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# Hooks run newest first before a fork, so the pool closes its connections once the gate is shut.
import whenabouts.store.pool  # noqa: F401

_TIMEOUT = 30.0
"""Seconds that a fork waits for transactions to end. A stuck one must not hang the host."""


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
            self._changed.wait_for(lambda: self._forking.issuperset(self._inside), _TIMEOUT)

    def reopen(self) -> None:
        with self._changed:
            self._forking.discard(threading.get_ident())
            self._changed.notify_all()

    def after_fork(self) -> None:
        self._changed = threading.Condition()
        self._forking: set[int] = set()
        self._inside = [thread for thread in self._inside if thread == threading.get_ident()]


gate = _Gate()
os.register_at_fork(before=gate.shut, after_in_parent=gate.reopen, after_in_child=gate.after_fork)
