"""Each recipe runs on real workers, in a process of its own, since the libraries patch globals."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

from tests.system.embedding.manual import recipe, require

JOBS = """
import asyncio, json
from whenabouts import Skip

def works():
    inside("works")

def fails():
    inside("fails")
    raise KeyError("lost")

async def fails_later():
    await asyncio.sleep(0)
    inside("fails_later")
    raise OSError("gone")

def skips():
    raise Skip("nothing to do")

for function in works, fails, fails_later, skips:
    scheduler.add(function.__name__, manual=True, call=function)
scheduler.add("command", manual=True, command="exit 3")
for name in "works", "fails", "fails_later", "skips", "command":
    scheduler.trigger(name)
scheduler.run(until_idle=True)
outcomes = {record.job: record.outcome for record in scheduler.history()}
assert [outcomes[name] for name in ("works", "fails", "skips")] == [
    "succeeded", "failed", "skipped"
], outcomes
print(json.dumps(report()))
"""

SENTRY = """
import functools, sentry_sdk.transport
events = []

class InMemory(sentry_sdk.transport.Transport):
    def capture_envelope(self, envelope):
        events.extend(filter(None, [envelope.get_event()]))

sentry_sdk.init = functools.partial(sentry_sdk.init, dsn="", transport=InMemory())

def inside(name):
    sentry_sdk.set_tag(name, "set")

def report():
    return [[event["tags"], event["exception"]["values"][-1]["type"]] for event in events]
"""

OPENTELEMETRY = """
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

exporter, provider = InMemorySpanExporter(), TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(exporter))
trace.set_tracer_provider(provider)

def inside(name):
    tracer.start_span("in " + name).end()

def report():
    spans = exporter.get_finished_spans()
    names = {span.context.span_id: span.name for span in spans}
    return {
        span.name: [span.parent and names[span.parent.span_id], span.status.status_code.name]
        for span in spans
    }
"""

DATABASE = """
def inside(name):
    database.get().execute("INSERT INTO baskets VALUES (?)", [name])

def report():
    return outcomes
"""


def run_recipe(folder, setup, containing):
    (folder / "program.py").write_text(setup + recipe("around.md", containing) + JOBS)
    done = subprocess.run(
        [sys.executable, "program.py"], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_the_connection_commits_only_what_succeeded(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
        shop.execute("CREATE TABLE baskets (name)")
        assert run_recipe(tmp_path, DATABASE, "def connected")["fails_later"] == "failed"
        assert shop.execute("SELECT name FROM baskets").fetchall() == [("works",)]


def test_sentry_gets_one_event_for_each_failure_with_only_its_own_tags(tmp_path):
    require("sentry_sdk")
    events = run_recipe(tmp_path, SENTRY, "def reported")
    assert sorted(events, key=lambda event: event[0]["job"]) == [
        [{"job": "command"}, "AttemptFailed"],
        [{"job": "fails", "fails": "set"}, "KeyError"],
        [{"job": "fails_later", "fails_later": "set"}, "OSError"],
    ]


def test_opentelemetry_gets_a_span_for_each_attempt_that_is_the_parent_of_the_jobs_own(tmp_path):
    require("opentelemetry.sdk")
    assert run_recipe(tmp_path, OPENTELEMETRY, "def traced") == {
        "works": [None, "UNSET"],
        "skips": [None, "UNSET"],
        "fails": [None, "ERROR"],
        "fails_later": [None, "ERROR"],
        "command": [None, "ERROR"],
        "in works": ["works", "UNSET"],
        "in fails": ["fails", "UNSET"],
        "in fails_later": ["fails_later", "UNSET"],
    }
