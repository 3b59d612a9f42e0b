"""Whether cost grows faster than the work: with a burst, a history and a downtime."""

import logging
import statistics
import time
from contextlib import closing
from functools import partial

from benchmarks import stores
from benchmarks.harness import ROUNDS, Row, isolated, medians, sized
from whenabouts import Scheduler
from whenabouts.testing import FakeScheduler

SMALL_BURST, LARGE_BURST = sized(20_000), sized(200_000)
JOBS = 20
SHORT_HISTORY, LONG_HISTORY = 5_000, max(5_000, sized(5_000_000))
REPEATS = 25
ALLOWANCE = 1.5
"""For noise and deeper indexes. A cost in proportion to the size would be 10× or more."""

EACH_SECOND = {"every": "1s", "cron": "* * * * * *"}


def burst(template, jobs):
    """Microseconds a job."""
    path = stores.copy_of(template)
    with closing(Scheduler(path)) as scheduler:
        began = time.perf_counter()
        scheduler.run(until_idle=True)
        took = time.perf_counter() - began
    succeeded = stores.count(path, "whenabouts_history WHERE outcome = 'succeeded'")
    stores.require(succeeded == jobs, f"{succeeded} of {jobs} jobs ran")
    return took / jobs * 1e6


def queries(*paths):
    """The calls behind the commands, since a process's start-up would hide their cost."""
    calls = {
        "`history`": (lambda scheduler: scheduler.history(), 50),
        "`history NAME`": (lambda scheduler: scheduler.history("job-0000000"), 50),
        "`history --failed`": (lambda scheduler: scheduler.history(failed=True), 50),
        "`list`": (lambda scheduler: scheduler.jobs(), JOBS),
    }
    schedulers, took = [Scheduler(path) for path in paths], {}
    for label, (call, rows) in calls.items():
        stores.require(all(len(call(s)) == rows for s in schedulers), f"{label} is incomplete")
        took[label] = _in_turns(partial(_milliseconds, call), schedulers)
    for scheduler in schedulers:
        scheduler.close()
    return took | {"A tick that runs a job": _ticks(paths)}


def _ticks(paths):
    name = f"tick-{time.time_ns()}"
    # In the past, where the stores' other jobs are not yet due.
    now = stores.moment(time.time() - stores.HOUR)
    schedulers = [FakeScheduler(path, now=now) for path in paths]
    for scheduler in schedulers:
        scheduler.add(name, call=stores.NOTHING, every="1s")
    took = _in_turns(lambda scheduler: _milliseconds(scheduler.sleep, "1s"), schedulers)
    for scheduler in schedulers:
        stores.require(scheduler.remove(name).run_count == REPEATS, "a tick ran nothing")
        scheduler.close()
    return took


def catching_up():
    logging.getLogger("whenabouts").addHandler(logging.NullHandler())
    downtimes = (stores.HOUR, 365 * stores.DAY)
    return {kind: _in_turns(partial(_restart, kind), downtimes) for kind in EACH_SECOND}


def _in_turns(sample, subjects):
    """A median for each. They alternate, for a machine's speed drifts by more than they differ."""
    turns = [[sample(subject) for subject in subjects] for _ in range(REPEATS)]
    return [statistics.median(times) for times in zip(*turns, strict=True)]


def _median_pairs(function, *arguments):
    """Each label, with its median cost at the small size and at the large."""
    rounds = [isolated(function, *arguments) for _ in range(ROUNDS)]
    for label in rounds[0]:
        sizes = zip(*(took[label] for took in rounds), strict=True)
        yield label, *map(statistics.median, sizes)


def _restart(kind, downtime):
    path = f"{time.monotonic_ns()}.db"
    with closing(FakeScheduler(path, now="2025-01-01T00:00:00Z", timezone="UTC")) as scheduler:
        scheduler.add("job", call=stores.NOTHING, **{kind: EACH_SECOND[kind]})
        scheduler.sleep("1s")
        scheduler.downtime(f"{downtime}s")
        took = _milliseconds(scheduler.sleep, "0s")
        ran, skipped, _ = scheduler.history()
        stores.require(ran.outcome == "succeeded" and ran.slot == scheduler.now, "it is behind")
        gap = (skipped.last_slot - skipped.slot).total_seconds()
        stores.require(gap == downtime - 2, "the missed slots are not all on record")
    return took


def _milliseconds(function, *arguments):
    began = time.perf_counter()
    function(*arguments)
    return (time.perf_counter() - began) * 1000


def _row(work, large, small, unit, baseline):
    ratio = large / small
    return Row(
        work,
        f"{large:.2f} {unit} ({ratio:.2f}×)",
        f"{baseline}: {small:.2f} {unit}",
        f"within {ALLOWANCE}×",
        ratio <= ALLOWANCE,
    )


def _burst_rows():
    with stores.folder() as path:
        small = stores.due_jobs(path("small.db"), SMALL_BURST)
        large = stores.due_jobs(path("large.db"), LARGE_BURST)
        cost = medians(
            small=lambda: isolated(burst, small, SMALL_BURST),
            large=lambda: isolated(burst, large, LARGE_BURST),
        )
    work = f"A burst of {LARGE_BURST:,}"
    yield _row(work, cost["large"], cost["small"], "µs a job", f"of {SMALL_BURST:,}")


def _history_rows():
    with stores.folder() as path:
        short = stores.long_history(path("short.db"), JOBS, SHORT_HISTORY)
        long = stores.long_history(path("long.db"), JOBS, LONG_HISTORY)
        for label, small, large in _median_pairs(queries, short, long):
            work = f"{label}, with {LONG_HISTORY:,} history rows"
            yield _row(work, large, small, "ms", f"with {SHORT_HISTORY:,}")


def _downtime_rows():
    for kind, hour, year in _median_pairs(catching_up):
        work = f"A per-second `{kind}` job after a year's downtime"
        yield _row(work, year, hour, "ms", "after an hour's")


def measure():
    yield from _burst_rows()
    yield from _history_rows()
    yield from _downtime_rows()
