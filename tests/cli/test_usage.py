import re
from importlib.metadata import version

import pytest

from whenabouts.cli.commands import COMMANDS


def test_version_names_the_installed_release(cli):
    assert cli("--version").out == f"whenabouts {version('whenabouts')}\n"


def test_no_command_shows_every_command_and_is_bad_input(cli):
    reply = cli()
    assert reply.status == 2
    assert all(f"\n  {name} " in reply.err for name in COMMANDS)


@pytest.mark.parametrize("words", [[], *([name] for name in COMMANDS)], ids=" ".join)
def test_help_is_whole_in_both_languages(cli, words):
    english, russian = cli(*words, "--help"), cli(*words, "--help", "--lang", "ru")
    assert english.status == russian.status == 0
    assert english.out.startswith("Usage: whenabouts")
    assert russian.out.startswith("Использование: whenabouts")
    # Day rules are typed in English, so the Russian help quotes "of the month".
    assert not re.search(r"\b(Show|Options|Default|the(?!\s+month))\b", russian.out)
    assert not re.search(r"\b(cli|option)\w*\.\w", english.out + russian.out)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["histroy"], "did you mean history?"),
        (["history", "--faild"], "did you mean --failed?"),
        (["--json", "list"], "put the command first"),
        (["show"], "NAME is missing"),
        (["show", "a", "b"], "'b' is left over"),
        (["history", "--limit"], "--limit needs a value"),
        (["history", "--failed=1"], "--failed takes no value"),
        (["history", "--limit", "-1"], "--limit '-1' is not a whole number"),
        (["history", "--limit", "9" * 30], "is not a whole number"),
        (["run", "--workers", "0"], "--workers '0'"),
        (["list", "--store", ""], "--store needs a value"),
        (["list", "--lang", "fr"], "choose from en, ru"),
        (["trigger", "a", "--kind", "lunch"], "choose from checkin, checkout"),
        (["add", "a", "--every", "5", "min", "--", "true"], "'min' is left over"),
        (["show", "caf\udce9"], "UTF-8 locale"),
    ],
)
def test_a_slip_is_named_in_either_language(cli, words, complaint):
    reply = cli(*words)
    assert (reply.status, reply.out) == (2, "")
    assert complaint in reply.err
    if "--lang" not in words:
        russian = cli(words[0], "--lang=ru", *words[1:])
        assert russian.err.startswith("ошибка: ")
        assert complaint not in russian.err or complaint.startswith("--workers")


def test_the_flag_beats_the_variable_which_beats_the_locale(cli, monkeypatch):
    monkeypatch.setenv("LANG", "ru_RU.UTF-8")
    assert cli("show").err.startswith("ошибка")
    monkeypatch.setenv("WHENABOUTS_LANG", "en")
    assert cli("show").err.startswith("error")
    assert cli("show", "--lang", "RU").err.startswith("ошибка")


def test_an_option_given_twice_with_two_values_is_refused(cli):
    reply = cli("add", "a", "--every", "1h", "--every", "2h", "--", "true")
    assert (reply.status, "--every is given twice" in reply.err) == (2, True)


def test_a_time_that_reads_as_a_range_is_not_taken_for_an_offset(cli):
    after = ("--after", "2027-01-01", "--json")
    for hours in ("9:00-10:00", "9-17", "10:00 -10:30"):
        assert "range of hours" in cli("preview", "--once", f"2027-03-01 {hours}", *after).err
    for text in ("2027-03-01T09:00-10:00", "2027-03-01 09:00:00-10:00", "2027-03-01 14:00-05:00"):
        assert cli("preview", "--once", text, *after).json[0]["at"] == "2027-03-01T19:00:00Z"
