"""The absences table."""

import json
from typing import NamedTuple

from whenabouts.rules.absences import AbsenceSpan
from whenabouts.store.sql import Sql


class _Row(NamedTuple):
    id: int
    first_day: int
    last_day: int
    kind: str
    note: str
    jobs: str


class AbsencesVersion(NamedTuple):
    """Changes with every change, since rows are only added or removed and ids only rise."""

    absences: int
    newest_id: int


class AbsenceTable:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def version(self) -> AbsencesVersion:
        (row,) = self._sql.rows("SELECT count(*), coalesce(max(id), 0) FROM whenabouts_absences")
        return AbsencesVersion._make(row)

    def all(self) -> list[AbsenceSpan]:
        query = f"SELECT {', '.join(_Row._fields)} FROM whenabouts_absences ORDER BY first_day, id"
        return [
            AbsenceSpan(r.id, r.first_day, r.last_day, r.kind, r.note, tuple(json.loads(r.jobs)))
            for r in map(_Row._make, self._sql.rows(query))
        ]

    def add(self, span: AbsenceSpan) -> AbsenceSpan:
        self._sql.lock_declarations()
        row = _Row(span.id, span.first, span.last, span.kind, span.note, json.dumps(span.jobs))
        self._sql.insert("whenabouts_absences", [c for c in _Row._fields if c != "id"], [row])
        return span._replace(id=self.version().newest_id)

    def remove(self, absence_id: int) -> None:
        self._sql.run("DELETE FROM whenabouts_absences WHERE id = ?", [absence_id])
