"""What the rest of the package asks of a store."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager

from whenabouts.store.transaction import Transaction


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
