import csv
import io
import os
import subprocess
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from icalendar import Calendar

from tests.cli.conftest import PROGRAM
from whenabouts import Record
from whenabouts.cli.output.csv import history_lines
from whenabouts.testing import FakeScheduler

SOON = ["--after", "2047-01-07"]
NINE = datetime(2027, 1, 4, 9, tzinfo=UTC)
RECORD = Record("a", NINE, None, "UTC", None, 1, "k", "failed", None, None, NINE, NINE, False, None)


def events(reply):
    assert reply.status == 0, reply.err
    return Calendar.from_ical(reply.out).walk("VEVENT")


def table(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def in_ascii_locale(*words):
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    return subprocess.run([*PROGRAM, *words], capture_output=True, env=environment, check=True)


def test_the_calendar_has_the_moments_of_json_in_utc(cli, job_file):
    slots = cli("preview", *SOON, "--json").json
    found = events(cli("preview", *SOON, "--ics"))
    assert [event["DTSTART"].to_ical().decode() for event in found] == [
        slot["at"].replace("-", "").replace(":", "") for slot in slots
    ]
    assert {(event["SUMMARY"], event["STATUS"]) for event in found} == {
        ("backup", "CONFIRMED"),
        ("~ survey", "TENTATIVE"),
    }
    assert all("DTSTAMP" in event and not event.errors for event in found)


@pytest.mark.parametrize(
    "schedule",
    [
        'daily = "09:00..17:00"',
        'daily = "09:00..17:00"\ntimes = 3',
        'checkin = "07:30..08:10"',
        'cron = "0 9,15 * * *"\njitter = "30m"',
    ],
)
def test_a_real_moment_keeps_the_uid_of_its_example(cli, job_file, schedule):
    job_file.write_text(f'[jobs.a]\n{schedule}\ncommand = "true"\n')
    examples = events(cli("preview", *SOON, "--days", 5, "--ics"))
    cli("apply")
    real = events(cli("preview", "--after", "2047-01-08", "--days", 4, "--ics"))
    uids = [event["UID"] for event in examples]
    assert len(set(uids)) == len(uids)
    assert [event["UID"] for event in real] == uids[len(uids) // 5 :]
    assert {event["STATUS"] for event in real} == {"CONFIRMED"}


def test_long_names_are_escaped_and_folded_by_octets_in_any_locale(job_file):
    name = "отчёт; a,b \\n " + "я🎲" * 30
    job_file.write_text(f"[jobs.'{name}']\ncron = '0 9 * * *'\ncommand = 'true'\n", "utf-8")
    raw = in_ascii_locale("preview", "--ics").stdout
    *lines, rest = raw.split(b"\r\n")
    assert rest == b""
    assert all(len(line) <= 75 and "\n" not in line.decode() for line in lines)
    assert "SUMMARY:отчёт\\; a\\,b \\\\n".encode() in raw
    assert Calendar.from_ical(raw).walk("VEVENT")[0]["SUMMARY"] == name


def test_a_skipped_moment_is_a_cancelled_event(cli, applied):
    found = events(cli("preview", "survey", *SOON, "--days", 7, "--skipped", "--ics"))
    assert [event["STATUS"] for event in found] == ["CONFIRMED"] * 5 + ["CANCELLED"] * 2
    assert "not a working day" in found[-1]["DESCRIPTION"]


def test_an_empty_calendar_is_refused(cli):
    reply = cli("preview", "--cron", "0 9 1 6 *", *SOON, "--days", 2, "--ics")
    assert (reply.status, reply.out) == (2, "")
    assert "no moments" in reply.err


@pytest.fixture
def past(folder):
    """Sixty runs a minute apart, of which the first began 20 seconds late."""
    with FakeScheduler("past.db", now="2025-01-06 09:00", timezone="Asia/Tokyo") as scheduler:
        scheduler.add("опрос", every="1m", call="os:getpid")
        scheduler.downtime("80s")
        scheduler.advance("59m")
    return ["history", "--store", "past.db"]


def test_the_export_is_whole_unless_a_limit_is_given(cli, past):
    assert len(cli(*past, "--json").json) == 50
    assert len(table(cli(*past, "--csv").out)) == 60
    assert len(table(cli(*past, "--csv", "--limit", 7).out)) == 7


def test_a_row_has_the_json_fields_then_local_times_and_lateness(cli, past):
    record = cli(*past, "--json", "--limit", 0).json[-1]
    row = table(in_ascii_locale(*past, "--csv").stdout.decode())[-1]
    assert [column for column in row if column in record] == list(record)
    assert list(row).index("slot_local") == list(row).index("output") + 1
    assert (row["job"], row["slot"], row["manual"]) == ("опрос", record["slot"], "false")
    assert (row["slot_local"], row["started_local"], float(row["late_seconds"])) == (
        "2025-01-06 09:01:00",
        "2025-01-06 09:01:20",
        20,
    )


def test_no_history_is_a_header_alone(cli, applied):
    lines = cli("history", "--csv").out.splitlines()
    assert len(lines) == 1 and lines[0].startswith("job,slot,")


def test_csv_and_json_together_are_refused(cli, applied):
    assert cli("history", "--csv", "--json").status == 2


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@A1", "\tx", "\rx", "  =1", "\n=1", "＝1"])
def test_what_could_be_a_formula_stays_text(text):
    record = replace(RECORD, job=text, message=text, output=text)
    (row,) = table("\r\n".join(history_lines([record])))
    assert row["job"] == row["message"] == row["output"] == f"'{text}"


@pytest.mark.parametrize("text", ['a,"b"\nc\r\nd\r\n', "Größe 箱 🎲", "a;=1", " 1-1"])
def test_other_text_survives_unchanged(text):
    (row,) = table("\r\n".join(history_lines([replace(RECORD, output=text)])))
    assert row["output"] == text
