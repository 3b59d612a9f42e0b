import os
from contextlib import ExitStack, closing

import pytest

from tests import pgbouncer
from tests.postgres import execute
from tests.store.support import open_store
from tests.waiting import eventually
from whenabouts import Scheduler

psycopg = pytest.importorskip("psycopg")


@pytest.fixture
def pooled_url(cluster, postgres_url):
    if pgbouncer.program() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(pgbouncer.HOW_TO_GET)
    with pgbouncer.pgbouncer(cluster.port) as port:
        yield postgres_url.replace(f":{cluster.port}/", f":{port}/")


def on_each_server_connection(url, query):
    with ExitStack() as stack:
        clients = [stack.enter_context(psycopg.connect(url)) for _ in range(4)]
        return [client.execute(query).fetchone() for client in clients]


def test_two_schedulers_run_each_job_once_and_leave_nothing_on_the_server(
    postgres_url, pooled_url, caplog
):
    database = postgres_url.rpartition("/")[2]
    execute(postgres_url, f"ALTER DATABASE {database} SET synchronous_commit = off")
    left_behind = (
        "SELECT current_setting('synchronous_commit'), current_setting('enable_seqscan'), "
        "(SELECT count(*) FROM pg_listening_channels()), "
        "(SELECT count(*) FROM pg_prepared_statements)"
    )
    before = on_each_server_connection(pooled_url, left_behind)
    with ExitStack() as stack:
        adder, *runners = [stack.enter_context(closing(Scheduler(pooled_url))) for _ in range(3)]
        for runner in runners:
            runner.start()
            stack.callback(runner.stop)
        for number in range(20):
            adder.add(f"job-{number}", once="in 1s", call="os:getpid")
        eventually(lambda: len(adder.jobs(status="completed")) == 20)
        records = adder.history(limit=0)
    assert len({record.job for record in records}) == len(records) == 20
    assert {record.outcome for record in records} == {"succeeded"}
    assert on_each_server_connection(pooled_url, left_behind) == before == [("off", "on", 0, 0)] * 4
    assert [record for record in caplog.records if record.levelname == "ERROR"] == []


def test_a_slow_statement_is_awaited_on_whichever_connection_it_got(pooled_url, monkeypatch):
    monkeypatch.setattr("whenabouts.store.postgres.connection.ASK_AFTER", 0.1)
    monkeypatch.setattr("whenabouts.store.postgres.connection.LAST_WAIT", 0.1)
    on_each_server_connection(pooled_url, "SELECT 1")
    with closing(open_store(pooled_url)) as store:
        for _ in range(2):
            with store.write() as transaction:
                assert transaction.sql.value("SELECT 7 FROM pg_sleep(0.6)") == 7


def test_an_applications_transaction_is_joined_through_the_pooler(pooled_url):
    on_each_server_connection(pooled_url, "SELECT 1")
    with (
        closing(Scheduler(pooled_url)) as scheduler,
        psycopg.connect(pooled_url, prepare_threshold=None) as connection,
    ):
        for number in range(14):
            scheduler.using(connection).add(f"job-{number:02}", every="1h", command="true")
            (connection.rollback if number % 2 else connection.commit)()
        assert [job.name for job in scheduler.jobs()] == [f"job-{n:02}" for n in range(0, 14, 2)]
