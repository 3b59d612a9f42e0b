"""The few things in which the databases differ."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any


class Sql(ABC):
    """Statements are written once, with `?` for each parameter."""

    in_list: str
    """Follows a column; tests it against the one parameter that `listed` makes."""
    matches: str
    """Follows a column; tests it against the one parameter that `pattern` makes."""
    lock = ""
    """Follows a query; holds its rows until the transaction ends."""
    skip_locked = ""
    """The same, passing over rows that another transaction holds."""

    @abstractmethod
    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]: ...

    @abstractmethod
    def run(self, sql: str, parameters: Sequence[Any] = ()) -> int:
        """The number of rows changed."""

    @abstractmethod
    def insert(self, table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        """Serial ids follow the order of `rows`."""

    @abstractmethod
    def update_jobs(self, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        """Each row is the new values and then the id. Each job's revision rises by one."""

    @abstractmethod
    def listed(self, values: Sequence[Any]) -> Any: ...

    @abstractmethod
    def pattern(self, choices: Sequence[str]) -> str:
        """Finds, anywhere in a text, one character of each choice in turn."""

    @abstractmethod
    def now(self) -> int:
        """The clock that leases go by, which all processes share."""

    @abstractmethod
    def lock_name(self, name: str) -> None:
        """Wait for other transactions that locked this name, and hold it until this one ends."""

    def lock_declarations(self) -> None:
        """Wait for other declarations, since a job that does not exist has no row to lock."""
        self.lock_name("declarations")

    def lock_leased(self, query: str, parameters: Sequence[Any], lease: int) -> list[Any]:
        """Lock the query's rows. From then on, `now` is no earlier than the moment of locking.

        A server ends the transaction, and frees its locks, if it then hears nothing for `lease`.
        """
        return self.rows(f"{query} {self.lock}", parameters)
