"""Files, flags and keywords as people type and paste them."""

import json
import subprocess
import sys

import pytest

from whenabouts import Schedule, ScheduleError
from whenabouts.jobfile.load import read_job_file

JOB = '[jobs.a]\nevery = "1h"\n'


@pytest.fixture
def read(tmp_path):
    def read(text):
        path = tmp_path / "whenabouts.toml"
        path.write_text(text, encoding="utf-8")
        return read_job_file(path)

    return read


def lines_of(messages):
    return [message.fields["line"] for message in messages]


def test_no_break_spaces_count_as_spaces_except_within_a_value(read):
    job_file = read(JOB + "\u00a0command\u00a0=\u202f'echo \"a\u00a0b\"'\u00a0# it's fine\n")
    assert job_file.declarations[0].action["command"] == 'echo "a\u00a0b"'
    assert job_file.warnings == []


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ("command = [“true”]", "curly"),
        ('command = "true”', "curly"),
        ('\u200bcommand = "true"', "invisible"),
        ("command = True", "lower case"),
        ("```", "Markdown"),
        (r'cwd = "C:\Users"', "single quotes"),
        (r'cwd = "D:\new"' + '\ncommand = "true"', "single quotes"),
    ],
)
def test_a_pasted_line_is_refused_with_its_cause(read, line, fix):
    [problem] = read(f"{JOB}{line}\n").problems
    assert "line 3" in problem.render()
    assert fix in problem.render()


@pytest.mark.parametrize(
    ("command", "fix"),
    [
        (r'"python C:\tools\run.py"', "Windows path"),
        (r'["C:\bin"]', "Windows path"),
        ('"rm “a b”"', "curly"),
        ('"ls\u00a0-l"', "no-break"),
    ],
)
def test_a_command_that_would_not_do_what_it_shows_gets_a_warning(read, command, fix):
    [warning] = read(f"{JOB}command = {command}\n").warnings
    assert "line 3" in warning.render()
    assert fix in warning.render()


def test_syntax_errors_are_listed_together(read):
    text = JOB + "timeout = 5m\ncommand = “x”\n[jobs.b]\ndaily = 9:00"
    assert lines_of(read(text).problems) == [3, 4, 6]


@pytest.mark.parametrize("broken", ['command = ["a",', 'command = """a', "[jobs.b"])
def test_one_open_bracket_or_quote_is_one_problem(read, broken):
    assert len(read(f'{JOB}{broken}\nevery = "1h"\nqueue = "q"\n').problems) == 1


def test_each_bad_key_of_a_calendar_is_reported_at_its_line(read):
    table = '[calendars.o]\nholidays = "XX"\nweekdays = "Mox"\ndays_off = ["03/04/2027"]\nx = 1\n'
    assert lines_of(read(f'{table}{JOB}calendar = "o"\ncommand = "x"').problems) == [2, 3, 4, 5]


def preview(folder, *arguments):
    when = ["--after", "2027-01-05T20:00Z", "--count", "1", "--json"]
    command = [sys.executable, "-m", "whenabouts", "preview", *when, *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_loose_spellings_mean_the_same_in_a_file_as_flags_and_as_keywords(read, tmp_path):
    options = {"daily": " 9am – 5pm", "timezone": "europe/berlin ", "calendar": "de-by"}
    options |= {"max_runs": " 5", "seed": "s"}
    clean = Schedule(
        daily="09:00..17:00", timezone="Europe/Berlin", calendar="DE-BY", max_runs=5, seed="s"
    )
    assert Schedule(**options) == clean
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    [by_flags] = json.loads(preview(tmp_path, *flags).stdout)
    read('[jobs.a]\ncommand = "true"\n' + "".join(f'{k} = "{v}"\n' for k, v in options.items()))
    [by_file] = json.loads(preview(tmp_path, "a").stdout)
    assert by_flags["at"] == by_file["at"]
    assert by_file["at"].startswith("2027-01-07")  # the 6th is a holiday in Bavaria


@pytest.mark.parametrize(
    ("options", "key"),
    [
        ({"daily": "9:00-5:00"}, "ambiguous_hour"),
        ({"daily": "12:30-1:30"}, "ambiguous_hour"),
        ({"every": "1h", "max_runs": "1.000"}, "grouped_digits"),
        ({"once": "1970-01-01T00:00+23:59"}, "year_range"),
    ],
)
def test_what_could_be_misread_is_refused(options, key):
    with pytest.raises(ScheduleError) as caught:
        Schedule(**options)
    assert caught.value.reason.key == f"option.{key}"
