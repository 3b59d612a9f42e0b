"""A SQLite file: making it, recognising it, migrating it, and explaining its errors."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import quote

from whenabouts.errors import StoreError
from whenabouts.messages import Message
from whenabouts.store.migrate import migrate
from whenabouts.store.schema import current_format, refuse_if_newer
from whenabouts.store.sqlite.dialect import TYPES, SqliteSql

TIMEOUT = 10.0
"""Seconds to wait for another writer."""
MIN_VERSION = (3, 30)
"""The first with `FILTER` on aggregates."""
_APPLICATION_ID = int.from_bytes(b"WHEN")


def require_version() -> None:
    if sqlite3.sqlite_version_info < MIN_VERSION:
        needed = ".".join(map(str, MIN_VERSION))
        raise StoreError(Message("store.old_sqlite", found=sqlite3.sqlite_version, needed=needed))


def connect(path: str, create: bool) -> sqlite3.Connection:
    require_version()
    if not os.path.exists(path):
        if not create:
            raise StoreError(Message("store.missing", store=path))
        if not os.path.isdir(os.path.dirname(path)):
            raise StoreError(Message("store.no_folder", store=path))
        # Made here for its mode, which SQLite then gives the log files too.
        with suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    elif not os.path.isfile(path):
        raise StoreError(Message("store.not_ours", store=path))
    return open_connection(f"file:{quote(os.fsencode(path))}?mode=rw")


def identity(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def open_connection(uri: str) -> sqlite3.Connection:
    return sqlite3.connect(
        uri, timeout=TIMEOUT, isolation_level=None, check_same_thread=False, uri=True
    )


def format_of(connection: sqlite3.Connection, store: str) -> int:
    """0 for an empty database. Reads only, so another program's file is left as it was."""
    application, version, tables = connection.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application != _APPLICATION_ID and (application or version or tables):
        raise StoreError(Message("store.not_ours", store=store))
    refuse_if_newer(version, store)  # Refuses a newer format.
    return int(version)


def use_wal(connection: sqlite3.Connection) -> None:
    """Switch to WAL, which fails at once, without waiting, while another process is reading."""
    give_up_at = time.monotonic() + TIMEOUT
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > give_up_at:
                raise
            time.sleep(0.005)


def restore_wal(connection: sqlite3.Connection) -> None:
    """A copy made by `VACUUM INTO` is not in WAL mode, so its readers would block its writers."""
    try:
        use_wal(connection)
    except sqlite3.OperationalError as error:
        # A copy that cannot be written can still be read.
        if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
            raise


def upgrade(connection: sqlite3.Connection, store: str) -> None:
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        migrate(SqliteSql(connection, int), format_of(connection, store), TYPES)
        connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {current_format()}")


@contextmanager
def faults_explained(store: str) -> Iterator[None]:
    """Turns SQLite's errors into a cause and a fix."""
    try:
        yield
    except TimeoutError as error:
        raise StoreError(Message("store.locked", store=store)) from error
    except OSError as error:
        problem = error.strerror or str(error)
        raise StoreError(Message("store.failed", store=store, problem=problem)) from error
    except sqlite3.Error as error:
        raise StoreError(_fault_message(error, store)) from error


def _fault_message(error: sqlite3.Error, store: str) -> Message:
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
            return Message("store.locked", store=store)
        case sqlite3.SQLITE_FULL:
            return Message("store.full", store=store)
        case sqlite3.SQLITE_NOTADB:
            return Message("store.not_ours", store=store)
        case sqlite3.SQLITE_CORRUPT:
            return Message("store.damaged", store=store)
    return Message("store.failed", store=store, problem=str(error))
