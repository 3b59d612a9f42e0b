"""Bringing a store up to date. The caller's transaction makes it all or nothing."""

import os
import time
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from whenabouts import log
from whenabouts.messages import Message
from whenabouts.progress import REPORTER, counted_of
from whenabouts.store import schema
from whenabouts.store.base import Transaction
from whenabouts.store.rows import folded
from whenabouts.store.sql import Sql
from whenabouts.store.tables.history import FAILED

_BATCH = 5_000
_SECONDS_BETWEEN_LOG_LINES = 5.0

# BETWEEN, unlike `=`, leaves PostgreSQL no index but the job's own for this order. A record whose
# key is still in the state is an attempt of a run that has not ended.
_LAST_RUN_FAILED = f"""EXISTS (
    SELECT 1 FROM (
        SELECT outcome, at FROM whenabouts_history
        WHERE job BETWEEN whenabouts_jobs.name AND whenabouts_jobs.name AND outcome <> 'skipped'
            AND whenabouts_jobs.state NOT LIKE '%"' || key || '"%'
        ORDER BY job DESC, at DESC, id DESC LIMIT 1
    ) AS newest WHERE {FAILED} AND at >= whenabouts_jobs.created_at
)"""


class _Name(NamedTuple):
    id: int
    folded_name: str | None


def migrate(sql: Sql, found: int, types: Mapping[str, str]) -> None:
    """`found` is the store's format, or 0 for an empty database."""
    if 0 < found < schema.current_format():
        log.info(Message("store.upgrading", found=found, known=schema.current_format()))
    for number, script in enumerate(schema.MIGRATIONS[found:], found + 1):
        for statement in script.format_map(types).split(";"):
            sql.run(statement)
        if number == 2 and found:
            _run_with_progress(
                _fill_format_2(sql), sql.value("SELECT count(*) FROM whenabouts_jobs")
            )
    if not found:
        Transaction(sql).add_secret(os.urandom(32))


def _run_with_progress(jobs: Iterator[int], total: int) -> None:
    """Without a progress line, as in an application or a JSON log, progress is logged."""
    step, logged_at = Message("progress.migrating"), time.monotonic()
    is_logged = REPORTER.get() is None
    for done, _ in enumerate(counted_of(jobs, total, step), 1):
        if is_logged and time.monotonic() - logged_at >= _SECONDS_BETWEEN_LOG_LINES:
            log.info(Message("progress.line", step=step, done=done, total=total))
            logged_at = time.monotonic()


def _fill_format_2(sql: Sql) -> Iterator[int]:
    """Fill the new columns of the jobs, a batch at a time. Yields each job's id."""
    query = "SELECT id, name FROM whenabouts_jobs WHERE id > ? ORDER BY id LIMIT ?"
    after = 0
    while rows := sql.rows(query, [after, _BATCH]):
        names = [_Name(job_id, folded(str(name))) for job_id, name in rows]
        sql.update("whenabouts_jobs", ["folded_name"], [name for name in names if name.folded_name])
        sql.run(
            "UPDATE whenabouts_jobs SET failed_slots = 1 "
            f"WHERE id > ? AND id <= ? AND {_LAST_RUN_FAILED}",
            [after, names[-1].id],
        )
        after = names[-1].id
        yield from (name.id for name in names)
