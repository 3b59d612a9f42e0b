"""Many recurring jobs due at once on SQLite. Other cases borrow its seeding and its checks."""

import compileall
import os
import shutil
import sqlite3
import subprocess
import tempfile
import threading
import time
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta

from benchmarks.harness import ROOT, Row, isolated, medians, sized

JOBS = sized(20_000)
APSCHEDULER_JOBS = sized(2_000)
"""It commits once a job, so its rate does not depend on their number."""
BATCH = 512
AGE = timedelta(hours=20)
"""Jobs are created this long ago, on schedules with one slot since and none in the next hours."""
NOOP = "benchmarks.burst:noop"
PERIOD = 12 * 3600
RELEASE = "36b3e80"
"""The commit of the last release."""

BARE_TABLES = """
CREATE TABLE jobs (id INTEGER PRIMARY KEY, due BIGINT NOT NULL);
CREATE INDEX jobs_due ON jobs (due);
CREATE TABLE claims (job INTEGER PRIMARY KEY, slot BIGINT NOT NULL);
CREATE TABLE history (job INTEGER, slot BIGINT, at DOUBLE PRECISION, outcome TEXT);
CREATE INDEX history_job ON history (job, at);
CREATE INDEX history_at ON history (at);
"""


def noop():
    pass


def expect(what, found, wanted):
    if found != wanted:
        raise RuntimeError(f"{what}: found {found}, expected {wanted}")


def rate_of(count, began):
    return count / (time.monotonic() - began)


def seed(store, count, action, mixed=False):
    from whenabouts.testing import FakeScheduler

    created = datetime.now(UTC).replace(microsecond=0) - AGE
    schedules = [_distinct(n, created) if mixed else {"every": f"{PERIOD}s"} for n in range(count)]
    if mixed:
        expect("distinct schedules", len(set(map(str, schedules))), count)
    scheduler = FakeScheduler(store, now=created, timezone="UTC")
    scheduler.add_many({"name": f"job-{n}", **when, **action} for n, when in enumerate(schedules))
    scheduler.close()


def _distinct(number, created):
    step, kind = divmod(number, 3)
    first = created + timedelta(hours=1)
    if kind == 0:
        at = first + timedelta(seconds=step)
        return {"cron": f"{at.second} {at.minute} {at.hour} * * *"}
    if kind == 1:
        longer, later = divmod(step, 600)
        start = first + timedelta(minutes=later)
        end = start + timedelta(minutes=60 + longer)
        return {"daily": f"{start:%H:%M}..{end:%H:%M}", "grace": "unlimited"}
    return {"random": f"{8 * 3600 + step}s..{14 * 3600 + step}s"}


def check_history(scheduler, count):
    history = scheduler.history(limit=0)
    expect("outcomes", Counter(record.outcome for record in history), {"succeeded": count})
    expect("jobs that ran", len({record.job for record in history}), count)


def ours(seeded, count):
    from whenabouts import Scheduler

    scheduler = Scheduler(shutil.copy(seeded, "jobs.db"))
    began = time.monotonic()
    scheduler.run(until_idle=True)
    rate = rate_of(count, began)
    check_history(scheduler, count)
    scheduler.close()
    return rate


def paused_apscheduler(synchronous):
    from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
    from apscheduler.schedulers.background import BackgroundScheduler
    from sqlalchemy import create_engine, event

    engine = create_engine("sqlite:///apscheduler.db")

    @event.listens_for(engine, "connect")
    def tune(connection, _):
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute(f"PRAGMA synchronous = {synchronous}")

    scheduler = BackgroundScheduler(
        jobstores={"default": SQLAlchemyJobStore(engine=engine)},
        job_defaults={"misfire_grace_time": None, "coalesce": True},
        timezone=UTC,
    )
    scheduler.start(paused=True)
    return scheduler


def apscheduler(count):
    from apscheduler.events import EVENT_JOB_EXECUTED, EVENT_JOB_SUBMITTED

    seeder = paused_apscheduler("OFF")
    due = datetime.now(UTC) - timedelta(hours=1)
    for n in range(count):
        seeder.add_job(NOOP, "interval", seconds=PERIOD, id=f"job-{n}", next_run_time=due)
    # Its thread takes a last turn at the due jobs as it shuts down, unless the store is gone.
    seeder.remove_jobstore("default")
    seeder.shutdown()

    scheduler = paused_apscheduler("FULL")
    events, done = [], threading.Event()

    def note(event):
        events.append(event.code)
        if len(events) == 2 * count:
            done.set()

    # A submission is announced only once the job's next time is committed.
    scheduler.add_listener(note, EVENT_JOB_EXECUTED | EVENT_JOB_SUBMITTED)
    began = time.monotonic()
    scheduler.resume()
    done.wait(300)
    rate = rate_of(count, began)
    expect("runs", events.count(EVENT_JOB_EXECUTED), count)
    expect("jobs advanced", sum(job.next_run_time > due for job in scheduler.get_jobs()), count)
    scheduler.shutdown()
    return rate


