"""The memory and processor time of a running scheduler that has nothing to do."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import stores
from benchmarks.harness import Row, isolated, medians, sized

SMALL, LARGE = sized(100_000), sized(1_000_000)
SETTLING = 2
SECONDS = sized(10)
"""Long enough to include a renewal of the lease."""


def ours(path):
    from whenabouts import Scheduler

    with Scheduler(path) as scheduler:
        usage = _usage()
        stores.require(scheduler.jobs(limit=1)[0].runnable, "the scheduler was not running")
    return usage


def apscheduler(path):
    scheduler = stores.apscheduler_at(path)
    scheduler.start()
    usage = _usage()
    stores.require(scheduler.running and scheduler.get_job("job-0000001"), "APScheduler is empty")
    scheduler.shutdown()
    return usage


def _usage():
    time.sleep(SETTLING)
    began, used = time.monotonic(), time.process_time()
    time.sleep(SECONDS)
    share = (time.process_time() - used) / (time.monotonic() - began)
    resident = re.search(r"VmRSS:\s+(\d+) kB", Path("/proc/self/status").read_text())
    return {"MB": int(resident[1]) * 1024 / 1e6, "CPU": share}


def _side_by_side(contenders):
    """Idle processes do not disturb each other, and each counts only its own use."""
    with ThreadPoolExecutor(len(contenders)) as pool:
        running = {name: pool.submit(isolated, *call) for name, call in contenders.items()}
    return {
        f"{name} {unit}": value
        for name, future in running.items()
        for unit, value in future.result().items()
    }


def measure():
    with stores.folder() as path:
        peer_store = isolated(stores.waiting_apscheduler_jobs, path("peer.db"), SMALL)
        contenders = {
            "small": (ours, stores.waiting_jobs(path("small.db"), SMALL)),
            "large": (ours, stores.waiting_jobs(path("large.db"), LARGE)),
            "peer": (apscheduler, peer_store),
        }
        usage = medians(usage=lambda: _side_by_side(contenders))["usage"]
    for size, jobs in (("small", SMALL), ("large", LARGE)):
        memory, share = usage[f"{size} MB"], usage[f"{size} CPU"]
        yield Row(
            f"Idle with {jobs:,} jobs",
            f"{memory:.1f} MB ({memory / usage['peer MB']:.2f}×), {share:.2%} of a core",
            f"APScheduler with {SMALL:,}: {usage['peer MB']:.1f} MB, {usage['peer CPU']:.2%}",
            "no more memory; under 0.5% of a core",
            memory <= usage["peer MB"] and share < 0.005,
        )
    growth = usage["large MB"] / usage["small MB"]
    yield Row(
        f"Idle memory, {LARGE:,} jobs against {SMALL:,}",
        f"{usage['large MB']:.1f} MB ({growth:.2f}×)",
        f"{usage['small MB']:.1f} MB",
        "the same, within 5%",
        growth <= 1.05,
    )
