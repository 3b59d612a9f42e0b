import csv
import importlib
import io
import sys
from collections import Counter, defaultdict
from datetime import date, datetime, time, timedelta
from itertools import pairwise

import pytest

from whenabouts.testing import FakeScheduler


@pytest.fixture
def study(copy_of, monkeypatch):
    monkeypatch.syspath_prepend(copy_of("survey"))
    yield importlib.import_module("study")
    del sys.modules["study"]


def test_200_participants_get_16800_slots_and_a_csv_of_planned_against_actual(study, capsys):
    with FakeScheduler(now="2027-03-07T00:00Z", seed="survey") as scheduler:
        # New York and Los Angeles change their clocks in the middle of these two weeks.
        assert study.enrol(scheduler, date(2027, 3, 8)) == 200
        scheduler.sleep("4d15h")
        scheduler.downtime("20m")
        scheduler.sleep("14d")
        assert {job.status for job in scheduler.jobs()} == {"completed"}
        assert len({job.timezone for job in scheduler.jobs()}) == 5
        study.write_report(scheduler, report := io.StringIO())
    rows = list(csv.DictReader(report.getvalue().splitlines()))
    assert len(rows) == 16_800

    days = defaultdict(list)
    for row in rows:
        planned = datetime.fromisoformat(row["planned"])
        assert time(9) <= planned.time() <= time(21)
        days[row["participant"], planned.date()].append(planned)
    assert {len(prompts) for prompts in days.values()} == {6}
    assert Counter(day for _, day in days) == {date(2027, 3, day): 200 for day in range(8, 22)}
    assert all(b - a >= timedelta(hours=1) for day in days.values() for a, b in pairwise(day))
    assert len({tuple(prompts) for prompts in days.values()}) == 2800

    sent = [row for row in rows if row["outcome"] == "succeeded"]
    assert len(set(capsys.readouterr().out.splitlines())) == len(sent)
    for row in sent:
        delay = datetime.fromisoformat(row["actual"]) - datetime.fromisoformat(row["planned"])
        assert 0 <= delay.total_seconds() == int(row["delay_seconds"]) <= 300
    assert any(row["delay_seconds"] != "0" for row in sent)
    missed = [row for row in rows if row["outcome"] != "succeeded"]
    assert {(row["outcome"], row["actual"]) for row in missed} == {("skip_late", "")}
    outage = datetime.fromisoformat("2027-03-11T15:00Z")
    for row in missed:
        assert outage < datetime.fromisoformat(row["planned"]) < outage + timedelta(minutes=15)


def test_the_weekly_plan_gives_everyone_exactly_three_prompts_in_each_week(study):
    wednesday = date(2027, 3, 10)
    with FakeScheduler(now="2027-03-07T00:00Z", seed="survey") as scheduler:
        study.enrol(scheduler, wednesday, "weekly")
        scheduler.sleep("20d")
        study.write_report(scheduler, report := io.StringIO())
    rows = list(csv.DictReader(report.getvalue().splitlines()))
    assert [row["outcome"] for row in rows] == ["succeeded"] * 1200
    days = {(row["participant"], date.fromisoformat(row["planned"][:10])) for row in rows}
    weeks = Counter((participant, (day - wednesday).days // 7) for participant, day in days)
    assert list(weeks.values()) == [3] * 400
    assert len({day for _, day in days}) == 14


def test_the_script_enrols_and_the_command_runs_it(copy_of, python):
    copy_of("survey")
    assert "200" in python("study.py", "enrol", str(date.today() + timedelta(days=3)))
    python("-m", "whenabouts", "run", "--app", "study:scheduler", "--until-idle")
    assert "p001" in python("-m", "whenabouts", "preview", "p001", "--store", "study.db", "--json")
    assert python("study.py", "report").startswith("participant,planned,actual")
