"""Large stores, built by multiplying a few real rows. Nothing here is timed."""

import os
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime

HOUR, DAY = 3600, 86400
_SPREAD = 1_000
_NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < :count)"


def nothing():
    pass


NOTHING = f"{__name__}:nothing"


def moment(timestamp):
    return datetime.fromtimestamp(timestamp, UTC)


def require(condition, problem):
    if not condition:
        raise RuntimeError(f"the measurement is void: {problem}")


@contextmanager
def folder():
    """Gives a function from a file's name to its path."""
    with tempfile.TemporaryDirectory() as path:
        yield lambda name: os.path.join(path, name)


def copy_of(template):
    """In the working folder, and synced so that no timed commit pays for the copying."""
    with open(shutil.copy(template, "jobs.db"), "rb") as file:
        os.fsync(file)
    return file.name


def count(path, rows):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]


def waiting_jobs(path, total):
    """Recurring jobs, none of which is due within a day."""
    from whenabouts import Scheduler

    with closing(Scheduler(path)) as scheduler:
        scheduler.add_many(
            {"name": _name(n), "call": NOTHING, "every": f"{DAY + n}s"}
            for n in range(min(total, _SPREAD))
        )
    _multiply_jobs(path, total)
    return path


def due_jobs(path, total):
    """Hourly jobs, all of which have just fallen due."""
    from whenabouts.testing import FakeScheduler

    with closing(FakeScheduler(path, now=moment(int(time.time()) - HOUR - 1))) as scheduler:
        scheduler.add(_name(0), call=NOTHING, every="1h")
    _multiply_jobs(path, total)
    return path


def long_history(path, jobs, records):
    """Daily jobs that share a record a second up to yesterday. The oldest 100 are failures."""
    from whenabouts.testing import FakeScheduler

    with closing(FakeScheduler(path, now=moment(int(time.time()) - DAY))) as scheduler:
        scheduler.add_many({"name": _name(n), "call": NOTHING, "every": "1d"} for n in range(jobs))
        scheduler.trigger(_name(0))
        scheduler.advance("1s")
    age = f"({records} - i) * 1000000"
    changes = {
        column: f"{column} - {age}" for column in ("at", "slot", "started_at", "finished_at")
    }
    changes |= {
        "job": f"printf('job-%07d', i % {jobs})",
        "key": "printf('%030d', i)",
        "outcome": "iif(i < 100, 'failed', outcome)",
        "manual": "0",
    }
    multiply(path, "whenabouts_history", records, changes)
    return path


def apscheduler_at(path):
    """As durable as we are: a write-ahead log, synced at each commit."""
    from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
    from apscheduler.schedulers.background import BackgroundScheduler
    from sqlalchemy import create_engine, event

    engine = create_engine(f"sqlite:///{path}")

    @event.listens_for(engine, "connect")
    def tune(connection, _):
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")

    return BackgroundScheduler(
        jobstores={"default": SQLAlchemyJobStore(engine=engine)},
        job_defaults={"misfire_grace_time": None},
        timezone=UTC,
    )


def waiting_apscheduler_jobs(path, total):
    scheduler = apscheduler_at(path)
    scheduler.start(paused=True)
    scheduler.add_job(NOTHING, "interval", days=1, id=_name(0))
    scheduler.shutdown()
    with closing(sqlite3.connect(path)) as connection, connection:
        (when, state) = connection.execute(
            "SELECT next_run_time, job_state FROM apscheduler_jobs"
        ).fetchone()
        # The id is also inside the pickle, which stays valid because all are of one length.
        connection.executemany(
            "INSERT INTO apscheduler_jobs (id, next_run_time, job_state) VALUES (?, ?, ?)",
            (
                (_name(n), when, state.replace(_name(0).encode(), _name(n).encode()))
                for n in range(1, total)
            ),
        )
    require(count(path, "apscheduler_jobs") == total, "APScheduler's store is incomplete")
    return path


def _name(number):
    return f"job-{number:07d}"


def _multiply_jobs(path, total):
    changes = {"name": "printf('job-%07d', i)", "generation": "printf('%016x', i)"}
    multiply(path, "whenabouts_jobs", total, changes)


def multiply(path, table, total, changes):
    """Replace the rows by `total` copies of them, in turn. `changes` is SQL over the number `i`."""
    originals = count(path, table)
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        run = connection.execute
        columns = [row[1] for row in run(f"PRAGMA table_info({table})") if row[1] != "id"]
        for setting in ("journal_mode = OFF", "cache_size = -200000"):
            run(f"PRAGMA {setting}")
        run("BEGIN")
        run(f"CREATE TEMP TABLE originals AS SELECT * FROM {table}")
        run(f"DELETE FROM {table}")
        run(
            f"{_NUMBERS} INSERT INTO {table} ({', '.join(columns)}) "
            f"SELECT {', '.join(changes.get(column, column) for column in columns)} "
            f"FROM n CROSS JOIN originals ON originals.rowid = i % {originals} + 1",
            {"count": total},
        )
        run("COMMIT")
        run("PRAGMA journal_mode = WAL")
    require(count(path, table) == total, f"{table} is incomplete")
