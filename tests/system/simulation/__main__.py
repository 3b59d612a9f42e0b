"""Runs many seeds: `python -m tests.system.simulation --seeds 5000`."""

import argparse
import sys
import traceback

from tests.system.simulation.chains import simulate_chains
from tests.system.simulation.oracle import BrokenPromise
from tests.system.simulation.world import simulate

_CHAINS_EVERY = 5


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m tests.system.simulation", description=__doc__)
    parser.add_argument("--seeds", type=int, default=1000, help="how many seeds to run")
    parser.add_argument("--first", type=int, default=0, help="the seed to start from")
    parser.add_argument("--trace", action="store_true", help="print every event")
    options = parser.parse_args(arguments)
    if options.seeds < 1:
        parser.error("--seeds must be 1 or more")
    failures = 0
    for seed in range(options.first, options.first + options.seeds):
        trace, report = [], ""
        try:
            simulate(seed, trace)
            if seed % _CHAINS_EVERY == 0:
                simulate_chains(seed, trace)
        except BrokenPromise as error:
            report = "".join(traceback.format_exception_only(error))
        except Exception:
            report = traceback.format_exc()
        for event in trace if options.trace else ():
            print(*event)
        print(report, end="", flush=True)
        failures += bool(report)
    print(f"{failures} of {options.seeds} seeds failed")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
