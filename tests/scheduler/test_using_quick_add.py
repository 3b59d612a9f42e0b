"""A single new job is added with one statement, and must come out as it otherwise would."""

from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import date

import pytest

from tests.postgres import execute
from tests.scheduler.test_using import DAILY, Application
from whenabouts import ScheduleError, Scheduler, StoreError


@pytest.fixture(params=["psycopg", "psycopg2 Session", "psycopg Connection"])
def connect(request, postgres_url):
    with ExitStack() as stack:
        yield lambda url=postgres_url, **options: Application(request.param, url, stack, **options)


@pytest.fixture
def scheduler(postgres_url, monkeypatch):
    monkeypatch.setattr("whenabouts.operations.quick_add._READ_AGAIN_AFTER", 1 << 60)
    with closing(Scheduler(postgres_url, timezone="UTC")) as scheduler:
        yield scheduler


@pytest.fixture
def app(connect, scheduler):
    app = connect()
    app.jobs_of(scheduler).add("first", **DAILY)
    app.commit()
    return app


@pytest.mark.parametrize("tags", [[], ["a", "b:1"]])
@pytest.mark.parametrize("when", [{"once": "in 5s"}, {"daily": "09:00..10:00", "group": "g"}])
def test_it_takes_one_statement_and_stores_what_it_returns(app, scheduler, when, tags):
    using, sent = scheduler.using(app.connection), []
    send = using._send
    using._send = lambda statement: sent.append(statement) or send(statement)
    job = using.add("Ёж", **when, tags=tags, call="builtins:dict", kwargs={"text": "5% ? $1"})
    app.commit()
    assert len(sent) == 1
    assert scheduler.jobs(search="ёж") == [replace(job, warnings=())]
    assert [len(scheduler.tagged(tag).jobs()) for tag in tags] == [1] * len(tags)


def test_a_stored_job_is_kept_updated_or_refused(app, scheduler, postgres_url):
    jobs, hourly = app.jobs_of(scheduler), {"every": "1h", "command": "true", "tags": ["new"]}
    assert jobs.add("first", **hourly, if_exists="keep").tags == ()
    with pytest.raises(ScheduleError, match="already"):
        jobs.add("first", **hourly, if_exists="error")
    app.commit()
    assert execute(postgres_url, "SELECT * FROM whenabouts_tags") == []
    assert jobs.add("first", **hourly).tags == ("new",)


def test_a_parent_that_returns_gets_its_children_back(app, scheduler, postgres_url):
    scheduler.add("child", follows="first", command="true")
    scheduler.remove("first")
    app.jobs_of(scheduler).add("first", **DAILY)
    app.commit()
    query = "SELECT has_children FROM whenabouts_jobs WHERE name = 'first'"
    assert execute(postgres_url, query) == [(1,)]


def test_a_new_absence_counts_at_once(app, scheduler):
    year = date.today().year
    scheduler.add_absence(f"{year}-12-01", f"{year + 1}-02-01")
    job = app.jobs_of(scheduler).add("job", cron="0 9 1 1 *", command="true")
    assert job.next_run.year == year + 2


def test_each_connection_is_checked_for_itself(app, scheduler, connect, cluster):
    with pytest.raises(StoreError, match="not to the database"):
        connect(cluster.url()).jobs_of(scheduler).add("job", **DAILY)
    autocommitting = connect(autocommit=True)
    autocommitting.run("BEGIN")
    autocommitting.jobs_of(scheduler).add("inside", **DAILY)
    autocommitting.run("COMMIT")
    with pytest.raises(ScheduleError, match="autocommit"):
        autocommitting.jobs_of(scheduler).add("job", **DAILY)
    assert [job.name for job in scheduler.jobs()] == ["first", "inside"]
