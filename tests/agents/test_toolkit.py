"""Each tool, and what a model can and cannot reach through it."""

import json

import pytest

from tests.agents.chat import START, Chat
from whenabouts import ScheduleError
from whenabouts.agents import Limits, Toolkit
from whenabouts.cli import main
from whenabouts.testing import FakeScheduler


@pytest.fixture
def scheduler(store_url):
    with FakeScheduler(store_url, now=START, timezone="Asia/Tokyo", seed="s") as scheduler:
        yield scheduler


@pytest.fixture
def chat(scheduler):
    return Chat(scheduler)


def fail(wakeup):
    raise RuntimeError("the chat is closed")


def test_the_definitions_are_short_and_their_examples_work():
    with FakeScheduler(now="2027-01-01T10:00Z") as scheduler:
        assert len(json.dumps(Chat(scheduler, hours="08:00..22:00").tools.definitions())) < 6000
        chat = Chat(scheduler)
        schemas = {tool["name"]: tool["input_schema"] for tool in chat.tools.definitions()}
        assert {name: schema["required"] for name, schema in schemas.items()} == {
            "schedule": ["name", "prompt", "when"],
            "preview": ["when"],
            "list": [],
            **{name: ["name"] for name in ("history", "pause", "resume", "cancel")},
        }
        properties = schemas["schedule"]["properties"] | schemas["pause"]["properties"]

        def examples(name):
            return properties[name]["description"].split('"')[1::2]

        for when in examples("when"):
            assert chat.schedule(when)["next"]
        for name in ("not_before", "calendar", "between"):
            for value in examples(name):
                assert chat.schedule("every 2h..3d", **{name: value})["next"]
        for until in examples("until"):
            assert chat.call("pause", name="hello", until=until)["status"] == "paused"


def test_schedule_gives_words_three_times_and_the_quota(chat):
    chat.scheduler.advance("0s")
    assert chat.schedule("every day at 9", not_after="2027-03-31") == {
        "now": START,
        "timezone": "Europe/Berlin",
        "name": "hello",
        "status": "active",
        "schedule": "at 09:00 every day, until 2027-03-31 (Europe/Berlin)",
        "next": [f"2027-03-0{day}T09:00:00+01:00" for day in (2, 3, 4)],
        "quota": {"jobs_left": 19, "wakeups_left": 100},
    }


@pytest.mark.parametrize("when", ["tomorrow at 9", "every day at 9", "0 9 * * *"])
def test_every_cadence_is_in_the_owners_zone(chat, when):
    foreseen = chat.call("preview", when=when)["next"]
    assert chat.scheduler.jobs() == []
    assert chat.schedule(when)["next"] == foreseen
    chat.scheduler.advance("1d")
    assert [wakeup["now"] for wakeup in chat.wakeups] == ["2027-03-02T09:00:00+01:00"]


def test_a_calendar_skips_a_holiday_and_history_says_so(chat):
    chat.schedule("every day at 9", calendar="DE-BE", not_before="2027-03-08")
    chat.scheduler.advance("8d")
    delivered, skipped = chat.call("history", name="hello")["history"]
    assert (delivered["due_at"], delivered["delivered"]) == ("2027-03-09T09:00:00+01:00", True)
    assert not skipped["delivered"]
    assert "Women" in skipped["why"]


def test_the_same_name_updates_the_job_and_drops_what_is_not_repeated(chat):
    chat.schedule("every 2h", max_runs=2, calendar="weekdays")
    chat.scheduler.advance("2h")
    assert chat.schedule("every day at 9", prompt="New.")["quota"]["jobs_left"] == 19
    chat.scheduler.advance("7d")
    assert [wakeup["prompt"] for wakeup in chat.wakeups] == ["Say hello."] + ["New."] * 7


def test_an_update_whose_cap_is_used_up_is_refused(chat):
    chat.schedule("every 1h")
    chat.scheduler.advance("3h")
    assert "cancel the job and schedule it again" in chat.refusal("every 2h", max_runs=2)


@pytest.mark.parametrize("cancel", [False, True])
def test_a_completed_job_starts_afresh(chat, cancel):
    chat.schedule("every 1h", max_runs=2)
    chat.scheduler.advance("90m" if cancel else "150m")
    if cancel:
        assert chat.call("cancel", name="hello")["status"] == "completed"
    assert "call schedule" in chat.answer("resume", {"name": "hello"})["error"]
    chat.wakeups.clear()
    chat.schedule("every 1h", max_runs=2)
    chat.scheduler.advance("1d")
    assert [wakeup["run_number"] for wakeup in chat.wakeups] == [1, 2]


def test_list_has_words_a_countdown_and_the_start_of_the_prompt(chat):
    chat.schedule("in 2 hours", prompt="Look\nagain. " + "x" * 500)
    chat.schedule("now", name="done")
    chat.scheduler.advance("30m")
    [job] = chat.call("list")["jobs"]
    assert job["schedule"] == "once, at 2027-03-01 12:00 (Europe/Berlin)"
    assert job["countdown"] == "in 1h 30m"
    assert job["prompt"] == "Look again. " + "x" * 88


def test_a_pause_ends_by_the_owners_clock_or_at_resume(chat):
    chat.scheduler.advance("0s")
    chat.schedule("0 * * * *")
    paused = chat.call("pause", name="hello", until="2027-03-01 12:30")
    assert "2027-03-01 12:30:00 CET" in paused["why"]
    chat.scheduler.advance("3h")
    chat.call("pause", name="hello")
    assert "resume" in chat.schedule("0 * * * *")["notes"][0]
    chat.scheduler.advance("150m")
    chat.call("resume", name="hello")
    chat.scheduler.advance("1h")
    assert [time.hour for time in chat.times()] == [13, 16]


