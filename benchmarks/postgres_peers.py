"""Other queues on PostgreSQL, each working off no-op jobs that were enqueued beforehand.

A peer has `fill(url, count)`, `serve(url, tally)` and `finished(url)`. Its settings are the
quickest of those tried on two cores. Each process connects before the clock starts.
"""

import asyncio
import os
import time
from dataclasses import dataclass
from datetime import timedelta

from tests.postgres import execute

POLL = 0.005


class Tally:
    """One process's share of a burst. It also knows when all the processes have run every job."""

    def __init__(self, count, counts, index, together):
        self._count, self._counts, self._index = count, counts, index
        self._together = together
        self._runs = []
        self.began = self.ended = None

    def wait_for_others(self):
        self._together.wait(60)

    def start(self):
        self.wait_for_others()
        self.began = time.monotonic()

    def add(self):
        self.began = self.began or time.monotonic()
        self._runs.append(None)

    @property
    def is_complete(self):
        self._counts[self._index] = len(self._runs)
        return sum(self._counts) >= self._count

    def stop(self):
        self.ended = time.monotonic()


class Pgqueuer:
    """Deletes a finished job, and keeps a log row for each change of its status."""

    BATCH = 500

    def fill(self, url, count):
        import asyncpg
        from pgqueuer import Queries

        async def enqueue():
            connection = await asyncpg.connect(url)
            queries = Queries.from_asyncpg_connection(connection)
            await queries.install()
            await queries.enqueue(["noop"] * count, [None] * count, [0] * count)
            await connection.close()

        asyncio.run(enqueue())

    def serve(self, url, tally):
        import asyncpg
        import uvloop
        from pgqueuer import Queries, QueueManager

        async def work():
            manager = QueueManager(Queries.from_asyncpg_connection(await asyncpg.connect(url)))

            @manager.entrypoint("noop")
            async def noop(job):
                tally.add()

            tally.start()
            running = asyncio.create_task(
                manager.run(batch_size=self.BATCH, log_aggregation_interval=timedelta(0))
            )
            while not tally.is_complete:
                await asyncio.sleep(POLL)
            manager.shutdown.set()  # It then writes the log rows that it has buffered.
            await running
            tally.stop()

        uvloop.run(work())

    def finished(self, url):
        return execute(url, "SELECT count(*) FROM pgqueuer_log WHERE status = 'successful'")[0][0]


@dataclass
class Noop:
    pass


class Awa:
    """Keeps a finished job, with its arguments and times, for the few seconds until it rotates."""

    WORKERS = 1024

    def fill(self, url, count):
        import awa

        with awa.Client(url) as client:
            client.migrate()
            client.install_queue_storage()
            client.enqueue_many_copy([Noop()] * count)

    def serve(self, url, tally):
        import awa
        import uvloop

        async def work():
            client = awa.AsyncClient(url)

            @client.task(Noop)
            async def noop(job):
                tally.add()

            await client.health_check()
            tally.start()
            queue = {"name": "default", "max_workers": self.WORKERS}
            # Without rotation, which would delete finished jobs before they could be counted.
            await client.start([queue], queue_storage_queue_rotate_interval_ms=600_000)
            while not tally.is_complete:
                await asyncio.sleep(POLL)
            tally.stop()  # The last results are still to be written, which is in its favour.
            await client.shutdown(30_000)
            await client.close()

        uvloop.run(work())

    def finished(self, url):
        query = "SELECT count(*) FROM awa.terminal_jobs WHERE state = 'completed'"
        return execute(url, query)[0][0]


class Dbos:
    """Keeps a finished workflow, with its inputs, output and times, until it is deleted."""

    POLL = 0.01

    def fill(self, url, count):
        from dbos import DBOS

        noop = self._launch(url, lambda: None)
        DBOS.register_queue("burst", polling_interval_sec=self.POLL)
        for _ in range(count):
            DBOS.enqueue_workflow("burst", noop)
        DBOS.destroy()

    def serve(self, url, tally):
        from dbos import DBOS

        # It starts on its queue as it launches, so its clock starts with its first workflow.
        tally.wait_for_others()
        self._launch(url, tally.add, ["burst"])
        while not tally.is_complete:
            time.sleep(POLL)
        tally.stop()
        DBOS.destroy(workflow_completion_timeout_sec=30)

    def finished(self, url):
        query = "SELECT count(*) FROM dbos.workflow_status WHERE status = 'SUCCESS'"
        return execute(url, query)[0][0]

    def _launch(self, url, function, queues=()):
        from dbos import DBOS

        DBOS(
            config={
                "name": "burst",
                "system_database_url": url,
                "application_version": "1",
                "executor_id": str(os.getpid()),
                "log_level": "ERROR",
            }
        )

        @DBOS.workflow(name="noop")
        def noop():
            function()

        DBOS.listen_queues(list(queues))
        DBOS.launch()
        return noop


PEERS = {"pgqueuer": Pgqueuer(), "awa": Awa(), "DBOS": Dbos()}
