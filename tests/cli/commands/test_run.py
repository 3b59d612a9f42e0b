import json
import os
import pty
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.conftest import PROGRAM, spawn, stores
from tests.waiting import eventually

APP = """\
from whenabouts import Scheduler

scheduler = Scheduler("app.db")
number = 5

@scheduler.job(every="1s")
def touch():
    open("touched", "w").close()
"""


def run_once(cli, name, *action):
    assert cli("add", name, "--every", "1d", *action).status == 0
    assert "whenabouts run" in cli("trigger", name).err
    return spawn("run", "--until-idle")


def test_a_run_is_logged_and_then_found_in_history_and_logs(cli):
    ran = run_once(cli, "greet", "--", "printf", r"hello\n\033[2J")
    assert (ran.status, ran.out) == (0, "")
    assert "greet" in ran.err
    assert all(re.match(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d ", line) for line in ran.err.splitlines())
    assert re.search(r"greet +succeeded", cli("history").out)
    assert cli("logs", "greet").out.endswith("hello\n\\x1b[2J\n")
    assert cli("history", "--failed", "--json").json == []
    assert len(cli("history", "--since", "1h", "--json").json) == 1
    assert cli("history", "--since", "2999-01-01", "--json").json == []
    assert cli("history", "--since", "soonish").status == 2


def test_a_failure_is_replayed_by_default_by_key_and_by_slot(cli):
    assert run_once(cli, "shaky", "--command", "exit 3").status == 0
    (failure,) = cli("history", "--failed", "--json").json
    for slot in ([], [failure["key"]], [failure["slot"]]):
        assert cli("replay", "shaky", *slot).status == 0
        assert cli("run", "--until-idle").status == 0
    assert [record["key"] for record in cli("history", "--json").json] == [failure["key"]] * 4
    assert "--limit 0" in cli("history", "--limit", "3").err
    assert len(cli("history", "--limit", "3", "--json").json) == 3


def test_only_the_queues_asked_for_are_served(cli):
    run_once(cli, "heavy", "--queue", "gpu", "--", "true")
    assert cli("history", "--json").json == []
    assert spawn("run", "--until-idle", "--queue", "io", "--queue", "gpu").status == 0
    assert [record["outcome"] for record in cli("history", "--json").json] == ["succeeded"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_lets_the_run_finish_and_the_log_is_in_russian(cli, start, folder, stop):
    cli("add", "slow", "--every", "1d", "--command", "touch a; until [ -e b ]; do sleep 0.1; done")
    cli("trigger", "slow")
    process = start("run", "--lang", "ru")
    eventually((folder / "a").exists)
    process.send_signal(stop)
    (folder / "b").touch()
    assert process.wait(60) == 0
    assert cli("history", "--json").json[0]["outcome"] == "succeeded"
    assert all(re.search("[а-я]", line) for line in process.log.read_text().splitlines())


@pytest.mark.parametrize("flags", [["--lease", "soon"], ["--shutdown-timeout", "5"]])
def test_a_bad_setting_makes_no_store(cli, job_file, folder, flags):
    reply = cli("run", *flags)
    assert reply.status == 2
    assert flags[1] in reply.err
    assert stores(folder) == []


@pytest.mark.parametrize(("flags", "store"), [([], "app.db"), (["--store", "my.db"], "my.db")])
def test_an_app_in_the_current_folder_is_run(start, folder, flags, store):
    (folder / "tasks.py").write_text(APP)
    process = start("run", "--app", "tasks:scheduler", *flags)
    eventually((folder / "touched").exists)
    process.terminate()
    assert process.wait(60) == 0
    assert spawn("list", "--store", store, "--json").json[0]["name"] == "touch"


@pytest.mark.parametrize(
    ("app", "complaint"),
    [
        ("tasks", "is not MODULE:NAME"),
        ("tasks.py:scheduler", "is not MODULE:NAME"),
        ("absent.inner:scheduler", "there is no module 'absent.inner'"),
        ("tasks:sched", "did you mean tasks:scheduler?"),
        ("tasks:number", "has the type int"),
        ("needy:scheduler", "No module named 'absent' ("),
    ],
)
def test_a_wrong_app_is_explained(folder, app, complaint):
    (folder / "tasks.py").write_text(APP)
    (folder / "needy.py").write_text("import absent\n")
    reply = spawn("run", "--app", app)
    assert reply.status == 2
    assert complaint in reply.err
    assert "Traceback" not in reply.err


def test_a_closed_pipe_is_quiet():
    words = [*PROGRAM, "preview", "--cron", "* * * * *", "--count", "9000"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0


def test_ctrl_c_outside_the_scheduler_is_quiet(start, folder):
    (folder / "slow.py").write_text("import time\nopen('began', 'w').close()\ntime.sleep(99)\n")
    process = start("run", "--app", "slow:scheduler")
    eventually((folder / "began").exists)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    assert process.log.read_text().strip() == ""


def test_an_ascii_locale_gets_escapes_and_whole_json(cli):
    cli("add", "копия", "--every", "1h", "--", "true")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    reply = spawn("list", "--lang", "ru", **ascii_only)
    assert (reply.status, reply.err) == (0, "")
    assert r"\u043a\u043e\u043f\u0438\u044f" in reply.out
    assert spawn("list", "--json", **ascii_only).json[0]["name"] == "копия"


def test_a_terminal_gets_colour_and_lines_that_fit(applied):
    ours, theirs = pty.openpty()
    subprocess.run(
        [*PROGRAM, "list"], stdout=theirs, env=os.environ | {"TERM": "xterm"}, check=True
    )
    shown = os.read(ours, 65536).decode()
    os.close(ours)
    os.close(theirs)
    assert "\x1b[32mactive" in shown
    assert max(map(len, re.sub(r"\x1b\[\d+m", "", shown).splitlines())) <= 80


def test_listing_imports_no_heavy_library(applied):
    script = "import sys, whenabouts.cli as c; c.main(['list', '--json']); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "whenabouts.cli.commands.jobs" in modules
    assert not {"rich", "holidays", "urllib3", "whenabouts.cli.commands.run"} & set(modules)


def test_every_example_job_does_its_work(cli, folder):
    examples = Path(__file__).parents[3] / "examples"
    shutil.copytree(examples, "examples", ignore=shutil.ignore_patterns("backups", "*.db*"))
    for name in ("docs", "src"):
        (folder / name).mkdir()
        (folder / name / "notes.py").write_text("pass\n")
    # How full this machine's disk is must not decide the test.
    path = folder / "examples" / "whenabouts.toml"
    path.write_text(path.read_text().replace('"98"', '"100"'))
    # The pauses are only for someone who watches.
    path.write_text(path.read_text().replace('delay = "1s..3s"', ""))
    script = folder / "examples" / "inspect.sh"
    script.write_text(script.read_text().replace("sleep 1", ""))
    assert cli("check", "-f", path, "--json").json == []
    cli("apply", "-f", path)
    names = {job["name"] for job in cli("list", "-f", path, "--json").json}
    for batch in (names - {"inspect", "restore-drill"}, {"restore-drill"}):
        for name in batch:
            assert cli("trigger", name, "-f", path).status == 0
        assert spawn("run", "--until-idle", "-f", path).status == 0
    records = cli("history", "-f", path, "--json").json
    assert {record["job"] for record in records if record["outcome"] == "succeeded"} == names
    assert list((folder / "examples" / "backups").glob("*.tar.gz"))
    assert "found docs/notes.py" in cli("logs", "inspect", "-f", path).out


def test_json_means_the_log_format(cli, job_file):
    lines = cli("run", "--until-idle", "--json").err.splitlines()
    assert {type(json.loads(line)) for line in lines} == {dict}


def test_the_start_up_log_lists_a_child_that_waits_for_its_parent(cli, tmp_path):
    path = tmp_path / "chain.toml"
    path.write_text(
        'timezone = "UTC"\n'
        '[jobs.dump]\nevery = "1d"\ncommand = "true"\n'
        '[jobs.upload]\nfollows = "dump"\ncommand = "true"\n'
    )
    assert "upload: after dump succeeds (UTC)\n" in cli("run", "--until-idle", "-f", path).err
