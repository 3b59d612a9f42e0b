"""Silent connections, standbys and failovers, on real servers."""

import threading
from contextlib import closing

import pytest

from tests.postgres import Cluster, execute
from tests.proxy import Proxy
from tests.store.support import add, job, open_store, stored_names
from tests.waiting import eventually
from whenabouts import Scheduler, StoreError

CONNECTION = "whenabouts.store.postgres.connection"


@pytest.fixture
def proxy(cluster, monkeypatch):
    monkeypatch.setattr(f"{CONNECTION}.ASK_AFTER", 0.2)
    monkeypatch.setattr(f"{CONNECTION}.LAST_WAIT", 0.3)
    with Proxy(cluster.port) as proxy:
        yield proxy


@pytest.fixture
def proxied(proxy, postgres_url):
    with closing(open_store(f"{proxy.url(postgres_url)}?connect_timeout=2")) as store:
        yield store


def await_runs(runs):
    before = len(runs)
    eventually(lambda: len(runs) >= before + 2)


def test_a_query_fails_when_nothing_answers(proxy, proxied):
    with pytest.raises(StoreError, match="stopped answering"), proxied.read() as transaction:
        proxy.go_silent()
        transaction.sql.rows("SELECT 1")
    with pytest.raises(StoreError, match="timeout expired"):
        stored_names(proxied)


def test_a_silent_commit_fails_and_its_locks_are_freed(proxy, proxied):
    with pytest.raises(StoreError, match="stopped answering"), proxied.write() as transaction:
        transaction.jobs.insert([job("a")])
        proxy.go_silent()
        proxy.resume()
    add(proxied, job("a"))
    assert stored_names(proxied) == ["a"]


def test_a_silent_idle_connection_is_replaced_unasked(proxy, proxied):
    add(proxied, job("a"))
    proxy.go_silent()
    proxy.resume()
    assert stored_names(proxied) == ["a"]


def test_a_long_statement_goes_on_up_to_its_limit(proxied, monkeypatch):
    with proxied.write() as transaction:
        assert transaction.sql.value("SELECT 7 FROM pg_sleep(1.5)") == 7
    monkeypatch.setattr(f"{CONNECTION}.LONGEST_STATEMENT", 0)
    with pytest.raises(StoreError, match="stopped answering"), proxied.write() as transaction:
        transaction.sql.rows("SELECT pg_sleep(60)")


def test_a_migration_has_no_limit(proxied, monkeypatch):
    from whenabouts.store.schema import MIGRATIONS

    monkeypatch.setattr(f"{CONNECTION}.LONGEST_STATEMENT", 0)
    monkeypatch.setattr("whenabouts.store.schema.MIGRATIONS", [*MIGRATIONS, "SELECT pg_sleep(1.5)"])
    assert stored_names(proxied) == []


def test_a_long_statement_goes_on_when_the_server_refuses_new_connections(cluster, proxied):
    with proxied.write() as transaction:
        database = transaction.sql.value("SELECT current_database()")
        execute(cluster.url(), f"ALTER DATABASE {database} ALLOW_CONNECTIONS false")
        assert transaction.sql.value("SELECT 7 FROM pg_sleep(1.5)") == 7


def test_a_listener_replaces_a_silent_connection(proxy, proxied, monkeypatch):
    monkeypatch.setattr("whenabouts.store.postgres.store._CHECK_LISTENER_EVERY", 0.1)
    wakes = threading.Semaphore(0)
    stop = proxied.listen(wakes.release)
    assert wakes.acquire(timeout=60)
    proxy.go_silent()
    proxy.resume()
    assert wakes.acquire(timeout=60)
    with proxied.write(wake=True):
        pass
    assert wakes.acquire(timeout=60)
    stop()


def test_a_host_that_did_not_answer_is_not_tried_first_again(cluster, proxy, postgres_url):
    proxy.go_silent()
    url = postgres_url.replace("@", f"@127.0.0.1:{proxy.port},") + "?connect_timeout=2"
    with closing(open_store(url)) as store, store.read(), store.read():
        assert proxy.connections == 1


def test_a_scheduler_outlives_a_standby_a_silence_and_a_failover(proxy, caplog):
    runs = []
    with Cluster(fsync=False) as primary, primary.standby() as standby:
        proxy.target = primary.port
        with Scheduler(f"{proxy.url(primary.url())}?connect_timeout=2") as scheduler:
            scheduler.add("beat", every="1s", call=lambda: runs.append(1))
            await_runs(runs)

            proxy.target = standby.port
            proxy.disconnect()
            eventually(lambda: "is read-only" in caplog.text)
            proxy.target = primary.port
            await_runs(runs)

            proxy.go_silent()
            primary.stop("immediate")
            standby.promote()
            proxy.target = standby.port
            proxy.resume()
            await_runs(runs)


def test_several_hosts_find_the_primary_before_and_after_a_failover(cluster):
    runs = []
    with Cluster(fsync=False) as primary, primary.standby() as standby:
        with Scheduler(primary.url().replace("@", f"@127.0.0.1:{standby.port},")) as scheduler:
            scheduler.add("beat", every="1s", call=lambda: runs.append(1))
            await_runs(runs)
            primary.stop("immediate")
            standby.promote()
            await_runs(runs)
            keys = [record.key for record in scheduler.history() if record.outcome == "succeeded"]
        assert len(keys) == len(set(keys)) >= 3
