"""Print the score of the last mutmut run, and fail if it is too low."""

import json
import sys
from pathlib import Path

LEAST_PERCENT = 90


def main():
    counts = json.loads(Path("mutants/mutmut-cicd-stats.json").read_text())
    total = counts.pop("total")
    counts["not_run"] = total - sum(counts.values())
    percent = 100 * (counts["killed"] + counts["timeout"]) / total
    print(", ".join(f"{name.replace('_', ' ')} {count}" for name, count in counts.items()))
    print(f"{percent:.1f}% of {total} mutants were killed or timed out; {LEAST_PERCENT}% must be.")
    return percent < LEAST_PERCENT or counts["not_run"] > 0


if __name__ == "__main__":
    sys.exit(main())
