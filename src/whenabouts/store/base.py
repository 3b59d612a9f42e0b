"""What the rest of the package asks of a store."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

from whenabouts.errors import StoreError
from whenabouts.messages import Message
from whenabouts.store.rows import PURGE
from whenabouts.store.sql import Sql
from whenabouts.store.tables.absences import AbsenceTable
from whenabouts.store.tables.alerts import AlertTable
from whenabouts.store.tables.chains import ChainTable
from whenabouts.store.tables.groups import GroupTable
from whenabouts.store.tables.history import HistoryTable
from whenabouts.store.tables.jobs import JobTable
from whenabouts.store.tables.live_output import LiveOutputTable
from whenabouts.store.tables.processes import ProcessTable
from whenabouts.store.tables.queued_runs import QueuedRunTable
from whenabouts.store.tables.tags import TagTable


class DeadlockError(StoreError):
    """The store rolled back one of its own transactions, which may be run again."""


class _Setting(NamedTuple):
    name: str
    value: str


class Transaction:
    """One transaction, with the statements for each table."""

    def __init__(self, sql: Sql) -> None:
        self.sql = sql
        self.jobs = JobTable(sql)
        self.queued_runs = QueuedRunTable(sql)
        self.chains = ChainTable(sql)
        self.history = HistoryTable(sql)
        self.live_output = LiveOutputTable(sql)
        self.processes = ProcessTable(sql)
        self.tags = TagTable(sql)
        self.absences = AbsenceTable(sql)
        self.alerts = AlertTable(sql)
        self.groups = GroupTable(sql)

    def secret(self) -> bytes:
        """Made with the store; jobs without a seed derive theirs from it."""
        value = self.sql.value("SELECT value FROM whenabouts_settings WHERE name = 'secret'")
        if value is None:
            raise StoreError(Message("store.unfinished_copy"))
        return bytes.fromhex(value)

    def add_secret(self, secret: bytes) -> None:
        self.sql.run("INSERT INTO whenabouts_settings VALUES ('secret', ?)", [secret.hex()])

    def retention(self, job: str) -> int | None:
        """The `keep_history` that a removed job had, if not the default."""
        query = "SELECT value FROM whenabouts_settings WHERE name = ?"
        value = self.sql.value(query, [f"keep:{job}"])
        return None if value is None else int(value)

    def set_retentions(self, lengths: Mapping[str, int | None]) -> None:
        sql, names = self.sql, [f"keep:{job}" for job in lengths]
        sql.run(f"DELETE FROM whenabouts_settings WHERE name {sql.in_list}", [sql.listed(names)])
        rows = [
            _Setting(f"keep:{job}", str(length))
            for job, length in lengths.items()
            if length is not None
        ]
        sql.insert("whenabouts_settings", _Setting._fields, rows)

    def finish_purges(self, deleted_jobs: Sequence[str]) -> None:
        """Erase the history of those of these jobs that were removed with `purge`."""
        sql = self.sql
        names = sql.column(
            f"SELECT name FROM whenabouts_settings WHERE name {sql.in_list} AND value = '{PURGE}'",
            [sql.listed([f"keep:{job}" for job in deleted_jobs])],
        )
        if jobs := [name.removeprefix("keep:") for name in names]:
            self.history.erase(jobs)
            self.set_retentions(dict.fromkeys(jobs))


class Store(ABC):
    """Opens on first use. Safe across threads and forks. Every fault is a `StoreError`."""

    label: str
    """Where the store is, without a password."""

    def exists(self) -> bool:
        """False if using the store would create it."""
        return True

    @abstractmethod
    def read(self) -> AbstractContextManager[Transaction]:
        """Takes no locks, and never waits for a writer."""

    @abstractmethod
    def write(self, wake: bool = False) -> AbstractContextManager[Transaction]:
        """Commits on leaving. With `wake`, the running schedulers then look for work."""

    @abstractmethod
    def listen(self, on_wake: Callable[[], None]) -> Callable[[], None]:
        """Call `on_wake` after each waking write, until the returned function is called.

        A call may be missed, so listeners also poll.
        """

    @abstractmethod
    def close(self) -> None:
        """Drop the connections. A later use opens new ones."""
