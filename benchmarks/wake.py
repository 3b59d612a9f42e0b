"""From just before one process adds a job that is due now, to its start in another."""

import multiprocessing
import random
import statistics
import time
from contextlib import closing, contextmanager

from benchmarks import stores
from benchmarks.harness import Row, isolated, medians, sized

WARM_UP = 5
JOBS = max(10, sized(50))
_TIMEOUT = 30

_pipe = None


def report_start():
    # The monotonic clock is the same in every process of a machine.
    _pipe.send(time.monotonic())


def ours(store):
    from whenabouts import Scheduler

    def add(number):
        now = stores.moment(time.time())
        scheduler.add(f"job-{number}", call=f"{__name__}:report_start", once=now)

    with _worker(_serve_ours, store) as next_start, closing(Scheduler(store)) as scheduler:
        return _median_delay(add, next_start)


def _serve_ours(pipe, store):
    from whenabouts import Scheduler

    global _pipe
    _pipe = pipe
    with Scheduler(store):
        pipe.send("ready")
        pipe.recv()


def pgqueuer(url, batch_size):
    import asyncio

    import asyncpg
    import uvloop
    from pgqueuer import AsyncpgDriver, Queries

    async def connect():
        queries = Queries(AsyncpgDriver(await asyncpg.connect(url)))
        await queries.install()
        return queries

    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        queries, run = runner.run(connect()), runner.get_loop().run_until_complete
        with _worker(_serve_pgqueuer, url, batch_size) as next_start:
            return _median_delay(lambda _: run(queries.enqueue("job", None)), next_start)


def _serve_pgqueuer(pipe, url, batch_size):
    import asyncio

    import asyncpg
    import uvloop
    from pgqueuer import AsyncpgDriver, Queries, QueueManager

    async def serve():
        manager = QueueManager(Queries(AsyncpgDriver(await asyncpg.connect(url))))

        @manager.entrypoint("job")
        async def report(_):
            pipe.send(time.monotonic())

        def stop():
            loop.remove_reader(pipe.fileno())
            manager.shutdown.set()

        loop = asyncio.get_running_loop()
        loop.add_reader(pipe.fileno(), stop)
        pipe.send("ready")
        await manager.run(batch_size=batch_size)

    uvloop.run(serve())


@contextmanager
def _worker(serve, *arguments):
    """Gives a function that waits for the next start in the worker, and returns its time."""
    context = multiprocessing.get_context("spawn")
    near, far = context.Pipe()
    process = context.Process(target=serve, args=(far, *arguments))

    def receive():
        stores.require(near.poll(_TIMEOUT), "the worker is silent")
        return near.recv()

    process.start()
    try:
        receive()
        yield receive
    finally:
        near.send("stop")
        process.join(2)
        process.kill()
        process.join()


def _median_delay(add, next_start):
    """In milliseconds. Uneven pauses keep the jobs out of step with any polling."""
    pauses, delays = random.Random(0), []
    for number in range(WARM_UP + JOBS):
        time.sleep(pauses.uniform(0.015, 0.035))
        began = time.monotonic()
        add(number)
        delays.append((next_start() - began) * 1000)
    return statistics.median(delays[WARM_UP:])


def measure():
    from tests.postgres import Cluster

    with Cluster() as cluster:
        delay = medians(
            SQLite=lambda: isolated(ours, "jobs.db"),
            PostgreSQL=lambda: isolated(ours, cluster.new_database()),
            singly=lambda: isolated(pgqueuer, cluster.new_database(), 1),
            batched=lambda: isolated(pgqueuer, cluster.new_database(), 10),
        )
    peer = min(delay["singly"], delay["batched"])
    for store, allowed in ("SQLite", 2), ("PostgreSQL", 1.2):
        ratio = delay[store] / peer
        yield Row(
            f"A job added by another process, due now, {store}",
            f"p50 {delay[store]:.1f} ms ({ratio:.2f}×)",
            f"pgqueuer p50 {peer:.1f} ms",
            f"within {allowed}×",
            ratio <= allowed,
        )
