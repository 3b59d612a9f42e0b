"""Calls as a careless model makes them."""

import pytest

from tests.agents.chat import START, Chat
from whenabouts.testing import FakeScheduler

ODD_VALUES = [None, "", 0, -1, 1.5, True, 10**5000, float("nan"), [], {"a": 1}, "\0", "\ud800"]
ODD_VALUES += ["x" * 100_000, "{0}", "9000-12-31", "1970-01-01", "365000d"]


@pytest.fixture
def chat():
    with FakeScheduler(now=START, seed="s") as scheduler:
        yield Chat(scheduler)


@pytest.mark.parametrize("three", ["3", " 3 ", 3.0, "3.0"])
def test_a_number_may_be_a_string(chat, three):
    chat.schedule("every 1h", max_runs=three)
    chat.scheduler.advance("1d")
    assert len(chat.wakeups) == 3


@pytest.mark.parametrize("unused", [None, "", " "])
def test_an_unused_argument_may_be_null_or_blank(chat, unused):
    optional = dict.fromkeys(["max_runs", "not_before", "not_after", "calendar", "between"], unused)
    assert chat.call("preview", when="every 1h", **optional) == chat.call(
        "preview", when="every 1h"
    )


def test_the_arguments_may_be_json_text(chat):
    assert chat.answer("preview", '{"when": "now"}')["next"] == [START]
    assert chat.answer("list", "")["jobs"] == chat.answer("list", None)["jobs"] == []
    for bad in ('{"when": ', "[]", ["now"], "[" * 100_000):
        assert "one JSON object" in chat.answer("preview", bad)["error"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"maxruns": 3}, "write max_runs"),
        ({"command": "true"}, "schedule takes name, prompt, when"),
        ({"owner": "chat-18"}, 'no argument "owner"'),
        ({"timezone": "UTC"}, 'no argument "timezone"'),
        ({"prompt": None}, "also needs: prompt"),
        ({"prompt": "x" * 8001}, "8001 characters; shorten it to 8000"),
        ({"name": "x" * 65}, "at most 64"),
        ({"max_runs": "ten"}, "whole number"),
        ({"calendar": {"ics": "days.ics"}}, "must be a string"),
        ({"calendar": "Germany"}, "DE"),
        ({"calendar": "days.ics"}, "a code such as"),
        ({"between": "9..17"}, "only for random gaps"),
        ({"not_after": "2020-01-01"}, "never wake you"),
        ({"not_before": "2030-01-01"}, "too far ahead; choose a time before 2028-03-01"),
        ({"when": "today at 9:57"}, "09:57:00 CET has passed"),
        ({"when": "tomorrow"}, "tomorrow at 9"),
        ({"when": "at random every 2h..3d, ten times at most"}, "max_runs"),
        ({"when": "every Monday at 9 until 2027-06-01"}, "not_after"),
    ],
)
def test_a_refusal_says_how_to_mend_the_call(chat, arguments, words):
    assert words in chat.refusal(**{"when": "every 1h", **arguments})


def test_an_unknown_tool_is_told_the_real_ones(chat):
    assert "schedule, preview, list" in chat.answer("find", {})["error"]


@pytest.mark.parametrize("when", ["today at 9:58", "2027-03-01T08:59:30Z", "now"])
def test_up_to_two_minutes_past_means_now(chat, when):
    assert chat.schedule(when)["next"] == [START]
    chat.scheduler.advance("1s")
    assert [wakeup["now"] for wakeup in chat.wakeups] == [START]


@pytest.mark.parametrize("prompt", ["я" * 8000, "password=abc *** ${HOME} {x}\n", "***"], ids=len)
def test_a_prompt_arrives_as_it_was_written_through_an_update(chat, prompt):
    chat.schedule("in 1 hour", prompt="token=secret https://a:b@example.com/")
    chat.schedule("in 1 hour", prompt=prompt)
    chat.scheduler.advance("1h")
    assert [wakeup["prompt"] for wakeup in chat.wakeups] == [prompt]


@pytest.mark.parametrize("when", ["in 1 hour", "every 1h", "every 1h..2h", "every day at 9"])
def test_no_value_raises_or_gets_a_long_error(chat, when):
    chat.schedule(when)
    good = {"name": "hello", "prompt": "Hi.", "when": when}
    for tool in chat.tools.definitions():
        schema = tool["input_schema"]
        required = {name: good[name] for name in schema["required"]}
        for value in ODD_VALUES:
            calls = [required | {name: value} for name in schema["properties"]]
            calls += [{value: 1}] if isinstance(value, str) else []
            for arguments in calls:
                assert len(chat.answer(tool["name"], arguments).get("error", "")) < 400
