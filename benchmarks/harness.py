"""Running each measurement in a fresh process, and taking medians."""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
ROUNDS = int(os.environ.get("BENCH_ROUNDS", "3"))
SCALE = float(os.environ.get("BENCH_SCALE", "1"))
"""Below 1 the work shrinks, to check that the benchmark runs. Its figures then mean little."""


class Row(NamedTuple):
    work: str
    ours: str
    beside: str
    target: str = ""
    met: bool | None = None


def sized(count):
    return max(1, int(count * SCALE))


def peak_megabytes():
    """This process's resident peak. `getrusage` would include that of the one that started it."""
    peak = re.search(r"VmHWM:\s+(\d+) kB", Path("/proc/self/status").read_text())
    return int(peak[1]) * 1024 / 1e6


def isolated(function, *arguments, source=None):
    """Call a module's function in a new interpreter and an empty folder, through JSON.

    `source` is a folder that holds another version of Whenabouts.
    """
    paths = [ROOT, source or os.path.join(ROOT, "src")]
    program = (
        "import importlib, json, sys\n"
        "function = getattr(importlib.import_module(sys.argv[1]), sys.argv[2])\n"
        "print(json.dumps(function(*json.loads(sys.argv[3]))))"
    )
    call = [function.__module__, function.__name__, json.dumps(arguments)]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [sys.executable, "-c", program, *call],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
            stdout=subprocess.PIPE,
            check=True,
        )
    return json.loads(done.stdout.splitlines()[-1])


def medians(**contenders):
    """Each contender is a function that measures once. They take turns, to share any noise."""
    samples = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        for name, measure in contenders.items():
            samples[name].append(measure())
    print(f"  {samples}", file=sys.stderr)
    return {name: _median(values) for name, values in samples.items()}


def _median(values):
    if isinstance(values[0], dict):
        return {key: statistics.median(value[key] for value in values) for key in values[0]}
    return statistics.median(values)
