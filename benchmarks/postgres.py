"""The burst on a private PostgreSQL server, with fsync on."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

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
from benchmarks.harness import Row, isolated, medians, sized
from benchmarks.postgres_peers import PEERS, Tally
from tests.postgres import Cluster, execute

COUNTS = {"Whenabouts": JOBS, "pgqueuer": JOBS, "awa": JOBS, "DBOS": sized(1_000)}
"""DBOS commits several times a job, so it is given fewer to save time."""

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
    return _rate(count, spans)


def fill(name, url, count):
    PEERS[name].fill(url, count)
    execute(url, "ANALYZE")


def _serve_peer(name, url, tally, spans):
    PEERS[name].serve(url, tally)
    spans.put((tally.began or tally.ended, tally.ended))


def peer(url, count, processes, name):
    context = multiprocessing.get_context("spawn")
    counts, together = context.RawArray("q", processes), context.Barrier(processes)
    results = context.Queue()
    for index in range(processes):
        arguments = (name, url, Tally(count, counts, index, together), results)
        context.Process(target=_serve_peer, args=arguments, daemon=True).start()
    spans = [results.get(timeout=300) for _ in range(processes)]
    expect("runs", sum(counts), count)
    expect("history", PEERS[name].finished(url), count)
    return _rate(count, spans)


def _rate(count, spans):
    return count / (max(ended for _, ended in spans) - min(began for began, _ in spans))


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
        seeded = {name: cluster.new_database() for name in COUNTS}
        isolated(seed, seeded["Whenabouts"], JOBS, {"call": NOOP})
        execute(seeded["Whenabouts"], "ANALYZE whenabouts_jobs")
        for name in PEERS:
            isolated(fill, name, seeded[name], COUNTS[name])

        def in_new_database(options, function, *arguments):
            url = cluster.new_database(options)
            rate = isolated(function, url, *arguments)
            cluster.drop_database(url)
            return rate

        def burst(name, processes):
            copy = f"TEMPLATE {seeded[name].rpartition('/')[2]}"
            if name in PEERS:
                return in_new_database(copy, peer, COUNTS[name], processes, name)
            return in_new_database(copy, ours, JOBS, processes)

        bursts = {f"{name} {n}": partial(burst, name, n) for n in (1, 2) for name in COUNTS}
        rates = medians(**bursts, bare=lambda: in_new_database("", bare, JOBS))
    yield _row(rates, 1, "one process", "1.5× pgqueuer", 1.5)
    yield _row(rates, 2, "two processes", "ahead of pgqueuer's two", 1)


def _row(rates, processes, label, target, wanted_lead):
    rate = {name: rates[f"{name} {processes}"] for name in COUNTS}
    own = rate["Whenabouts"]
    leads = ", ".join(f"{own / rate[name]:.2f}× {name}" for name in PEERS)
    return Row(
        f"{JOBS:,} recurring no-op jobs due at once, PostgreSQL, {label}",
        f"{own:,.0f}/s: {leads}, {own / rates['bare']:.0%} of the bare loop",
        f"{label} each: pgqueuer {rate['pgqueuer']:,.0f}/s; awa {rate['awa']:,.0f}/s; "
        f"DBOS {rate['DBOS']:,.0f}/s (on {COUNTS['DBOS']:,} jobs). "
        f"Bare loop {rates['bare']:,.0f}/s",
        target,
        own >= wanted_lead * rate["pgqueuer"],
    )
