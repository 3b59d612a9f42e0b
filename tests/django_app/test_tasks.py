"""The backend for Django's task interface, on the fake clock."""

import asyncio
import os
from datetime import UTC, datetime, timedelta
from importlib import import_module
from unittest.mock import patch
from zoneinfo import ZoneInfo

import pytest

from whenabouts import ScheduleError, WhenaboutsError

START = datetime(2027, 3, 1, tzinfo=UTC)


def backend(**options):
    from django.test import override_settings

    params = {"BACKEND": "whenabouts.django.tasks.Backend", "QUEUES": ["default", "mail"]}
    return override_settings(TASKS={"default": {**params, "OPTIONS": options}})


@pytest.fixture
def fake(task_interface, store_url):
    from django.conf import settings

    from whenabouts.django.testing import fake_scheduler

    if not settings.configured:
        settings.configure(USE_I18N=False)
    with fake_scheduler(store=store_url, now=START) as scheduler:
        yield scheduler


@pytest.fixture
def tasks(fake):
    with backend():
        yield import_module("tests.django_app.sample_tasks")


def after(fake, length, result):
    fake.sleep(length)
    result.refresh()
    return result


def test_a_task_runs_and_its_result_is_read_back_as_given(fake, tasks):
    given = {"password": "hunter2", "run": " ${HOME} ", "task": None, "token": "***"}
    result = tasks.echo.enqueue(1, ("é", b"b"), **given)
    assert (result.status, result.enqueued_at, result.attempts) == ("READY", START, 0)
    assert tasks.echo.get_result(result.id) == result
    assert "hunter2" not in str(fake.jobs())
    fake.sleep("1s")
    found = tasks.echo.get_result(result.id)
    assert (found.args, found.kwargs) == ([1, ["é", "b"]], given)
    assert found.return_value == [found.args, given]
    assert (found.started_at, found.finished_at, found.errors) == (START, START, [])
    assert [worker.rpartition(":")[2] for worker in found.worker_ids] == [str(os.getpid())]
    assert len(fake.tagged("task:tests.django_app.sample_tasks.echo").jobs()) == 1


def test_run_after_is_waited_for(fake, tasks):
    at = START + timedelta(days=3, microseconds=5)
    result = tasks.echo.using(run_after=at).enqueue()
    assert after(fake, "3d", result).status == "READY"
    assert after(fake, "1s", result).started_at == at
    assert tasks.echo.get_result(result.id).task.run_after == at


def test_an_overdue_task_still_runs(fake, tasks):
    result = tasks.echo.using(run_after=START - timedelta(days=30_000)).enqueue()
    fake.downtime("30d")
    assert after(fake, "1s", result).status == "SUCCESSFUL"


def test_times_are_local_and_naive_without_use_tz(fake, tasks):
    from django.test import override_settings

    # Overriding TIME_ZONE would leave the process's own zone changed for other tests.
    tokyo = patch("django.utils.timezone.get_default_timezone", lambda: ZoneInfo("Asia/Tokyo"))
    with override_settings(USE_TZ=False), tokyo:
        result = tasks.echo.using(run_after=datetime(2027, 3, 1, 10)).enqueue()
        assert after(fake, "1h", result).started_at == datetime(2027, 3, 1, 10)


def test_async_tasks_and_methods(fake, tasks):
    result = asyncio.run(tasks.echo_later.aenqueue(7))
    fake.sleep("1s")
    assert asyncio.run(tasks.echo_later.aget_result(result.id)).return_value == 7


def test_a_task_waits_for_a_process_that_serves_its_queue(fake, tasks):
    result = tasks.echo.using(queue_name="mail").enqueue()
    assert after(fake, "1h", result).status == "READY"
    assert fake.get(f"task-{result.id}").queue == "mail"
    assert tasks.echo.get_result(result.id).task.queue_name == "mail"


def test_a_failure_keeps_its_class_and_traceback(fake, tasks):
    results = [tasks.decline.enqueue(), tasks.decline_later.enqueue(), tasks.decline.enqueue(True)]
    assert [after(fake, "1s", result).status for result in results] == ["FAILED"] * 3
    classes = [error.exception_class for result in results for error in result.errors]
    assert classes == [tasks.Declined, tasks.Declined, ExceptionGroup]
    assert "no funds" in results[0].errors[0].traceback
    fake.replay(f"task-{results[0].id}")
    assert after(fake, "1s", results[0]).attempts == 2


