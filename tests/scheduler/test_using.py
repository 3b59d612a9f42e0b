"""`using`, on every kind of connection, against a real server."""

import asyncio
import importlib.util
import inspect
import os
import threading
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from tests.postgres import Cluster, execute
from whenabouts import JobNotFound, ScheduleError, Scheduler, StoreError

KINDS = [
    "psycopg",
    "async psycopg",
    *(
        f"{driver} {form}"
        for driver in ("psycopg", "psycopg2")
        for form in ("Connection", "Session")
    ),
    *(
        f"{driver} {form}"
        for driver in ("psycopg", "asyncpg")
        for form in ("AsyncConnection", "AsyncSession")
    ),
]
DRIVERS = [
    "psycopg",
    "async psycopg",
    "psycopg2 Session",
    "psycopg Connection",
    "asyncpg AsyncSession",
]
DAILY = {"daily": "09:00", "command": "true"}
started = threading.Event()


def note_start():
    started.set()


def need(*modules):
    for module in modules:
        if importlib.util.find_spec(module) is None:
            missing = f"{module} is not installed. Run: pip install '.[test]'"
            (pytest.fail if os.environ.get("CI") else pytest.skip)(missing)


class Awaited:
    """Lets one test drive blocking and async objects alike."""

    def __init__(self, target, wait):
        self._target, self._wait = target, wait

    def __getattr__(self, name):
        def call(*args, **kwargs):
            result = getattr(self._target, name)(*args, **kwargs)
            return Awaited(result, self._wait) if name == "tagged" else self._wait(result)

        return call


class Application:
    def __init__(self, kind, url, stack, autocommit=False):
        import psycopg

        self.loop = stack.enter_context(closing(asyncio.new_event_loop()))
        self.is_async = "async" in kind.lower()
        self._text = str
        if kind in ("psycopg", "async psycopg"):
            connect = (psycopg.AsyncConnection if self.is_async else psycopg.Connection).connect
            rows = psycopg.rows.dict_row
            self.connection = self.wait(connect(url, row_factory=rows, autocommit=autocommit))
        else:
            self.connection = self._sqlalchemy(*kind.split(), url, stack, autocommit)
        calls = Awaited(self.connection, self.wait)
        self.commit, self.rollback = calls.commit, calls.rollback
        stack.callback(calls.close)

    def _sqlalchemy(self, driver, form, url, stack, autocommit):
        need("sqlalchemy", driver)
        from sqlalchemy import create_engine, orm, text
        from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine

        self._text = text
        engine = (create_async_engine if self.is_async else create_engine)(
            url.replace("postgresql:", f"postgresql+{driver}:"),
            isolation_level="AUTOCOMMIT" if autocommit else None,
        )
        stack.callback(lambda: self.wait(engine.dispose()))
        if form.endswith("Connection"):
            return self.wait(engine.connect())
        return (AsyncSession if self.is_async else orm.Session)(engine)

    def wait(self, result):
        return self.loop.run_until_complete(result) if inspect.isawaitable(result) else result

    def run(self, sql):
        return self.wait(self.connection.execute(self._text(sql)))

    def rows(self, sql):
        return self.wait(self.run(sql).fetchall())

    def jobs_of(self, scheduler):
        using = scheduler.aio.using if self.is_async else scheduler.using
        return Awaited(using(self.connection), self.wait)


@pytest.fixture
def connect(postgres_url):
    with ExitStack() as stack:
        yield lambda kind, url=postgres_url, **options: Application(kind, url, stack, **options)


@pytest.fixture
def scheduler(postgres_url):
    with closing(Scheduler(postgres_url, timezone="UTC")) as scheduler:
        yield scheduler


def statuses(scheduler):
    return {job.name: job.status for job in scheduler.jobs()}


@pytest.mark.parametrize("kind", KINDS)
def test_every_method_commits_or_rolls_back_with_the_application(kind, connect, scheduler):
    app = connect(kind)
    jobs = app.jobs_of(scheduler)
    text = '100% "it\'s" \\ ? %s $1 whenabouts_jobs ж'

    def change_all():
        jobs.add("a", once="in 3 days", call="builtins:dict", kwargs={"text": text})
        jobs.add_many({"name": name, "tags": ["t"], "group": "g", **DAILY} for name in "bcde")
        jobs.add("child", follows="a", command="true")
        assert jobs.add("b", if_exists="keep", every="1h", command="true").tags == ("t",)
        jobs.update("b", daily="10:00")
        assert jobs.tagged("t").pause() == 4
        assert jobs.tagged("t").resume() == 4
        assert [job.name for job in jobs.tagged("t").jobs(search="c")] == ["c"]
        assert jobs.tagged("t").history(since="1d") == []
        jobs.pause("b")
        jobs.resume("b")
        jobs.pause("c", until="2d")
        jobs.cancel("d")
        jobs.remove("e", purge=True)
        jobs.add("f", tags=["u"], **DAILY)
        assert jobs.tagged("u").cancel() == 1
        assert jobs.tagged("u").remove() == 1
        assert statuses(scheduler) == {}

    change_all()
    app.rollback()
    assert statuses(scheduler) == {}
    change_all()
    app.commit()
    assert statuses(scheduler) == {
        "a": "active",
        "b": "active",
        "c": "paused",
        "child": "active",
        "d": "completed",
    }
    assert scheduler.get("a").options["kwargs"] == {"text": text}
    assert scheduler.get("b").options["daily"] == "10:00"


