"""A task is enqueued, run and read back by three real processes."""

import json
import subprocess
import sys

SETTINGS = """
from pathlib import Path
BASE_DIR = Path(__file__).parent
SECRET_KEY = "test"
INSTALLED_APPS = ["whenabouts.django"]
DATABASES = {{"default": {database!r}}}
PLAIN = {{"BACKEND": "whenabouts.django.tasks.Backend", "QUEUES": []}}
TASKS = {{"default": PLAIN, "brief": {{**PLAIN, "OPTIONS": {{"timeout": "1s"}}}}}}
"""
ENQUEUE = """
import json
from django.db import transaction
from tests.django_app.sample_tasks import decline, echo, echo_later, wait_for_ever
with transaction.atomic():
    results = [echo.enqueue(1), echo_later.using(queue_name="mail").enqueue(2), decline.enqueue()]
results.append(wait_for_ever.using(backend="brief").enqueue())
with transaction.atomic():
    echo.enqueue("rolled back")
    transaction.set_rollback(True)
print(json.dumps([result.id for result in results]))
"""
READ = """
import json
from tests.django_app.sample_tasks import decline, echo, echo_later, wait_for_ever
from whenabouts.django import scheduler
ids = {ids!r}
print(json.dumps([
    echo.get_result(ids[0]).return_value,
    echo_later.get_result(ids[1]).return_value,
    decline.get_result(ids[2]).errors[0].exception_class.__name__,
    "timeout of 1s" in wait_for_ever.get_result(ids[3]).errors[0].traceback,
    len(scheduler.jobs()),
]))
"""


def database_for(store_url):
    if not store_url.startswith("postgres"):
        return {"ENGINE": "django.db.backends.sqlite3", "NAME": store_url}
    from psycopg.conninfo import conninfo_to_dict

    options = conninfo_to_dict(store_url)
    name = options.pop("dbname")
    return {"ENGINE": "django.db.backends.postgresql", "NAME": name, "OPTIONS": options}


def test_only_committed_tasks_run(task_interface, store_url, tmp_path, pytestconfig):
    (tmp_path / "task_settings.py").write_text(SETTINGS.format(database=database_for(store_url)))

    def manage(command, *arguments):
        project = ["--settings=task_settings", f"--pythonpath={tmp_path}"]
        done = subprocess.run(
            [sys.executable, "-m", "django", command, *project, *arguments],
            cwd=pytestconfig.rootpath,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    ids = json.loads(manage("shell", "--no-imports", "-c", ENQUEUE))
    manage("whenabouts", "run", "--until-idle", "--queue", "default", "--queue", "mail")
    read = manage("shell", "--no-imports", "-c", READ.format(ids=ids))
    assert json.loads(read) == [[[1], {}], 2, "Declined", True, 4]
