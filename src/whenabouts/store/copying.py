"""Copying one store into another. It goes by the schema, so a new table needs no code here."""

from collections import namedtuple
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

from whenabouts.errors import StoreError
from whenabouts.messages import Message
from whenabouts.progress import counted_of
from whenabouts.store.base import Store
from whenabouts.store.schema import TABLES
from whenabouts.store.sql import Sql

# Small, because one record may hold 64 KiB of output and as much again of result.
_BATCH = 500
_SETTINGS = "whenabouts_settings"


class Copied(NamedTuple):
    store: str
    jobs: int
    records: int


class _Batch(NamedTuple):
    table: str
    columns: list[str]
    rows: list[Any]


def copy_store(source: Store, target: Store) -> Copied:
    """Reads one snapshot, and writes it in one transaction."""
    counts: dict[str, int] = {}
    with closing(_read_all(source, counts)) as batches:
        # Read before the target is opened, so that a source that cannot be read makes no target.
        first = next(batches)
        with target.write() as transaction:
            _require_empty(transaction.sql, target.label)
            # A store without its secret refuses every use, until a copy brings one.
            transaction.sql.run(f"DELETE FROM {_SETTINGS} WHERE name = 'secret'")
        with target.write() as transaction:
            sql = transaction.sql
            _require_empty(sql, target.label)
            rows = _write_all(sql, [first], batches)
            for _ in counted_of(rows, sum(counts.values()), Message("progress.copying")):
                pass
    return Copied(target.label, counts["whenabouts_jobs"], counts["whenabouts_history"])


def _read_all(source: Store, counts: dict[str, int]) -> Generator[_Batch, None, None]:
    """Fills in `counts` before the first batch.

    The transaction is inside the generator, so that each store's errors name that store.
    """
    with source.read() as transaction:
        sql = transaction.sql
        transaction.secret()  # Refuses a source that is itself an unfinished copy.
        counts.update({table: sql.value(f"SELECT count(*) FROM {table}") for table in TABLES})
        for table in TABLES:
            columns = sql.columns_of(table)
            row_type: Any = namedtuple("row_type", columns)  # type: ignore[misc]
            for values in sql.batches(table, columns, _BATCH):
                rows: list[Any] = list(map(row_type._make, values))
                if table == _SETTINGS:
                    # Only PostgreSQL keeps its format there, and the target has its own.
                    rows = [row for row in rows if row.name != "format"]
                yield _Batch(table, columns, rows)


def _write_all(sql: Sql, *parts: Iterable[_Batch]) -> Iterator[object]:
    """Yields each row once it is written."""
    for batches in parts:
        for table, columns, rows in batches:
            sql.insert(table, columns, rows)
            yield from rows
    for table in TABLES:
        if "id" in sql.columns_of(table):
            sql.continue_ids(table)


def _require_empty(sql: Sql, label: str) -> None:
    sql.lock_table("whenabouts_jobs")
    sql.lock_name("absences")
    for table in TABLES:
        own_rows = "WHERE name NOT IN ('secret', 'format')" if table == _SETTINGS else ""
        if sql.rows(f"SELECT 1 FROM {table} {own_rows} LIMIT 1"):
            raise StoreError(Message("store.not_empty", store=label))
