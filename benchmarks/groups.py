"""A burst in which each pair of jobs has its own group, beside the same burst without groups."""

import time
from contextlib import closing
from datetime import UTC, datetime

from benchmarks.burst import AGE, JOBS, NOOP, PERIOD, check_history, rate_of
from benchmarks.harness import Row, isolated, medians
from tests.postgres import Cluster
from whenabouts import Scheduler
from whenabouts.testing import FakeScheduler


def _seed(store, count, group_options):
    """With None for `group_options`, the jobs have no group."""
    with closing(FakeScheduler(store, now=datetime.now(UTC) - AGE)) as scheduler:
        scheduler.add_many(
            {"name": f"job-{n}", "call": NOOP, "every": f"{PERIOD}s"}
            | ({} if group_options is None else {"group": f"owner-{n // 2}", **group_options})
            for n in range(count)
        )


def burst(store, count, group_options):
    _seed(store, count, group_options)
    with closing(Scheduler(store)) as scheduler:
        began = time.monotonic()
        scheduler.run(until_idle=True)
        rate = rate_of(count, began)
        check_history(scheduler, count)
    return rate


def _rows(label, new_store):
    rates = medians(
        plain=lambda: isolated(burst, new_store(), JOBS, None),
        limit=lambda: isolated(burst, new_store(), JOBS, {}),
        rate=lambda: isolated(burst, new_store(), JOBS, {"group_rate": "100/day"}),
    )
    for kind in "limit", "rate":
        kept = rates[kind] / rates["plain"]
        yield Row(
            f"{JOBS // 2:,} groups of two no-op jobs due at once, each with a {kind}, {label}",
            f"{rates[kind]:,.0f}/s: {kept:.0%}",
            f"without groups {rates['plain']:,.0f}/s",
            "a third of that rate",
            kept >= 1 / 3,
        )


def measure():
    yield from _rows("SQLite", lambda: "jobs.db")
    with Cluster() as cluster:
        yield from _rows("PostgreSQL", cluster.new_database)
