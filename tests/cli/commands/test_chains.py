import csv
import io
import json

import pytest

from whenabouts.cli import main

JOBS = """
[jobs.count]
manual = true
call = "json:loads"
kwargs = { s = '{"rows": 3}' }

[jobs.report]
follows = "count"
command = "true"
"""


@pytest.fixture
def say(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WHENABOUTS_STORE", str(tmp_path / "jobs.db"))
    (tmp_path / "whenabouts.toml").write_text(JOBS)

    def run(*words, status=0):
        assert main(list(words)) == status
        printed = capsys.readouterr()
        return printed.out if status == 0 else printed.out + printed.err

    return run


def test_a_triggered_chain_runs_until_idle_and_keeps_its_result(say):
    say("apply")
    say("add", "last", "--follows", "report", "--follows-outcome", "any", "--command", "true")
    say("trigger", "count")
    say("run", "--until-idle")
    results = {each["job"]: each["result"] for each in json.loads(say("history", "--json"))}
    assert results == {"count": {"rows": 3}, "report": None, "last": None}
    (row,) = csv.DictReader(io.StringIO(say("history", "count", "--csv")))
    assert (list(row)[14], json.loads(row["result"])) == ("slot_local", {"rows": 3})


def test_check_refuses_a_cycle(say, tmp_path):
    (tmp_path / "whenabouts.toml").write_text(JOBS.replace("manual = true", 'follows = "report"'))
    assert "count → report → count" in say("check", status=2)
