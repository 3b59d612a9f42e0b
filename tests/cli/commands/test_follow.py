from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from whenabouts import Record
from whenabouts.actions.output import as_output
from whenabouts.cli.commands.logs import Follower

START = datetime(2027, 1, 4, 9, tzinfo=UTC)


def record(key, outcome, output, minute=0, attempt=1):
    at = START + timedelta(minutes=minute)
    return Record(
        "a", at, None, "UTC", None, attempt, key, outcome, None, None, at, None, False, output
    )


def followed(*readings):
    """The lines, with each heading cut down to its outcome."""
    follower = Follower()
    text = "".join(part for records in readings for part in follower.new_text(records))
    return [
        next(f"<{word}>" for word in ("running", "failed", "succeeded") if word in line)
        if line.startswith("--")
        else line
        for line in text.splitlines()
    ]


def test_nothing_is_repeated_or_lost_across_a_retry():
    failed = record("k", "failed", "one\ntwo\x07")
    retry = record("k", "running", "again\n", 1, attempt=2)
    assert followed(
        [record("k", "running", "o")],
        [record("k", "running", "one\n")],
        [record("k", "running", None)],
        [retry, failed],
        [retry, failed],
        [replace(retry, outcome="succeeded"), failed],
    ) == ["<running>", "one", r"two\x07", "<failed>", "<running>", "again", "<succeeded>"]


def test_overlapping_attempts_are_told_apart():
    assert followed(
        [record("b", "running", "b1\n", 1), record("a", "running", "a1\n")],
        [record("b", "running", "b1\n", 1), record("a", "running", "a1\na2\n")],
    ) == ["<running>", "a1", "<running>", "b1", "<running>", "a2"]


def test_output_is_followed_past_the_limit():
    lines = [f"{number:099}" for number in range(2_000)]
    texts = ["\n".join(lines[:count]) for count in range(200, 2_001, 200)]
    assert followed(*([record("k", "running", as_output(text))] for text in texts))[1:] == lines


def test_the_next_reading_reaches_back_to_the_oldest_running_attempt():
    follower, newer = Follower(), record("b", "succeeded", None, 30)
    list(follower.new_text([newer, record("a", "running", None)]))
    assert follower.since == START
    list(follower.new_text([newer, record("a", "failed", None)]))
    assert START + timedelta(minutes=29) < follower.since <= newer.started_at


@pytest.mark.parametrize("flag", ["--json", "--failed"])
def test_flags_that_do_not_combine_are_refused(cli, flag):
    cli("add", "a", "--every", "1h", "--command", "true")
    assert f"--follow cannot be used with {flag}" in cli("logs", "a", "--follow", flag).err
