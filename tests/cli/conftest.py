import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from whenabouts.cli import main

PROGRAM = [sys.executable, "-m", "whenabouts"]

JOBS = """\
timezone = "Europe/Berlin"

[jobs.backup]
cron = "0 2 * * *"
command = "echo saved"

[jobs.survey]
daily = "09:00..17:00"
calendar = "weekdays"
command = "echo asked"
"""


@dataclass
class Reply:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty current folder, and a home that is not the real one."""
    for name in list(os.environ):
        if name.startswith(("WHENABOUTS_", "LC_", "XDG_", "NO_COLOR")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("WHENABOUTS_TIMEZONE", "UTC")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "work"


@pytest.fixture
def cli(capsys):
    def invoke(*arguments):
        status = main([str(argument) for argument in arguments])
        return Reply(status, *capsys.readouterr())

    return invoke


@pytest.fixture
def job_file(folder):
    path = folder / "whenabouts.toml"
    path.write_text(JOBS)
    return path


@pytest.fixture
def applied(job_file, cli):
    assert cli("apply").status == 0
    return job_file


@pytest.fixture
def start(folder):
    """Starts the real program with its log in `process.log`, and ends it after the test."""
    started = []

    def launch(*arguments):
        log = folder / f"log-{len(started)}.txt"
        with log.open("wb") as stream:
            process = subprocess.Popen([*PROGRAM, *map(str, arguments)], stderr=stream)
        process.log = log
        started.append(process)
        return process

    yield launch
    for process in started:
        process.kill()
        process.wait()


def spawn(*arguments, **variables):
    done = subprocess.run(
        [*PROGRAM, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env=os.environ | variables,
        timeout=120,
    )
    return Reply(done.returncode, done.stdout, done.stderr)


def stores(folder: Path):
    return sorted(folder.parent.rglob("*.db"))


def program_path(name):
    if not (path := shutil.which(name)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path
