"""From the end of a parent's function to the start of its child's."""

import statistics
import time
from queue import SimpleQueue

from benchmarks.harness import Row, isolated, medians, sized

WARM_UP = 5
RUNS = max(10, sized(100))

_times = SimpleQueue()


def note_time():
    _times.put(time.monotonic())


def child_delay(store):
    """In milliseconds."""
    from whenabouts import Scheduler

    delays = []
    with Scheduler(store) as scheduler:
        scheduler.add("parent", manual=True, call=note_time)
        scheduler.add("child", follows="parent", call=note_time)
        for _ in range(WARM_UP + RUNS):
            time.sleep(0.02)
            scheduler.trigger("parent")
            ended = _times.get(timeout=30)
            delays.append((_times.get(timeout=30) - ended) * 1000)
    return statistics.median(delays[WARM_UP:])


def measure():
    from tests.postgres import Cluster

    with Cluster() as cluster:
        delay = medians(
            SQLite=lambda: isolated(child_delay, "jobs.db"),
            PostgreSQL=lambda: isolated(child_delay, cluster.new_database()),
        )
    for store in ("SQLite", "PostgreSQL"):
        yield Row(
            f"From a parent's end to its child's start, {store}",
            f"p50 {delay[store]:.1f} ms",
            "",
            "within 10 ms",
            delay[store] <= 10,
        )
