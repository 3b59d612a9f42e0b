"""From a path or URL to its store."""

import os

from whenabouts.errors import ScheduleError, StoreError
from whenabouts.messages import Message
from whenabouts.rules.instants import Now
from whenabouts.secrets import resembles_postgres_url
from whenabouts.store.base import Store
from whenabouts.store.sqlite.store import MEMORY, MemoryStore, SqliteStore


def store_at(location: str | os.PathLike[str], create: bool, now: Now) -> Store:
    """Opens nothing yet. `now` is the clock of a store that has none of its own."""
    text = os.fspath(location)
    scheme, is_url, rest = text.partition("://")
    if is_url and scheme.lower() in ("postgresql", "postgres"):
        return _postgres_store(text, create)
    if resembles_postgres_url(text):
        raise ScheduleError(Message("store.bad_url"))
    if is_url and scheme.lower() == "sqlite":
        # As in other tools: three slashes start a relative path, four an absolute one.
        text = rest.removeprefix("/")
    elif is_url:
        raise ScheduleError(Message("store.unknown_scheme", scheme=scheme))
    if not text or "\0" in text:
        raise ScheduleError(Message("store.no_path"))
    if text == MEMORY:
        return MemoryStore(now)
    return SqliteStore(os.path.realpath(os.path.expanduser(text)), create, now)


def _postgres_store(url: str, create: bool) -> Store:
    try:
        from whenabouts.store.postgres.store import PostgresStore
    except ImportError as error:
        raise StoreError(Message("store.no_driver")) from error
    return PostgresStore(url, create)
