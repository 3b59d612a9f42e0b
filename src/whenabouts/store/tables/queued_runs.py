"""The waiting runs that do not fit in their job's row."""

from collections.abc import Sequence
from itertools import chain, starmap

from whenabouts.store.rows import QueuedRunRow
from whenabouts.store.sql import Sql

_COLUMNS = QueuedRunRow.__struct_fields__
_SELECT = f"SELECT {', '.join(_COLUMNS)} FROM whenabouts_queued_runs WHERE generation = ?"
# SQLite joins 500 queries at most.
_LANES_A_STATEMENT = 400


class QueuedRunTable:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def add(self, rows: Sequence[QueuedRunRow]) -> None:
        self._sql.insert("whenabouts_queued_runs", [c for c in _COLUMNS if c != "id"], rows)

    def delete(self, ids: Sequence[int]) -> None:
        query = f"DELETE FROM whenabouts_queued_runs WHERE id {self._sql.in_list}"
        self._sql.run(query, [self._sql.listed(ids)])

    def first(self, lanes: Sequence[tuple[str, int]], limit: int) -> list[QueuedRunRow]:
        """For each generation and lane, its first `limit` runs, in order."""
        in_order = f"{_SELECT} AND lane = ? ORDER BY ready_at, slot, id LIMIT {limit}"
        one = f"SELECT * FROM ({in_order}) AS one"
        rows: list[QueuedRunRow] = []
        for start in range(0, len(lanes), _LANES_A_STATEMENT):
            some = lanes[start : start + _LANES_A_STATEMENT]
            query = " UNION ALL ".join([one] * len(some))
            rows += starmap(QueuedRunRow, self._sql.rows(query, list(chain(*some))))
        return sorted(rows, key=lambda row: (row.ready_at, row.slot, row.id))