def test_a_paused_one_off_promises_no_wakeup(chat):
    chat.schedule("in 1 hour")
    assert chat.call("pause", name="hello", until="2h")["next"] == []
    chat.scheduler.advance("3h")
    assert chat.call("history", name="hello")["history"][0]["why"] == "the job was paused"


@pytest.mark.parametrize("owner", ["chat-1", "CHAT-17", "chat-17/x", "chat-%"])
def test_an_owner_reaches_no_job_of_another(chat, owner):
    other = Chat(chat.scheduler, owner)
    other.schedule("every 1h", name="private")
    chat.scheduler.add("backup", every="1h", command="true")
    chat.scheduler.advance("1h")
    before = chat.scheduler.jobs()
    for tool in ("history", "pause", "resume", "cancel"):
        for name in ("private", "x/private", f"agent:{owner}/private", "backup", "%", "*"):
            assert chat.answer(tool, {"name": name}).keys() == {"now", "timezone", "error"}
        assert "private" not in chat.answer(tool, {"name": "privat"})["error"]
    assert chat.scheduler.jobs() == before
    assert chat.call("list")["jobs"] == []
    chat.schedule("in 1 hour", name="private")
    assert chat.call("history", name="private")["history"] == []
    chat.scheduler.advance("2h")
    assert (len(chat.wakeups), len(other.wakeups)) == (1, 3)


def test_a_delivery_gets_three_attempts_and_five_failures_pause_the_job(chat):
    chat.on_wakeup = fail
    chat.schedule("every 1h")
    chat.scheduler.advance("330m")
    answer = chat.call("history", name="hello")
    assert answer["status"] == "paused"
    assert [entry["attempt"] for entry in answer["history"]] == [3, 2, 1] * 5
    for entry in answer["history"]:
        assert not entry["delivered"]
        assert "the chat is closed" in entry["why"]
    chat.scheduler.advance("1d")
    assert len(chat.wakeups) == 15


@pytest.mark.parametrize("when", ["in 1 hour", "every day at 11", "every 1h..2h"])
def test_a_late_wakeup_is_delivered_once(chat, when):
    chat.schedule(when)
    chat.scheduler.downtime("10d")
    chat.scheduler.advance("1m")
    assert len(chat.wakeups) == 1


def test_a_completed_job_is_removed_after_30_days(chat):
    chat.schedule("now")
    chat.scheduler.advance("29d")
    assert chat.call("history", name="hello")["status"] == "completed"
    chat.scheduler.advance("2d")
    assert chat.scheduler.jobs() == []


def test_an_answer_warns_while_no_process_can_deliver(chat):
    assert "no running process" in chat.schedule("in 1 hour")["warning"]
    chat.scheduler.advance("1m")
    assert "warning" not in chat.call("list")
    chat.scheduler.stop()
    assert "no running process" in chat.call("list")["warning"]


def test_an_operator_lists_the_jobs_by_tag(chat, store_url, capsys):
    chat.schedule("in 1 hour", prompt="\x1b[2J")
    Chat(chat.scheduler, "other").schedule("in 1 hour")
    assert len(chat.scheduler.tagged("agent").jobs()) == 2
    assert main(["list", "--store", store_url, "--tag", "agent:chat-17"]) == 0
    assert main(["show", "--store", store_url, "agent:chat-17/hello"]) == 0
    printed = capsys.readouterr().out
    assert "agent:chat-17/hello" in printed
    assert "agent:other" not in printed
    assert "\x1b" not in printed


def test_an_operators_mistake_raises_at_once():
    good = {"owner": "a", "deliver": {"command": "cat"}}
    with FakeScheduler() as scheduler:
        for name, value in [("owner", " "), ("owner", "x" * 129), ("timezone", "Mars")]:
            with pytest.raises(ScheduleError, match=name):
                Toolkit(scheduler, **good | {name: value})
    for name, value in [("max_jobs", 0), ("hours", "day"), ("lifetime", "long")]:
        with pytest.raises(ScheduleError, match=name):
            Limits(**{name: value})


@pytest.mark.parametrize("when", ["now", "today at 11"])
def test_a_job_may_schedule_itself_for_now_during_its_delivery(chat, when):
    chat.on_wakeup = lambda wakeup: len(chat.wakeups) < 3 and chat.schedule(when)
    chat.schedule("today at 11")
    chat.scheduler.advance("2h")
    assert [wakeup["now"] for wakeup in chat.wakeups] == ["2027-03-01T11:00:00+01:00"] * 3


@pytest.mark.parametrize("cause", ["downtime", "daily limit"])
def test_moving_an_overdue_one_off_wakes_only_at_the_new_time(scheduler, cause):
    chat = Chat(scheduler, max_per_day=1, max_jobs=2)
    chat.schedule("in 1 hour")
    if cause == "downtime":
        scheduler.downtime("2h")
    else:
        chat.schedule("now", name="other")
        scheduler.advance("2h")
        chat.wakeups.clear()
    chat.schedule("2027-03-05 at 9", prompt="New.")
    scheduler.advance("9d")
    assert [wakeup["now"] for wakeup in chat.wakeups] == ["2027-03-05T09:00:00+01:00"]


@pytest.mark.parametrize("cause", ["no process", "daily limit"])
def test_history_says_that_a_later_wakeup_took_the_place_of_missed_ones(scheduler, cause):
    chat = Chat(scheduler, max_per_day=1)
    chat.schedule("every 1h")
    if cause == "no process":
        scheduler.downtime("3h")
        scheduler.advance("1m")
    else:
        scheduler.advance("5h")
    history = chat.call("history", name="hello")["history"]
    [why] = [entry["why"] for entry in history if not entry["delivered"]]
    assert cause in why
    assert "a later wake-up of this job took its place" in why
