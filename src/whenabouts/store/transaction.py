"""One transaction, with the statements for each table."""

from whenabouts.store.sql import Sql
from whenabouts.store.tables.absences import AbsenceTable
from whenabouts.store.tables.history import HistoryTable
from whenabouts.store.tables.jobs import JobTable
from whenabouts.store.tables.processes import ProcessTable


class Transaction:
    def __init__(self, sql: Sql) -> None:
        self.sql = sql
        self.jobs = JobTable(sql)
        self.history = HistoryTable(sql)
        self.processes = ProcessTable(sql)
        self.absences = AbsenceTable(sql)

    def secret(self) -> bytes:
        """Made with the store; jobs without a seed derive theirs from it."""
        value = self.sql.value("SELECT value FROM whenabouts_settings WHERE name = 'secret'")
        return bytes.fromhex(value)

    def add_secret(self, secret: bytes) -> None:
        self.sql.run("INSERT INTO whenabouts_settings VALUES ('secret', ?)", [secret.hex()])

    def retention(self, job: str) -> int | None:
        """The `keep_history` that a removed job had, if not the default."""
        query = "SELECT value FROM whenabouts_settings WHERE name = ?"
        value = self.sql.value(query, [f"keep:{job}"])
        return None if value is None else int(value)

    def set_retention(self, job: str, length: int | None) -> None:
        name = f"keep:{job}"
        self.sql.run("DELETE FROM whenabouts_settings WHERE name = ?", [name])
        if length is not None:
            self.sql.run("INSERT INTO whenabouts_settings VALUES (?, ?)", [name, str(length)])
