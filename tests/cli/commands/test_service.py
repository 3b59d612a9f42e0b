import os
import shlex
import subprocess
import sys

import pytest

from tests.cli.conftest import JOBS, program_path, stores
from whenabouts.cli.commands.run import run
from whenabouts.cli.commands.service import service

ODD = """my 100%h ${HOME} "jobs" it's [a] \\"""


def values(unit, key):
    return [line.partition("=")[2] for line in unit.splitlines() if line.startswith(f"{key}=")]


def command_of(unit):
    (line,) = values(unit, "ExecStart")
    return [word.replace("%%", "%").replace("$$", "$") for word in shlex.split(line)]


@pytest.fixture
def verify(tmp_path):
    def check(unit, *flags):
        path = tmp_path / "whenabouts.service"
        path.write_text(unit)
        done = subprocess.run(
            [program_path("systemd-analyze"), "verify", *flags, path],
            env=os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)},
            capture_output=True,
            text=True,
        )
        # A line that systemd ignores is reported without failing.
        return done.returncode, [s for s in done.stderr.splitlines() if path.name in s]

    return check


@pytest.mark.parametrize("flags", [[], ["--user"]])
@pytest.mark.parametrize("language", ["en", "ru"])
def test_systemd_accepts_the_unit(cli, job_file, folder, verify, flags, language):
    unit = cli("service", *flags, "--lang", language).out
    assert verify(unit, *flags) == (0, [])
    assert values(unit, "WantedBy") == ["default.target" if flags else "multi-user.target"]
    assert bool(values(unit, "User")) != bool(flags)
    assert (values(unit, "KillMode"), values(unit, "Restart")) == (["mixed"], ["always"])
    assert stores(folder) == []


def test_the_verifier_notices_a_bad_line(cli, verify):
    assert verify(cli("service").out.replace("=mixed", "=gentle"))[1]


@pytest.mark.parametrize("home", ["my 100%h python", ODD])
def test_odd_paths_are_escaped_for_each_directive(cli, folder, verify, monkeypatch, home):
    (folder / ODD).mkdir()
    (folder / ODD / "jobs.toml").write_text(JOBS)
    (folder.parent / home).symlink_to(sys.prefix)
    monkeypatch.setattr(sys, "executable", str(folder.parent / home / "bin" / "python"))
    unit = cli("service", "-f", f"{ODD}/jobs.toml", "--store", "a b.db", "--until-idle").out
    assert verify(unit) == (0, [])
    assert r"""/my 100%%h $${HOME} \"jobs\" it's [a] \\/jobs.toml" --store""" in unit
    assert values(unit, "WorkingDirectory") == [f"{folder}/{ODD.replace('%', '%%')}/"]
    subprocess.run(command_of(unit), cwd="/", check=True, capture_output=True)
    assert [job["name"] for job in cli("list", "--store", "a b.db", "--json").json] == [
        "backup",
        "survey",
    ]


def test_each_option_of_run_is_passed_on(cli, job_file, folder):
    words = shlex.split(
        f"--until-idle --file '{job_file}' --store '{folder}/a.db' --workers 3 --queue a "
        "--queue 'b c' --lease 1m --shutdown-timeout '10 min' --web [::1]:80 --log-format json"
    )
    unit = cli("service", *words).out
    assert command_of(unit) == [sys.executable, "-P", "-m", "whenabouts", "run", *words]
    assert values(unit, "TimeoutStopSec") == ["650"]
    assert {p.name for p in service.params} == {p.name for p in run.params} | {"user"}


def test_the_stop_timeout_fits_an_applications_own_setting(cli, folder):
    (folder / "slow_to_stop.py").write_text(
        "from whenabouts import Scheduler\nprint('hello')\n"
        "scheduler = Scheduler(':memory:', shutdown_timeout='1h')\n"
    )
    unit = cli("service", "--app", "slow_to_stop:scheduler").out
    assert unit.startswith("[Unit]")
    assert values(unit, "TimeoutStopSec") == ["3650"]
    assert command_of(unit)[-2:] == ["--app", "slow_to_stop:scheduler"]


@pytest.mark.parametrize("by_flag", [True, False])
@pytest.mark.parametrize(
    "url",
    [
        "postgresql://app:hunter2@localhost/app?sslmode=require",
        "postgresql://app@localhost/app?password=hunter2&sslmode=require",
        "postgresql://app@localhost/app?sslmode=require&pass%77ord=hunter2",
    ],
)
def test_a_password_is_left_for_the_environment_file(cli, folder, monkeypatch, url, by_flag):
    monkeypatch.setenv("WHENABOUTS_STORE", url)
    reply = cli("service", *["--store", url] * by_flag)
    assert "hunter2" not in reply.out + reply.err
    assert 'postgresql://app@localhost/app?sslmode=require"' in reply.out
    assert values(reply.out, "EnvironmentFile") == [f"{folder}/whenabouts.env"]
    assert "PGPASSWORD" in reply.err


@pytest.mark.parametrize(
    "words",
    [
        ["--store", "postgresql://app:a@hunter2@localhost/app"],
        ["--store", "postgresql://localhost/app?sslpassword=hunter2"],
        ["--store", "host=localhost password='hunter2"],
        ["--store", "a\nUser=root"],
        ["--shutdown-timeout", "soon"],
        ["-f", "absent.toml"],
    ],
)
def test_bad_input_prints_no_unit_and_no_password(cli, words):
    reply = cli("service", *words)
    assert (reply.status, reply.out) == (2, "")
    assert "hunter2" not in reply.err


def test_a_job_file_that_would_stop_the_service_is_warned_of(cli, folder):
    (folder / "whenabouts.toml").write_text('[jobs.a]\nevery = "90"\ncommand = "true"\n')
    reply = cli("service")
    assert "ExecStart=" in reply.out
    assert "line 2" in reply.err
    assert "will not start" in reply.err


def test_a_dashboard_without_its_extra_is_refused(cli, job_file, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    reply = cli("service", "--web", "8765")
    assert (reply.status, reply.out, "[web]" in reply.err) == (1, "", True)


def test_database_and_proxy_variables_are_carried_or_named(cli, folder, verify, monkeypatch):
    carried = {"PGHOST": "127.0.0.1", "http_proxy": "http://127.0.0.1:3128", "NO_PROXY": "a,b"}
    secret = {"PGPASSWORD": "hunter2", "PGRST_JWT": "hunter2", "HTTPS_PROXY": "a:hunter2@127.0.0.1"}
    for name, value in (carried | secret | {"PGPASSFILE": "pgpass"}).items():
        monkeypatch.setenv(name, value)
    done = cli("service")
    expected = {f"{name}={value}" for name, value in carried.items()}
    assert expected | {f"PGPASSFILE={folder}/pgpass"} <= set(values(done.out, "Environment"))
    assert [name for name in carried | secret if name in done.err] == list(secret)
    assert "hunter2" not in done.out + done.err
    assert verify(done.out) == (0, [])
