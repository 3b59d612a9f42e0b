"""The tables, as numbered migrations. A released migration is never edited."""

import re
from collections.abc import Mapping

from whenabouts.errors import StoreError
from whenabouts.messages import Message

_FIRST = """
CREATE TABLE whenabouts_settings (name {text} PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE whenabouts_jobs (
    id {serial},
    revision {int} NOT NULL,
    status TEXT NOT NULL,
    reason TEXT,
    wake_at {int},
    activity {int} NOT NULL,
    state TEXT NOT NULL,
    name {text} NOT NULL UNIQUE,
    format {int} NOT NULL,
    queue {text} NOT NULL,
    need TEXT NOT NULL,
    source TEXT,
    schedule TEXT NOT NULL,
    policy TEXT NOT NULL,
    action TEXT NOT NULL,
    seed TEXT,
    generation TEXT NOT NULL,
    created_at {int} NOT NULL
);
CREATE INDEX whenabouts_jobs_waking ON whenabouts_jobs (queue, wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX whenabouts_jobs_active ON whenabouts_jobs (activity) WHERE activity > 0;
CREATE INDEX whenabouts_jobs_source ON whenabouts_jobs (source) WHERE source IS NOT NULL;

CREATE TABLE whenabouts_history (
    id {serial},
    job {text} NOT NULL,
    at {int} NOT NULL,
    slot {int} NOT NULL,
    last_slot {int},
    timezone TEXT NOT NULL,
    kind TEXT,
    attempt {int} NOT NULL,
    key TEXT NOT NULL,
    outcome TEXT NOT NULL,
    reason TEXT,
    message TEXT,
    started_at {int},
    finished_at {int},
    manual {int} NOT NULL,
    output TEXT
);
CREATE INDEX whenabouts_history_job ON whenabouts_history (job, at);
CREATE INDEX whenabouts_history_at ON whenabouts_history (at);
CREATE INDEX whenabouts_history_failed ON whenabouts_history (at)
    WHERE outcome IN ('failed', 'timed_out', 'interrupted');

CREATE TABLE whenabouts_processes (
    id {text} PRIMARY KEY,
    host TEXT NOT NULL,
    pid {int} NOT NULL,
    started_at {int} NOT NULL,
    seen_at {int} NOT NULL,
    expires_at {int} NOT NULL,
    ended {int} NOT NULL,
    format {int} NOT NULL,
    abilities TEXT NOT NULL,
    ticks {int} NOT NULL
);

CREATE TABLE whenabouts_absences (
    id {serial},
    first_day {int} NOT NULL,
    last_day {int} NOT NULL,
    kind TEXT NOT NULL,
    note TEXT NOT NULL,
    jobs TEXT NOT NULL
)
"""

MIGRATIONS = [_FIRST]
INTEGER_COLUMNS = frozenset(re.findall(r"(\w+) \{(?:int|serial)\}", "".join(MIGRATIONS)))


def current_format() -> int:
    return len(MIGRATIONS)


def statements_after(found: int, types: Mapping[str, str], store: str) -> list[str]:
    """What brings a store of format `found` up to date; 0 is an empty one."""
    if found > current_format():
        raise StoreError(Message("store.newer", store=store, found=found, known=current_format()))
    return [sql for script in MIGRATIONS[found:] for sql in script.format_map(types).split(";")]
