import importlib
import json
import subprocess
import sys
from datetime import timedelta
from itertools import pairwise
from pathlib import Path

import pytest

from whenabouts.testing import FakeScheduler

EXAMPLES = Path(__file__).parents[3] / "examples"
REQUEST = "Say hello at random every 2h..3d, ten times at most."
HELLO = {"name": "hello", "prompt": "Say hello.", "when": "every 2h..3d", "max_runs": 10}


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    yield importlib.import_module("chat")
    del sys.modules["chat"]


def scripted_model(messages, tools):
    assert "schedule" in [tool["name"] for tool in tools]
    last = messages[-1]
    if last["role"] == "tool":
        return {"text": json.loads(last["text"]).get("error", "Agreed.")}
    if last["text"] == REQUEST:
        return {"tool": "schedule", "arguments": HELLO}
    assert last["text"].endswith("] Say hello.")
    return {"text": "Hello!"}


@pytest.mark.parametrize("seed", ["a", "b", "c"])
def test_the_model_is_woken_exactly_ten_times(example, capsys, seed):
    with FakeScheduler(now="2027-01-04T09:00Z", timezone="UTC", seed=seed) as scheduler:
        start = scheduler.now
        chat = example.Chat(scheduler, "terminal", scripted_model)
        chat.take_turn(REQUEST)
        records = scheduler.advance("31d")[::-1]
        assert chat.tools.call("history", {"name": "hello"})["status"] == "completed"
        scheduler.advance("400d")
    assert capsys.readouterr().out.splitlines() == ["Agreed.", *["Hello!"] * 10]
    assert [record.outcome for record in records] == ["succeeded"] * 10
    gaps = {b - a for a, b in pairwise([start, *(record.slot for record in records)])}
    assert len(gaps) == 10
    assert timedelta(hours=2) <= min(gaps) < max(gaps) <= timedelta(days=3)


def test_a_wakeup_is_retried_when_the_model_cannot_be_reached(example):
    def unreachable_once(messages, tools):
        chat.model = scripted_model
        raise ConnectionError

    with FakeScheduler(now="2027-01-04T09:00Z", timezone="UTC") as scheduler:
        chat = example.Chat(scheduler, "terminal", unreachable_once)
        chat.tools.call("schedule", {"name": "a", "prompt": "Say hello.", "when": "in 1 hour"})
        assert [record.outcome for record in scheduler.advance("2h")] == ["succeeded", "failed"]
    assert [message["role"] for message in chat.messages] == ["user", "assistant"]


def test_the_script_delivers_a_wakeup_in_real_time(tmp_path):
    model = """
    if len(messages) == 1:
        arguments = {"name": "a", "prompt": "Look again.", "when": "in 1 second"}
        return {"tool": "schedule", "arguments": arguments}
    return {"text": messages[-1]["text"]}
    """
    source = (EXAMPLES / "chat.py").read_text()
    (tmp_path / "chat.py").write_text(source.replace('return {"text": "No', f'{model}# "No'))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "chat.py"], cwd=tmp_path, **pipes) as process:
        print("Remind me.", file=process.stdin, flush=True)
        assert not {"error", "warning"} & json.loads(process.stdout.readline()).keys()
        assert process.stdout.readline().endswith("] Look again.\n")
    assert process.returncode == 0
