"""Storing many jobs, each with arguments of its own."""

import time

from benchmarks.burst import expect, paused_apscheduler, rate_of
from benchmarks.harness import Row, isolated, medians, sized

JOBS = sized(100_000)
APSCHEDULER_JOBS = sized(2_000)
"""It has no call for many, and commits once a job whatever their number."""
REMIND = "benchmarks.adding:remind"


def remind(user):
    pass


def ours(count, distinct=False, read_results=False):
    from whenabouts import Scheduler

    scheduler = Scheduler("jobs.db")
    intervals = [f"{43_200 + n}s" if distinct else "12h" for n in range(count)]
    began = time.monotonic()
    jobs = scheduler.add_many(
        {"name": f"job-{n:06}", "every": interval, "call": REMIND, "kwargs": {"user": n}}
        for n, interval in enumerate(intervals)
    )
    if read_results:
        expect("jobs with a next run", sum(job.next_run is not None for job in jobs), count)
    rate = rate_of(count, began)
    scheduler.close()
    last = [job.options["kwargs"] for job in scheduler.jobs(limit=2, offset=count - 1)]
    expect("arguments of the last stored job", last, [{"user": count - 1}])
    scheduler.close()
    return rate


def apscheduler(count):
    scheduler = paused_apscheduler("FULL")
    began = time.monotonic()
    for n in range(count):
        scheduler.add_job(REMIND, "interval", hours=12, id=f"job-{n:06}", kwargs={"user": n})
    rate = rate_of(count, began)
    expect("jobs", len(scheduler.get_jobs()), count)
    scheduler.shutdown()
    return rate


def measure():
    rates = medians(
        ours=lambda: isolated(ours, JOBS),
        distinct=lambda: isolated(ours, JOBS, True),
        apscheduler=lambda: isolated(apscheduler, APSCHEDULER_JOBS),
        read=lambda: isolated(ours, JOBS, True, True),
    )
    lead = rates["ours"] / rates["apscheduler"]
    yield Row(
        f"`add_many` of {JOBS:,} jobs with distinct `kwargs`",
        f"{rates['ours']:,.0f}/s: {lead:.1f}×",
        f"APScheduler {rates['apscheduler']:,.0f}/s (on {APSCHEDULER_JOBS:,} jobs)",
        "20× APScheduler",
        lead >= 20,
    )
    lead = rates["distinct"] / rates["apscheduler"]
    yield Row(
        "The same, each with its own interval too",
        f"{rates['distinct']:,.0f}/s: {lead:.1f}×",
        f"APScheduler {rates['apscheduler']:,.0f}/s",
        "15× APScheduler",
        lead >= 15,
    )
    # The `Job` records that `add_many` returns are worked out when they are first read.
    yield Row(
        "The same, and then reading every `Job` that it returns",
        f"{rates['read']:,.0f}/s: {rates['read'] / rates['apscheduler']:.1f}×",
        f"APScheduler {rates['apscheduler']:,.0f}/s",
    )
