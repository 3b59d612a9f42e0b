"""The time and memory that it takes to upgrade a large SQLite store of format 1."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from benchmarks import stores
from benchmarks.harness import Row, isolated, peak_megabytes, sized

JOBS, RECORDS = sized(1_000_000), sized(5_000_000)
FORMAT_1 = Path(__file__).parents[1] / "tests/system/compatibility/format-1.sql"


def old_store(path):
    """Every name has a capital, so the migration rewrites each job. One job in five failed."""
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(FORMAT_1.read_text())
    name = "printf('Отчёт-%07d', {})"
    jobs = {"name": name.format("i"), "generation": "printf('%016x', i)"}
    records = {
        "job": name.format(f"i * {JOBS} / {RECORDS}"),
        "at": "1803867024000000 + i",
        "key": "printf('%030d', i)",
        "outcome": f"iif(i * {JOBS} / {RECORDS} % 5, 'succeeded', 'failed')",
    }
    stores.multiply(path, "whenabouts_jobs", JOBS, jobs)
    stores.multiply(path, "whenabouts_history", RECORDS, records)


def upgrade(path):
    """Seconds, and the peak of resident memory in MB."""
    from whenabouts import Scheduler

    with closing(Scheduler(path)) as scheduler:
        began = time.perf_counter()
        scheduler.absences()
        took = time.perf_counter() - began
    return took, peak_megabytes()


def measure():
    with stores.folder() as path:
        store = path("jobs.db")
        isolated(old_store, store)
        seconds, memory = isolated(upgrade, store)
        converted = stores.count(store, "whenabouts_jobs WHERE folded_name IS NOT NULL")
        stores.require(converted == JOBS, "some jobs were not converted")
        stores.require(stores.count(store, "whenabouts_history") == RECORDS, "records were lost")
    work = f"Upgrading a store of {JOBS:,} jobs and {RECORDS:,} records"
    yield Row(work, f"{seconds:.0f} s, {memory:.0f} MB at most", "")
