"""The PostgreSQL store, which processes on many machines can share."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress

import psycopg
from psycopg.pq import TransactionStatus

from whenabouts.errors import StoreError
from whenabouts.messages import Message
from whenabouts.store.base import Store
from whenabouts.store.pool import Pool
from whenabouts.store.postgres.faults import faults_explained
from whenabouts.store.postgres.listener import Listener
from whenabouts.store.postgres.session import READING, WRITING, Session
from whenabouts.store.postgres.url import connection_options, label_of
from whenabouts.store.schema import current_format
from whenabouts.store.semaphore import FairSemaphore
from whenabouts.store.transaction import Transaction

_MAX_CONNECTIONS = 10
_TIMEOUT = 2.0


class PostgresStore(Store):
    def __init__(self, url: str, create: bool) -> None:
        self._options = connection_options(url)
        self.label = label_of(self._options)
        self._create = create
        self._was_found = False
        self._pool = Pool(self._connect)
        self._callers = FairSemaphore(_MAX_CONNECTIONS)

    def exists(self) -> bool:
        if not self._was_found:
            with faults_explained(self.label), closing(Session(self._options, self.label)) as probe:
                self._was_found = probe.find_store() > 0
        return self._was_found

    def read(self) -> AbstractContextManager[Transaction]:
        return self._transaction(READING, False)

    def write(self, wake: bool = False) -> AbstractContextManager[Transaction]:
        return self._transaction(WRITING, wake)

    def listen(self, on_wake: Callable[[], None]) -> Callable[[], None]:
        return Listener(self._connect, on_wake).stop

    def close(self) -> None:
        self._pool.close()

    @contextmanager
    def _transaction(self, mode: str, wake: bool) -> Iterator[Transaction]:
        # If all that hold a place are stuck, the rest go ahead: the tick must not wait for them.
        with self._callers.passing(_TIMEOUT), faults_explained(self.label):
            session, transaction = self._begin(mode)
            try:
                yield transaction
                # COMMIT alone would quietly roll back after an error that the caller swallowed.
                session.command(f"NOTIFY {session.channel}; COMMIT" if wake else "SELECT; COMMIT")
            finally:
                self._release(session)

    def _begin(self, mode: str) -> tuple[Session, Transaction]:
        """Only here is a broken connection replaced unasked, since no work has been done yet."""
        session = self._pool.take()
        with suppress(psycopg.Error):
            return _begin_on(session, mode)
        self._pool.close()  # What broke one idle connection has broken the rest.
        return _begin_on(self._connect(), mode)

    def _release(self, session: Session) -> None:
        wire = session.connection.pgconn
        if wire.transaction_status in (TransactionStatus.INTRANS, TransactionStatus.INERROR):
            with suppress(psycopg.Error):
                session.command("ROLLBACK")
        if wire.transaction_status == TransactionStatus.IDLE:
            self._pool.give_back(session)
        else:
            session.close()

    def _connect(self) -> Session:
        session = Session(self._options, self.label)
        try:
            found = session.find_store()
            if not found and not self._create:
                raise StoreError(Message("store.missing", store=self.label))
            if found < current_format():
                session.migrate()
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
