import os
import re
import subprocess
import sys
from datetime import date

import pytest

from tests.jobfile.crontab.support import CASES, convert
from whenabouts.cli import main
from whenabouts.jobfile.crontab.convert import import_crontab
from whenabouts.jobfile.crontab.parse import Account
from whenabouts.testing import FakeScheduler

# Stands in for the shell's start-up file, and notes what each command was started with.
WITNESS = """printf '%s\\n' "$0" "$BASH_EXECUTION_STRING" "$PWD" "$HOME" "$LOGNAME" "$PATH" \
"$GREETING" > "$HOME/$WHENABOUTS_JOB.seen"
7z() { echo "7z $*"; }
"""
COMMANDS = {
    "echo-hourly": "cd . && echo hourly # for the shell to ignore",
    "echo-sync": "flock -n sync.lock echo sync >> sync.log 2>&1",
    "echo": 'echo "day $(date +%F)"',
    "cat": "cat",
    "7z-a": "7z a notes.7z notes",
    "echo-tidy-daily": "echo tidy",
    "echo-tidy-weekly": "echo tidy",
    "echo-sunday": "echo sunday",
}


def applied(text, home):
    path = home.parent / "jobs.toml"
    home.mkdir()
    path.write_text(import_crontab(text, "tab", Account("ann", str(home))).text)
    scheduler = FakeScheduler(now="2027-01-04T00:01:00Z")
    scheduler.apply(path)
    return scheduler


@pytest.fixture(autouse=True)
def _in_utc(monkeypatch):
    monkeypatch.setenv("WHENABOUTS_TIMEZONE", "UTC")


def test_each_job_runs_with_the_command_input_variables_and_folder_of_cron(tmp_path, monkeypatch):
    home, witness = tmp_path / "home", tmp_path / "witness.sh"
    witness.write_text(WITNESS)
    monkeypatch.setenv("BASH_ENV", str(witness))
    before = date.today()
    with applied(CASES.read_text(), home) as scheduler:
        for name in COMMANDS:
            scheduler.trigger(name)
        records = {record.job: record for record in scheduler.advance("1s")}
    assert {name: r.outcome for name, r in records.items()} == dict.fromkeys(COMMANDS, "succeeded")
    shared = [str(home), str(home), "ann", "/usr/local/bin:/usr/bin:/bin", " hello $HOME "]
    for name, command in COMMANDS.items():
        assert (home / f"{name}.seen").read_text().splitlines() == ["/bin/bash", command, *shared]
    assert records["cat"].output.splitlines() == ["first line", "second line"]
    assert records["echo"].output.strip() in (f"day {before}", f"day {date.today()}")
    assert (home / "sync.log").read_text() == "sync\n"


def test_the_case_file_warns_of_each_line_that_changes():
    jobs, warnings = convert(CASES.read_text())
    assert list(jobs) == list(COMMANDS)
    assert [int(re.search(r"line (\d+)", text)[1]) for text in warnings] == [4, 23, 24, 27]
    assert (jobs["7z-a"]["cron"], jobs["echo-sunday"]["timezone"]) == (
        "30 4 1,15 * 5",
        "Asia/Tokyo",
    )


@pytest.mark.parametrize(("late", "outcome"), [(59, "succeeded"), (60, "skipped")])
def test_a_slot_runs_only_within_its_minute(tmp_path, late, outcome):
    with applied("2 0 * * * true", tmp_path / "home") as scheduler:
        scheduler.advance("59s")
        scheduler.downtime(f"{late + 1}s")
        scheduler.advance("1s")
        assert [record.outcome for record in scheduler.history()] == [outcome]


def test_standard_input_is_imported_into_the_file_that_the_shell_has_just_emptied(tmp_path):
    crontab = "@daily echo привет\r\n".encode("utf-16")
    script = '"$0" -m whenabouts import crontab - > whenabouts.toml && "$0" -m whenabouts check'
    done = subprocess.run(
        ["sh", "-c", script, sys.executable],
        input=crontab,
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        capture_output=True,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert 'command = "echo привет"' in (tmp_path / "whenabouts.toml").read_text("utf-8")
    assert os.listdir(tmp_path) == ["whenabouts.toml"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [([], "crontab FILE"), (["crontab", "absent"], "absent"), (["crontab", "big"], "32 MiB")],
)
def test_bad_input_is_refused_and_nothing_is_printed(
    arguments, words, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    with open("big", "wb") as file:
        file.truncate(32 * 2**20 + 1)
    assert main(["import", *arguments]) == 2
    out, err = capsys.readouterr()
    assert out == ""
    assert words in err
