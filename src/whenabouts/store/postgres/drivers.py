"""Sending a statement on an application's connection, whichever library it comes from."""

import itertools
import re
import sys
from collections.abc import Awaitable, Callable, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import psycopg
from psycopg.pq import TransactionStatus
from psycopg.rows import tuple_row

from whenabouts.errors import ScheduleError, StoreError
from whenabouts.messages import Message
from whenabouts.store.postgres.batches import Array

_SQLALCHEMY_DRIVERS = ("psycopg", "psycopg2", "asyncpg")
_SQLALCHEMY_ASYNC = "sqlalchemy.ext.asyncio"
_TABLE = re.compile(r"(?<![\w'])whenabouts_\w+")


class Statement(NamedTuple):
    sql: str
    """With `?` for each parameter, and tables without their schema."""
    parameters: Sequence[Any] = ()
    schema: str = ""
    """Quoted where it needs to be."""
    confirms: str = ""
    """The identity of the store that the connection leads to, if this gives a row."""
    needs: str = ""
    """Send this only inside a transaction, on a connection confirmed to have this identity."""


class Result(NamedTuple):
    rows: list[Any]
    rowcount: int

    def fetchall(self) -> list[Any]:
        return self.rows


_NOT_SENT = Result([], 0)
_IDENTITY = "whenabouts_store"
_notes: WeakKeyDictionary[object, dict[str, str]] = WeakKeyDictionary()
"""For each psycopg connection, what SQLAlchemy's have as `info`."""

Send = Callable[[Statement], Result]
AsyncSend = Callable[[Statement], Awaitable[Result]]


def sender(connection: object) -> Send:
    if isinstance(connection, psycopg.Connection):
        return partial(_on_psycopg, connection)
    if _is_one_of(connection, "sqlalchemy", "Connection"):
        return partial(_on_sqlalchemy, connection)
    if _is_one_of(connection, "sqlalchemy.orm", "Session", "scoped_session"):
        return partial(_on_session, connection)
    raise _unsupported("using.not_a_connection", connection)


def checked_async(connection: Any) -> object:
    """Refuses the wrong kind. A scoped session gives the session of the task that asks."""
    if _is_one_of(connection, _SQLALCHEMY_ASYNC, "async_scoped_session"):
        connection = connection()
    async_sender(connection)
    return connection


def async_sender(connection: Any) -> AsyncSend:
    if isinstance(connection, psycopg.AsyncConnection):
        return partial(_on_async_psycopg, connection)
    if _is_one_of(connection, _SQLALCHEMY_ASYNC, "AsyncConnection"):
        return partial(connection.run_sync, _on_sqlalchemy)
    if _is_one_of(connection, _SQLALCHEMY_ASYNC, "AsyncSession"):
        return partial(connection.run_sync, _on_session)
    raise _unsupported("using.not_an_async_connection", connection)


def sqlstate(error: BaseException) -> str | None:
    error = getattr(error, "orig", error)  # SQLAlchemy wraps the driver's error.
    return getattr(error, "sqlstate", None) or getattr(error, "pgcode", None)


def _is_one_of(value: object, module: str, *classes: str) -> bool:
    """Imports nothing: if the module is not loaded, the value cannot be from it."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, c) for c in classes))


def _unsupported(key: str, connection: object) -> ScheduleError:
    kind = type(connection)
    return ScheduleError(Message(key, given=f"{kind.__module__}.{kind.__qualname__}"))


# Nothing is prepared: a prepared statement would stay on the application's connection.


def _on_psycopg(connection: psycopg.Connection[Any], statement: Statement) -> Result:
    _refuse_pipeline(connection)
    notes = _notes.setdefault(connection, {})
    if not _may_send(statement, notes, _commits_at_once(connection)):
        return _NOT_SENT
    cursor = psycopg.RawCursor(connection, row_factory=tuple_row)
    cursor.execute(_text(statement.sql, statement.schema), statement.parameters, prepare=False)
    rows = [] if cursor.rownumber is None else cursor.fetchall()
    return _noted(statement, notes, Result(rows, cursor.rowcount))


async def _on_async_psycopg(
    connection: psycopg.AsyncConnection[Any], statement: Statement
) -> Result:
    _refuse_pipeline(connection)
    cursor = psycopg.AsyncRawCursor(connection, row_factory=tuple_row)
    text = _text(statement.sql, statement.schema)
    await cursor.execute(text, statement.parameters, prepare=False)
    return Result([] if cursor.rownumber is None else await cursor.fetchall(), cursor.rowcount)


def _may_send(statement: Statement, notes: dict[str, str], commits_at_once: bool) -> bool:
    return not statement.needs or (notes.get(_IDENTITY) == statement.needs and not commits_at_once)


def _noted(statement: Statement, notes: dict[str, str], result: Result) -> Result:
    if statement.confirms and result.rows:
        notes[_IDENTITY] = statement.confirms
    return result


def _commits_at_once(connection: psycopg.BaseConnection[Any]) -> bool:
    return connection.autocommit and connection.pgconn.transaction_status == TransactionStatus.IDLE


def _refuse_pipeline(connection: psycopg.BaseConnection[Any]) -> None:
    if connection.pgconn.pipeline_status:
        raise ScheduleError(Message("using.pipeline"))


def _on_session(session: Any, statement: Statement) -> Result:
    return _on_sqlalchemy(session.connection(), statement)


def _on_sqlalchemy(connection: Any, statement: Statement) -> Result:
    """Not on the driver's own connection: SQLAlchemy has to see that a transaction is open."""
    dialect = connection.dialect
    if dialect.name != "postgresql" or dialect.driver not in _SQLALCHEMY_DRIVERS:
        raise StoreError(Message("using.other_driver", given=f"{dialect.name}+{dialect.driver}"))
    autocommit = statement.needs and connection.connection.autocommit
    if not _may_send(statement, connection.info, bool(autocommit)):
        return _NOT_SENT
    parameters = tuple(statement.parameters)
    is_asyncpg = dialect.driver == "asyncpg"
    if is_asyncpg:
        parameters = tuple(map(_for_asyncpg, parameters))
    text = _text(statement.sql, statement.schema, bool(parameters) and not is_asyncpg)
    options = {"no_parameters": not parameters, "stream_results": False, "yield_per": None}
    result = connection.exec_driver_sql(text, parameters, options)
    rowcount = result.rowcount
    rows = list(map(tuple, result)) if result.returns_rows else []
    return _noted(statement, connection.info, Result(rows, rowcount))


def _for_asyncpg(value: Any) -> Any:
    """It sends values in binary, so it takes no array that is written as text."""
    if not isinstance(value, Array):
        return value
    return [v.replace("\0", "\ufffd") if isinstance(v, str) else v for v in value.items]


@lru_cache(maxsize=256)
def _text(sql: str, schema: str, percent_style: bool = False) -> str:
    """Names each table with its schema, since the application's `search_path` is its own."""
    if percent_style:
        sql, schema = sql.replace("%", "%%").replace("?", "%s"), schema.replace("%", "%%")
    else:
        numbers = itertools.count(1)
        sql = re.sub(r"\?", lambda _: f"${next(numbers)}", sql)
    return _TABLE.sub(lambda table: f"{schema}.{table[0]}", sql) if schema else sql
