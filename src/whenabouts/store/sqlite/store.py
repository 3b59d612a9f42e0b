"""The SQLite stores: a file in WAL mode, or memory."""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from whenabouts.errors import StoreError
from whenabouts.messages import Message
from whenabouts.rules.instants import Now
from whenabouts.store.base import Store, Transaction
from whenabouts.store.pool import FairSemaphore, Pool
from whenabouts.store.schema import current_format
from whenabouts.store.sqlite import file
from whenabouts.store.sqlite.dialect import SqliteSql
from whenabouts.store.sqlite.forks import fork_lock
from whenabouts.store.sqlite.interprocess import WakePipes, WriteLock

MEMORY = ":memory:"

# In pages. A burst returns to pages all over the file. A long read returns to none, and would only
# fill a larger cache, which an idle process would then keep.
_WRITE_CACHE = "PRAGMA cache_size = 2000"
_READ_CACHE = "PRAGMA cache_size = 500"


class SqliteStore(Store):
    def __init__(self, path: str, create: bool, now: Now) -> None:
        self.label = path
        self._create = create
        self._now = now
        self._write_lock = WriteLock(f"{path}-live")
        self._wake_pipes = WakePipes(f"{path}-live")
        self._writers = FairSemaphore(1)
        self._file: tuple[int, int] | None = None
        # SQLite forbids carrying even an idle connection into a child that opens the same file.
        self._pool = Pool(self._connect, close_for_fork=True)

    def exists(self) -> bool:
        return os.path.exists(self.label)

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        with fork_lock.shared(), self._transaction(write=False) as transaction:
            yield transaction

    @contextmanager
    def write(self, wake: bool = False) -> Iterator[Transaction]:
        with fork_lock.shared(), self._writers.acquire(file.TIMEOUT) as admitted:
            if not admitted:
                raise StoreError(Message("store.locked", store=self.label))
            self._check_same_file()
            with self._transaction(write=True) as transaction:
                yield transaction
            if wake:
                self._wake_pipes.wake_all()

    def listen(self, on_wake: Callable[[], None]) -> Callable[[], None]:
        return self._wake_pipes.listen(on_wake)

    def close(self) -> None:
        with fork_lock.shared():
            self._pool.close()
            self._file = None

    def _check_same_file(self) -> None:
        """An open connection would go on writing to a file that nobody can read again."""
        if self._file and self._file != file.identity(self.label):
            raise StoreError(Message("store.replaced", store=self.label))

    @contextmanager
    def _transaction(self, write: bool) -> Iterator[Transaction]:
        with file.faults_explained(self.label):
            connection = self._pool.take()
            try:
                with self._write_lock.hold(file.TIMEOUT) if write else nullcontext(), connection:
                    connection.execute(_WRITE_CACHE if write else _READ_CACHE)
                    connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                    yield Transaction(SqliteSql(connection, self._now))
            except (sqlite3.Error, OSError):
                connection.close()
                raise
            except BaseException:
                self._pool.give_back(connection)
                raise
            self._pool.give_back(connection)

    def _connect(self) -> sqlite3.Connection:
        connection = file.connect(self.label, self._create)
        try:
            found = file.format_of(connection, self.label)
            if not found and not self._create:
                raise StoreError(Message("store.missing", store=self.label))
            connection.execute("PRAGMA synchronous = FULL")
            # A burst touches pages all over the file; these keep it from writing each many times.
            connection.execute("PRAGMA cache_spill = 8000")
            connection.execute("PRAGMA wal_autocheckpoint = 4000")
            if found < current_format():
                self._upgrade(connection, found)
            else:
                file.restore_wal(connection)
        except BaseException:
            connection.close()
            raise
        self._file = self._file or file.identity(self.label)
        return connection

    def _upgrade(self, connection: sqlite3.Connection, found: int) -> None:
        if not found:
            os.chmod(self.label, 0o600)
        try:
            with self._write_lock.hold(file.TIMEOUT):
                file.use_wal(connection)
                file.upgrade(connection, self.label)
        except TimeoutError as error:
            key = "store.upgrade_blocked" if found else "store.locked"
            raise StoreError(Message(key, store=self.label)) from error


class MemoryStore(Store):
    """One connection, which threads take in turn. It lasts as long as this object."""

    label = MEMORY

    def __init__(self, now: Now) -> None:
        self._now = now
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._listeners: list[Callable[[], None]] = []

    def read(self) -> AbstractContextManager[Transaction]:
        return self.write()

    @contextmanager
    def write(self, wake: bool = False) -> Iterator[Transaction]:
        with fork_lock.shared():
            with self._lock, file.faults_explained(self.label):
                if self._connection is None:
                    file.require_version()
                    self._connection = file.open_connection(MEMORY)
                    file.upgrade(self._connection, self.label)
                with self._connection:
                    self._connection.execute("BEGIN")
                    yield Transaction(SqliteSql(self._connection, self._now))
            if wake:
                for listener in list(self._listeners):
                    listener()

    def listen(self, on_wake: Callable[[], None]) -> Callable[[], None]:
        self._listeners.append(on_wake)
        return lambda: self._listeners.remove(on_wake)

    def close(self) -> None:
        """Closing the connection would lose the data."""
