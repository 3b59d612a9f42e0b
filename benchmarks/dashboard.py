"""How long the overview takes with 100,000 jobs: `python -m benchmarks.dashboard`."""

import tempfile
import time
from pathlib import Path
from statistics import median

import httpx

from whenabouts import Scheduler
from whenabouts.web.serving import serving

JOBS = 100_000
REQUESTS = 9
PATHS = ("/", "/?page=4000", "/?q=user-9999", "/?status=paused", "/jobs/user-50000")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Scheduler(Path(folder, "jobs.db")) as scheduler:
        scheduler.add_many(
            {"name": f"user-{n}", "random": "2d..9d", "command": "true"} for n in range(JOBS)
        )
        with serving(scheduler, None, 0) as site, httpx.Client(trust_env=False) as client:
            client.headers["Authorization"] = f"Bearer {site.token}"
            for path in PATHS:
                times = []
                for _ in range(REQUESTS):
                    start = time.perf_counter()
                    client.get(site.url + path).raise_for_status()
                    times.append(time.perf_counter() - start)
                print(f"{path:20} {median(times) * 1000:5.0f} ms")


if __name__ == "__main__":
    main()
