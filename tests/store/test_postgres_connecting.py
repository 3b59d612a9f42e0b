import logging
import socket
import subprocess
import sys
import threading
import traceback
from contextlib import closing

import pytest

from tests.postgres import Cluster, execute
from tests.store.support import add, job, open_store, stored_names
from tests.waiting import eventually
from whenabouts import ScheduleError, StoreError


def refusal_of(url):
    with pytest.raises(StoreError) as refusal:
        stored_names(open_store(url))
    return refusal.value


def everything_in(error):
    links = [error.__cause__, error.__context__]
    return "".join([*traceback.format_exception_only(error), *map(repr, links)])


def test_calls_and_listeners_go_on_after_a_restart(cluster):
    wakes = threading.Semaphore(0)
    with Cluster() as own, closing(open_store(own.new_database())) as store:
        with store.read(), store.read():
            add(store, job("a"))
        stop = store.listen(wakes.release)
        assert wakes.acquire(timeout=60)
        own.restart()
        assert stored_names(store) == ["a"]
        assert wakes.acquire(timeout=60)
        with store.write(wake=True):
            pass
        assert wakes.acquire(timeout=60)
        with pytest.raises(StoreError, match="was lost"), store.write() as transaction:
            transaction.jobs.insert([job("b")])
            own.stop()
        with pytest.raises(StoreError, match="check that the server is running"):
            stored_names(store)
        own.start()
        assert stored_names(store) == ["a"]
        stop()
    eventually(lambda: "whenabouts-listener" not in [t.name for t in threading.enumerate()])


def test_a_listener_stops_while_its_server_does_not_answer(cluster):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"postgresql://u@127.0.0.1:{mute.getsockname()[1]}/d?connect_timeout=600"
        stopping = threading.Thread(target=open_store(url).listen(lambda: None))
        with mute.accept()[0]:
            stopping.start()
            stopping.join(60)
            assert not stopping.is_alive()


def test_two_schemas_are_two_stores_beside_an_applications_tables(postgres_url):
    execute(postgres_url, "CREATE TABLE jobs AS SELECT 7; CREATE SCHEMA other")
    url = f"{postgres_url}?options=-csearch_path%3Dother,public"
    with closing(open_store(postgres_url)) as one, closing(open_store(url)) as other:
        add(one, job("a"))
        with one.write() as holder:
            holder.sql.lock_name("absences")
            with other.write() as transaction:
                transaction.sql.lock_name("absences")
                transaction.jobs.insert([job("b")])
        assert (stored_names(one), stored_names(other)) == (["a"], ["b"])
    assert execute(postgres_url, "SELECT * FROM jobs") == [(7,)]


def test_names_sort_bytewise_whatever_the_databases_collation(cluster):
    url = cluster.new_database("TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'")
    with closing(open_store(url)) as store:
        add(store, job("a"), job("B"), job("Ёж"))
        assert stored_names(store) == ["B", "a", "Ёж"]
        with store.read() as transaction:
            assert len(transaction.jobs.page(None, "Ёж", 0, 0)) == 1


def test_an_older_store_is_migrated_and_a_newer_one_refused(
    postgres_store, postgres_url, monkeypatch
):
    from whenabouts.store.schema import MIGRATIONS

    add(postgres_store, job("a"))
    with monkeypatch.context() as patch, closing(open_store(postgres_url)) as newer:
        step = "ALTER TABLE whenabouts_jobs ADD extra {int}"
        patch.setattr("whenabouts.store.schema.MIGRATIONS", [*MIGRATIONS, step])
        assert stored_names(newer) == ["a"]
    assert execute(postgres_url, "SELECT extra FROM whenabouts_jobs") == [(None,)]
    assert "from a newer Whenabouts" in str(refusal_of(postgres_url))


@pytest.mark.parametrize("table", ["whenabouts_settings", "whenabouts_history"])
def test_another_programs_table_is_left_alone(postgres_url, table):
    execute(postgres_url, f"CREATE TABLE {table} (x int)")
    assert "left untouched" in str(refusal_of(postgres_url))
    query = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
    assert execute(postgres_url, query) == [(table,)]


def test_an_unusable_database_is_explained(cluster, postgres_url):
    assert "create the schema" in str(refusal_of(f"{postgres_url}?options=-csearch_path%3Dnone"))
    assert '"none" does not exist' in str(refusal_of(cluster.url("none")))
    latin = cluster.new_database("TEMPLATE template0 ENCODING 'LATIN1'")
    assert "LATIN1" in str(refusal_of(latin))


def test_a_password_is_used_and_never_shown(cluster, postgres_url, caplog):
    caplog.set_level(logging.DEBUG, "psycopg")
    execute(postgres_url, "CREATE ROLE app LOGIN PASSWORD 'hunter@2'")
    execute(postgres_url, "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    place = postgres_url.partition("@")[2]
    for url, cause in {
        f"postgres://app:hunter%402@{place}": "grant its user CREATE",
        f"postgresql://app:hunter3@{place}": "password authentication failed",
        f"postgresql://app@{place}?password=hunter3": "password authentication failed",
    }.items():
        assert open_store(url).label == f"postgresql://app@{place}"
        said = everything_in(refusal_of(url))
        assert cause in said
        assert "hunter" not in said + caplog.text


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://app:a@hunter@127.0.0.1/db",
        "postgresql://app:12/hunter@127.0.0.1/db",
        "postgresql://app:hunter%zz@127.0.0.1/db",
        "postgresql://app:hunter%ff@127.0.0.1/db",
        "postgresql://app:hunter\udcff@127.0.0.1/db",
        "postgresql://app:hunter\0@127.0.0.1/db",
        "postgresql://app:hunter/db",
        "postgresql://app:hunter@[::1/db",
        "postgresql://127.0.0.1?password=a@hunter",
        "postgresql://127.0.0.1/db?password=a&hunter",
        "postgresql://127.0.0.1/db?pasword=hunter",
        "postgresql:/app:hunter@127.0.0.1/db",
        "postgresql//app:hunter@127.0.0.1/db",
        "app:hunter@127.0.0.1/db",
        "host=127.0.0.1 password='hunter",
        "host=127.0.0.1 pasword=hunter",
        "postgresql+asyncpg://app:a@hunter@127.0.0.1/db",
    ],
    ids=ascii,
)
def test_a_malformed_url_is_refused_without_being_quoted(url):
    pytest.importorskip("psycopg")
    with pytest.raises(ScheduleError, match="URL cannot be read") as refusal:
        open_store(url)
    assert "hunter" not in everything_in(refusal.value)


def test_the_urls_own_timeouts_win(cluster):
    from whenabouts.store.postgres.url import connection_options

    options = connection_options(f"{cluster.url()}?connect_timeout=3")
    assert (options["connect_timeout"], options["keepalives_idle"]) == ("3", "10")


def test_only_a_postgres_url_needs_the_extra():
    script = (
        "import sys; sys.modules['psycopg'] = None; from whenabouts import Scheduler; "
        "print(Scheduler(':memory:').jobs()); Scheduler('postgresql://127.0.0.1/db')"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "[]\n"
    assert done.stderr.endswith("pip install '.[postgres]'\n")
