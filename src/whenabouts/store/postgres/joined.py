"""The PostgreSQL store, as seen from inside an application's own transaction."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from whenabouts.errors import ScheduleError, StoreError
from whenabouts.messages import Message
from whenabouts.store.base import Store, Transaction
from whenabouts.store.postgres.dialect import CLOCK, PostgresSql
from whenabouts.store.postgres.drivers import Send, Statement, sqlstate
from whenabouts.store.postgres.location import IDENTITY, Location
from whenabouts.store.rows import JobRow, folded
from whenabouts.store.schema import integer_columns

if TYPE_CHECKING:
    from whenabouts.store.postgres.store import PostgresStore

SAVEPOINT = Statement("SAVEPOINT whenabouts")
RELEASE = Statement("RELEASE SAVEPOINT whenabouts")
UNDO = (Statement("ROLLBACK TO SAVEPOINT whenabouts"), RELEASE)

_NO_TRANSACTION = "25P01"
_JOB_COLUMNS = [column for column in JobRow.__struct_fields__ if column != "id"]
# The server holds a notification back until the commit, and drops it with a rollback.
_ENTER = (
    f"SELECT {CLOCK}, CASE WHEN ?::text <> '' THEN pg_notify(?::text, '')::text END "
    f"WHERE {IDENTITY} = ?::text"
)


@lru_cache(maxsize=64)
def _insert_if_new(columns: tuple[str, ...], tags: int, wake: bool) -> str:
    integers = integer_columns("whenabouts_jobs")
    values = ", ".join("?::bigint" if column in integers else "?::text" for column in columns)
    notifying = ", pg_notify(?::text, '')::text" if wake else ""
    sql = (
        f"INSERT INTO whenabouts_jobs ({', '.join(columns)}) SELECT {values} "
        "WHERE NOT EXISTS (SELECT FROM whenabouts_jobs WHERE parent = ?::text) "
        f"ON CONFLICT (name) DO NOTHING RETURNING name{notifying}"
    )
    if not tags:
        return sql
    return (
        f"WITH added AS ({sql}) INSERT INTO whenabouts_tags (tag, job) "
        f"SELECT unnest(ARRAY[{', '.join(['?::text'] * tags)}]), name FROM added"
    )


class _JoinedSql(PostgresSql):
    def __init__(self, send: Send, location: Location, now: int = 0) -> None:
        self._send = send
        self._schema = location.schema
        self._schema_id = location.schema_id
        self.clock_reading = now

    def _send_statement(self, sql: str, values: Sequence[Any]) -> Any:
        return self._send(Statement(sql, values, self._schema))


class JoinedStore(Store):
    """Each request is a savepoint, so that a refused one leaves nothing for a commit to keep.

    The driver's errors pass unchanged, and leave the transaction failed as any statement's would.
    """

    def __init__(self, store: "PostgresStore", send: Send) -> None:
        self.label = store.label
        self._store = store
        self._send = send

    def read(self) -> AbstractContextManager[Transaction]:
        return self._savepoint(wake=False)

    def write(self, wake: bool = False) -> AbstractContextManager[Transaction]:
        return self._savepoint(wake)

    def listen(self, on_wake: Callable[[], None]) -> Callable[[], None]:
        return self._store.listen(on_wake)

    def close(self) -> None:
        """The connection is the application's."""

    def unchecked(self) -> Transaction:
        """For work that sends no statement: the connection may be to another database."""
        return Transaction(_JoinedSql(self._send, self._store.location(False)))

    def insert_if_new(self, row: JobRow, tags: Sequence[str], wake: bool) -> bool:
        """One statement, so it needs no savepoint. False if it wrote nothing.

        That is so if a job has or follows the name, or the connection has yet to be checked.
        """
        location, integers = self._store.location(False), integer_columns("whenabouts_jobs")
        row.folded_name = folded(row.name)
        values = {
            column: int(value) if column in integers else str(value).replace("\0", "\ufffd")
            for column in _JOB_COLUMNS
            if (value := getattr(row, column)) is not None
        }
        parameters: list[Any] = [*values.values(), row.name]
        if wake:
            parameters.append(location.channel)
        sql = _insert_if_new(tuple(values), len(tags), wake)
        statement = Statement(sql, [*parameters, *tags], location.schema, needs=location.identity)
        return self._send(statement).rowcount > 0

    @contextmanager
    def _savepoint(self, wake: bool) -> Iterator[Transaction]:
        try:
            self._send(SAVEPOINT)
        except Exception as error:
            if sqlstate(error) == _NO_TRANSACTION:
                raise ScheduleError(Message("using.no_transaction")) from None
            raise
        try:
            yield Transaction(self._enter(wake))
        except BaseException as error:
            if sqlstate(error) is None:
                # If the connection is lost, so is the transaction, and the first error says why.
                with suppress(Exception):
                    for statement in UNDO:
                        self._send(statement)
            raise
        self._send(RELEASE)

    def _enter(self, wake: bool) -> _JoinedSql:
        # What is remembered of the store goes out of date when its server restarts.
        for refresh in (False, True):
            location = self._store.location(refresh)
            channel = location.channel if wake else ""
            parameters = [channel, channel, location.schema, location.identity]
            for now, _ in self._send(
                Statement(_ENTER, parameters, confirms=location.identity)
            ).rows:
                return _JoinedSql(self._send, location, now)
        raise StoreError(Message("using.other_database", store=self.label))
