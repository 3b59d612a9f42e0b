"""The processes table. Rows outlast their processes, to tell later why a slot was late."""

import json
from collections.abc import Sequence
from typing import Any

from whenabouts.messages import message_data, message_from
from whenabouts.rules.presence import Process
from whenabouts.store.rows import Lease
from whenabouts.store.sql import Sql

_COLUMNS = "id, host, pid, started_at, seen_at, expires_at, ended, format, abilities"


class ProcessTable:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def add(self, process: Process) -> None:
        self._sql.run(
            f"INSERT INTO whenabouts_processes ({_COLUMNS}, ticks) "
            "VALUES (?, ?, ?, ?, ?, ?, 0, ?, ?, 0)",
            [*process[:6], process.format, _abilities(process)],
        )

    def lock_lease(self, process_id: str, length: int) -> Lease | None:
        query = "SELECT ticks, expires_at, ended FROM whenabouts_processes WHERE id = ?"
        rows = self._sql.lock_leased(query, [process_id], length)
        if not rows and self._sql.lock:
            # A first tick whose answer was lost may still be committing the row.
            self._sql.lock_name(process_id)
            rows = self._sql.lock_leased(query, [process_id], length)
        for ticks, expires_at, ended in rows:
            return Lease(ticks, expires_at, bool(ended))
        return None

    def renew(self, process: Process, ticks: int) -> None:
        self._sql.run(
            "UPDATE whenabouts_processes "
            "SET started_at = ?, seen_at = ?, expires_at = ?, ticks = ? WHERE id = ?",
            [process.started_at, process.seen_at, process.expires_at, ticks, process.id],
        )

    def save_abilities(self, process: Process) -> None:
        query = "UPDATE whenabouts_processes SET abilities = ? WHERE id = ?"
        self._sql.run(query, [_abilities(process), process.id])

    def end(self, process_id: str) -> None:
        self._sql.run("UPDATE whenabouts_processes SET ended = 1 WHERE id = ?", [process_id])

    def end_expired(self, now: int) -> None:
        self._sql.run(
            "UPDATE whenabouts_processes SET ended = 1 WHERE id IN (SELECT id FROM "
            f"whenabouts_processes WHERE ended = 0 AND expires_at < ? {self._sql.skip_locked})",
            [now],
        )

    def not_ended(self) -> list[Process]:
        return self._select("ended = 0")

    def live(self) -> list[Process]:
        return self._select("ended = 0 AND expires_at >= ?", [self._sql.now()])

    def all(self) -> list[Process]:
        return self._select("1 = 1")

    def forget(self, seen_before: int) -> None:
        query = "DELETE FROM whenabouts_processes WHERE ended = 1 AND seen_at < ?"
        self._sql.run(query, [seen_before])

    def _select(self, condition: str, parameters: Sequence[Any] = ()) -> list[Process]:
        query = f"SELECT {_COLUMNS} FROM whenabouts_processes WHERE {condition} ORDER BY started_at"
        return [_process(*row) for row in self._sql.rows(query, parameters)]


def _abilities(process: Process) -> str:
    unable = {need: message_data(message) for need, message in process.unable.items()}
    return json.dumps({"queues": process.queues, "unable": unable, "since": process.able_since})


def _process(*row: Any) -> Process:
    abilities = json.loads(row[8])
    unable = {need: message_from(data) for need, data in abilities["unable"].items()}
    return Process._make(
        (*row[:6], bool(row[6]), row[7], abilities["queues"], unable, abilities["since"])
    )
