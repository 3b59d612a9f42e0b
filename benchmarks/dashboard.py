"""How long the overview takes with 100,000 failing jobs: `python -m benchmarks.dashboard`."""

import logging
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

import httpx

from whenabouts import Scheduler
from whenabouts.testing import FakeScheduler
from whenabouts.web.serving import serving

JOBS = 100_000
REQUESTS = 9
PATHS = (
    "/",
    "/?page=4000",
    "/?attention=16000",
    "/?q=user-9999",
    "/?failing=1",
    "/?tag=team-3",
    "/?tag=everyone&failing=1",
    "/?status=paused",
    "/absences",
    "/jobs/user-50000",
)


def fail() -> None:
    raise ConnectionError("the service is down")


def fail_every_job(store: Path) -> None:
    """Each job's first slot fails a minute ago, and its next is a day ahead."""
    start = datetime.now(UTC) - timedelta(days=1, minutes=1)
    logging.disable()
    with closing(FakeScheduler(store, now=start)) as past:
        past.add_many(
            {
                "name": f"user-{n}",
                "every": "24h",
                "call": "benchmarks.dashboard:fail",
                "tags": ["everyone", f"team-{n % 10}"],
            }
            for n in range(JOBS)
        )
        past.advance("24h")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        fail_every_job(store := Path(folder, "jobs.db"))
        with (
            Scheduler(store) as scheduler,
            serving(scheduler, None, 0) as site,
            httpx.Client(trust_env=False, timeout=60) as client,
        ):
            client.headers["Authorization"] = f"Bearer {site.token}"
            assert f"{JOBS:,} jobs need a look" in client.get(site.url).text
            for path in PATHS:
                times, cpu_start = [], time.process_time()
                for _ in range(REQUESTS):
                    start = time.perf_counter()
                    client.get(site.url + path).raise_for_status()
                    times.append(time.perf_counter() - start)
                cpu = (time.process_time() - cpu_start) / REQUESTS
                print(f"{path:26} {median(times) * 1000:5.0f} ms, CPU {cpu * 1000:5.0f} ms")


if __name__ == "__main__":
    main()
