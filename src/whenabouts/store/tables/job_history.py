"""What a job's page asks of the history table."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from whenabouts.rules.statuses import MISSES
from whenabouts.store.rows import HistoryRow
from whenabouts.store.sql import Sql
from whenabouts.store.tables.history import FAILED, WITHOUT_OUTPUT, Cursor, history_row

_WHOLE = ", ".join(HistoryRow.__struct_fields__)
_BEFORE = "at <= ? AND (at < ? OR id < ?)"
_AFTER = "at >= ? AND (at > ? OR id > ?)"
_STARTED = "started_at IS NOT NULL"
_FILTERS = {
    None: "1 = 1",
    "failed": FAILED,
    "missed": "reason IN ({})".format(", ".join(f"'{reason}'" for reason in MISSES)),
}


class Placed(NamedTuple):
    place: Cursor
    row: HistoryRow


class JobHistory:
    """Each list is newest first."""

    def __init__(self, sql: Sql, job: str) -> None:
        self._sql, self._job = sql, job

    def before(self, place: Cursor, only: str | None, limit: int) -> list[Placed]:
        return self._newest(_WHOLE, f"{_FILTERS[only]} AND {_BEFORE}", [place.at, *place], limit)

    def nth_after(self, place: Cursor, only: str | None, number: int) -> Cursor | None:
        rows = self._sql.rows(
            f"SELECT at, id FROM whenabouts_history WHERE job = ? AND {_FILTERS[only]} "
            f"AND {_AFTER} ORDER BY at, id LIMIT 1 OFFSET ?",
            [self._job, place.at, *place, number - 1],
        )
        return Cursor(*rows[0]) if rows else None

    def one(self, place: Cursor) -> list[Placed]:
        return self._newest(_WHOLE, "at = ? AND id = ?", list(place), 1)

    def attempts(self, limit: int) -> list[Placed]:
        """Without their output."""
        return self._newest(WITHOUT_OUTPUT, _STARTED, [], limit)

    def attempt_before(self, place: Cursor) -> HistoryRow | None:
        found = self._newest(WITHOUT_OUTPUT, f"{_STARTED} AND {_BEFORE}", [place.at, *place], 1)
        return found[0].row if found else None

    def succeeded(self, keys: Sequence[str], since: int) -> set[str]:
        """Which of these keys have a success."""
        query = (
            "SELECT key FROM whenabouts_history WHERE job = ? AND at >= ? "
            f"AND outcome = 'succeeded' AND key {self._sql.in_list}"
        )
        return set(self._sql.column(query, [self._job, since, self._sql.listed(keys)]))

    def _newest(self, columns: str, condition: str, values: list[Any], limit: int) -> list[Placed]:
        rows = self._sql.rows(
            f"SELECT at, id, {columns} FROM whenabouts_history WHERE job = ? AND {condition} "
            "ORDER BY at DESC, id DESC LIMIT ?",
            [self._job, *values, limit],
        )
        return [Placed(Cursor(at, number), history_row(*rest)) for at, number, *rest in rows]
