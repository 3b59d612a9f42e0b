"""The tables, as numbered migrations. A released migration is never edited."""

import re
from functools import cache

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

# A process of format 1 names the renamed column whenever it reads or adds a job. One that is still
# connected therefore fails, where it would otherwise overwrite what it cannot read.
# The index of failures is made again with OR: for IN, SQLite builds a table at each insert.
_SECOND = """
ALTER TABLE whenabouts_jobs RENAME COLUMN format TO min_format;
ALTER TABLE whenabouts_jobs ADD COLUMN folded_name {text};
ALTER TABLE whenabouts_jobs ADD COLUMN skips_at {int};
ALTER TABLE whenabouts_jobs ADD COLUMN wait_list {text};
ALTER TABLE whenabouts_jobs ADD COLUMN failed_slots {int};
ALTER TABLE whenabouts_jobs ADD COLUMN group_name {text};
ALTER TABLE whenabouts_jobs ADD COLUMN parent {text};
ALTER TABLE whenabouts_jobs ADD COLUMN parent_seen {int};
ALTER TABLE whenabouts_jobs ADD COLUMN has_children {int};
DROP INDEX whenabouts_jobs_waking;
CREATE INDEX whenabouts_jobs_waking ON whenabouts_jobs (queue, wake_at)
    WHERE wake_at IS NOT NULL AND wait_list IS NULL;
CREATE INDEX whenabouts_jobs_waiting ON whenabouts_jobs (wait_list, queue, wake_at)
    WHERE wait_list IS NOT NULL;
CREATE INDEX whenabouts_jobs_skipping ON whenabouts_jobs (queue, skips_at)
    WHERE skips_at IS NOT NULL;
CREATE INDEX whenabouts_jobs_failing ON whenabouts_jobs (name, status, reason, failed_slots)
    WHERE failed_slots IS NOT NULL;
CREATE INDEX whenabouts_jobs_parent ON whenabouts_jobs (parent, parent_seen)
    WHERE parent IS NOT NULL;
CREATE TABLE whenabouts_parent_events (
    id {serial},
    parent {text} NOT NULL,
    number {int} NOT NULL,
    event TEXT NOT NULL
);
CREATE INDEX whenabouts_parent_events_next ON whenabouts_parent_events (parent, number);
CREATE TABLE whenabouts_queued_runs (
    id {serial},
    generation {text} NOT NULL,
    lane {int} NOT NULL,
    ready_at {int} NOT NULL,
    slot {int} NOT NULL,
    run TEXT NOT NULL
);
CREATE INDEX whenabouts_queued_runs_next
    ON whenabouts_queued_runs (generation, lane, ready_at, slot, id);
CREATE TABLE whenabouts_tags (tag {text} NOT NULL, job {text} NOT NULL, PRIMARY KEY (tag, job));
CREATE INDEX whenabouts_tags_job ON whenabouts_tags (job);
ALTER TABLE whenabouts_absences ADD COLUMN tags TEXT;
CREATE INDEX whenabouts_jobs_group_due ON whenabouts_jobs (group_name, queue, wake_at, id)
    WHERE group_name IS NOT NULL AND wake_at IS NOT NULL;
CREATE INDEX whenabouts_jobs_group_waiting ON whenabouts_jobs (group_name, wait_list)
    WHERE group_name IS NOT NULL AND wait_list IS NOT NULL;
CREATE TABLE whenabouts_group_starts (
    id {serial},
    name {text} NOT NULL,
    job {text} NOT NULL,
    key TEXT NOT NULL,
    at {int} NOT NULL,
    claim TEXT
);
CREATE INDEX whenabouts_group_starts_recent ON whenabouts_group_starts (name, at);
CREATE INDEX whenabouts_group_starts_at ON whenabouts_group_starts (at);
CREATE INDEX whenabouts_group_starts_running ON whenabouts_group_starts (name, claim)
    WHERE claim IS NOT NULL;
CREATE TABLE whenabouts_group_wakes (id {serial}, name {text} NOT NULL, at {int} NOT NULL);
CREATE INDEX whenabouts_group_wakes_name ON whenabouts_group_wakes (name);
CREATE INDEX whenabouts_group_wakes_due ON whenabouts_group_wakes (at);
ALTER TABLE whenabouts_history ADD COLUMN group_wait {int};
CREATE TABLE whenabouts_live_output (
    id {serial},
    attempt {text} NOT NULL,
    job {text} NOT NULL,
    output TEXT NOT NULL
);
CREATE INDEX whenabouts_live_output_attempt ON whenabouts_live_output (attempt);
CREATE TABLE whenabouts_alerts (
    id {serial},
    key {text} NOT NULL,
    queue {text} NOT NULL,
    owner {text} NOT NULL,
    owned_until {int} NOT NULL,
    alert TEXT NOT NULL
);
CREATE INDEX whenabouts_alerts_key ON whenabouts_alerts (key);
CREATE INDEX whenabouts_alerts_unowned ON whenabouts_alerts (owned_until, id);
ALTER TABLE whenabouts_history ADD COLUMN result TEXT;
ALTER TABLE whenabouts_history ADD COLUMN upstream TEXT;
ALTER TABLE whenabouts_history ADD COLUMN process TEXT;
DROP INDEX whenabouts_history_failed;
CREATE INDEX whenabouts_history_failed ON whenabouts_history (at)
    WHERE outcome = 'failed' OR outcome = 'timed_out' OR outcome = 'interrupted'
"""

MIGRATIONS = [_FIRST, _SECOND]

TABLES: list[str] = re.findall(r"CREATE TABLE (\w+)", "".join(MIGRATIONS))


@cache
def integer_columns(table: str) -> frozenset[str]:
    """By table, since one name, such as `id`, may be a number in one and text in another."""
    statements = re.findall(rf"(?:CREATE|ALTER) TABLE {table}\b[^;]*", ";".join(MIGRATIONS))
    declared = re.findall(r"(\w+) \{(?:int|serial)\}", "".join(statements))
    return frozenset(["min_format", *declared])


def current_format() -> int:
    return len(MIGRATIONS)


def refuse_if_newer(found: int, store: str) -> None:
    if found > current_format():
        raise StoreError(Message("store.newer", store=store, found=found, known=current_format()))