@pytest.mark.parametrize("kind", DRIVERS)
def test_a_refused_call_leaves_nothing_and_the_transaction_goes_on(kind, connect, scheduler):
    app = connect(kind)
    jobs = app.jobs_of(scheduler)
    jobs.add("old", **DAILY)
    with pytest.raises(ScheduleError, match="already"):
        jobs.add_many([{"name": "new", **DAILY}, {"name": "old", "if_exists": "error", **DAILY}])
    with pytest.raises(JobNotFound):
        jobs.pause("missing")
    app.commit()
    assert statuses(scheduler) == {"old": "active"}


@pytest.mark.parametrize("kind", DRIVERS)
def test_it_neither_needs_nor_changes_the_applications_settings(kind, connect, postgres_url):
    execute(postgres_url, 'CREATE SCHEMA "Odd?%s"')
    with closing(Scheduler(postgres_url)) as decoy:
        decoy.jobs()
    url = f"{postgres_url}?options=-csearch_path%3D%22Odd%3F%25s%22"
    app = connect(kind)
    settings = "SELECT name, setting FROM pg_settings ORDER BY name"
    before = app.rows(settings)
    with closing(Scheduler(url)) as scheduler:
        app.jobs_of(scheduler).add("a", tags=["t"], **DAILY)
        app.jobs_of(scheduler).tagged("t").pause()
        assert app.rows(settings) == before
        app.commit()
        assert statuses(scheduler) == {"a": "paused"}
    assert execute(postgres_url, "SELECT * FROM public.whenabouts_jobs") == []


@pytest.mark.parametrize("kind", DRIVERS)
def test_a_conflict_above_read_committed_is_the_drivers_error(kind, connect, scheduler):
    app = connect(kind)
    app.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
    app.rows("SELECT 1")  # The snapshot is older than the store.
    app.jobs_of(scheduler).add("a", **DAILY)
    app.commit()
    app.run("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE")
    app.rows("SELECT 1")
    scheduler.pause("a")
    with pytest.raises(Exception, match="could not serialize") as raised:
        app.jobs_of(scheduler).cancel("a")
    assert type(raised.value).__module__.startswith(("psycopg", "sqlalchemy"))
    app.rollback()
    assert statuses(scheduler) == {"a": "paused"}


@pytest.mark.parametrize("kind", DRIVERS)
def test_autocommit_and_another_database_are_refused(kind, connect, scheduler, cluster):
    with pytest.raises(ScheduleError, match="no transaction to join"):
        connect(kind, autocommit=True).jobs_of(scheduler).add("a", **DAILY)
    elsewhere = connect(kind, cluster.url())
    with pytest.raises(StoreError, match="not to the database"):
        elsewhere.jobs_of(scheduler).add("a", **DAILY)
    assert len(elsewhere.rows("SELECT 1")) == 1
    assert statuses(scheduler) == {}


def test_a_copy_of_the_store_is_another_database(connect, scheduler, cluster, postgres_url):
    scheduler.jobs()
    scheduler.close()
    copy = cluster.new_database(f"TEMPLATE {postgres_url.rpartition('/')[2]}")
    with pytest.raises(StoreError, match="not to the database"):
        connect("psycopg", copy).jobs_of(scheduler).add("a", **DAILY)
    cluster.drop_database(copy)


