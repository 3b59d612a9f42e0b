"""One transaction, with the statements for each table."""

from whenabouts.store.absences import AbsenceTable
from whenabouts.store.history import HistoryTable
from whenabouts.store.jobs import JobTable
from whenabouts.store.processes import ProcessTable
from whenabouts.store.sql import Sql


class Transaction:
    def __init__(self, sql: Sql) -> None:
        self.sql = sql
        self.jobs = JobTable(sql)
        self.history = HistoryTable(sql)
        self.processes = ProcessTable(sql)
        self.absences = AbsenceTable(sql)

    def secret(self) -> bytes:
        """Made with the store; jobs without a seed derive theirs from it."""
        ((value,),) = self.sql.rows("SELECT value FROM whenabouts_settings WHERE name = 'secret'")
        return bytes.fromhex(value)

    def add_secret(self, secret: bytes) -> None:
        self.sql.run("INSERT INTO whenabouts_settings VALUES ('secret', ?)", [secret.hex()])
