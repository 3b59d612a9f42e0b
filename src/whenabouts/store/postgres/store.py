"""The PostgreSQL store, which processes on many machines can share."""

import selectors
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress

import psycopg
from psycopg.pq import TransactionStatus

from whenabouts.errors import StoreError
from whenabouts.messages import Message
from whenabouts.store.base import DeadlockError, Store, Transaction
from whenabouts.store.pool import FairSemaphore, Pool
from whenabouts.store.postgres.connection import Backend
from whenabouts.store.postgres.location import Location, read_location
from whenabouts.store.postgres.session import READING, WRITING, Session, faults_explained
from whenabouts.store.postgres.url import connection_options, label_of, with_host_first
from whenabouts.store.schema import current_format

_MAX_CONNECTIONS = 10
_TIMEOUT = 2.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 2.0
_WAIT_FOR_THREAD = 0.2
_CHECK_LISTENER_EVERY = 5.0


class PostgresStore(Store):
    def __init__(self, url: str, create: bool) -> None:
        self._options = connection_options(url)
        self.label = label_of(self._options)
        self._create = create
        self._was_found = False
        self._location: Location | None = None
        self._lost: dict[Backend, float] = {}
        """Connections that broke, and when. The server may not know, and keep their locks."""
        self._pool = Pool(self._connect)
        self._callers = FairSemaphore(_MAX_CONNECTIONS)

    def exists(self) -> bool:
        if not self._was_found:
            with faults_explained(self.label), closing(Session(self._options, self.label)) as probe:
                self._was_found = probe.find_store() > 0
        return self._was_found

    def location(self, refresh: bool) -> Location:
        if refresh or self._location is None:
            with self.read() as transaction:
                self._location = read_location(transaction.sql)
        return self._location

    def read(self) -> AbstractContextManager[Transaction]:
        return self._transaction(READING, False)

    def write(self, wake: bool = False) -> AbstractContextManager[Transaction]:
        return self._transaction(WRITING, wake)

    def listen(self, on_wake: Callable[[], None]) -> Callable[[], None]:
        return _Listener(self._connect, on_wake).stop

    def close(self) -> None:
        self._pool.close()

    @contextmanager
    def _transaction(self, mode: str, wake: bool) -> Iterator[Transaction]:
        # If every holder is stuck, the rest go ahead anyway: the tick must not wait for them.
        with self._callers.acquire(_TIMEOUT), faults_explained(self.label):
            session, transaction = self._begin(mode)
            try:
                yield transaction
                session.commit(wake)
            except psycopg.errors.DeadlockDetected:
                raise DeadlockError(Message("store.locked", store=self.label)) from None
            except psycopg.errors.ReadOnlySqlTransaction:
                session.close()  # The address may lead to the primary by the next call.
                raise
            finally:
                self._release(session)

    def _begin(self, mode: str) -> tuple[Session, Transaction]:
        """Only here is a broken connection replaced unasked, since no work has been done yet."""
        session = self._pool.take()
        with suppress(psycopg.Error):
            if mode == WRITING and session.is_read_only:
                session.close()
            else:
                return _begin_on(session, mode)
        self._pool.close()  # What broke one idle connection has broken the rest.
        return _begin_on(self._connect(), mode)

    def _release(self, session: Session) -> None:
        with suppress(psycopg.Error):
            session.roll_back()
        pgconn = session.connection.pgconn
        if pgconn.transaction_status == TransactionStatus.IDLE and not pgconn.pipeline_status:
            self._pool.give_back(session)
            return
        session.close()
        self._pool.close()
        # A pooler may have given the backend to another client already.
        if (backend := session.connection.backend) and not session.is_pooled:
            self._lost[backend] = time.monotonic()

    def _end_lost_transactions(self, session: Session) -> None:
        for backend, lost_at in self._lost.copy().items():
            # Where this is forbidden, the server ends them after their idle timeout.
            with suppress(psycopg.errors.InsufficientPrivilege):
                session.connection.end_transaction_of(backend, lost_at)
            self._lost.pop(backend, None)

    def _connect(self) -> Session:
        session = Session(self._options, self.label)
        try:
            # A host that is down would otherwise cost each new connection its timeout.
            info = session.connection.info
            self._options = with_host_first(self._options, info.host, info.port)
            if not session.is_read_only:
                self._end_lost_transactions(session)
            found = session.find_store()
            if not found and not self._create:
                raise StoreError(Message("store.missing", store=self.label))
            if found < current_format():
                session.upgrade()
        except BaseException:
            session.close()
            raise
        self._was_found = True
        return session


def _begin_on(session: Session, mode: str) -> tuple[Session, Transaction]:
    try:
        return session, session.begin(mode)
    except BaseException:
        session.close()
        raise


class _Listener:
    """Receives other processes' notifications, and reconnects by itself."""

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
                    if session.is_pooled:
                        # LISTEN would stay on a server connection that other clients then get.
                        return
                    self._relay(session)
                self._stopped.wait(self._pause)
                self._pause = min(2 * self._pause, _LONGEST_PAUSE)

    def _relay(self, session: Session) -> None:
        # For those that arrive during a statement, which psycopg takes for itself.
        session.connection.add_notify_handler(lambda _: self._on_wake())
        session.command(f"LISTEN {session.channel}")
        self._pause = _FIRST_PAUSE
        pgconn = session.connection.pgconn
        with selectors.DefaultSelector() as selector:
            selector.register(pgconn.socket, selectors.EVENT_READ)
            selector.register(self._wake_read, selectors.EVENT_READ)
            heard = True  # Whatever was written while nobody listened.
            while not self._stopped.is_set():
                if heard:
                    self._on_wake()
                if not selector.select(_CHECK_LISTENER_EVERY):
                    session.command("SELECT")  # Only a question shows that a connection is dead.
                pgconn.consume_input()
                heard = bool(list(iter(pgconn.notifies, None)))
