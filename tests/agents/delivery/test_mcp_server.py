"""`whenabouts mcp` in a real subprocess."""

import json
import re
import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from tests.agents.delivery.conftest import received
from tests.waiting import eventually
from whenabouts import Scheduler
from whenabouts.agents import Toolkit

HOW_TO = Path(__file__).parents[3] / "docs" / "how-to" / "mcp.md"
WHENABOUTS = [sys.executable, "-m", "whenabouts"]
OWNER = ["mcp", "--owner", "chat-17", "--store", "store.db"]
TO_INBOX = ["--deliver-command", "cat >> inbox"]
PROMPT = 'Ask $(touch x) ${HOME} "how" it\'s *** going\r\nпока 🙂'
BOT = """
import atexit, json, os, pathlib, subprocess, sys

print("noise at import")
atexit.register(print, "noise at exit")

def wake(wakeup):
    print("noise from print")
    print("noise from the first stdout", file=sys.__stdout__, flush=True)
    subprocess.run(["echo", "noise from a child"])
    assert os.read(0, 1) == b"", "a delivery must not read the client's requests"
    with pathlib.Path(__file__).with_name("inbox").open("a") as file:
        print(json.dumps(wakeup), file=file)

def takes_nothing():
    pass
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "bot.py").write_text(BOT)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["call", "command", "http"])
def deliver(request):
    if request.param == "http":
        return ["--deliver-http", request.getfixturevalue("inbox_url")]
    return ["--deliver-call", "bot:wake"] if request.param == "call" else TO_INBOX


class Agent:
    """The official client, for a test that is not async."""

    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def tools(self):
        return self.portal.call(self.client.list_tools).tools

    def call(self, tool, **arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        answer = json.loads(result.content[0].text)
        assert (result.structured_content, result.is_error) == (answer, "error" in answer)
        return answer

    def schedule(self, when, name="hello", prompt=PROMPT):
        return self.call("schedule", name=name, prompt=prompt, when=when)


@contextmanager
def connected(*arguments, cwd=None):
    server = StdioServerParameters(
        command=sys.executable, args=[*WHENABOUTS[1:], *arguments], cwd=cwd
    )
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server)) as client,
    ):
        yield Agent(portal, client)


def test_the_tools_are_the_toolkits_with_annotations():
    with connected(*OWNER, *TO_INBOX, "--timezone", "Asia/Tokyo") as agent:
        tools = agent.tools()
    with closing(Scheduler(":memory:")) as scheduler:
        toolkit = Toolkit(scheduler, owner="a", timezone="Asia/Tokyo", deliver={"command": "cat"})
    fields = {"name", "description", "input_schema"}
    assert [tool.model_dump(include=fields) for tool in tools] == toolkit.definitions()
    assert {t.name for t in tools if t.annotations.read_only_hint} == {"preview", "list", "history"}
    harmful = {t.name for t in tools if t.annotations.destructive_hint is not False}
    assert harmful == {"schedule", "cancel"}


def test_a_careless_call_gets_its_result_or_the_toolkits_error():
    job = {"name": "a", "prompt": "Hello.", "when": "every 2h"}
    with connected(*OWNER, *TO_INBOX) as agent:
        assert "max_runs" in agent.call("schedule", **job, maxruns=2)["error"]
        assert "schedule" in agent.call("shedule", **job)["error"]
        assert {"now", "error"} <= agent.schedule("2020-01-01 at 9").keys()
        assert "error" in agent.schedule("in 1 hour", prompt="x" * 1_000_000)
        assert agent.call("list")["jobs"] == []
        assert len(agent.call("schedule", **job, max_runs="2", calendar=None)["next"]) == 2
        statuses = [agent.call(tool, name="a")["status"] for tool in ("pause", "resume", "cancel")]
        assert statuses == ["paused", "active", "completed"]


def test_each_limit_has_a_flag():
    limits = "--max-jobs 1 --min-interval 1h --max-per-day 7 --hours 08:00..22:00 --lifetime 9d"
    with connected(*OWNER, *TO_INBOX, *limits.split(), "--max-prompt", "99") as agent:
        assert "1h" in agent.schedule("every 10m..50m")["error"]
        assert "08:00..22:00" in agent.schedule("every day at 03:00")["error"]
        assert "too far ahead" in agent.schedule("in 10 days")["error"]
        assert "99" in agent.schedule("in 1 hour", prompt="x" * 100)["error"]
        assert agent.schedule("in 1 hour")["quota"] == {"jobs_left": 0, "wakeups_left": 7}
        assert "error" in agent.schedule("in 1 hour", name="second")


def schedule_and_close(store_url, deliver):
    """Leaves a wake-up that falls due while no server is running."""
    arguments = [*OWNER, "--store", str(store_url), *deliver]
    with connected(*arguments) as agent:
        assert not {"error", "warning"} & agent.schedule("in 1 hour").keys()
    with closing(Scheduler(store_url)) as scheduler:
        [job] = scheduler.jobs()
        scheduler.update(job.name, once=scheduler.now)
    return arguments


def test_a_restarted_server_delivers_what_fell_due_meanwhile(store_url, deliver, inbox):
    arguments = schedule_and_close(store_url, deliver)
    assert received(inbox) == []
    with connected(*arguments) as agent:
        eventually(lambda: agent.call("history", name="hello")["status"] == "completed", 20)
        [entry] = agent.call("history", name="hello")["history"]
    assert entry["delivered"]
    [wakeup] = received(inbox)
    assert (wakeup["owner"], wakeup["name"], wakeup["prompt"]) == ("chat-17", "hello", PROMPT)


def test_run_delivers_from_another_folder_when_the_server_is_gone(tmp_path, deliver, inbox):
    store = tmp_path / "store.db"
    schedule_and_close(store, deliver)
    (tmp_path / "other").mkdir()
    subprocess.run([*WHENABOUTS, "run", "--store", store, "--until-idle"], cwd="other", check=True)
    assert [wakeup["prompt"] for wakeup in received(inbox)] == [PROMPT]


def test_the_server_runs_and_shows_only_its_owners_jobs(inbox):
    with closing(Scheduler("store.db")) as scheduler:
        scheduler.add("plain", once=scheduler.now, command="true")
        other = Toolkit(scheduler, owner="chat-1", deliver={"command": "true"})
        other.call("schedule", {"name": "theirs", "prompt": "Hello.", "when": "in 1 second"})
        with connected(*OWNER, *TO_INBOX) as agent:
            assert "error" in agent.call("cancel", name="theirs")
            agent.schedule("in 1 second")
            eventually(lambda: received(inbox), 20)
        assert len(scheduler.jobs()) == 3
        assert [record.job for record in scheduler.history()] == ["agent:chat-17/hello"]


@pytest.mark.parametrize("ending", [None, signal.SIGTERM, signal.SIGINT])
def test_standard_output_has_only_the_protocol_until_a_clean_exit(inbox, ending):
    # The official client passes over lines that are not JSON, so this test reads the pipe itself.
    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    job = {"name": "hello", "prompt": PROMPT, "when": "in 1 second"}
    requests = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "schedule", "arguments": job}},
    ]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [*WHENABOUTS, *OWNER, "--deliver-call", "bot:wake"]
    with subprocess.Popen(command, text=True, **pipes) as server:
        for request in requests:
            print(json.dumps({"jsonrpc": "2.0", **request}), file=server.stdin, flush=True)
        eventually(lambda: received(inbox), 20)
        if ending:
            server.send_signal(ending)
            server.wait(20)
        output, errors = server.communicate()
    assert server.returncode == 0, errors
    assert [json.loads(line)["id"] for line in output.splitlines()] == [1, 2]
    assert errors.count("noise") == 5
    assert "Traceback" not in errors


def test_a_delivery_that_outlasts_its_client_is_interrupted_and_retried(inbox):
    with connected(*OWNER, "--deliver-command", "cat >> inbox; sleep 20") as agent:
        agent.schedule("in 1 second")
        eventually(lambda: received(inbox), 20)
    with closing(Scheduler("store.db")) as scheduler:
        assert [record.outcome for record in scheduler.history()] == ["interrupted"]
        assert scheduler.jobs()[0].next_run


def test_a_job_keeps_its_delivery_until_it_is_scheduled_again():
    def delivery():
        with closing(Scheduler("store.db")) as scheduler:
            return scheduler.jobs()[0].options.keys() & {"call", "command", "kwargs", "stdin"}

    with connected(*OWNER, *TO_INBOX) as agent:
        agent.schedule("in 1 hour")
    with connected(*OWNER, "--deliver-call", "bot:wake") as agent:
        assert delivery() == {"command", "stdin"}
        agent.schedule("in 1 hour")
        assert delivery() == {"call", "kwargs"}


def test_a_client_that_leaves_before_its_answer_causes_no_traceback():
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*WHENABOUTS, *OWNER, *TO_INBOX], text=True, **pipes) as server:
        server.stdout.close()
        _, errors = server.communicate('{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n' * 50)
    assert server.returncode == 0, errors
    assert "Traceback" not in errors


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "exactly one of"),
        ([*TO_INBOX, "--deliver-call", "bot:wake"], "exactly one of"),
        (["--deliver-call", "bot:wke"], "wke"),
        (["--deliver-call", "nobot:wake"], "nobot"),
        (["--deliver-call", "bot:takes_nothing"], "must take the keyword wakeup"),
        (["--deliver-http", "nowhere"], "error: --deliver-http"),
        ([*TO_INBOX, "--timezone", "Europe/Berln"], "Europe/Berlin"),
        ([*TO_INBOX, "--hours", "late"], "error: --hours"),
        ([*TO_INBOX, "--min-interval", "x"], "error: --min-interval"),
    ],
)
def test_an_operators_mistake_stops_the_server_from_starting(arguments, words):
    done = subprocess.run(
        [*WHENABOUTS, *OWNER, *arguments], input="", capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr
    assert "Traceback" not in done.stderr


def test_the_missing_extra_is_named():
    Path("without_mcp.py").write_text(
        "import sys; sys.modules['mcp'] = None\nfrom whenabouts.cli import main; sys.exit(main())"
    )
    command = [sys.executable, "without_mcp.py", *OWNER, *TO_INBOX]
    done = subprocess.run(command, input="", capture_output=True, text=True)
    assert done.returncode == 1
    assert "pip install '.[mcp]'" in done.stderr


def test_the_how_tos_configuration_works(tmp_path):
    text = re.search(r"```json\n(.*?)```", HOW_TO.read_text(), re.DOTALL)[1]
    server = json.loads(text.replace("/srv/agent", str(tmp_path)))["mcpServers"]["whenabouts"]
    wakeups = tmp_path / "wakeups.jsonl"
    with connected(*server["args"], cwd="/") as agent:
        agent.schedule("in 1 second")
        [wakeup] = eventually(lambda: wakeups.exists() and received(wakeups), 20)
    assert (wakeup["prompt"], wakeup["timezone"]) == (PROMPT, "Europe/Berlin")
