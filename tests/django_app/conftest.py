"""Django's settings last as long as a process, so these tests drive a copy of the example shop."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path
from urllib.parse import urlsplit

import pytest

SHOP = Path(__file__).parents[2] / "examples" / "shop"
PRELUDE = """\
import django
django.setup()
from django.contrib.auth.models import User
from django.db import connection, transaction
from pytest import raises
from whenabouts import JobNotFound, ScheduleError
from whenabouts.django import scheduler

def names():
    return [job.name for job in scheduler.jobs() if job.name != "send_digest"]

def add(name, **options):
    return scheduler.add(name, **{"every": "1h", "command": "true", **options})
"""


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.url = None
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PG", "WHENABOUTS"))}
        self.variables = {**inherited, "DJANGO_SETTINGS_MODULE": "config.settings"}

    def use_postgres(self, url):
        self.url, parts = url, urlsplit(url)
        database = {
            "ENGINE": "django.db.backends.postgresql",
            "NAME": parts.path[1:],
            "USER": parts.username,
            "HOST": parts.hostname,
            "PORT": parts.port,
        }
        self.configure(f"DATABASES = {{'default': {database}}}")

    def configure(self, text):
        self.append("config/settings.py", text)

    def append(self, path, text):
        with open(self.folder / path, "a") as file:
            file.write(f"\n{textwrap.dedent(text)}\n")

    def start(self, *arguments, **options):
        command = [sys.executable, *arguments]
        return subprocess.Popen(command, cwd=self.folder, env=self.variables, text=True, **options)

    def python(self, *arguments, status=0):
        process = self.start(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        output, errors = process.communicate()
        assert process.returncode == status, output + errors
        return subprocess.CompletedProcess(arguments, status, output, errors)

    def manage(self, *arguments, status=0):
        return self.python("manage.py", *arguments, status=status)

    def ask(self, *arguments):
        return json.loads(self.manage("whenabouts", *arguments, "--json").stdout)

    def script(self, text):
        (self.folder / "script.py").write_text(PRELUDE + textwrap.dedent(text))
        return self.python("script.py")

    def has_store(self):
        if self.url is None:
            return (self.folder / "whenabouts.db").exists()
        from tests.postgres import execute

        return execute(self.url, "SELECT to_regclass('whenabouts_jobs') IS NOT NULL")[0][0]


@pytest.fixture
def project(tmp_path):
    if importlib.util.find_spec("django") is None:
        missing = "Django is not installed. Run: pip install '.[django]'"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(missing)
    leftovers = shutil.ignore_patterns("*.db*", "__pycache__")
    return Project(shutil.copytree(SHOP, tmp_path / "shop", ignore=leftovers))


@pytest.fixture
def on_postgres(project, postgres_url):
    project.use_postgres(postgres_url)
    return project


@pytest.fixture(params=["project", "on_postgres"], ids=["sqlite", "postgres"])
def on_each(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def task_interface():
    """Django 6 has it built in, and Django 5.2 gets it from a package."""
    try:
        importlib.import_module("whenabouts.django.tasks")
    except ModuleNotFoundError as error:
        missing = f"{error}. Run: pip install '.[django]'"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(missing)
