"""The processes table. Rows outlast their processes, to tell later why a slot was late."""

import json
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from whenabouts.messages import message_data, message_from
from whenabouts.rules.presence import Process
from whenabouts.store.rows import Lease
from whenabouts.store.sql import OnePlan, Sql

_PLAIN = ("id", "host", "pid", "started_at", "seen_at", "expires_at", "format")
"""The columns that hold a field of `Process` as it is."""
_COLUMNS = (*_PLAIN, "ended", "abilities")


class ProcessTable:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def add(self, process: Process) -> None:
        self._sql.run(
            f"INSERT INTO whenabouts_processes ({', '.join(_COLUMNS)}, ticks) "
            f"VALUES ({'?, ' * len(_PLAIN)}0, ?, 0)",
            [*attrgetter(*_PLAIN)(process), _abilities(process)],
        )

    def lock_lease(self, process_id: str, length: int) -> Lease | None:
        query = "SELECT ticks, expires_at, ended FROM whenabouts_processes WHERE id = ?"
        lease = self._sql.lock_lease(query, process_id, length)
        if lease is None and self._sql.lock:
            # A first tick whose answer was lost may still be committing the row.
            self._sql.lock_name(process_id)
            lease = self._sql.lock_lease(query, process_id, length)
        return lease

    def renew(self, process: Process, ticks: int) -> None:
        self._sql.send(
            OnePlan(
                "UPDATE whenabouts_processes "
                "SET started_at = ?, seen_at = ?, expires_at = ?, ticks = ? WHERE id = ?"
            ),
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

    def count_ended(self) -> int:
        return int(self._sql.value("SELECT count(*) FROM whenabouts_processes WHERE ended = 1"))

    def not_ended(self) -> list[Process]:
        return self._select("ended = 0")

    def live(self) -> list[Process]:
        return self._select("ended = 0 AND expires_at >= ?", [self._sql.now()])

    def with_ids(self, ids: Sequence[str]) -> list[Process]:
        return self._select(f"id {self._sql.in_list}", [self._sql.listed(ids)])

    def all(self) -> list[Process]:
        return self._select("1 = 1")

    def forget(self, seen_before: int) -> None:
        query = "DELETE FROM whenabouts_processes WHERE ended = 1 AND seen_at < ?"
        self._sql.run(query, [seen_before])

    def _select(self, condition: str, parameters: Sequence[Any] = ()) -> list[Process]:
        query = f"SELECT {', '.join(_COLUMNS)} FROM whenabouts_processes WHERE {condition}"
        rows = self._sql.rows(OnePlan(f"{query} ORDER BY started_at"), parameters)
        return [_process(dict(zip(_COLUMNS, row, strict=True))) for row in rows]


def _abilities(process: Process) -> str:
    unable = {need: message_data(message) for need, message in process.unable.items()}
    return json.dumps(
        {
            "queues": process.queues,
            "tags": process.tags,
            "unable": unable,
            "only_job": process.only_job,
            "since": process.able_since,
            "troubles": [message_data(trouble) for trouble in process.troubles],
        }
    )


def _process(row: dict[str, Any]) -> Process:
    abilities = json.loads(row["abilities"])
    unable = {need: message_from(data) for need, data in abilities["unable"].items()}
    return Process(
        **{column: row[column] for column in _PLAIN},
        ended=bool(row["ended"]),
        queues=abilities["queues"],
        tags=tuple(abilities.get("tags", ())),
        unable=unable,
        only_job=abilities.get("only_job"),
        able_since=abilities["since"],
        troubles=tuple(message_from(data) for data in abilities.get("troubles", ())),
    )
