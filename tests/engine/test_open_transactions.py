"""A transaction that stays open delays only those who touch its jobs."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import pytest

from tests.engine.support import fake, story
from tests.postgres import execute
from tests.store.support import await_a_lock_wait, open_store
from tests.waiting import eventually
from whenabouts import ScheduleError, Scheduler
from whenabouts.engine.closures import free_closures
from whenabouts.operations.declare import Request, register, store_requests
from whenabouts.options.declaration import declare

HOURLY = {"every": "1h", "call": "os:getpid"}


@pytest.fixture
def s(postgres_url):
    with fake(postgres_url) as scheduler:
        yield scheduler


@pytest.fixture
def elsewhere():
    with ThreadPoolExecutor(1) as thread:
        yield thread.submit


@pytest.fixture
def holding(postgres_url):
    @contextmanager
    def hold(name):
        with closing(open_store(postgres_url)) as store, store.write(wake=True) as transaction:
            assert transaction.jobs.named([name], lock=True)
            yield

    return hold


@contextmanager
def declaring(scheduler):
    """Gives a function that declares jobs, all in one transaction."""
    context = scheduler._context

    def add(name, **options):
        request = Request(declare(name, options, context.defaults))
        list(store_requests(work, None, None, [request]))

    with context.writing() as work:
        yield add


def test_other_requests_and_ticks_go_on_beside_an_open_declaration(s):
    shared = {**HOURLY, "group": "mail", "tags": ["shop"]}
    s.add("old", **shared)
    with declaring(s) as add:
        add("open", **shared)
        s.add("job", **shared)
        s.add_many([{"name": name, **shared} for name in "ab"])
        s.add("old", **shared, if_exists="keep")
        s.update("old", every="2h")
        s.remove("a")
        s.advance("1h")
        assert story(s) == ["01:00 succeeded"]
    assert [job.name for job in s.jobs()] == ["b", "job", "old", "open"]


@pytest.mark.parametrize(
    ("if_exists", "every", "tags"),
    [("update", "2h", ["second"]), ("replace", "2h", ["second"]), ("keep", "1h", ["first"])],
)
def test_the_second_add_of_a_new_name_finds_the_first(
    s, postgres_url, elsewhere, if_exists, every, tags
):
    second = {**HOURLY, "every": "2h", "tags": ["second"], "if_exists": if_exists}
    with declaring(s) as add:
        add("job", **HOURLY, tags=["first"])
        adding = elsewhere(s.add_many, [{"name": name, **second} for name in ("other", "job")])
        await_a_lock_wait(postgres_url)
    assert [job.name for job in adding.result()] == ["other", "job"]
    assert adding.result()[1].options["every"] == s.get("job").options["every"] == every
    query = "SELECT tag FROM whenabouts_tags WHERE job = 'job'"
    found = [tag for (tag,) in execute(postgres_url, query)]
    assert found == tags


def test_if_exists_error_sees_a_job_that_was_added_meanwhile(s, postgres_url, elsewhere):
    with declaring(s) as add:
        add("job", **HOURLY)
        adding = elsewhere(s.add, "job", **HOURLY, if_exists="error")
        await_a_lock_wait(postgres_url)
    with pytest.raises(ScheduleError, match="exists"):
        adding.result()


def test_an_add_goes_ahead_when_the_first_is_rolled_back(s, postgres_url, elsewhere):
    with pytest.raises(KeyError), declaring(s) as add:
        add("job", **HOURLY)
        adding = elsewhere(s.add, "job", every="2h", call="os:getpid", if_exists="error")
        await_a_lock_wait(postgres_url)
        raise KeyError
    assert adding.result().options["every"] == "2h"


def test_new_names_in_opposite_orders_are_both_stored(s, postgres_url, elsewhere):
    with declaring(s) as add:
        add("a", **HOURLY)
        adding = elsewhere(s.add_many, [{"name": name, **HOURLY} for name in "ba"])
        await_a_lock_wait(postgres_url)
        add("b", **HOURLY)
    assert [job.name for job in adding.result()] == ["b", "a"]


def test_two_transactions_cannot_each_make_half_of_a_cycle(s, postgres_url, elsewhere):
    s.add_many([{"name": name, **HOURLY} for name in "ac"])
    s.add("b", follows="c", call="os:getpid")
    s.add("d", follows="a", call="os:getpid")
    with declaring(s) as add:
        add("a", follows="b", call="os:getpid")
        adding = elsewhere(s.add, "c", follows="d", call="os:getpid")
        await_a_lock_wait(postgres_url)
    with pytest.raises(ScheduleError, match="→"):
        adding.result()


def test_a_closure_is_kept_until_its_add_has_committed(s):
    def closure():
        pass

    functions = s._context.runner.functions
    with declaring(s) as add:
        add("job", every="1h", call=closure)
        register(s._context, [declare("job", {**HOURLY, "call": closure}, s._context.defaults)])
        free_closures(s._context.handle, functions)
    s.advance("1h")
    assert story(s) == ["01:00 succeeded"]


def test_a_childs_slot_is_put_off(s, holding):
    s.add("parent", **HOURLY)
    s.add_many([{"name": name, "follows": "parent", "call": "os:getpid"} for name in ("job", "b")])
    s.advance("59m")
    with holding("job"):
        s.advance("1m")
        assert (story(s, "b"), story(s)) == (["01:00 succeeded"], [])
    s.advance("1s")
    assert story(s) == ["01:00 succeeded"]


def test_a_group_goes_on_without_a_job_that_stays_locked(postgres_url, holding):
    with closing(Scheduler(postgres_url)) as s:
        for name in ("job", "other"):
            s.add(name, once="in 1s", group="mail", call="os:getpid")
        try:
            with holding("job"):
                s.start()
                eventually(lambda: s.get("other").status == "completed")
                assert s.history("job") == []
            eventually(lambda: s.get("job").status == "completed")
        finally:
            s.stop()
        assert [record.outcome for record in s.history()] == ["succeeded"] * 2


def test_a_stop_does_not_wait_for_a_locked_job(postgres_url, holding, caplog):
    with closing(Scheduler(postgres_url, shutdown_timeout="1s")) as s, ExitStack() as held:
        locked = threading.Event()
        s.add("job", once="in 1s", call=lambda: held.enter_context(holding("job")) or locked.set())
        s.start()
        assert locked.wait(60)
        s.stop()
    assert "another transaction held their jobs" in caplog.text


def test_a_result_is_put_off_while_other_jobs_run(postgres_url, holding):
    with closing(Scheduler(postgres_url)) as s, ExitStack() as held:
        s.add("job", once="in 1s", call=lambda: held.enter_context(holding("job")) or 7)
        s.add("other", once="in 2s", call="os:getpid")
        s.start()
        try:
            eventually(lambda: s.get("other").status == "completed")
            assert [record.outcome for record in s.history("job")] == ["running"]
            held.close()
            eventually(lambda: s.get("job").status == "completed")
            (record,) = s.history("job")
        finally:
            s.stop()
    assert (record.outcome, record.attempt) == ("succeeded", 1)
