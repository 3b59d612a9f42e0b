"""One connection to a PostgreSQL store: opening it, migrating, and explaining its errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg

from whenabouts.errors import StoreError
from whenabouts.messages import Message
from whenabouts.store.base import Transaction
from whenabouts.store.migrate import migrate
from whenabouts.store.postgres.connection import (
    IDENTIFY_BACKEND,
    Backend,
    Connection,
    NoAnswerError,
)
from whenabouts.store.postgres.dialect import TYPES, PostgresSql
from whenabouts.store.postgres.location import channel_of
from whenabouts.store.schema import current_format, refuse_if_newer

TIMEOUT = 10.0
"""Seconds to wait for a lock."""
MIN_VERSION = 12
"""The first with the settings `plan_cache_mode` and `tcp_user_timeout`."""
WRITING = "ISOLATION LEVEL READ COMMITTED"
READING = "ISOLATION LEVEL REPEATABLE READ, READ ONLY"

# Every statement has an index made for it. A queue fills and empties faster than its statistics
# follow, so the planner is left no other choice, and keeps no plan from when a table was small.
_PLANNING = (
    "SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; "
    "SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; "
    "SET LOCAL jit = off; SET LOCAL plan_cache_mode = force_custom_plan"
)
# A commit that a crash can undo would run its slot twice. Stricter settings are kept.
_DURABLY = (
    "SELECT set_config('synchronous_commit', 'on', true) "
    "WHERE current_setting('synchronous_commit') = 'off'"
)
_LONGEST_SILENCE = "10min"
"""Far more than `add_many` needs between two batches. A tick sets a shorter one."""
_BY_STATE = {
    "25006": "store.read_only",
    "25P03": "store.stalled",
    "3F000": "store.no_schema",
    "40P01": "store.locked",
    "42501": "store.not_allowed",
    "42703": "store.damaged",
    "42P01": "store.damaged",
    "42P07": "store.name_taken",
    "53100": "store.full",
    "55P03": "store.locked",
    "XX001": "store.damaged",
    "XX002": "store.damaged",
}
_WITH_PROBLEM = ("store.not_allowed", "store.name_taken", "store.disconnected", "store.refused")


class Session:
    def __init__(self, options: dict[str, Any], store: str) -> None:
        self._store = store
        self.connection = _connect(options, store)
        if (found := self.connection.info.server_version // 10_000) < MIN_VERSION:
            self.connection.close()
            raise StoreError(
                Message("store.old_postgres", store=store, found=found, needed=MIN_VERSION)
            )
        self._cursor = psycopg.RawCursor(self.connection)
        self._schema_id = 0
        self.command(IDENTIFY_BACKEND)
        self.connection.backend = backend = Backend._make(self._cursor.fetchall()[0])
        self.is_pooled = backend.pid != self.connection.info.backend_pid
        """A pooler makes up the process id that a client is told on connecting."""
        if self.is_pooled:
            # The next transaction may get a server connection that lacks the statement.
            self.connection.prepare_threshold = None

    @property
    def is_read_only(self) -> bool:
        """As the server last reported, which it does from version 14."""
        names = (b"in_hot_standby", b"default_transaction_read_only")
        return b"on" in map(self.connection.pgconn.parameter_status, names)

    @property
    def channel(self) -> str:
        return channel_of(self._schema_id)

    def close(self) -> None:
        self.connection.close()

    def command(self, sql: str) -> None:
        """Any number of statements, in one round trip."""
        self._cursor.execute(sql.encode(), prepare=False)

    def begin(self, mode: str) -> Transaction:
        """Settings last for the transaction only, so none leaks through a connection pooler."""
        identify = f"{IDENTIFY_BACKEND}; " if self.is_pooled else ""
        durably = f"{_DURABLY}; " if mode == WRITING else ""
        self.command(
            f"BEGIN {mode}; {identify}{durably}{_PLANNING}; "
            f"SET LOCAL lock_timeout = {int(TIMEOUT * 1000)}; "
            f"SET LOCAL idle_in_transaction_session_timeout = '{_LONGEST_SILENCE}'"
        )
        if self.is_pooled:
            self._cursor.nextset()
            self.connection.backend = Backend._make(self._cursor.fetchall()[0])
        return Transaction(PostgresSql(self._cursor, self._schema_id))

    def find_store(self) -> int:
        """The format of the store in the first schema of the search path; 0 if there is none."""
        encoding = self.connection.info.parameter_status("server_encoding")
        if encoding not in ("UTF8", "SQL_ASCII"):
            raise StoreError(Message("store.encoding", store=self._store, encoding=encoding))
        query = "SELECT oid FROM pg_namespace WHERE nspname = current_schema()"
        self._schema_id = PostgresSql(self._cursor, 0).value(query)
        if self._schema_id is None:
            raise StoreError(Message("store.no_schema", store=self._store))
        transaction = self.begin(READING)
        found = self._format(transaction)
        self.command("COMMIT")
        return found

    def upgrade(self) -> None:
        self.connection.is_migrating = True
        transaction = self.begin(WRITING)
        sql = transaction.sql
        try:
            sql.lock_name("migrations")
        except psycopg.errors.LockNotAvailable:
            raise StoreError(Message("store.upgrade_blocked", store=self._store)) from None
        migrate(sql, self._format(transaction), TYPES)
        sql.run(
            "INSERT INTO whenabouts_settings VALUES ('format', ?) "
            "ON CONFLICT (name) DO UPDATE SET value = excluded.value",
            [str(current_format())],
        )
        self.command("COMMIT")
        self.connection.is_migrating = False

    def _format(self, transaction: Transaction) -> int:
        sql = transaction.sql
        columns = sql.column(
            "SELECT attname FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid "
            "WHERE relname = 'whenabouts_settings' AND relnamespace = ?::bigint::oid",
            [self._schema_id],
        )
        if not columns:
            return 0
        if "name" in columns and "value" in columns:
            for value in sql.column("SELECT value FROM whenabouts_settings WHERE name = 'format'"):
                if str(value).isdecimal():
                    refuse_if_newer(int(value), self._store)
                    return int(value)
        problem = "whenabouts_settings"
        raise StoreError(Message("store.name_taken", store=self._store, problem=problem))


def _connect(options: dict[str, Any], store: str) -> Connection:
    try:
        connection = Connection.connect(autocommit=True, **options)
        connection.options = options
        return connection
    except (psycopg.Error, UnicodeError) as error:
        problem = problem_of(error)
    # Raised out here to have no context: psycopg's error holds the password.
    raise StoreError(Message("store.unreachable", store=store, problem=problem))


@contextmanager
def faults_explained(store: str) -> Iterator[None]:
    """Turns psycopg's errors into a cause and a fix."""
    try:
        yield
    except psycopg.Error as error:
        # The full error may quote a row, and a row holds a seed.
        raise StoreError(_fault_message(error, store)) from None


def problem_of(error: Exception) -> str:
    primary = error.diag.message_primary if isinstance(error, psycopg.Error) else None
    return " ".join((primary or str(error)).partition("\n")[0].split())


def _fault_message(error: psycopg.Error, store: str) -> Message:
    if isinstance(error, NoAnswerError):
        return Message("store.no_answer", store=store)
    state = error.sqlstate or ""
    is_cut_off = isinstance(error, psycopg.OperationalError) and (
        not state or state.startswith(("08", "57P"))
    )
    key = _BY_STATE.get(state, "store.disconnected" if is_cut_off else "store.refused")
    if key in _WITH_PROBLEM:
        return Message(key, store=store, problem=problem_of(error))
    return Message(key, store=store)
