"""Listing and pausing one tag among many other jobs."""

import time
from contextlib import closing

from benchmarks.harness import Row, isolated, medians, sized
from benchmarks.stores import NOTHING, folder, require, waiting_jobs

OTHERS = sized(1_000_000)
TAGGED = sized(10_000)
LISTED = 100


def store_with_tags(path, others):
    from whenabouts import Scheduler

    with closing(Scheduler(waiting_jobs(path, others))) as scheduler:
        for tag, size in (("large", TAGGED), ("small", LISTED)):
            job = {"every": "1d", "call": NOTHING, "tags": tag}
            scheduler.add_many(
                {"name": f"{tag}-{n}", **job, "kwargs": {"n": n}} for n in range(size)
            )
    return path


def timed(path):
    from whenabouts import Scheduler

    with closing(Scheduler(path)) as scheduler:
        scheduler.jobs(limit=1)
        began = time.monotonic()
        listed = scheduler.tagged("small").jobs()
        listed_at = time.monotonic()
        paused = scheduler.tagged("large").pause()
        paused_at = time.monotonic()
        require((len(listed), paused) == (LISTED, TAGGED), "some tagged jobs were missed")
        scheduler.tagged("large").resume()
    return {"list": listed_at - began, "pause": paused_at - listed_at}


def measure():
    with folder() as path:
        many, few = store_with_tags(path("many.db"), OTHERS), store_with_tags(path("few.db"), 1)
        took = medians(many=lambda: isolated(timed, many), few=lambda: isolated(timed, few))
    yield Row(
        f"Pausing a tag of {TAGGED:,} jobs among {OTHERS:,}",
        f"{took['many']['pause']:.2f} s",
        f"{took['few']['pause']:.2f} s without the others",
        "Under 1 s",
        took["many"]["pause"] < 1,
    )
    yield Row(
        f"Listing a tag of {LISTED} jobs among {OTHERS:,}",
        f"{took['many']['list'] * 1000:.1f} ms",
        f"{took['few']['list'] * 1000:.1f} ms without the others",
    )
