"""The processes table. Rows outlast their processes, to tell later why a slot was late."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from whenabouts.messages import message_data, message_from
from whenabouts.rules.presence import Process
from whenabouts.store.rows import Lease
from whenabouts.store.sql import Sql


class _Row(NamedTuple):
    id: str
    host: str
    pid: int
    started_at: int
    seen_at: int
    expires_at: int
    ended: int
    format: int
    abilities: str
    ticks: int


class ProcessTable:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def add(self, process: Process) -> None:
        row = _Row(
            id=process.id,
            host=process.host,
            pid=process.pid,
            started_at=process.started_at,
            seen_at=process.seen_at,
            expires_at=process.expires_at,
            ended=0,
            format=process.format,
            abilities=_abilities(process),
            ticks=0,
        )
        columns, marks = ", ".join(_Row._fields), ", ".join("?" * len(row))
        self._sql.run(f"INSERT INTO whenabouts_processes ({columns}) VALUES ({marks})", row)

    def lock_lease(self, process_id: str, length: int) -> Lease | None:
        query = "SELECT ticks, expires_at, ended FROM whenabouts_processes WHERE id = ?"
        lease = self._sql.lock_lease(query, process_id, length)
        if lease is None and self._sql.lock:
            # A first tick whose answer was lost may still be committing the row.
            self._sql.lock_name(process_id)
            lease = self._sql.lock_lease(query, process_id, length)
        return lease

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
        query = f"SELECT {', '.join(_Row._fields)} FROM whenabouts_processes WHERE {condition}"
        rows = self._sql.rows(f"{query} ORDER BY started_at", parameters)
        return [_process(_Row._make(row)) for row in rows]


def _abilities(process: Process) -> str:
    unable = {need: message_data(message) for need, message in process.unable.items()}
    return json.dumps({"queues": process.queues, "unable": unable, "since": process.able_since})


def _process(row: _Row) -> Process:
    abilities = json.loads(row.abilities)
    unable = {need: message_from(data) for need, data in abilities["unable"].items()}
    return Process(
        id=row.id,
        host=row.host,
        pid=row.pid,
        started_at=row.started_at,
        seen_at=row.seen_at,
        expires_at=row.expires_at,
        ended=bool(row.ended),
        format=row.format,
        queues=abilities["queues"],
        unable=unable,
        able_since=abilities["since"],
    )
