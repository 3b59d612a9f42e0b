"""`make mutants`: run mutmut, print the score, and fail if it is too low."""

import json
import sys
from pathlib import Path

from mutmut.__main__ import cli
from mutmut.workers import isolation

from tests.rules.mutation.runner import CollectOnce

LEAST_PERCENT = 90


def main():
    isolation.PytestRunner = CollectOnce
    # mutmut tests its own copy of the tree, so `tests` must be imported again from there.
    for name in [name for name in sys.modules if name.partition(".")[0] == "tests"]:
        del sys.modules[name]
    sys.path[0] = str(Path("mutants").resolve())
    cli(["run", *sys.argv[1:]], standalone_mode=False)
    cli(["export-cicd-stats"], standalone_mode=False)
    counts = json.loads(Path("mutants/mutmut-cicd-stats.json").read_text())
    total = counts.pop("total")
    counts["not_run"] = total - sum(counts.values())
    percent = 100 * (counts["killed"] + counts["timeout"]) / total
    print(", ".join(f"{name.replace('_', ' ')} {count}" for name, count in counts.items()))
    print(f"{percent:.1f}% of {total} mutants were killed or timed out; {LEAST_PERCENT}% must be.")
    return percent < LEAST_PERCENT or counts["not_run"] > 0


sys.exit(main())