def bare(count):
    """A transaction records the last batch, then advances and claims the next."""
    with closing(sqlite3.connect("bare.db")) as db:
        db.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; {BARE_TABLES}")
        now = int(time.time())
        with db:
            db.executemany("INSERT INTO jobs VALUES (?, ?)", ((n, now) for n in range(count)))
        began, finished = time.monotonic(), []
        while True:
            with db:
                db.execute("BEGIN IMMEDIATE")
                db.executemany("INSERT INTO history VALUES (?, ?, ?, 'succeeded')", finished)
                db.executemany("DELETE FROM claims WHERE job = ?", [row[:1] for row in finished])
                due = db.execute(
                    "SELECT id, due FROM jobs WHERE due <= ? ORDER BY due LIMIT ?", (now, BATCH)
                ).fetchall()
                db.executemany(f"UPDATE jobs SET due = ?2 + {PERIOD} WHERE id = ?1", due)
                db.executemany("INSERT INTO claims VALUES (?, ?)", due)
            if not due:
                break
            finished = run_batch(due)
        rate = rate_of(count, began)
        expect("history", db.execute("SELECT count(*) FROM history").fetchone()[0], count)
    return rate


def run_batch(claimed):
    finished = []
    for job, slot in claimed:
        noop()
        finished.append((job, slot, time.time()))
    return finished


def export_release(folder):
    """The release's source, compiled as `make bench` compiles ours. None if git lacks it."""
    try:
        archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=ROOT)
    except (OSError, subprocess.CalledProcessError):
        return None
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    source = f"{folder}/src"
    compileall.compile_dir(source, quiet=1)
    expect("the release's package", isolated(package_folder, source=source), f"{source}/whenabouts")
    return source


def package_folder():
    import whenabouts

    return os.path.dirname(whenabouts.__file__)


def measure():
    with tempfile.TemporaryDirectory() as folder:
        alike, mixed, old = f"{folder}/alike.db", f"{folder}/mixed.db", f"{folder}/old.db"
        isolated(seed, alike, JOBS, {"call": NOOP})
        isolated(seed, mixed, JOBS, {"call": NOOP}, True)
        contenders = {
            "ours": lambda: isolated(ours, alike, JOBS),
            "apscheduler": lambda: isolated(apscheduler, APSCHEDULER_JOBS),
            "bare": lambda: isolated(bare, JOBS),
            "mixed": lambda: isolated(ours, mixed, JOBS),
        }
        if source := export_release(folder):
            isolated(seed, old, JOBS, {"call": NOOP}, source=source)
            contenders["release"] = lambda: isolated(ours, old, JOBS, source=source)
        rates = medians(**contenders)
    lead, share = rates["ours"] / rates["apscheduler"], rates["ours"] / rates["bare"]
    yield Row(
        f"{JOBS:,} recurring no-op jobs due at once, SQLite",
        f"{rates['ours']:,.0f}/s: {lead:.1f}×",
        f"APScheduler {rates['apscheduler']:,.0f}/s (on {APSCHEDULER_JOBS:,} jobs)",
        "20× APScheduler",
        lead >= 20,
    )
    yield Row(
        "The same, beside a bare SQL loop",
        f"{rates['ours']:,.0f}/s: {share:.0%}",
        f"bare loop {rates['bare']:,.0f}/s",
        "25% of the bare loop",
        share >= 0.25,
    )
    work, target = f"The same, beside commit {RELEASE}", "1.5× that commit"
    if source:
        gain = rates["ours"] / rates["release"]
        beside = f"{RELEASE} {rates['release']:,.0f}/s"
        yield Row(work, f"{rates['ours']:,.0f}/s: {gain:.2f}×", beside, target, gain >= 1.5)
    else:
        yield Row(work, "not measured", "needs git, and a clone that has the commit", target)
    kept = rates["mixed"] / rates["ours"]
    yield Row(
        "The same, each with its own `cron`, `daily` or `random` schedule",
        f"{rates['mixed']:,.0f}/s: {kept:.0%}",
        f"one shared schedule {rates['ours']:,.0f}/s",
        "70% of that rate",
        kept >= 0.7,
    )
