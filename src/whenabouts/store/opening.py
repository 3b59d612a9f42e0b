"""From a path or URL to its store."""

import os
import re

from whenabouts.errors import ScheduleError, StoreError
from whenabouts.messages import Message
from whenabouts.postgres_urls import as_postgres_url
from whenabouts.rules.instants import Now
from whenabouts.secrets import resembles_postgres_url
from whenabouts.store.base import Store
from whenabouts.store.sqlite.store import MEMORY, MemoryStore, SqliteStore

# Settings as libpq and ODBC spell them, at the start or in the last part of a path, since a job
# file puts its own folder in front.
_SETTING = r"(host|hostaddr|port|dbname|user|service|sslmode|server|database|data source)\s*="
_CONNECTION_STRING = re.compile(rf"^\s*{_SETTING}|[/\s;]{_SETTING}[^/]*$", re.IGNORECASE)
_SQLITE_URI = re.compile(r"\?\w+=|(^|/)(file|sqlite3?):")


def store_at(location: str | os.PathLike[str], create: bool, now: Now) -> Store:
    """Opens nothing yet. `now` is the clock of a store that has none of its own."""
    text = as_postgres_url(os.fspath(location))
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
    path = os.path.realpath(os.path.expanduser(text))
    # A store that already has such a name still opens.
    if not os.path.isfile(path):
        if _CONNECTION_STRING.search(text):
            raise ScheduleError(Message("store.connection_string"))
        if _SQLITE_URI.search(text):
            raise ScheduleError(Message("store.sqlite_uri"))
    return SqliteStore(path, create, now)


def _postgres_store(url: str, create: bool) -> Store:
    try:
        from whenabouts.store.postgres.store import PostgresStore
    except ImportError as error:
        raise StoreError(Message("store.no_driver")) from error
    return PostgresStore(url, create)