def test_options_give_retries_and_the_context_counts_them(fake, tasks):
    with backend(attempts=2, backoff="1h"):
        result = tasks.succeed_second_time.enqueue()
    assert (after(fake, "1s", result).status, len(result.errors)) == ("READY", 1)
    assert after(fake, "1h", result).return_value == [2, result.id, 1]
    assert result.last_attempted_at - result.started_at == timedelta(hours=1)


def test_a_running_task_says_so(fake, tasks):
    assert after(fake, "1s", tasks.own_status.enqueue()).return_value == "RUNNING"


def test_an_ending_without_an_exception_is_a_failure_with_its_cause(fake, tasks):
    cancelled = tasks.echo.using(run_after=START + timedelta(days=1)).enqueue()
    fake.cancel(f"task-{cancelled.id}")
    with backend(timeout="1m"):
        slow = tasks.take_an_hour.enqueue()
    for result, cause in [(cancelled, "cancelled"), (slow, "time")]:
        assert after(fake, "2h", result).status == "FAILED"
        assert result.errors[-1].exception_class is WhenaboutsError
        assert cause in result.errors[-1].traceback.lower()


@pytest.mark.parametrize(
    ("kind", "cause"), [("large", "64 KiB"), ("nan", "NaN"), ("set", "Unsupported type")]
)
def test_a_return_value_that_cannot_be_stored_fails_the_task(fake, tasks, kind, cause):
    result = after(fake, "1s", tasks.produce.enqueue(kind))
    assert result.status == "FAILED"
    assert cause in result.errors[0].traceback


def test_keys_that_are_numbers_become_text(fake, tasks):
    assert after(fake, "1s", tasks.produce.enqueue("keys")).return_value == {"1": [2]}
    assert tasks.echo.enqueue({1: 2}).args == [{"1": 2}]


def test_a_task_may_be_named_apart_from_its_function(fake, tasks):
    assert after(fake, "1s", tasks.double_task.enqueue(4)).return_value == 8


def test_what_cannot_run_is_refused_and_not_stored(fake, tasks):
    with pytest.raises(ScheduleError, match="cannot be imported"):
        tasks.nameless.enqueue()
    with pytest.raises(ScheduleError, match="64 KiB"):
        tasks.echo.enqueue("x" * 70_000)
    with pytest.raises(TypeError):
        tasks.echo.enqueue(object())
    with backend(every="1h"), pytest.raises(ScheduleError, match="'every' cannot be set"):
        tasks.echo.enqueue()
    assert fake.jobs() == []


@pytest.mark.parametrize("result_id", ["0" * 32, "", "\0", "x" * 1000, 7])
def test_an_unknown_id_raises_djangos_error(tasks, result_id):
    with pytest.raises(tasks.exceptions.TaskResultDoesNotExist):
        tasks.echo.get_result(result_id)


def test_finished_tasks_go_after_a_week_with_their_history(fake, tasks):
    results = [tasks.echo.enqueue(), tasks.decline.enqueue()]
    fake.sleep("167h")
    assert [after(fake, "1s", result).is_finished for result in results] == [True, True]
    assert fake.advance("2h") == []
    for result in results:
        with pytest.raises(tasks.exceptions.TaskResultDoesNotExist):
            result.refresh()


@pytest.mark.parametrize(
    ("name", "args", "ending"),
    [
        ("echo", [], "SUCCESSFUL"),
        ("echo_later", [1], "SUCCESSFUL"),
        ("leave", [0], "SUCCESSFUL"),
        ("leave", [1], "FAILED"),
        ("decline", [], "FAILED"),
        ("decline_later", [], "FAILED"),
    ],
)
def test_signals_are_sent_and_a_faulty_receiver_does_no_harm(fake, tasks, name, args, ending):
    heard = []

    def receiver(sender, signal, task_result, **_):
        heard.append((sender.__name__, signal, task_result.id, task_result.status))
        raise RuntimeError

    sent = [tasks.signals.task_enqueued, tasks.signals.task_started, tasks.signals.task_finished]
    for signal in sent:
        signal.connect(receiver)
    try:
        result = after(fake, "1s", getattr(tasks, name).enqueue(*args))
    finally:
        for signal in sent:
            signal.disconnect(receiver)
    assert result.status == ending
    statuses = zip(sent, ["READY", "RUNNING", ending], strict=True)
    assert heard == [("Backend", signal, result.id, status) for signal, status in statuses]
