"""Adding one job in each of the caller's transactions, from many connections at once."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor

from benchmarks.burst import expect
from benchmarks.harness import Row, isolated, medians, sized
from tests.postgres import Cluster, execute

CONNECTIONS = 16
ADDS = sized(400)
"""On each connection."""
_WARM_UP = 10


def remind(order):
    pass


def _ours(url):
    from whenabouts import Scheduler

    scheduler = Scheduler(url)

    def add(connection, order):
        scheduler.using(connection).add(
            f"chase-{order}", once="in 3 days", call=remind, kwargs={"order": order}
        )

    return add


def _procrastinate(url):
    import procrastinate

    app = procrastinate.App(connector=procrastinate.SyncPsycopgConnector(conninfo=url))
    task = app.task(remind)

    def add(connection, order):
        task.configure(connection=connection, schedule_in={"days": 3}).defer(order=order)

    return add


def _add_all(adder, url, first, together):
    import psycopg

    add = adder(url)
    with psycopg.connect(url) as connection:
        for number in range(_WARM_UP + ADDS):
            if number == _WARM_UP:
                together.wait(120)
                began = time.monotonic()
            add(connection, first + number)
            connection.commit()
        return began, time.monotonic()


def _rate(adder, url, table, stays_open):
    import psycopg

    each = _WARM_UP + ADDS
    with (
        multiprocessing.Manager() as manager,
        ProcessPoolExecutor(CONNECTIONS) as pool,
        psycopg.connect(url) as other,
    ):
        add = adder(url)
        add(other, -1)
        if not stays_open:
            other.commit()
        together = manager.Barrier(CONNECTIONS)
        running = [
            pool.submit(_add_all, adder, url, n * each, together) for n in range(CONNECTIONS)
        ]
        begins, ends = zip(*(one.result() for one in running), strict=True)
    expect("jobs", execute(url, f"SELECT count(*) FROM {table}")[0][0], CONNECTIONS * each + 1)
    return CONNECTIONS * ADDS / (max(ends) - min(begins))


def ours(url, stays_open):
    return _rate(_ours, url, "whenabouts_jobs", stays_open)


def peer(url, stays_open):
    from procrastinate.schema import SchemaManager

    execute(url, SchemaManager.get_schema())
    return _rate(_procrastinate, url, "procrastinate_jobs", stays_open)


def measure():
    with Cluster() as cluster:

        def in_new_database(function, stays_open):
            url = cluster.new_database()
            rate = isolated(function, url, stays_open)
            cluster.drop_database(url)
            return rate

        rates = medians(
            ours=lambda: in_new_database(ours, False),
            beside_open=lambda: in_new_database(ours, True),
            peer=lambda: in_new_database(peer, False),
        )
    lead, kept = rates["ours"] / rates["peer"], rates["beside_open"] / rates["ours"]
    yield Row(
        f"One `add` in each of the caller's transactions, {CONNECTIONS} connections",
        f"{rates['ours']:,.0f}/s: {lead:.2f}×",
        f"Procrastinate's `defer` {rates['peer']:,.0f}/s",
        "1× Procrastinate",
        lead >= 1,
    )
    yield Row(
        "The same, while another transaction that added a job stays open",
        f"{rates['beside_open']:,.0f}/s: {kept:.2f}×",
        f"with none open {rates['ours']:,.0f}/s",
        "the same, within 10%",
        kept >= 0.9,
    )
