"""How late a per-second job starts, alone and beside each kind of job that could hold it up.

`BENCH_NEIGHBOURS=freeze,triggers` picks rows, and `BENCH_SECONDS` sets the length of each.
"""

import logging
import os
import statistics
import sys
import time
from contextlib import closing, contextmanager

from benchmarks import stores
from benchmarks.bad_neighbours import ALONE, NEIGHBOURS
from benchmarks.harness import Row, isolated
from tests.postgres import Cluster
from tests.proxy import Proxy
from whenabouts import Run, Scheduler

SECONDS = int(os.environ.get("BENCH_SECONDS", "10"))
PROBES = 10
"""Per-second jobs, spread over the second, so that a short stall cannot fall between two slots."""
ROUND_TRIP = 0.02
ALLOWED_MILLISECONDS = 50
LAST_CALL = 2
"""Seconds after the last slot. One that has not started by then is missed."""

_lateness = {}


def note_start(run: Run):
    slot = run.slot.timestamp()
    _lateness.setdefault(slot, (time.time() - slot) * 1000)


def probe(name, store, probes):
    """The milliseconds by which each slot was late, and the number of slots missed."""
    neighbour = NEIGHBOURS.get(name, ALONE)
    # Log lines are work for the scheduler too.
    logging.basicConfig(filename="log", level=logging.INFO)
    neighbour.prepare(store)
    with closing(Scheduler(store, workers=neighbour.workers, shutdown_timeout="1s")) as scheduler:
        first = int(time.time()) + 3
        scheduler.add_many(
            {
                "name": f"probe-{n}",
                "call": f"{__name__}:note_start",
                "every": "1s",
                "not_before": stores.moment(first + n / probes),
            }
            for n in range(probes)
        )
        # The start falls inside the measured time, since some neighbours do their harm then.
        time.sleep(max(0, first - 0.5 - time.time()))
        scheduler.start()
        time.sleep(1)
        neighbour.disturb(store)
        time.sleep(max(0, first + SECONDS + LAST_CALL - time.time()))
        started = [late for slot, late in _lateness.copy().items() if slot < first + SECONDS]
        scheduler.stop()
        stores.require(neighbour.was_at_work(scheduler), f"the neighbour {name} did nothing")
    return started, probes * SECONDS - len(started)


@contextmanager
def _distant_store():
    with Cluster() as cluster, Proxy(cluster.port, delay=ROUND_TRIP) as proxy:
        yield proxy.url(cluster.new_database())


def _figures(name, is_distant):
    if is_distant:
        # A tick takes several round trips, so ten probes would only measure each other.
        with _distant_store() as url:
            lateness, missed = isolated(probe, name, url, 1)
    else:
        with stores.folder() as path:
            lateness, missed = isolated(probe, name, path("jobs.db"), PROBES)
    print(f"  {name}: {len(lateness)} runs", file=sys.stderr)
    if len(lateness) < 2:
        return float("inf"), missed
    return statistics.quantiles(lateness, n=100, method="inclusive")[98], missed


def measure():
    names = os.environ.get("BENCH_NEIGHBOURS", "").replace(",", " ").split() or NEIGHBOURS
    if unknown := set(names) - set(NEIGHBOURS):
        sys.exit(f"no such row: {', '.join(sorted(unknown))}; choose from {', '.join(NEIGHBOURS)}")
    alone = {}
    for name in names:
        is_distant = NEIGHBOURS[name].is_distant
        if is_distant not in alone:
            alone[is_distant] = _figures("alone", is_distant)
        baseline, missed_alone = alone[is_distant]
        p99, missed = _figures(name, is_distant)
        yield Row(
            f"A per-second job beside {NEIGHBOURS[name].label}",
            f"p99 {p99:.1f} ms, {missed} missed",
            f"alone: p99 {baseline:.1f} ms, {missed_alone} missed",
            f"within {ALLOWED_MILLISECONDS} ms, none missed",
            p99 <= baseline + ALLOWED_MILLISECONDS and not missed,
        )
