"""How late functions start, at 20 a second, in a store full of other jobs."""

import statistics
import sys
import time

from benchmarks import stores
from benchmarks.harness import ROUNDS, Row, isolated, sized

STORED = sized(100_000)
RATE = 20
SECONDS = max(2, sized(6))
NOTE_START = f"{__name__}:note_start"

_starts = [[] for _ in range(RATE)]


def note_start(number):
    _starts[number].append(time.time())


def ours(template):
    from whenabouts import Scheduler

    with Scheduler(stores.copy_of(template)) as scheduler:
        firsts = _first_slots()
        for n, first in enumerate(firsts):
            anchor = stores.moment(first)
            scheduler.add(
                f"busy-{n}", call=NOTE_START, kwargs={"number": n}, every="1s", not_before=anchor
            )
        return _lateness(firsts)


def apscheduler(template):
    scheduler = stores.apscheduler_at(stores.copy_of(template))
    scheduler.start()
    firsts = _first_slots()
    for n, first in enumerate(firsts):
        scheduler.add_job(
            NOTE_START, "interval", kwargs={"number": n}, seconds=1, start_date=stores.moment(first)
        )
    lateness = _lateness(firsts)
    scheduler.remove_jobstore("default")
    scheduler.shutdown()
    return lateness


def _first_slots():
    start = int(time.time() + 1.5)
    return [start + n / RATE for n in range(RATE)]


def _lateness(firsts):
    """In milliseconds, for each run."""
    time.sleep(firsts[-1] + SECONDS - 0.7 - time.time())
    stores.require(all(len(starts) >= SECONDS for starts in _starts), "a run is missing")
    lateness = [
        (starts[second] - first - second) * 1000
        for first, starts in zip(firsts, _starts, strict=True)
        for second in range(SECONDS)
    ]
    stores.require(min(lateness) > -0.01, "a run came before its time")
    return lateness


def measure():
    with stores.folder() as path:
        templates = {
            ours: stores.waiting_jobs(path("ours.db"), STORED),
            apscheduler: isolated(stores.waiting_apscheduler_jobs, path("peer.db"), STORED),
        }
        # One round has too few runs for a 99th percentile, so the rounds are pooled.
        pools = {contender: [] for contender in templates}
        for _ in range(ROUNDS):
            for contender, template in templates.items():
                pools[contender] += isolated(contender, template)
    us, peer = (statistics.quantiles(pool, n=100, method="inclusive") for pool in pools.values())
    print(f"  {len(pools[ours])} runs each", file=sys.stderr)
    ratio = us[98] / peer[98]
    yield Row(
        f"Lateness at {RATE} jobs a second, {STORED:,} stored",
        f"p99 {us[98]:.1f} ms ({ratio:.2f}×), p50 {us[49]:.1f} ms",
        f"APScheduler p99 {peer[98]:.1f} ms, p50 {peer[49]:.1f} ms",
        "p99 within 2×",
        ratio <= 2,
    )