@pytest.mark.parametrize("name", ["jobs.db", ":memory:"])
def test_a_sqlite_store_is_refused(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scheduler = Scheduler(name)
    for using in (scheduler.using, scheduler.aio.using):
        with pytest.raises(StoreError, match="after the commit"):
            using(object())


def test_the_wrong_kind_of_connection_is_refused(connect, scheduler):
    need("sqlalchemy")
    from sqlalchemy import create_engine

    blocking = connect("psycopg").connection
    with pytest.raises(ScheduleError, match=r"call scheduler\.aio\.using"):
        scheduler.using(connect("async psycopg").connection)
    with pytest.raises(ScheduleError, match=r"call scheduler\.using"):
        scheduler.aio.using(blocking)
    with blocking.pipeline(), pytest.raises(ScheduleError, match="pipeline"):
        scheduler.using(blocking).add("a", **DAILY)
    with create_engine("sqlite://").connect() as other, pytest.raises(StoreError, match="sqlite"):
        scheduler.using(other).add("a", **DAILY)


def test_a_job_waits_for_the_commit_which_wakes_schedulers(connect, scheduler, postgres_url):
    started.clear()
    app, listener = connect("psycopg"), connect("psycopg", autocommit=True)
    ((schema_id,),) = execute(postgres_url, "SELECT 'public'::regnamespace::oid")
    app.jobs_of(scheduler).add("a", once="now", call=note_start)
    scheduler.run(until_idle=True)
    assert not started.is_set()
    listener.run(f"LISTEN whenabouts_{schema_id}")
    app.commit()
    assert list(listener.connection.notifies(timeout=10, stop_after=1))
    scheduler.run(until_idle=True)
    assert started.is_set()


def test_a_removal_that_is_rolled_back_keeps_the_jobs_closure(connect, scheduler):
    ran, app = [], connect("psycopg")
    scheduler.add("a", once="now", call=lambda: ran.append(1))
    app.jobs_of(scheduler).remove("a")
    app.rollback()
    scheduler.run(until_idle=True)
    assert ran == [1]


def test_a_cancelled_call_keeps_no_part_of_its_work(connect, scheduler, postgres_url):
    scheduler.jobs()
    app, blocker = connect("async psycopg"), connect("psycopg")
    blocker.run("LOCK whenabouts_tags")  # Tags are written after the job's row.

    async def cancel_midway():
        jobs = scheduler.aio.using(app.connection)
        adding = asyncio.create_task(jobs.add("half", tags=["t"], **DAILY))
        while not execute(postgres_url, "SELECT 1 FROM pg_locks WHERE NOT granted"):
            await asyncio.sleep(0.01)
        adding.cancel()
        await asyncio.wait([adding])
        assert adding.cancelled()
        blocker.rollback()
        await jobs.add("whole", **DAILY)

    app.wait(cancel_midway())
    app.commit()
    assert statuses(scheduler) == {"whole": "active"}


def test_a_running_scheduler_starts_the_job_after_the_commit(connect, scheduler):
    started.clear()
    app = connect("asyncpg AsyncSession")
    scheduler.start()
    app.jobs_of(scheduler).add("a", once="now", call=note_start)
    app.commit()
    assert started.wait(20)


def test_the_applications_savepoint_undoes_a_call(connect, scheduler):
    session = connect("psycopg2 Session").connection
    scheduler.using(session).add("kept", **DAILY)
    nested = session.begin_nested()
    scheduler.using(session).add("undone", **DAILY)
    nested.rollback()
    session.commit()
    assert statuses(scheduler) == {"kept": "active"}


def test_scoped_sessions_are_taken(connect, scheduler):
    blocking, app = connect("psycopg Session"), connect("asyncpg AsyncSession")
    from sqlalchemy.ext.asyncio import async_scoped_session
    from sqlalchemy.orm import scoped_session

    scheduler.using(scoped_session(lambda: blocking.connection)).add("a", **DAILY)
    blocking.commit()
    scoped = async_scoped_session(lambda: app.connection, threading.get_ident)
    app.wait(scheduler.aio.using(scoped).add("b", **DAILY))
    app.commit()
    assert statuses(scheduler) == {"a": "active", "b": "active"}


def test_calls_gathered_on_one_connection_do_not_undo_each_other(connect, scheduler):
    app = connect("async psycopg")

    async def gather():
        jobs = scheduler.aio.using(app.connection)
        calls = [call for n in "abcd" for call in (jobs.add(n, **DAILY), jobs.pause("missing"))]
        return await asyncio.gather(*calls, return_exceptions=True)

    assert [type(each).__name__ for each in app.wait(gather())] == ["Job", "JobNotFound"] * 4
    app.commit()
    assert list(statuses(scheduler)) == list("abcd")


def test_it_goes_on_after_the_server_restarts(connect):
    with Cluster(fsync=False) as own, closing(Scheduler(own.url())) as scheduler:
        for name in "ab":
            app = connect("psycopg", own.url())
            app.jobs_of(scheduler).add(name, **DAILY)
            app.commit()
            own.restart()
        assert list(statuses(scheduler)) == ["a", "b"]


def test_the_manuals_example(connect, scheduler, tmp_path, monkeypatch):
    session, app = connect("psycopg Session").connection, connect("asyncpg AsyncSession")
    from sqlalchemy import orm

    class Base(orm.DeclarativeBase):
        pass

    class Order(Base):
        __tablename__ = "orders"
        id: orm.Mapped[int] = orm.mapped_column(primary_key=True)

    page = (Path(__file__).parents[2] / "docs/sqlalchemy.md").read_text()
    (tmp_path / "manual_shop.py").write_text(page.split("```python\n")[1].split("```")[0])
    monkeypatch.syspath_prepend(tmp_path)
    shop = importlib.import_module("manual_shop")
    shop.scheduler = scheduler
    Base.metadata.create_all(session.get_bind())
    shop.place(session, Order())
    assert statuses(scheduler) == {"chase-1": "active"}
    app.wait(shop.mark_paid(app.connection, 1))
    assert statuses(scheduler) == {"chase-1": "completed"}
