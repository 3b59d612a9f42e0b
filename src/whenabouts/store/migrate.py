"""Bringing a store up to date. The caller's transaction makes it all or nothing."""

import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from whenabouts.messages import Message
from whenabouts.progress import counted_of
from whenabouts.store import schema
from whenabouts.store.base import Transaction
from whenabouts.store.rows import folded
from whenabouts.store.sql import Sql
from whenabouts.store.tables.history import FAILED

_BATCH = 5_000


class _Name(NamedTuple):
    id: int
    folded_name: str | None


def migrate(sql: Sql, found: int, types: Mapping[str, str]) -> None:
    """`found` is the store's format, or 0 for an empty database."""
    for number, script in enumerate(schema.MIGRATIONS[found:], found + 1):
        for statement in script.format_map(types).split(";"):
            sql.run(statement)
        if number == 2 and found:
            total = sql.value("SELECT count(*) FROM whenabouts_jobs")
            for _ in counted_of(_fill_format_2(sql), total, Message("progress.migrating")):
                pass
    if not found:
        Transaction(sql).add_secret(os.urandom(32))


def _fill_format_2(sql: Sql) -> Iterator[int]:
    """Fill the new columns of the jobs, a batch at a time. Yields each job's id."""
    query = "SELECT id, name FROM whenabouts_jobs WHERE id > ? ORDER BY id LIMIT ?"
    last_outcome = (
        "SELECT outcome FROM whenabouts_history WHERE job = whenabouts_jobs.name "
        "AND outcome <> 'skipped' ORDER BY at DESC, id DESC LIMIT 1"
    )
    after = 0
    while rows := sql.rows(query, [after, _BATCH]):
        names = [_Name(job_id, folded(str(name))) for job_id, name in rows]
        sql.update("whenabouts_jobs", ["folded_name"], [name for name in names if name.folded_name])
        sql.run(
            "UPDATE whenabouts_jobs SET failed_slots = 1 WHERE id > ? AND id <= ? "
            f"AND EXISTS (SELECT 1 FROM ({last_outcome}) AS newest WHERE {FAILED})",
            [after, names[-1].id],
        )
        after = names[-1].id
        yield from (name.id for name in names)
