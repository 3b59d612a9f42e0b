import json

import pytest

from tests.agents.delivery.conftest import received
from whenabouts import ScheduleError
from whenabouts.agents.delivery import action_options, check_delivery
from whenabouts.testing import FakeScheduler

PROMPT = 'Ask $(touch x) `id` ${HOME} "how" it\'s *** going\r\nX-Y: пока 🙂 password=abc \\*'
START = "2027-01-04T09:00:00+01:00"


def write_wakeup(wakeup, path):
    with open(path, "a") as file:
        print(json.dumps(wakeup), file=file)


@pytest.fixture(params=["call", "command", "http"])
def deliver(request, inbox):
    if request.param == "call":
        return {"call": f"{__name__}:write_wakeup", "kwargs": {"path": str(inbox)}}
    if request.param == "command":
        return {"command": "cat >> inbox", "cwd": inbox.parent}
    return {"http": request.getfixturevalue("inbox_url")}


def options(deliver):
    check_delivery(deliver)
    return action_options(deliver, owner="chat-17", name="hello", prompt=PROMPT)


def test_each_kind_of_receiver_gets_the_wakeup_after_a_restart(store_url, deliver, inbox):
    with FakeScheduler(store_url, now=START, timezone="Europe/Berlin") as first:
        job = first.add("j", once="2027-01-04T11:00", grace="unlimited", **options(deliver))
        assert not job.warnings
    with FakeScheduler(store_url, now="2027-01-04T12:30:00+01:00") as second:
        [record] = second.advance("1m")
    assert record.outcome == "succeeded"
    assert received(inbox) == [
        {
            "owner": "chat-17",
            "name": "hello",
            "prompt": PROMPT,
            "key": record.key,
            "created_at": START,
            "due_at": "2027-01-04T11:00:00+01:00",
            "now": "2027-01-04T12:30:00+01:00",
            "timezone": "Europe/Berlin",
            "run_number": 1,
            "runs_left": 0,
        }
    ]


@pytest.mark.parametrize(("max_runs", "left"), [(3, [2, 1, 0]), (None, [None] * 3)])
def test_wakeups_are_numbered_through_an_edit(inbox, max_runs, left):
    with FakeScheduler(now=START, timezone="UTC") as scheduler:
        deliver = {"call": write_wakeup, "kwargs": {"path": str(inbox)}}
        scheduler.add("j", every="1h", max_runs=max_runs, **options(deliver))
        scheduler.advance("90m")
        scheduler.update("j", attempts=2)
        scheduler.advance("2h")
    assert [
        (each["run_number"], each["runs_left"], each["prompt"]) for each in received(inbox)
    ] == [(number, runs_left, PROMPT) for number, runs_left in enumerate(left, 1)]


def test_a_retry_has_the_same_key_and_number_and_a_later_now(inbox):
    with FakeScheduler(now=START, timezone="UTC") as scheduler:
        deliver = {"command": "cat >> inbox; exit 1", "cwd": inbox.parent}
        scheduler.add("j", every="1h", attempts=2, **options(deliver))
        scheduler.advance("90m")
    first, second = received(inbox)
    assert second == first | {"now": "2027-01-04T09:00:30+00:00"} != first


@pytest.mark.parametrize(
    ("deliver", "words"),
    [
        ("bot:wake", "must be an action"),
        ({"call": "bot:wake", "attempts": 9}, "must be an action"),
        ({}, "call"),
        ({"call": "bot:wake", "command": "true"}, "command"),
        ({"call": "bot:wake", "kwargs": "{}"}, "as a mapping"),
        ({"call": "bot:wake", "kwargs": {"wakeup": 1}}, "leave out kwargs.wakeup"),
        ({"call": lambda: None}, "wakeup"),
        ({"command": "cat", "stdin": "x"}, "leave out stdin"),
        ({"http": "nowhere"}, "http"),
    ],
)
def test_a_mistake_in_deliver_is_refused(deliver, words):
    with pytest.raises(ScheduleError, match=words):
        check_delivery(deliver)
