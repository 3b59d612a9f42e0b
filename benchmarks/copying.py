"""The time and memory that it takes to copy a large store to PostgreSQL, and back."""

import sqlite3
import time
from contextlib import closing

from benchmarks import stores
from benchmarks.harness import Row, isolated, peak_megabytes, sized
from tests.postgres import Cluster

JOBS, RECORDS = sized(1_000_000), sized(2_000_000)


def large_store(path):
    stores.long_history(path, 1, 1)
    jobs = {"name": "printf('job-%07d', i)", "generation": "printf('%016x', i)"}
    records = {
        "job": f"printf('job-%07d', i % {JOBS})",
        "at": "at + i",
        "key": "printf('%030d', i)",
        "outcome": "iif(i % 50, 'succeeded', 'failed')",
    }
    stores.multiply(path, "whenabouts_jobs", JOBS, jobs)
    stores.multiply(path, "whenabouts_history", RECORDS, records)


def copy(source, target):
    """Seconds, and the peak of resident memory in MB."""
    from whenabouts import Scheduler

    with closing(Scheduler(source)) as scheduler:
        began = time.perf_counter()
        scheduler.copy_to(target)
        took = time.perf_counter() - began
    return took, peak_megabytes()


def have_same_rows(first, second, table):
    query = f"SELECT * FROM {table} ORDER BY 1"
    with closing(sqlite3.connect(first)) as one, closing(sqlite3.connect(second)) as other:
        return all(a == b for a, b in zip(one.execute(query), other.execute(query), strict=True))


def measure():
    with stores.folder() as path, Cluster() as cluster:
        original, server, returned = path("jobs.db"), cluster.new_database(), path("back.db")
        isolated(large_store, original)
        figures = {
            "SQLite to PostgreSQL": isolated(copy, original, server),
            "PostgreSQL to SQLite": isolated(copy, server, returned),
        }
        for table in ("whenabouts_jobs", "whenabouts_history", "whenabouts_settings"):
            stores.require(have_same_rows(original, returned, table), f"{table} differs")
    for way, (seconds, memory) in figures.items():
        work = f"Copying {JOBS:,} jobs and {RECORDS:,} records, {way}"
        yield Row(work, f"{seconds:.0f} s, {memory:.0f} MB at most", "")
