from itertools import count

import pytest

from whenabouts import progress
from whenabouts.cli.output import progress_line, terminal
from whenabouts.testing import FakeScheduler

JOBS = "".join(f'[jobs.j{n}]\ncron = "0 2 1 1 *"\ncommand = "true"\n' for n in range(6))


@pytest.fixture(autouse=True)
def six_jobs(folder, monkeypatch):
    (folder / "whenabouts.toml").write_text(JOBS)
    monkeypatch.setattr(progress, "ITEMS_PER_REPORT", 2)


@pytest.fixture
def pace(monkeypatch):
    """Sets how many seconds pass between two reports."""
    return lambda seconds: monkeypatch.setattr(
        progress_line, "monotonic", count(0, seconds).__next__
    )


@pytest.fixture
def on_terminal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(terminal, "width", lambda error=False: 20 if error else None)


def test_a_quick_command_shows_no_progress(cli, pace):
    pace(0.1)
    assert cli("apply").err == ""


def test_a_log_gets_a_line_after_a_second_and_then_one_in_five(cli, pace):
    pace(1)
    assert cli("apply").err == "Checking jobs: 2 of 6\nStoring jobs: 6 of 6\n"


@pytest.mark.parametrize(
    ("arguments", "line"),
    [
        (["check"], "Checking jobs: 4 of 6"),
        (["run", "--until-idle"], "Storing jobs: 4 of 6"),
        (["list"], "Reading jobs: 4 of 6"),
        (["apply", "--lang", "ru"], "Сохранение заданий: 4 из 6"),
    ],
)
def test_a_slow_command_says_how_far_it_is_on_standard_error(cli, pace, arguments, line):
    cli("apply")
    pace(10)
    reply = cli(*arguments)
    assert line in reply.err.splitlines()
    assert line not in reply.out


def test_a_slow_export_is_the_same_as_a_quick_one(cli, pace, folder):
    scheduler = FakeScheduler(store=folder / "whenabouts.db")
    scheduler.add("tick", every="1m", call=lambda: None)
    scheduler.advance("4m")
    scheduler.close()
    pace(0)
    quick = cli("history", "--csv")
    pace(10)
    slow = cli("history", "--csv")
    assert slow.out == quick.out
    assert slow.err.splitlines() == ["Reading history: 2 of 4", "Reading history: 4 of 4"]


def test_a_terminal_gets_one_line_that_fits_and_is_erased(cli, pace, on_terminal):
    pace(1)
    shown = cli("apply").err
    assert shown.split(progress_line.ERASE_LINE)[1:3] == [
        "Checking jobs: 2 of",
        "Checking jobs: 4 of",
    ]
    assert shown.endswith(progress_line.ERASE_LINE)
    assert "\n" not in shown


def test_an_error_starts_on_a_clean_line(cli, pace, on_terminal, folder, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    (folder / "whenabouts.toml").write_text(JOBS + "[jobs.bad]\ncron = 1\n")
    pace(1)
    assert cli("apply").err.split(progress_line.ERASE_LINE)[-1].lower().startswith("error:")
