"""Jobs that run a command, beside spawning it with no scheduler."""

import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.burst import expect, ours, rate_of, seed
from benchmarks.harness import Row, isolated, medians, sized

JOBS = sized(2_000)
COMMAND = ["/bin/true"]
THREADS = 32
"""As many as a scheduler has workers by default."""


def bare(count):
    with ThreadPoolExecutor(THREADS) as pool:
        began = time.monotonic()
        statuses = list(pool.map(subprocess.call, [COMMAND] * count))
        rate = rate_of(count, began)
    expect("successes", statuses.count(0), count)
    return rate


def measure():
    with tempfile.TemporaryDirectory() as folder:
        seeded = f"{folder}/commands.db"
        isolated(seed, seeded, JOBS, {"command": COMMAND, "cwd": folder})
        rates = medians(
            ours=lambda: isolated(ours, seeded, JOBS), bare=lambda: isolated(bare, JOBS)
        )
    share = rates["ours"] / rates["bare"]
    yield Row(
        f"{JOBS:,} commands (`/bin/true`) due at once",
        f"{rates['ours']:,.0f}/s: {share:.0%}",
        f"bare spawning on {THREADS} threads {rates['bare']:,.0f}/s",
        "70% of bare spawning",
        share >= 0.7,
    )
