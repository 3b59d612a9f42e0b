"""A short command from start to exit, against a process that only imports APScheduler."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks import stores
from benchmarks.harness import Row, medians, sized

JOBS = 20
REPEATS = sized(3)
IMPORT_PEER = "import apscheduler.schedulers.background, apscheduler.jobstores.sqlalchemy"


def _run(command, folder):
    """Bytecode goes to a cache of our own, so both sides have it however they were installed."""
    environment = os.environ | {"PYTHONPYCACHEPREFIX": os.path.join(folder, "bytecode")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    return subprocess.check_output(command, cwd=folder, env=environment, text=True)


def _milliseconds(command, folder):
    times = []
    for _ in range(REPEATS):
        began = time.perf_counter()
        _run(command, folder)
        times.append((time.perf_counter() - began) * 1000)
    return statistics.median(times)


def measure():
    with stores.folder() as path:
        folder, store = path(""), stores.waiting_jobs(path("jobs.db"), JOBS)
        ours = [Path(sys.executable).with_name("whenabouts"), "list", "--store", store]
        peer = [sys.executable, "-c", IMPORT_PEER]
        stores.require(_run(ours, folder).count("job-0") == JOBS, "jobs are missing from the list")
        _run(peer, folder)
        for package in ("whenabouts", "apscheduler", "sqlalchemy"):
            compiled = Path(folder).rglob(f"{package}/*.pyc")
            stores.require(any(compiled), f"{package} has no bytecode")
        took = medians(
            ours=lambda: _milliseconds(ours, folder), peer=lambda: _milliseconds(peer, folder)
        )
    ratio = took["ours"] / took["peer"]
    yield Row(
        f"`whenabouts list` with {JOBS} jobs, whole process",
        f"{took['ours']:.0f} ms ({ratio:.2f}×)",
        f"importing APScheduler with its SQL store {took['peer']:.0f} ms",
        "no slower",
        ratio <= 1,
    )
