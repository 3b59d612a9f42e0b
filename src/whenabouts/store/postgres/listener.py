"""Hearing other processes' writes, on a connection that comes back by itself."""

import selectors
import socket
import threading
from collections.abc import Callable
from contextlib import closing, suppress

import psycopg

from whenabouts.errors import StoreError
from whenabouts.store.postgres.session import Session

_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 2.0
_WAIT_FOR_THREAD = 0.2


class Listener:
    def __init__(self, connect: Callable[[], Session], on_wake: Callable[[], None]) -> None:
        self._connect = connect
        self._on_wake = on_wake
        self._stopped = threading.Event()
        self._wake_read, self._wake_write = socket.socketpair()
        self._pause = _FIRST_PAUSE
        self._thread = threading.Thread(target=self._run, name="whenabouts-listener", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        with self._wake_write, suppress(OSError):
            self._wake_write.send(b".")
        # An attempt to connect cannot be cut short; the thread then ends by itself, silently.
        self._thread.join(_WAIT_FOR_THREAD)

    def _run(self) -> None:
        with self._wake_read:
            while not self._stopped.is_set():
                # Ticks meet the same fault, and report it.
                with (
                    suppress(StoreError, psycopg.Error, OSError),
                    closing(self._connect()) as session,
                ):
                    self._relay(session)
                self._stopped.wait(self._pause)
                self._pause = min(2 * self._pause, _LONGEST_PAUSE)

    def _relay(self, session: Session) -> None:
        session.command(f"LISTEN {session.channel}")
        self._pause = _FIRST_PAUSE
        wire = session.connection.pgconn
        with selectors.DefaultSelector() as selector:
            selector.register(wire.socket, selectors.EVENT_READ)
            selector.register(self._wake_read, selectors.EVENT_READ)
            heard = True  # Whatever was written while nobody listened.
            while not self._stopped.is_set():
                if heard:
                    self._on_wake()
                selector.select()
                wire.consume_input()
                heard = bool(list(iter(wire.notifies, None)))
