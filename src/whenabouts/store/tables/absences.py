"""The absences table."""

import json

from whenabouts.rules.absences import AbsenceSpan
from whenabouts.store.sql import Sql

_FIELDS = ("first_day", "last_day", "kind", "note", "jobs")


class AbsenceTable:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def version(self) -> tuple[int, int]:
        """Changes with every change, since rows are only added or removed and ids only rise."""
        query = "SELECT count(*), coalesce(max(id), 0) FROM whenabouts_absences"
        count, newest = self._sql.rows(query)[0]
        return count, newest

    def all(self) -> list[AbsenceSpan]:
        query = f"SELECT id, {', '.join(_FIELDS)} FROM whenabouts_absences ORDER BY first_day, id"
        return [
            AbsenceSpan._make((*row[:5], tuple(json.loads(row[5]))))
            for row in self._sql.rows(query)
        ]

    def add(self, absence: AbsenceSpan) -> AbsenceSpan:
        self._sql.lock_declarations()
        self._sql.insert(
            "whenabouts_absences", _FIELDS, [(*absence[1:5], json.dumps(absence.jobs))]
        )
        return absence._replace(id=self.version()[1])

    def remove(self, absence_id: int) -> None:
        self._sql.run("DELETE FROM whenabouts_absences WHERE id = ?", [absence_id])
