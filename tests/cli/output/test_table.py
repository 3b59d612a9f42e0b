import logging

import pytest

from whenabouts.cli.output.log import LineHandler
from whenabouts.cli.output.table import lay_out
from whenabouts.cli.output.terminal import escape, escape_lines
from whenabouts.messages import Message

HEADINGS = [Message("cli.heading_job"), Message("cli.heading_details")]
PROSE = "every working day at one drawn minute between nine and five"


def test_a_piped_row_is_one_line_however_long():
    assert list(lay_out(HEADINGS, [["n" * 200, PROSE]]))[1:] == [f"{'n' * 200}  {PROSE}"]


def test_prose_wraps_in_its_column_on_a_terminal():
    assert list(lay_out(HEADINGS, [["backup", PROSE]], width=46)) == [
        "JOB     DETAILS",
        "backup  every working day at one drawn minute",
        "        between nine and five",
    ]


def test_prose_moves_under_its_row_when_there_is_no_room_beside_it():
    assert list(lay_out(HEADINGS, [["n" * 70, PROSE]], width=80)) == [
        "JOB",
        "n" * 70,
        f"    {PROSE}",
    ]


def test_wide_characters_keep_the_columns_straight():
    assert list(lay_out(None, [["備份", "a"], ["abcde", "b"]])) == ["備份   a", "abcde  b"]


def test_an_empty_column_is_left_out():
    assert list(lay_out(HEADINGS, [["backup", ""]])) == ["JOB", "backup"]


def test_styles_are_used_only_when_colour_is_on():
    rows = [[("failed", "red"), "[bold]x"]]
    assert list(lay_out(None, rows)) == ["failed  [bold]x"]
    assert list(lay_out(None, rows, colour=True)) == ["\x1b[31mfailed\x1b[0m  [bold]x"]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a\x1b[2Jb", r"a\x1b[2Jb"),
        ("a\nb\r", r"a\nb\r"),
        ("\x9b1m\u202e", r"\x9b1m\u202e"),
        ("копия\u00a0№1", "копия\u00a0№1"),
    ],
)
def test_control_characters_are_shown_and_not_obeyed(text, shown):
    assert escape(text) == shown
    assert list(lay_out(None, [[text, text]])) == [f"{shown}  {shown}"]


def test_output_keeps_lines_and_tabs_and_loses_colours():
    output = "\x1b[32mok\x1b[0m\tdone\r\n\x1b]0;title\x07\n"
    assert escape_lines(output) == ["ok\tdone", r"\x1b]0;title\x07"]


def test_a_log_event_is_one_line_in_the_language_of_its_handler():
    event = Message("cli.paused", job="a\nb")
    record = logging.LogRecord("whenabouts", logging.WARNING, "", 0, event, None, None)
    assert (
        LineHandler("ru").format(record).endswith(r"предупреждение: Задание 'a\nb' приостановлено.")
    )
