import asyncio
import logging
import threading
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar

import pytest

from whenabouts import ScheduleError, Scheduler, Skip
from whenabouts.testing import FakeScheduler

current = ContextVar("current", default=None)


@pytest.fixture
def fake():
    with FakeScheduler(now="2027-01-04T00:00Z", timezone="UTC") as scheduler:
        yield scheduler


def watch(scheduler):
    """Returns a list that gets each attempt's number and exception."""
    seen = []

    @scheduler.around
    @contextmanager
    def hook(run):
        token = current.set(run.job)
        try:
            yield
            seen.append((run.attempt, None))
        except BaseException as error:
            seen.append((run.attempt, error))
            raise
        finally:
            current.reset(token)

    return seen


def plain(fail=False):
    if fail:
        raise KeyError("lost")
    return current.get()


async def coroutine(fail=False):
    await asyncio.sleep(0)
    return plain(fail)


def returns_coroutine(fail=False):
    return coroutine(fail)


each_kind = pytest.mark.parametrize("function", [plain, coroutine, returns_coroutine])


def run_once(fake, **options):
    fake.add("job", once="in 1 minute", **options)
    return fake.advance("1h")


@each_kind
def test_the_function_runs_inside_the_hook(fake, function):
    seen = watch(fake)
    [record] = run_once(fake, call=function)
    assert (record.outcome, record.result, seen) == ("succeeded", "job", [(1, None)])


@each_kind
def test_the_hook_sees_the_exception_of_each_attempt(fake, function):
    seen = watch(fake)
    records = run_once(fake, call=function, kwargs={"fail": True}, attempts=2, backoff="1s")
    assert [(number, type(error)) for number, error in seen] == [(1, KeyError), (2, KeyError)]
    assert all("KeyError" in record.message and "in plain" in record.output for record in records)


@each_kind
def test_a_hook_that_swallows_an_exception_hides_it_from_nobody(fake, function):
    seen = watch(fake)

    @fake.around
    def swallow(run):
        try:
            yield
        except KeyError:
            return

    [record] = run_once(fake, call=function, kwargs={"fail": True})
    assert (record.outcome, type(seen[0][1])) == ("failed", KeyError)


@each_kind
def test_the_first_hook_is_outermost(fake, function):
    order = []
    for name in "ab":

        @fake.around
        def hook(run, name=name):
            order.append(name)
            yield
            order.append(name.upper())

    run_once(fake, call=function)
    assert "".join(order) == "abBA"


@pytest.mark.parametrize(("error", "outcome"), [(OSError(), "failed"), (Skip("no"), "skipped")])
def test_a_hook_that_raises_on_entry_keeps_the_job_from_running(fake, error, outcome):
    calls = []

    @fake.around
    def hook(run):
        raise error

    [record] = run_once(fake, call=lambda: calls.append(1))
    assert (record.outcome, calls) == (outcome, [])


@each_kind
def test_a_hook_that_raises_on_exit_fails_the_attempt_and_its_logs_are_kept(fake, function):
    @fake.around
    def hook(run):
        yield
        logging.getLogger("app").warning("committing")
        raise OSError("no commit")

    [record] = run_once(fake, call=function, capture_logs=True)
    assert record.outcome == "failed"
    assert "no commit" in record.message
    assert record.output.count("WARNING app: committing") == 1


def test_a_failed_command_is_an_exception_to_the_hook_and_keeps_its_record(fake):
    seen = watch(fake)
    [record] = run_once(fake, command="echo oops; exit 3")
    assert (record.outcome, record.output.strip()) == ("failed", "oops")
    assert str(seen[0][1]) == record.message


def test_a_coroutine_uses_the_async_form_of_a_manager_that_has_both(fake):
    forms = []

    @fake.around
    class Both:
        def __init__(self, run): ...
        def __enter__(self): ...
        async def __aenter__(self): ...

        def __exit__(self, *_):
            forms.append("plain")

        async def __aexit__(self, *_):
            forms.append("async")

    fake.add("first", once="in 1 second", call=plain)
    run_once(fake, call=coroutine)
    assert forms == ["plain", "async"]


def test_real_workers_enter_it_on_the_thread_or_task_of_the_attempt(store_url):
    hooks, jobs = {}, {}

    def place(job):
        return asyncio.current_task() if job == "task" else threading.current_thread()

    async def on_task():
        jobs["task"] = place("task")

    scheduler = Scheduler(store_url)

    @scheduler.around
    def hook(run):
        hooks[run.job] = place(run.job)
        yield

    scheduler.add("thread", every="1d", call=lambda: jobs.update(thread=place("thread")))
    scheduler.add("task", every="1d", call=on_task)
    scheduler.trigger("thread")
    scheduler.trigger("task")
    scheduler.run(until_idle=True)
    scheduler.close()
    assert hooks == jobs
    assert len(jobs) == 2


def test_a_hook_that_could_never_work_is_refused(fake):
    @asynccontextmanager
    async def only_async(run):
        yield

    for hook, advice in [(only_async, "with def"), (lambda: None, "one argument"), (3, "one arg")]:
        with pytest.raises(ScheduleError, match=advice):
            fake.around(hook)


def test_a_hook_that_returns_no_manager_says_so(fake):
    fake.around(lambda run: None)
    [record] = run_once(fake, call=plain)
    assert "not a context manager" in record.message
