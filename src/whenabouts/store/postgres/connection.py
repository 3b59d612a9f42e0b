"""A connection on which every wait has a deadline.

A long statement and a dead connection are equally silent, so no fixed timeout suits both. After a
short silence, a second connection asks the server whether it is still at work on the statement.
"""

import time
from contextlib import closing
from enum import Enum, auto
from typing import Any, NamedTuple, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.conninfo import make_conninfo
from psycopg.pq import PGconn, Ping

ASK_AFTER = 2.0
"""Seconds of silence before the server is asked about the statement."""
LAST_WAIT = 1.0
"""For an answer that was on its way while the server was asked."""
LONGEST_UNCONFIRMED = 60.0
LONGEST_STATEMENT = 600.0

_Result = TypeVar("_Result")
_STARTED = "(extract(epoch FROM backend_start) * 1000000)::bigint"
_BY_BACKEND = f"FROM pg_stat_activity WHERE pid = %s AND {_STARTED} = %s"
IDENTIFY_BACKEND = f"SELECT pid, {_STARTED} FROM pg_stat_get_activity(pg_backend_pid())"


class Backend(NamedTuple):
    """A connection's process on the server. The id alone may be another's on another server."""

    pid: int
    started_at: int


class NoAnswerError(psycopg.OperationalError):
    pass


class _Activity(Enum):
    WORKING = auto()
    UNKNOWN = auto()
    NOT_WORKING = auto()


class Connection(psycopg.Connection[Any]):
    options: dict[str, Any]
    backend: Backend | None = None
    """Until it is known, the server is not asked, and a short silence ends the wait."""
    is_migrating = False
    """A migration's statements take as long as the store is large, so they have no limit."""

    def wait(self, gen: PQGen[_Result], *args: Any, **kwargs: Any) -> _Result:
        """psycopg passes each exchange with the server through here."""
        try:
            return super().wait(self._with_deadline(gen), *args, **kwargs)
        except NoAnswerError:
            self.close()
            raise

    def end_transaction_of(self, backend: Backend, lost_at: float) -> None:
        """Free the locks of a connection of ours that the server still takes to be open."""
        # A pooler that went unnoticed may have given the backend to another client since.
        self.execute(
            f"SELECT pg_terminate_backend(pid) {_BY_BACKEND} AND wait_event_type = 'Client' "
            "AND xact_start < now() - make_interval(secs => %s)",
            [*backend, time.monotonic() - lost_at],
        )

    def _with_deadline(self, exchange: PQGen[_Result]) -> PQGen[_Result]:
        """psycopg resumes this when the socket is ready, and else ten times a second."""
        heard_at = confirmed_at = asked_at = time.monotonic()
        is_last_wait = False
        try:
            awaited = next(exchange)
            while True:
                ready = yield awaited
                now = time.monotonic()
                if ready:
                    heard_at = confirmed_at = asked_at = now
                    is_last_wait = False
                elif is_last_wait:
                    if now - asked_at > LAST_WAIT:
                        raise NoAnswerError
                elif now - asked_at > ASK_AFTER:
                    activity = self._activity()
                    asked_at = time.monotonic()
                    if activity is _Activity.WORKING:
                        confirmed_at = asked_at
                    is_overdue = (
                        now - heard_at > LONGEST_STATEMENT
                        or now - confirmed_at > LONGEST_UNCONFIRMED
                    )
                    is_last_wait = activity is _Activity.NOT_WORKING or (
                        is_overdue and not self.is_migrating
                    )
                awaited = exchange.send(ready)
        except StopIteration as end:
            result: _Result = end.value
            return result

    def _activity(self) -> _Activity:
        if self.backend is None:
            return _Activity.NOT_WORKING
        same_server = {
            **self.options,
            "host": self.info.host,
            "hostaddr": self.info.hostaddr,
            "port": self.info.port,
            "target_session_attrs": "any",
        }
        try:
            with closing(Connection.connect(autocommit=True, **same_server)) as probe:
                query = f"SELECT state, wait_event_type, wait_event {_BY_BACKEND}"
                row = probe.execute(query, self.backend).fetchone()
        except (NoAnswerError, psycopg.errors.ConnectionTimeout):
            return _Activity.NOT_WORKING
        except psycopg.Error:
            # A server that is up may refuse the probe, as when it has no connection to spare.
            is_up = PGconn.ping(make_conninfo(**same_server).encode()) == Ping.OK
            return _Activity.UNKNOWN if is_up else _Activity.NOT_WORKING
        if row is None:
            return _Activity.NOT_WORKING
        state, wait_type, wait_event = row
        if wait_type == "Client":
            return _Activity.NOT_WORKING
        # A commit waits for ever for a synchronous standby that is down.
        is_working = state == "active" and wait_event != "SyncRep"
        return _Activity.WORKING if is_working else _Activity.UNKNOWN
