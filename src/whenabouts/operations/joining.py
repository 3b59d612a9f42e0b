"""The context for requests that are made inside an application's own transaction."""

from typing import TYPE_CHECKING

from whenabouts.context import SchedulerContext
from whenabouts.errors import StoreError
from whenabouts.messages import Message
from whenabouts.persistence.unit_of_work import Event
from whenabouts.store.sqlite.store import MemoryStore, SqliteStore

if TYPE_CHECKING:
    from whenabouts.store.postgres.drivers import Send


def refuse_sqlite(scheduler: SchedulerContext) -> None:
    store = scheduler.handle.store
    if isinstance(store, SqliteStore | MemoryStore):
        raise StoreError(Message("using.sqlite", store=store.label))


class JoinedContext(SchedulerContext):
    """It never learns whether the transaction commits, so it does nothing that assumes so."""

    def __init__(self, scheduler: SchedulerContext, send: "Send") -> None:
        from whenabouts.store.postgres.joined import JoinedStore
        from whenabouts.store.postgres.store import PostgresStore

        handle = scheduler.handle
        assert isinstance(handle.store, PostgresStore)
        if not handle.secret:
            # This makes or migrates the store, perhaps later than the application's snapshot.
            with scheduler.reading():
                pass
        vars(self).update(vars(scheduler))
        self.own_handle = handle
        self.store = JoinedStore(handle.store, send)
        self.handle = handle.through(self.store)

    def report(self, events: list[Event]) -> None:
        """Their alerts are in the store, where a running scheduler finds them after the commit."""

    def forget_functions(self, job: str) -> None:
        """After a rollback, the job would need them again."""
