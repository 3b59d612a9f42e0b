"""Sending a transaction's statements without waiting for the answer to each.

The server then writes one batch of jobs while Python works out the next. This uses libpq's
pipeline mode directly, since psycopg's own cannot send a sync without waiting for it. Until a sync
comes, the server does not count the session as idle, so a stalled process would keep its locks.
"""

import itertools
from collections import OrderedDict, deque
from collections.abc import Sequence
from typing import Any

import psycopg
from psycopg.abc import PQGen
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGresult
from psycopg.waiting import Wait

from whenabouts.store.postgres.connection import Connection

_MAX_PREPARED = 200
_MAX_BUFFERED = 4096
"""Bytes to gather before sending. With many more, libpq would send them itself, with no sync."""


class Reply:
    """The answer to one statement. Reading it waits for all that were sent."""

    result: PGresult

    def __init__(self, pipeline: "Pipeline") -> None:
        self._pipeline = pipeline

    def fetchall(self) -> list[Any]:
        self._pipeline.wait()
        return self._pipeline.rows_of(self.result)

    @property
    def rowcount(self) -> int:
        self._pipeline.wait()
        return self.result.command_tuples or 0

    @property
    def column_names(self) -> list[str]:
        self._pipeline.wait()
        return [(self.result.fname(n) or b"").decode() for n in range(self.result.nfields)]


class Pipeline:
    """Once a statement has failed, every wait raises its error, until `finish`."""

    def __init__(self, connection: Connection, may_prepare: bool) -> None:
        self._connection = connection
        self._transformer = Transformer(connection)
        self._may_prepare = may_prepare
        self._numbers = itertools.count(1)
        self._prepared: OrderedDict[tuple[bytes, tuple[int, ...]], bytes] = OrderedDict()
        self._unconfirmed: list[tuple[bytes, tuple[int, ...]]] = []
        """Statements that were sent to be prepared, which an error may yet prevent."""
        self._awaited: deque[Reply] = deque()
        self._awaited_syncs = 0
        self._buffered = 0
        self._error: psycopg.Error | None = None

    def start(self) -> None:
        self._connection.pgconn.enter_pipeline_mode()

    def finish(self) -> None:
        """Take the answers that are still due, and leave the connection free for psycopg."""
        self._exchange(wait=True)
        self._error = None
        self._connection.pgconn.exit_pipeline_mode()

    def send(self, sql: bytes, values: Sequence[Any] = (), prepare: bool = True) -> Reply:
        """A large statement leaves at once. A small one goes with the next that is waited for."""
        pgconn, transformer, reply = self._connection.pgconn, self._transformer, Reply(self)
        parameters = transformer.dump_sequence(values, [PyFormat.AUTO] * len(values))
        types, formats = transformer.types or (), transformer.formats
        try:
            if prepare and self._may_prepare:
                pgconn.send_query_prepared(self._name_of(sql, types), parameters, formats)
            else:
                pgconn.send_query_params(sql, parameters, types, formats)
            self._awaited.append(reply)
            self._buffered += len(sql) + sum(map(len, filter(None, parameters)))
        except BaseException:
            self._connection.close()  # Answers could no longer be matched with their statements.
            raise
        if self._buffered > _MAX_BUFFERED:
            self._exchange(wait=False)
        return reply

    def wait(self) -> None:
        self._exchange(wait=True)
        if self._error:
            raise self._error

    def rows_of(self, result: PGresult) -> list[Any]:
        self._transformer.set_pgresult(result)
        return self._transformer.load_rows(0, result.ntuples, tuple)

    def _name_of(self, sql: bytes, types: tuple[int, ...]) -> bytes:
        """Prepares the statement if it is new, in place of the one that was used longest ago."""
        pgconn, key = self._connection.pgconn, (sql, types)
        if key in self._prepared:
            self._prepared.move_to_end(key)
            return self._prepared[key]
        if len(self._prepared) >= _MAX_PREPARED:
            _, oldest = self._prepared.popitem(last=False)
            pgconn.send_query_params(b"DEALLOCATE " + oldest, None)
            self._awaited.append(Reply(self))
        name = self._prepared[key] = b"whenabouts_%d" % next(self._numbers)
        self._unconfirmed.append(key)
        pgconn.send_prepare(name, sql, types)
        self._awaited.append(Reply(self))
        return name

    def _exchange(self, wait: bool) -> None:
        if not (self._buffered or (wait and self._awaited_syncs)):
            return
        try:
            self._connection.wait(self._communicate(wait))
        except BaseException as error:
            self._connection.close()
            # A server that ends the session says why first.
            if self._error and isinstance(error, psycopg.Error):
                raise self._error from None
            raise

    def _communicate(self, wait: bool) -> PQGen[None]:
        pgconn = self._connection.pgconn
        if self._buffered:
            try:
                pgconn.pipeline_sync()
            except psycopg.OperationalError:
                # Whatever went wrong, psycopg says "connection not in pipeline mode".
                raise psycopg.OperationalError(pgconn.get_error_message()) from None
            self._buffered = 0
            self._awaited_syncs += 1
        while pgconn.flush():
            if (yield Wait.RW):
                pgconn.consume_input()  # Or both sides could wait for the other to read.
        while wait and self._awaited_syncs:
            if pgconn.is_busy():
                if (yield Wait.R):
                    pgconn.consume_input()
            elif result := pgconn.get_result():
                self._take(result)
            elif self._connection.closed:
                raise psycopg.OperationalError("the connection is lost")
        if wait:
            self._unconfirmed.clear()

    def _take(self, result: PGresult) -> None:
        if result.status == ExecStatus.PIPELINE_SYNC:
            self._awaited_syncs -= 1
            return
        if result.status == ExecStatus.FATAL_ERROR:
            self._error = self._error or psycopg.errors.error_from_result(result)
            while self._unconfirmed:
                self._prepared.pop(self._unconfirmed.pop(), None)
        if self._awaited:
            self._awaited.popleft().result = result
