"""No way of calling the tools passes a limit."""

import multiprocessing
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from datetime import datetime, time, timedelta
from itertools import pairwise

import pytest

from tests.agents.chat import START, Chat
from whenabouts import Scheduler
from whenabouts.agents import Limits, Toolkit
from whenabouts.testing import FakeScheduler


@pytest.fixture
def scheduler():
    with FakeScheduler(now=START, seed="s") as scheduler:
        yield scheduler


def test_paused_jobs_hold_a_place_and_ended_ones_do_not(scheduler):
    chat = Chat(scheduler, max_jobs=2)
    chat.schedule("every 1h", name="a")
    assert chat.schedule("every 1h", name="b")["quota"]["jobs_left"] == 0
    chat.call("pause", name="a")
    assert "cancel one" in chat.refusal("every 1h", name="c")
    chat.schedule("every 2h", name="b")
    chat.call("cancel", name="a")
    chat.schedule("every 1h", name="c")
    assert "cancel one" in chat.refusal("every 1h", name="a")


def race_for_places(url, racer, barrier):
    """For each of ten owners, asks for a place at the same moment as the other racers."""
    won = []
    with closing(Scheduler(url)) as scheduler:
        for owner in "abcdefghij":
            tools = Toolkit(
                scheduler, owner=owner, deliver={"command": "cat"}, limits=Limits(max_jobs=1)
            )
            barrier.wait(60)
            answer = tools.call("schedule", {"name": racer, "prompt": "Hi.", "when": "in 1 hour"})
            assert "your limit" in answer.get("error", "your limit")
            won.append("error" not in answer)
    return won


@pytest.mark.parametrize("racers", ["threads", "processes"])
def test_max_jobs_holds_under_concurrent_calls(store_url, racers):
    spawn = multiprocessing.get_context("spawn")
    with closing(Scheduler(store_url)) as scheduler, spawn.Manager() as manager:
        scheduler.jobs()
        if racers == "threads":
            pool, barrier = ThreadPoolExecutor(3), threading.Barrier(3)
        else:
            pool, barrier = ProcessPoolExecutor(3, spawn), manager.Barrier(3)
        with pool:
            won = list(pool.map(race_for_places, [store_url] * 3, "xyz", [barrier] * 3))
        assert [sum(each) for each in zip(*won, strict=True)] == [1] * 10
        assert len(scheduler.jobs()) == 10


@pytest.mark.parametrize(
    "when",
    [
        "every 299 seconds",
        "every 1m..1h",
        "* * * * *",
        "*/7 * * * *",
        "0,58 0,23 * * *",
        "every day at 9 and 9:04",
        "every day at 23:58 and 00:01",
        "every day between 00:00 and 23:59",
    ],
)
def test_a_tighter_schedule_is_refused(scheduler, when):
    assert "less than 5m apart" in Chat(scheduler).refusal(when)


@pytest.mark.parametrize(
    "when", ["every 5 minutes", "*/5 * * * *", "every 5m..6m", "10 times a day between 11 and 12"]
)
def test_the_tightest_schedules_keep_the_interval(scheduler, when):
    chat = Chat(scheduler)
    chat.schedule(when, max_runs=20)
    scheduler.advance("3d")
    assert len(chat.wakeups) == 20
    assert min(b - a for a, b in pairwise(chat.times())) >= timedelta(minutes=5)


def test_a_long_interval_is_judged_by_the_days_that_have_slots(scheduler):
    chat = Chat(scheduler, min_interval="3d")
    chat.schedule("every Mon, Thu at 9")
    for when in ("every Mon, Sat at 9", "twice a week at 9"):
        assert "less than 3d apart" in chat.refusal(when)


def test_wakeups_past_the_daily_limit_wait(store_url):
    with FakeScheduler(store_url, now=START) as scheduler:
        chat, other = Chat(scheduler, max_per_day=2), Chat(scheduler, "other", max_per_day=2)
        for hours in (1, 2, 3):
            chat.schedule(f"in {hours} hours", name=hours)
        other.schedule("in 4 hours")
        scheduler.advance("5h")
        assert (len(chat.wakeups), len(other.wakeups)) == (2, 1)
        assert chat.call("list")["quota"]["wakeups_left"] == 0
        assert "wait" in chat.schedule("in 1 hour", name=4)["notes"][0]
        assert "waiting" in chat.call("history", name=3)["why"]
        scheduler.advance("1d")
        assert [(time.day, time.hour) for time in chat.times()[2:]] == [(2, 11), (2, 12)]


@pytest.mark.parametrize("way", ["same name", "new name", "cancel first", "two more"])
def test_a_job_that_reschedules_itself_for_a_month_keeps_to_the_limits(scheduler, way):
    chat = Chat(scheduler, max_per_day=5, max_jobs=4)

    def again(wakeup):
        number = len(chat.wakeups)
        names = {"new name": [number], "two more": [number, -number]}.get(way, ["hello"])
        if way == "cancel first":
            chat.call("cancel", name="hello")
        for name in names:
            chat.answer("schedule", {"name": name, "prompt": "Again.", "when": "in 1 second"})
        counts.append(len(chat.call("list")["jobs"]))

    counts, chat.on_wakeup = [], again
    chat.schedule("now")
    scheduler.advance("719h")
    times = chat.times()
    assert len(times) == len(counts) == len({wakeup["key"] for wakeup in chat.wakeups}) == 150
    assert all(b - a >= timedelta(days=1) for a, b in zip(times, times[5:], strict=False))
    assert max(counts) <= 4


