"""`python -m benchmarks [CASE...]` prints a Markdown table; the samples go to standard error."""

import importlib
import os
import platform
import sqlite3
import sys
import time

CASES = (
    "burst",
    "hours",
    "schedules",
    "postgres",
    "lateness",
    "neighbours",
    "wake",
    "chains",
    "groups",
    "idle",
    "adding",
    "per_user",
    "transactions",
    "tags",
    "agents",
    "cron",
    "startup",
    "commands",
    "growth",
    "migration",
    "copying",
)


def main(names):
    if unknown := set(names) - set(CASES):
        sys.exit(f"no such case: {', '.join(sorted(unknown))}; choose from {', '.join(CASES)}")
    versions = f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}"
    print(f"{os.cpu_count()} cores, {platform.machine()}, {versions}\n")
    print("| Work | Whenabouts | Beside | Target | Met |\n|---|---|---|---|---|", flush=True)
    for name in names or CASES:
        began = time.monotonic()
        for row in importlib.import_module(f"benchmarks.{name}").measure():
            met = {True: "yes", False: "**no**", None: ""}[row.met]
            print(f"| {' | '.join(row[:4])} | {met} |", flush=True)
        print(f"  {name} took {time.monotonic() - began:.0f} s", file=sys.stderr)


main(sys.argv[1:])
