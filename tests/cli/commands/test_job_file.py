import json
import re
from pathlib import Path

import pytest

from tests.cli.conftest import JOBS, stores

BAD_JOB = '\n[jobs.broken]\ncron = "61 * * * *"\ncommand = "true"\n'


@pytest.mark.parametrize("language", ["en", "ru"])
def test_the_starter_file_passes_check_with_its_examples_uncommented_too(cli, language):
    assert cli("init", "--lang", language).status == 0
    assert cli("check", "--json").json == []
    path = Path("whenabouts.toml")
    path.write_text(re.sub(r"(?m)^# (\[jobs|\w+ = )", r"\1", path.read_text()))
    assert "4 jobs" in cli("check").out


def test_init_never_overwrites(cli, job_file):
    reply = cli("init")
    assert reply.status == 2
    assert "already exists" in reply.err
    assert job_file.read_text() == JOBS


def test_check_shows_each_job_in_words_and_makes_no_store(cli, job_file, folder):
    reply = cli("check")
    assert reply.status == 0
    assert re.search(r"backup .*02:00", reply.out)
    assert stores(folder) == []


def test_check_reports_every_problem(cli, job_file):
    job_file.write_text(JOBS.replace("calendar", "calender") + BAD_JOB)
    reply = cli("check")
    assert (reply.status, reply.out) == (2, "")
    assert "calender" in reply.err
    assert "61" in reply.err
    assert [item["level"] for item in json.loads(cli("check", "--json").out)] == ["error"] * 2


def test_check_warns_about_a_call_that_cannot_be_imported(cli, job_file, folder):
    (folder / "chatty_tasks.py").write_text("print('loading')\n")
    job_file.write_text('[jobs.lost]\nevery = "1h"\ncall = "chatty_tasks:gone"\n')
    (warning,) = cli("check", "--json").json
    assert warning["level"] == "warning"
    assert "lost" in warning["message"]


def test_apply_says_what_changed(cli, applied):
    applied.write_text(JOBS.replace("0 2", "0 3").replace("survey", "poll"))
    changes = {item["name"]: item["change"] for item in cli("apply", "--json").json}
    assert changes == {"poll": "added", "backup": "changed", "survey": "removed"}
    assert cli("apply").out == "0 added, 0 changed, 0 removed, 2 unchanged.\n"


@pytest.mark.parametrize("command", ["apply", "run", "preview"])
@pytest.mark.parametrize("text", [JOBS + BAD_JOB, "[jobs"])
def test_a_bad_file_is_refused_and_makes_no_store(cli, job_file, folder, command, text):
    job_file.write_text(text)
    assert cli(command).status == 2
    assert stores(folder) == []


@pytest.mark.parametrize("words", [["list"], ["show", "backup"], ["history"], ["preview"]])
def test_reading_goes_on_while_the_file_has_a_bad_job(cli, applied, words):
    applied.write_text(JOBS + BAD_JOB)
    assert cli(*words).status == 0


@pytest.mark.parametrize("command", ["check", "apply", "run", "list", "preview"])
def test_a_file_named_with_f_has_to_exist(cli, command):
    reply = cli(command, "-f", "typo.toml", "--store", "jobs.db")
    assert reply.status == 2
    assert "typo.toml" in reply.err


def test_each_way_to_name_the_store_beats_the_next(cli, folder, monkeypatch):
    def made(*flags):
        before = set(stores(folder))
        assert cli("add", "a", "--every", "1h", *flags, "--", "true").status == 0
        (new,) = set(stores(folder)) - before
        return new

    assert made().is_relative_to(folder.parent / "home")
    other = folder.parent / "jobs.toml"
    other.write_text(JOBS)
    assert made("-f", other) == folder.parent / "whenabouts.db"
    other.write_text(f'store = "named.db"\n{JOBS}')
    assert made("-f", other) == folder.parent / "named.db"
    monkeypatch.setenv("WHENABOUTS_STORE", "variable.db")
    assert made("-f", other) == folder / "variable.db"
    assert made("-f", other, "--store", "flag.db") == folder / "flag.db"


@pytest.mark.parametrize(
    "words", [["list"], ["history"], ["show", "a"], ["logs", "a"], ["pause", "a"], ["trigger", "a"]]
)
def test_a_missing_store_is_named_and_not_made(cli, job_file, folder, words):
    reply = cli(*words)
    assert reply.status == 1
    assert str(folder / "whenabouts.db") in reply.err
    assert stores(folder) == []


@pytest.mark.parametrize("table", ["calendars.office", "jobs.a.calendar"])
def test_check_reports_each_bad_day_of_a_calendar(cli, folder, table):
    (folder / "whenabouts.toml").write_text(
        f'[jobs.a]\nevery = "1h"\ncommand = "true"\n[{table}]\nweekdays = "Mon-Fry"\n'
        'days_off = ["03/04/2027", 2027-01-05, "2027-13-01"]\n'
    )
    found = json.loads(cli("check", "--json").out)
    assert [re.search("'(.*?)'", each["message"])[1] for each in found] == [
        "Fry",
        "03/04/2027",
        "2027-13-01",
    ]
    assert all(each["line"] >= 4 for each in found)


def test_the_jobs_table_may_be_spelt_two_ways_in_one_file(cli, folder):
    job = 'every = "1h"\ncommand = "true"\n'
    (folder / "whenabouts.toml").write_text(f"[jobs.a]\n{job}[Jobs.b]\n{job}")
    assert cli("apply", "--json").status == 0
    assert [job["name"] for job in cli("list", "--json").json] == ["a", "b"]
    (folder / "whenabouts.toml").write_text(f"[jobs.a]\n{job}[Jobs.a]\n{job}")
    assert "twice" in cli("check").err


def test_a_job_that_no_process_serves_is_named_at_the_start(cli, folder):
    job = 'every = "1h"\ncommand = "true"\n'
    (folder / "whenabouts.toml").write_text(
        f'[jobs.a]\n{job}queue = "Default"\n[jobs.b]\n{job}queue = "gpu"\n'
    )
    log = cli("run", "--until-idle").err
    assert re.search("a: .*next at", log)
    assert "b: waits for a process that serves the queue gpu" in log


@pytest.mark.parametrize("command", ["check", "apply"])
def test_a_great_many_errors_are_capped_and_counted(cli, job_file, command):
    keys = "".join(f"zz{number} = 1\n" for number in range(2_000))
    job_file.write_text(f'[jobs.a]\nevery = "1h"\ncommand = "true"\ntimeuot = 1\n{keys}')
    reply = cli(command)
    assert reply.status == 2
    assert "and 1901 more" in reply.err.replace(",", "") and "2001" in reply.err.replace(",", "")
    assert reply.err.count("timeout") == 1 and "backoff" not in reply.err
    assert len(reply.err) < 25_000
