from msgspec.structs import replace

from tests.postgres import execute
from tests.waiting import eventually
from whenabouts.clock import Clock
from whenabouts.rules.presence import Process
from whenabouts.store.opening import store_at
from whenabouts.store.rows import ClaimFilter, HistoryRow, JobRow

DEFAULT = ClaimFilter(["default"])
LEASE = 60_000_000


def open_store(location, create=True):
    return store_at(location, create, Clock().now)


def job(name, **changes):
    row = JobRow(
        *(0, 0, "active", None, 10, 0, "{}", name, 1, "default", "", None),
        *("{}", "{}", "{}", None, "g", 1),
    )
    return replace(row, **changes)


def entry(name, at, **changes):
    row = HistoryRow(
        name, at, at, None, "UTC", None, 1, f"k{at}", "succeeded", None, None, at, at, 0, None
    )
    return replace(row, **changes)


def process(name, expires_at=1 << 60):
    return Process(name, "host", 1, 1, 2, expires_at, False, 1, ["default"], {}, {})


def add(store, *rows):
    with store.write() as transaction:
        transaction.jobs.insert(rows)
        return transaction.jobs.named([row.name for row in rows])


def names(rows):
    return [row.name for row in rows]


def stored_names(store):
    with store.read() as transaction:
        return names(transaction.jobs.page(None, None, 0, 0))


def await_a_lock_wait(url):
    query = (
        "SELECT 1 FROM pg_stat_activity "
        "WHERE wait_event_type = 'Lock' AND datname = current_database()"
    )
    eventually(lambda: execute(url, query))
