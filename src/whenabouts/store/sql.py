"""The few things in which the databases differ."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from whenabouts.store.rows import Lease


class OnePlan(str):
    """A statement that can be run in only one way, however large its tables have grown.

    PostgreSQL keeps its plan. Any other statement is planned each time, since a plan that was made
    for a small table may read the whole of a large one.
    """


class Sql(ABC):
    """Statements are written once, with `?` for each parameter."""

    in_list: str
    """Follows a column; tests it against the one parameter that `listed` makes."""
    given_texts: str
    """A table named `given`, whose column `value` holds the texts of one `listed` parameter."""
    in_query = "IN ({})"
    """Follows a column; tests it against the query that fills the braces, which is run first."""
    lock = ""
    """Follows a query; holds its rows until the transaction ends."""
    skip_locked = ""
    """The same, passing over rows that another transaction holds."""
    write_ahead: int | None = None
    """If the database can write while Python goes on, how many jobs are worth sending it."""

    @abstractmethod
    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]: ...

    @abstractmethod
    def run(self, sql: str, parameters: Sequence[Any] = ()) -> int:
        """The number of rows changed."""

    @abstractmethod
    def insert(self, table: str, columns: Sequence[str], rows: Sequence[Any]) -> None:
        """Each row has a field for each column. Serial ids follow the order of `rows`."""

    @abstractmethod
    def update(
        self, table: str, columns: Sequence[str], rows: Sequence[Any], also: str = ""
    ) -> None:
        """Each row has an `id`, and a field for each column. `also` is one more assignment."""

    @abstractmethod
    def columns_of(self, table: str) -> list[str]: ...

    @abstractmethod
    def batches(self, table: str, columns: Sequence[str], size: int) -> Iterator[list[Any]]:
        """All the table's rows, with only `size` of them in memory at a time."""

    @abstractmethod
    def continue_ids(self, table: str) -> None:
        """After rows were inserted with their ids: have the next serial id follow the highest."""

    @abstractmethod
    def listed(self, values: Sequence[Any]) -> Any: ...

    @abstractmethod
    def now(self) -> int:
        """The clock that leases go by, which all processes share."""

    @abstractmethod
    def lock_name(self, name: str) -> None:
        """Wait for other transactions that locked this name, and hold it until this one ends."""

    @abstractmethod
    def try_lock_names(self, names: Sequence[str]) -> list[str]:
        """`lock_name` for those that no other transaction holds, which it returns."""

    def send(self, sql: str, parameters: Sequence[Any] = ()) -> None:
        """`run`, but it need not wait. Its error may come from a later statement, or the commit.

        The same holds for `insert` and `update`.
        """
        self.run(sql, parameters)

    def rows_later(self, sql: str, parameters: Sequence[Any] = ()) -> Callable[[], list[Any]]:
        """Ask now, and read the answer later, by when it may have come with another's."""
        rows = self.rows(sql, parameters)
        return lambda: rows

    def column(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        """The results of a query that selects one column."""
        return [value for (value,) in self.rows(sql, parameters)]

    def value(self, sql: str, parameters: Sequence[Any] = ()) -> Any:
        """The first of them, or None."""
        return next(iter(self.column(sql, parameters)), None)

    def share_names(self, names: Sequence[str]) -> None:  # noqa: B027
        """`lock_name` for each, except that other transactions may share them too."""

    def lock_table(self, table: str) -> None:  # noqa: B027
        """Wait for the table's writers, and keep out new ones until this transaction ends."""

    def insert_new(self, table: str, columns: Sequence[str], rows: Sequence[Any]) -> set[str]:
        """`insert`, except for the names that another transaction added first, which it returns.

        It waits for a transaction that is adding one of the names.
        """
        self.insert(table, columns, rows)
        return set()

    def lock_lease(self, query: str, process_id: str, length: int) -> Lease | None:
        """Lock the query's row. From then on, `now` is no earlier than the moment of locking.

        A server ends the transaction, and frees its locks, if it then hears nothing for `length`.
        """
        rows = self.rows(f"{query} {self.lock}", [process_id])
        return next(map(Lease._make, rows), None)
