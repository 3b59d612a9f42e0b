from contextlib import closing
from datetime import UTC, datetime

import pytest

from tests.postgres import execute
from tests.waiting import eventually
from whenabouts import Scheduler, StoreError
from whenabouts.clock import Clock
from whenabouts.rules.instants import HOUR


def test_commits_are_synchronous_whatever_the_database_says(postgres_url):
    url = f"{postgres_url}?options=-csynchronous_commit%3Doff"
    with closing(Scheduler(url)) as scheduler, scheduler._context.writing() as work:
        assert work.transaction.sql.rows("SHOW synchronous_commit") == [("on",)]


def test_a_claim_that_a_lost_commit_brings_back_is_rescued(postgres_url):
    def snapshot():
        execute(
            postgres_url,
            "CREATE TABLE IF NOT EXISTS jobs_then AS SELECT * FROM whenabouts_jobs;"
            "CREATE TABLE IF NOT EXISTS processes_then AS SELECT * FROM whenabouts_processes",
        )

    def outcomes():
        return [record.outcome for record in scheduler.history()]

    with Scheduler(postgres_url) as scheduler:
        scheduler.add("work", once=datetime.now(UTC), call=snapshot)
        eventually(lambda: outcomes() == ["succeeded"])
        execute(
            postgres_url,
            "UPDATE whenabouts_processes p SET ticks = t.ticks FROM processes_then t;"
            "DELETE FROM whenabouts_history; DELETE FROM whenabouts_jobs;"
            "INSERT INTO whenabouts_jobs SELECT * FROM jobs_then",
        )
        eventually(lambda: outcomes() == ["succeeded", "interrupted"])


def test_a_machine_with_a_wrong_clock_says_so_and_uses_up_no_slot(postgres_url, caplog):
    class Fast(Clock):
        def now(self):
            return super().now() + HOUR

    class FastScheduler(Scheduler):
        _clock = Fast()

    with closing(Scheduler(postgres_url)) as right, FastScheduler(postgres_url) as wrong:
        job = right.add("soon", every="10m", command="true")
        eventually(lambda: "60 min away" in caplog.text)
        with pytest.raises(StoreError, match="clock"):
            wrong.pause("soon")
        assert (right.history(), right.get("soon").next_run) == ([], job.next_run)
