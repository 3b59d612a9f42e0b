"""What the migration tests run in other processes, on the release or on the current code."""

import json
import os
import sys
from contextlib import closing

from whenabouts.testing import FakeScheduler

HERE = "tests.system.compatibility.programs"
BEGAN, CRASHED = "2027-03-01T00:00Z", "2027-03-01T06:00Z"
BACKLOG, TRIGGERS, IDLE_JOBS = 300, 80, 600
NAMES = ["Отчёт", "Straße", "ΟΔΟΣ", "日報"]


def succeed():
    pass


def fail():
    raise RuntimeError("сбой")


def fail_in_the_release():
    if "write" in sys.argv:
        fail()


def crash_in_the_release():
    if "write" in sys.argv:
        os._exit(0)


def write(store):
    """Ends in a crash at `CRASHED`, with a claim held and much else still to do."""
    fake = FakeScheduler(store, now=BEGAN, timezone="UTC", workers=1)

    def add(name, function=succeed, **options):
        fake.add(name, call=f"{HERE}:{function.__name__}", **options)

    fake.add_many(
        {"name": f"Idle-{n}", "call": f"{HERE}:succeed", "random": "20d..30d"}
        for n in range(IDLE_JOBS)
    )
    for name in NAMES:
        add(name, daily="09:00..11:00")
    soon = "2027-03-01T00:10Z"
    add("failing", fail, cron="10 0 * * *")
    add("recovered", fail, cron="10,20 0 * * *")
    add("added-again", fail, once=soon)
    add("retrying", fail_in_the_release, once=soon, attempts=2, backoff="7h")
    add("paused", cron="0 * * * *")
    add("absent", cron="0 * * * *")
    fake.pause("paused")
    fake.add_absence("2027-03-01", jobs="absent")
    fake.advance("15m")
    add("recovered", cron="10,20 0 * * *")
    fake.remove("added-again")
    add("added-again", once="2027-04-01T00:00Z")
    fake.advance("45m")
    add(
        "backlog",
        crash_in_the_release,
        every="1m",
        catch_up="all",
        grace="unlimited",
        overlap="wait",
    )
    add("triggered", every="30d", overlap="wait")
    fake.downtime(f"{BACKLOG}m")
    for _ in range(TRIGGERS):
        fake.trigger("triggered")
    fake.advance("0s")
    sys.exit("the backlog's first run should have ended this process")


def contents(store):
    with closing(FakeScheduler(store, now=CRASHED)) as fake:
        jobs = [
            (job.name, job.status, job.next_run, job.run_count, job.running, dict(job.options))
            for job in fake.jobs()
        ]
        records = [
            (r.job, r.slot, r.last_slot, r.key, r.attempt, r.outcome, r.message, r.output)
            for r in fake.history(limit=0)
        ]
        draws = [slot.at for name in NAMES for slot in fake.preview(name)]
        absences = [(absence.first, absence.last, absence.jobs) for absence in fake.absences()]
    return json.dumps([jobs, records, draws, absences], default=str, indent=0, sort_keys=True)


def show(store):
    print(contents(store))


def migrate_halfway(store):
    """Stops inside the migration, with some jobs converted, until its input is closed."""
    from whenabouts.progress import REPORTER
    from whenabouts.store import migrate

    class Stopping:
        def advance(self, step, done, total):
            print(step.key, done, total, flush=True)
            sys.stdin.read()

        def clear(self):
            pass

    migrate._BATCH = 100
    REPORTER.set(Stopping())
    FakeScheduler(store, now=CRASHED).absences()


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2])
