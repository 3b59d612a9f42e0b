"""The absences table."""

import json
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from whenabouts.rules.absences import AbsenceSpan
from whenabouts.store.sql import OnePlan, Sql

_COLUMNS = "first_day, last_day, kind, note, jobs, tags"
_VERSION = OnePlan("SELECT count(*), coalesce(max(id), 0) FROM whenabouts_absences")


class AbsencesVersion(NamedTuple):
    """Changes with every change, since rows are only added or removed and ids only rise."""

    absences: int
    newest_id: int


class AbsenceTable:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql
        self._asked_version: Callable[[], list[Any]] | None = None

    def ask_for_version(self) -> None:
        """Spares the next call of `version` a round trip."""
        self._asked_version = self._sql.rows_later(_VERSION)

    def version(self) -> AbsencesVersion:
        asked, self._asked_version = self._asked_version, None
        (row,) = asked() if asked else self._sql.rows(_VERSION)
        return AbsencesVersion._make(row)

    def all(self) -> list[AbsenceSpan]:
        query = f"SELECT id, {_COLUMNS} FROM whenabouts_absences ORDER BY first_day, id"
        spans: Iterable[Any] = map(AbsenceSpan._make, self._sql.rows(query))
        return [
            span._replace(
                jobs=tuple(json.loads(span.jobs)), tags=tuple(json.loads(span.tags or "[]"))
            )
            for span in spans
        ]

    def add(self, span: AbsenceSpan) -> AbsenceSpan:
        self._asked_version = None
        self._sql.lock_name("absences")
        self._sql.run(
            f"INSERT INTO whenabouts_absences ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?)",
            [
                span.first,
                span.last,
                span.kind,
                span.note,
                json.dumps(span.jobs),
                json.dumps(span.tags),
            ],
        )
        return span._replace(id=self.version().newest_id)

    def remove(self, absence_id: int) -> None:
        self._asked_version = None
        self._sql.run("DELETE FROM whenabouts_absences WHERE id = ?", [absence_id])
