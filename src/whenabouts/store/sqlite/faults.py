"""From SQLite's errors to a cause and a fix."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from whenabouts.errors import StoreError
from whenabouts.messages import Message


@contextmanager
def faults_explained(store: str) -> Iterator[None]:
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