def test_a_one_off_outside_the_hours_waits(scheduler):
    chat = Chat(scheduler, hours="08:00..22:00")
    assert "moved" in chat.schedule("today at 23")["notes"][0]
    scheduler.advance("2d")
    assert [wakeup["now"] for wakeup in chat.wakeups] == ["2027-03-02T08:00:00+01:00"]


@pytest.mark.parametrize(
    ("when", "arguments"),
    [
        ("every 2h..9h", {}),
        ("every 1h..2h", {"between": "20:00..06:00"}),
        ("every 24 hours", {}),
        ("every 2 hours", {"max_runs": 5}),
        ("every day at 8 and 22", {}),
        ("in 1 hour", {}),
    ],
)
def test_wakeups_keep_to_the_hours_through_a_pause_into_the_night(scheduler, when, arguments):
    chat = Chat(scheduler, hours="08:00..22:00")
    chat.schedule(when, **arguments)
    chat.call("pause", name="hello", until="2027-03-02 03:00")
    scheduler.advance("2d")
    chat.schedule(when, **arguments)
    scheduler.advance("30d")
    assert chat.wakeups
    assert all(time(8) <= each.time() < time(22, 1) for each in chat.times())


@pytest.mark.parametrize(
    "when",
    ["every 2 hours", "every day at about 8", "0 7 * * *", "every 1h..2h between 01:00 and 05:00"],
)
def test_a_schedule_that_leaves_the_hours_is_refused(scheduler, when):
    assert "only within 08:00..22:00" in Chat(scheduler, hours="08:00..22:00").refusal(when)


def test_the_hours_may_cross_midnight(scheduler):
    chat = Chat(scheduler, hours="22:00..06:00")
    assert chat.schedule("now")["next"] == ["2027-03-01T22:00:00+01:00"]
    chat.schedule("every day at 23 and 5")
    assert "only within" in chat.refusal("every day at 12")


@pytest.mark.parametrize("when", ["every day at 9", "every 7 hours", "every 2h..9h"])
@pytest.mark.parametrize("not_after", [None, "2027-03-04", "2030-01-01"])
def test_no_job_outlives_the_lifetime(scheduler, when, not_after):
    chat = Chat(scheduler, lifetime="3d")
    notes = chat.schedule(when, not_after=not_after).get("notes", [])
    assert any("brought forward" in note for note in notes) == bool(not_after)
    scheduler.advance("9d")
    assert chat.times()[-1] <= datetime.fromisoformat("2027-03-04T10:00+01:00")
    assert chat.call("list")["jobs"] == []


def test_a_first_wakeup_past_the_lifetime_is_refused(scheduler):
    chat = Chat(scheduler, lifetime="3d")
    assert "too far ahead" in chat.refusal("in 4 days")
    for when in ("every 100 hours", "every 4d..5d"):
        assert "never wake you" in chat.refusal(when)


@pytest.mark.parametrize(
    ("when", "arguments"),
    [
        ("in 1 hour", {}),
        ("every day at 11", {}),
        ("every 1h..2h", {}),
        ("every 2h", {"max_runs": 2}),
    ],
)
def test_a_wakeup_that_downtime_made_late_waits_for_the_hours(store_url, when, arguments):
    with FakeScheduler(store_url, now=START, seed="s") as scheduler:
        chat = Chat(scheduler, hours="08:30..22:00")
        chat.schedule(when, **arguments)
        scheduler.update("agent:chat-17/hello", attempts=4)  # An operator's edit keeps the hours.
        scheduler.downtime("17h")
        scheduler.advance("1m")
        answer = chat.call("history", name="hello")
        assert answer["next"] == ["2027-03-02T08:30:00+01:00"]
        assert "waits until 2027-03-02 08:30" in answer["why"]
        scheduler.advance("6h")
        assert [wakeup["now"] for wakeup in chat.wakeups] == answer["next"]
        assert "hours" not in chat.wakeups[0]


def test_a_retry_waits_for_the_hours(scheduler):
    chat = Chat(scheduler, hours="08:00..22:00")
    chat.on_wakeup = lambda wakeup: 1 / 0
    chat.schedule("today at 22")
    scheduler.advance("13h")
    assert "again at 2027-03-02 08:00" in chat.call("history", name="hello")["history"][0]["why"]
    scheduler.advance("1d")
    assert [each.time() for each in chat.times()] == [time(22), time(22, 0, 30), time(8)]


def test_wakeups_past_the_daily_limit_wait_for_the_hours(store_url):
    with FakeScheduler(store_url, now=START) as scheduler:
        chat = Chat(scheduler, hours="08:00..22:00", max_per_day=1)
        chat.schedule("in 20 days")
        scheduler.advance("17h")
        # An operator's manual run starts at night, and so the limit opens again at night.
        scheduler.trigger("agent:chat-17/hello")
        for name in "abc":
            chat.schedule("today at 9", name=name)
        scheduler.advance("4d")
    assert [(each.day, each.hour) for each in chat.times()] == [(2, 3), (3, 8), (4, 8), (5, 8)]
