"""The burst on a private PostgreSQL server, with fsync on."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor

from benchmarks.burst import (
    BARE_TABLES,
    BATCH,
    JOBS,
    NOOP,
    PERIOD,
    check_history,
    expect,
    rate_of,
    run_batch,
    seed,
)
from benchmarks.harness import Row, isolated, medians
from tests.postgres import Cluster, execute

RECORD = """
WITH released AS (DELETE FROM claims WHERE job = ANY(%(jobs)b::int[]))
INSERT INTO history
SELECT *, 'succeeded' FROM unnest(%(jobs)b::int[], %(slots)b::bigint[], %(ends)b::float8[])
"""
CLAIM = f"""
WITH advanced AS (
    UPDATE jobs SET due = due + {PERIOD}
    WHERE id = ANY(ARRAY(
        SELECT id FROM jobs WHERE due <= %s ORDER BY due LIMIT {BATCH} FOR UPDATE SKIP LOCKED
    ))
    RETURNING id, due - {PERIOD}
)
INSERT INTO claims SELECT * FROM advanced RETURNING job, slot
"""


def _serve(url, together):
    from whenabouts import Scheduler

    scheduler = Scheduler(url)
    scheduler.jobs(limit=1)  # Like the peers, it loads its driver and connects before the start.
    together.wait(60)
    began = time.monotonic()
    scheduler.run(until_idle=True)
    ended = time.monotonic()
    scheduler.close()
    return began, ended


def ours(url, count, processes):
    from whenabouts import Scheduler

    with multiprocessing.Manager() as manager, ProcessPoolExecutor(processes) as pool:
        together = manager.Barrier(processes)
        spans = list(pool.map(_serve, [url] * processes, [together] * processes))
    scheduler = Scheduler(url)
    check_history(scheduler, count)
    scheduler.close()
    return count / (max(ended for _, ended in spans) - min(began for began, _ in spans))


def pgqueuer(url, count):
    from datetime import timedelta

    import asyncpg
    import uvloop
    from pgqueuer import Queries, QueueManager
    from pgqueuer.domain.types import QueueExecutionMode

    async def drain():
        connection = await asyncpg.connect(url)
        queries = Queries.from_asyncpg_connection(connection)
        await queries.install()
        await queries.enqueue(["noop"] * count, [None] * count, [0] * count)
        await connection.execute("ANALYZE pgqueuer")
        manager, runs = QueueManager(queries), []

        @manager.entrypoint("noop")
        async def noop(job):
            runs.append(job.id)
            if len(runs) == count:  # Spares it the wait to notice that the queue is empty.
                manager.shutdown.set()

        began = time.monotonic()
        await manager.run(
            batch_size=100, mode=QueueExecutionMode.drain, log_aggregation_interval=timedelta(0)
        )
        rate = rate_of(count, began)
        logged = "SELECT count(*) FROM pgqueuer_log WHERE status = 'successful'"
        expect("history", await connection.fetchval(logged), count)
        await connection.close()
        return rate

    return uvloop.run(drain())


def bare(url, count):
    import psycopg

    with psycopg.connect(url, autocommit=True) as db:
        now = int(time.time())
        db.execute(BARE_TABLES)
        db.execute("INSERT INTO jobs SELECT generate_series(1, %s::int), %s", (count, now))
        db.execute("ANALYZE jobs")
        began, finished = time.monotonic(), []
        while True:
            with db.transaction():
                if finished:
                    jobs, slots, ends = map(list, zip(*finished, strict=True))
                    db.execute(RECORD, {"jobs": jobs, "slots": slots, "ends": ends})
                due = db.execute(CLAIM, (now,)).fetchall()
            if not due:
                break
            finished = run_batch(due)
        rate = rate_of(count, began)
        expect("history", db.execute("SELECT count(*) FROM history").fetchone()[0], count)
    return rate


def measure():
    with Cluster() as cluster:
        seeded = cluster.new_database()
        isolated(seed, seeded, JOBS, {"call": NOOP})
        execute(seeded, "ANALYZE whenabouts_jobs")
        copy = f"TEMPLATE {seeded.rpartition('/')[2]}"

        def in_new_database(options, function, *arguments):
            url = cluster.new_database(options)
            rate = isolated(function, url, JOBS, *arguments)
            cluster.drop_database(url)
            return rate

        rates = medians(
            one=lambda: in_new_database(copy, ours, 1),
            two=lambda: in_new_database(copy, ours, 2),
            pgqueuer=lambda: in_new_database("", pgqueuer),
            bare=lambda: in_new_database("", bare),
        )
    for name, processes in ("one", "one process"), ("two", "two processes"):
        lead, share = rates[name] / rates["pgqueuer"], rates[name] / rates["bare"]
        yield Row(
            f"{JOBS:,} recurring no-op jobs due at once, PostgreSQL, {processes}",
            f"{rates[name]:,.0f}/s: {lead:.2f}× pgqueuer, {share:.0%} of the bare loop",
            f"pgqueuer {rates['pgqueuer']:,.0f}/s (one process, batches of 100); "
            f"bare loop {rates['bare']:,.0f}/s",
            "1× pgqueuer",
            lead >= 1,
        )
