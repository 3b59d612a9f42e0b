"""Celery's tasks as jobs, with a real worker on the file system broker."""

import importlib
import json
import os
import subprocess
import sys

import pytest

from tests.system.embedding.manual import recipe, require
from tests.waiting import eventually
from whenabouts import ScheduleError, Scheduler
from whenabouts.testing import FakeScheduler

CONFIG = """
broker_url = "filesystem://"
broker_transport_options = {{
    "data_folder_in": "{0}/broker",
    "data_folder_out": "{0}/broker",
    "control_folder": "{0}/control",
    "polling_interval": 0.05,
}}
result_backend = "file://{0}/results"
worker_enable_remote_control = False
"""

TASKS = """
import os
from celery import Celery, Task, shared_task

app = Celery("shop")

@app.task(name="another.name")
def send_digest(edition):
    return [edition, os.getpid()]

@shared_task(bind=True)
def shared(self, edition):
    return [edition, os.getpid()]

def plain(edition):
    return [edition, os.getpid()]

assigned = app.task(plain)

class Report(Task):
    name = "report"

    def run(self, edition):
        return [edition, os.getpid()]

report = app.register_task(Report())

@app.task(bind=True)
def retries(self):
    raise self.retry(exc=OSError("busy"))

def make_task():
    @app.task
    def inner():
        return 1
    return inner
"""
NAMES = ["send_digest", "shared", "assigned", "report"]


@pytest.fixture
def site(tmp_path, monkeypatch):
    require("celery")
    for name in "broker", "results":
        (tmp_path / name).mkdir()
    (tmp_path / "celeryconfig.py").write_text(CONFIG.format(tmp_path))
    (tmp_path / "tasks.py").write_text(TASKS)
    keyed = recipe("celery.md", "# keyed.py")
    (tmp_path / "keyed.py").write_text(
        keyed.replace('app = Celery("shop")', "from tasks import app")
    )
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("CELERY_CONFIG_MODULE", "celeryconfig")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    for name in "tasks", "celeryconfig":
        sys.modules.pop(name, None)


@pytest.fixture
def tasks(site):
    return importlib.import_module("tasks")


@pytest.fixture
def worker(site):
    command = "celery -A tasks worker --include keyed --pool solo --without-heartbeat"
    with subprocess.Popen([sys.executable, "-m", *command.split()]) as process:
        yield process
        process.kill()


def whenabouts(*arguments):
    command = [sys.executable, "-m", "whenabouts", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def results(site, count):
    """By task id, once the worker has written that many."""

    def read():
        texts = [path.read_text() for path in (site / "results").iterdir()]
        return [json.loads(text) for text in texts if text.endswith("}")]

    eventually(lambda: len(read()) >= count)
    return {each["task_id"]: each["result"] for each in read()}


def test_another_process_sends_tasks_to_the_worker_or_runs_them(site, worker, tasks, store_url):
    scheduler = Scheduler(store_url)
    for name in NAMES:
        task = getattr(tasks, name)
        sent = scheduler.add(f"send {name}", manual=True, call=task.delay, kwargs={"edition": name})
        here = scheduler.add(name, manual=True, call=task, kwargs={"edition": name})
        assert (sent.action, here.action) == (f"tasks:{name}.delay", f"tasks:{name}")
    options = {"args": ["options"], "task_id": "chosen"}
    scheduler.add("send options", manual=True, call=tasks.send_digest.apply_async, kwargs=options)
    for job in scheduler.jobs():
        scheduler.trigger(job.name)

    whenabouts("run", "--store", store_url, "--until-idle")

    records = {record.job: record for record in scheduler.history()}
    scheduler.close()
    assert [record.outcome for record in records.values()] == ["succeeded"] * 9
    assert all(records[name].result == [name, records[name].pid] for name in NAMES)
    done = results(site, 5)
    assert done.pop("chosen") == ["options", worker.pid]
    assert sorted(done.values()) == [[name, worker.pid] for name in sorted(NAMES)]


def test_the_manuals_recipes_reach_the_worker(site, worker):
    (site / "whenabouts.toml").write_text(recipe("moving-from-celery-beat.md", "digest", "toml"))
    whenabouts("run", "--until-idle")
    whenabouts("trigger", "digest")
    whenabouts("run", "--until-idle", "--app", "keyed:scheduler")
    whenabouts("trigger", "send_charge", "--store", "jobs.db")
    whenabouts("run", "--until-idle")
    whenabouts("run", "--until-idle", "--app", "keyed:scheduler")
    scheduler = Scheduler("jobs.db")
    [record] = scheduler.history()
    scheduler.close()
    done = results(site, 2)
    assert done.pop(record.key) == record.key
    assert list(done.values()) == [["morning", worker.pid]]


def test_arguments_that_the_task_does_not_take_are_refused(tasks):
    for name in NAMES:
        for call in getattr(tasks, name), getattr(tasks, name).delay:
            with pytest.raises(ScheduleError, match="edtion"):
                FakeScheduler().add("job", manual=True, call=call, kwargs={"edtion": "late"})


def test_a_task_that_cannot_be_imported_runs_where_it_was_declared(tasks):
    fake = FakeScheduler()
    fake.add("job", once="in 1m", call=tasks.make_task())
    assert fake._context.runner.functions.closure_jobs() == ["job"]
    assert [record.result for record in fake.advance("1h")] == [1]


def test_the_job_decorator_goes_above_the_task_decorator(site):
    (site / "stacked.py").write_text(
        "from tasks import app\nfrom whenabouts import Scheduler\n"
        "scheduler = Scheduler('jobs.db')\n"
        "@scheduler.job(manual=True)\n@app.task\ndef tidy(): return 7\n"
    )
    whenabouts("run", "--until-idle", "--app", "stacked:scheduler")
    whenabouts("trigger", "tidy", "--store", "jobs.db")
    whenabouts("run", "--store", "jobs.db", "--until-idle")
    scheduler = Scheduler("jobs.db")
    assert [record.result for record in scheduler.history()] == [7]
    scheduler.close()


def test_a_retry_in_a_task_that_runs_here_fails_the_attempt(tasks):
    fake = FakeScheduler()
    fake.add("job", once="in 1m", call=tasks.retries, attempts=2)
    assert ["OSError: busy" in record.message for record in fake.advance("1h")] == [True, True]
