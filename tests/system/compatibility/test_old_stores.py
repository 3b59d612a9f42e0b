"""Stores that earlier versions wrote open whole, and carry on where they stopped."""

import sqlite3
from contextlib import closing
from pathlib import Path

from whenabouts.testing import FakeScheduler


def test_a_store_of_format_1_keeps_its_jobs_draws_runs_and_history(tmp_path):
    with closing(sqlite3.connect(tmp_path / "jobs.db")) as connection:
        connection.executescript(Path(__file__).with_name("format-1.sql").read_text())
    fake = FakeScheduler(tmp_path / "jobs.db", now="2027-03-02T12:00Z")
    assert {
        job.name: (job.status, job.run_count, job.next_run and f"{job.next_run:%d %H:%M:%S}")
        for job in fake.jobs()
    } == {
        "backup": ("active", 2, "03 02:01:58"),
        "flaky": ("active", 1, "02 12:50:00"),
        "nudge": ("active", 0, "03 09:24:48"),
        "office": ("active", 2, "02 16:51:00"),
        "paused": ("paused", 0, None),
    }
    assert [absence.kind for absence in fake.absences()] == ["freeze"]
    assert len(fake.history()) == 7
    since = fake.now
    fake.advance("5h")
    assert [(r.job, r.kind, r.attempt) for r in fake.history(since=since) if r.started_at] == [
        ("office", "checkout", 1),
        ("flaky", None, 2),
    ]
