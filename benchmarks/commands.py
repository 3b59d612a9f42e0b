"""Jobs that run a command, beside spawning it with no scheduler."""

import os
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


def spawn_as_a_job(command):
    """With what any job's command is given: variables, a session, and a pipe for its output."""
    variables = os.environ | {"JOB": "job"}
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(command, env=variables, start_new_session=True, **pipes).returncode


def bare(count, as_a_job=False):
    spawn = spawn_as_a_job if as_a_job else subprocess.call
    with ThreadPoolExecutor(THREADS) as pool:
        began = time.monotonic()
        statuses = list(pool.map(spawn, [COMMAND] * count))
        rate = rate_of(count, began)
    expect("successes", statuses.count(0), count)
    return rate


def measure():
    with tempfile.TemporaryDirectory() as folder:
        seeded = f"{folder}/commands.db"
        isolated(seed, seeded, JOBS, {"command": COMMAND, "cwd": folder})
        rates = medians(
            ours=lambda: isolated(ours, seeded, JOBS),
            bare=lambda: isolated(bare, JOBS),
            equipped=lambda: isolated(bare, JOBS, True),
        )
    share = rates["ours"] / rates["bare"]
    yield Row(
        f"{JOBS:,} commands (`/bin/true`) due at once",
        f"{rates['ours']:,.0f}/s: {share:.0%}",
        f"bare spawning on {THREADS} threads {rates['bare']:,.0f}/s; with variables, "
        f"a session and a pipe {rates['equipped']:,.0f}/s",
        "70% of bare spawning",
        share >= 0.7,
    )
