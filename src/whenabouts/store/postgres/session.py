"""One connection to a PostgreSQL store: opening it, migrating, and explaining its errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus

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
from whenabouts.store.postgres.dialect import CLOCK, TYPES, PostgresSql
from whenabouts.store.postgres.location import channel_of
from whenabouts.store.postgres.pipeline import Pipeline
from whenabouts.store.schema import current_format, refuse_if_newer

TIMEOUT = 10.0
"""Seconds to wait for a lock."""
MIN_VERSION = 12
"""The first with the settings `plan_cache_mode` and `tcp_user_timeout`."""
MIN_LIBPQ = 14
"""The first client library with pipeline mode."""
WRITING = "ISOLATION LEVEL READ COMMITTED"
READING = "ISOLATION LEVEL REPEATABLE READ, READ ONLY"

# Every statement has an index made for it. A queue fills and empties faster than its statistics
# follow, so the planner is left no other choice. The dialect changes `plan_cache_mode` as it goes.
_PLANNING = {
    "enable_seqscan": "off",
    "enable_bitmapscan": "off",
    "enable_hashjoin": "off",
    "enable_mergejoin": "off",
    "jit": "off",
    "plan_cache_mode": "force_generic_plan",
}
_LONGEST_SILENCE = "10min"
"""Far more than `add_many` needs between two batches. A tick sets a shorter one."""
_SETTINGS = {**_PLANNING, "idle_in_transaction_session_timeout": _LONGEST_SILENCE}
# A commit that a crash can undo would run its slot twice. Stricter settings are kept.
_DURABLY = (
    "CASE current_setting('synchronous_commit') "
    "WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END"
)
_SET_UP = (
    f"SELECT {CLOCK}, {_DURABLY}, set_config('lock_timeout', $1, true), "
    + ", ".join(f"set_config('{name}', '{value}', true)" for name, value in _SETTINGS.items())
).encode()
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
        if (found := psycopg.pq.version() // 10_000) < MIN_LIBPQ:
            raise StoreError(Message("store.old_libpq", store=store, found=found, needed=MIN_LIBPQ))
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
        # Behind a pooler, the next transaction may get a connection that lacks the statement.
        self._pipeline = Pipeline(self.connection, may_prepare=not self.is_pooled)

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
        """Outside a transaction."""
        self._cursor.execute(sql.encode(), prepare=False)

    def begin(self, mode: str, has_tables: bool = True) -> Transaction:
        """Settings last for the transaction only, so none leaks through a connection pooler."""
        pipeline = self._pipeline
        pipeline.start()
        pipeline.send(f"BEGIN {mode}".encode())
        set_up = pipeline.send(_SET_UP, [str(int(TIMEOUT * 1000))])
        backend = pipeline.send(IDENTIFY_BACKEND.encode()) if self.is_pooled else None
        sql = PostgresSql(pipeline, self._schema_id)
        transaction = Transaction(sql)
        if has_tables:
            transaction.absences.ask_for_version()  # Nearly every transaction starts with it.
        sql.clock_reading = set_up.fetchall()[0][0]
        if backend:
            self.connection.backend = Backend._make(backend.fetchall()[0])
        return transaction

    def commit(self, wake: bool = False) -> None:
        """Raises the error of any statement that failed, even one that the caller swallowed."""
        if wake:
            self._pipeline.send(f"NOTIFY {self.channel}".encode())
        self._pipeline.send(b"COMMIT")
        self._pipeline.wait()
        self._pipeline.finish()

    def roll_back(self) -> None:
        """Does nothing after a commit."""
        pgconn = self.connection.pgconn
        if not self.connection.closed and pgconn.pipeline_status:
            self._pipeline.finish()
        if pgconn.transaction_status in (TransactionStatus.INTRANS, TransactionStatus.INERROR):
            self.command("ROLLBACK")

    def find_store(self) -> int:
        """The format of the store in the first schema of the search path; 0 if there is none."""
        encoding = self.connection.info.parameter_status("server_encoding")
        if encoding not in ("UTF8", "SQL_ASCII"):
            raise StoreError(Message("store.encoding", store=self._store, encoding=encoding))
        self.command("SELECT oid FROM pg_namespace WHERE nspname = current_schema()")
        if (schema := self._cursor.fetchone()) is None:
            raise StoreError(Message("store.no_schema", store=self._store))
        (self._schema_id,) = schema
        transaction = self.begin(READING, has_tables=False)
        found = self._format(transaction)
        self.commit()
        return found

    def upgrade(self) -> None:
        self.connection.is_migrating = True
        transaction = self.begin(WRITING, has_tables=False)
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
        self.commit()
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
        # If psycopg prepared a statement too, it would drop the pipeline's at the next rollback.
        connection = Connection.connect(autocommit=True, prepare_threshold=None, **options)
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
