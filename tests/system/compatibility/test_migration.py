"""Migrating stores that the release's own code wrote, on both databases."""

import json
import logging
import sqlite3
import time
from collections import Counter
from contextlib import closing
from datetime import timedelta
from itertools import pairwise

import pytest

from tests import postgres
from tests.system.compatibility import programs
from tests.system.compatibility.programs import BACKLOG, CRASHED, TRIGGERS, contents
from whenabouts import Scheduler, StoreError
from whenabouts.store import migrate
from whenabouts.testing import FakeScheduler


def execute(store, sql):
    if "://" in store:
        return postgres.execute(store, sql)
    with closing(sqlite3.connect(store)) as connection, connection:
        return connection.execute(sql).fetchall()


@pytest.fixture
def in_release(start, store_url):
    def run(program):
        process = start("-m", programs.HERE, program, store_url, release=True)
        output = process.communicate(timeout=120)[0]
        assert process.returncode == 0, output
        return output.strip()

    return run


@pytest.fixture
def old_store(in_release, store_url):
    in_release("write")
    # PostgreSQL measures a lease by its own clock, which the fake one cannot move.
    execute(store_url, "UPDATE whenabouts_processes SET expires_at = 0")
    assert execute(store_url, "SELECT DISTINCT format FROM whenabouts_jobs") == [(1,)]
    return store_url


def test_a_migrated_store_shows_what_the_release_showed(old_store, in_release, monkeypatch):
    before = in_release("show")
    monkeypatch.setattr(migrate, "_BATCH", 7)
    assert contents(old_store) == before
    with closing(Scheduler(old_store)) as scheduler:
        searches = ["оТЧЁ", "STRASSE", "οδος", "日", "idle-599"]
        found = [job.name for text in searches for job in scheduler.jobs(search=text)]
    assert found == [*programs.NAMES, "Idle-599"]
    # Not the job that recovered, the one with a retry to come, or the one that was added again.
    failing = "SELECT name, failed_slots FROM whenabouts_jobs WHERE failed_slots IS NOT NULL"
    assert execute(old_store, failing) == [("failing", 1)]


def test_claims_retries_and_backlogs_carry_on(old_store):
    assert execute(
        old_store, "SELECT 1 FROM whenabouts_jobs WHERE name = 'backlog' AND activity = 2"
    )
    with closing(FakeScheduler(old_store, now=CRASHED)) as fake:
        fake.advance("3h")

        def records(name):
            return fake.history(name, limit=0)[::-1]

        assert [(r.attempt, r.outcome) for r in records("retrying")] == [
            (1, "failed"),
            (2, "succeeded"),
        ]
        crashed, *backlog = records("backlog")
        assert (crashed.outcome, crashed.key) == ("interrupted", backlog[0].key)
        assert [r.outcome for r in backlog] == ["succeeded"] * (BACKLOG + 180)
        assert {b.slot - a.slot for a, b in pairwise(backlog)} == {timedelta(minutes=1)}
        triggered = Counter(r.key for r in records("triggered") if r.outcome == "succeeded")
        assert list(triggered.values()) == [1] * TRIGGERS
        for name in ("paused", "absent"):
            assert {r.outcome for r in records(name)} == {"skipped"}
            hours = [
                hour
                for r in records(name)
                for hour in range(r.slot.hour, (r.last_slot or r.slot).hour + 1)
            ]
            assert hours[:8] == list(range(1, 9))
    assert execute(old_store, "SELECT * FROM whenabouts_queued_runs") == []


def test_a_kill_during_the_migration_loses_nothing(old_store, in_release, start):
    before = in_release("show")
    migrating = start("-m", programs.HERE, "migrate_halfway", old_store)
    assert migrating.stdout.readline().startswith("progress.migrating 500 ")
    migrating.kill()
    migrating.wait()
    assert in_release("show") == before
    assert contents(old_store) == before


def test_a_second_process_waits_for_the_migration_and_then_says_why(old_store, start, monkeypatch):
    migrating = start("-m", programs.HERE, "migrate_halfway", old_store)
    assert migrating.stdout.readline().startswith("progress.migrating")
    waiting = start("-m", programs.HERE, "show", old_store)
    module = "postgres.session" if "://" in old_store else "sqlite.file"
    monkeypatch.setattr(f"whenabouts.store.{module}.TIMEOUT", 1.0)
    with pytest.raises(StoreError, match="may be upgrading it now"):
        contents(old_store)
    assert waiting.poll() is None
    assert migrating.communicate(timeout=60)[0] == ""
    assert waiting.communicate(timeout=60)[0].strip() == contents(old_store)


def test_the_log_follows_the_migration(old_store, monkeypatch, caplog):
    monkeypatch.setattr(migrate, "_SECONDS_BETWEEN_LOG_LINES", 0)
    with caplog.at_level(logging.INFO, "whenabouts"):
        total = len(json.loads(contents(old_store))[0])
    assert caplog.messages[0].startswith("upgrading the store from format 1 to 2")
    assert caplog.messages[-1].endswith(f"{total} of {total}")


def wait_until(condition):
    give_up_at = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < give_up_at
        time.sleep(0.05)


def test_a_running_release_fails_and_no_slot_is_doubled_or_lost(start, store_url, tmp_path):
    (tmp_path / "whenabouts.toml").write_text(
        "[jobs.tick]\n"
        'every = "1s"\ncatch_up = "all"\ngrace = "unlimited"\noverlap = "allow"\n'
        "command = 'echo $WHENABOUTS_KEY >> ran'\n"
        # Its one run is under way during the migration, so the release is left with a result.
        '[jobs.slow]\nevery = "1s"\nmax_runs = 1\ngrace = "unlimited"\n'
        "command = 'touch began; until [ -e migrated ]; do sleep 0.05; done'\n"
    )
    ran = tmp_path / "ran"
    ran.touch()
    run = ("-m", "whenabouts", "run", "--store", store_url, "--lease", "3s")
    old = start(*run, release=True)
    try:
        wait_until(lambda: ran.read_text() and (tmp_path / "began").exists())
        new = start(*run)
        assert any("upgrading the store" in line for line in new.stdout)
        with closing(Scheduler(store_url)) as scheduler:
            at_migration = scheduler.get("tick").run_count
            (tmp_path / "migrated").touch()
            wait_until(lambda: scheduler.get("slow").status == "completed")
            wait_until(lambda: scheduler.get("tick").run_count >= at_migration + 5)
            old.kill()  # Asked to stop, it would spend its whole timeout on the store.
            new.terminate()
            old_log = old.communicate(timeout=60)[0]
            new.communicate(timeout=60)
            ticks, slow = (scheduler.history(name, limit=0) for name in ("tick", "slow"))
    finally:
        (tmp_path / "migrated").touch()
    assert "from a newer Whenabouts" in old_log or "is damaged" in old_log, old_log
    assert [r.outcome for r in slow] in (["succeeded"], ["succeeded", "interrupted"])
    assert len({r.key for r in slow}) == 1
    slots = sorted(r.slot for r in ticks if r.outcome == "succeeded")
    assert {b - a for a, b in pairwise(slots)} == {timedelta(seconds=1)}
    # Only an attempt that the release could not record is repeated, as after any crash.
    starts, attempts = Counter(ran.read_text().split()), Counter(r.key for r in ticks)
    assert starts.keys() == attempts.keys()
    assert starts <= attempts
