import re

import pytest

from tests.cli.conftest import stores
from whenabouts.options.definitions import OPTIONS


def test_every_option_is_a_flag_of_add(cli):
    shown = cli("add", "--help").out
    assert [name for name in OPTIONS if f"--{name.replace('_', '-')}" not in shown] == []


def test_add_takes_the_defaults_of_the_file(cli, job_file):
    (job,) = cli("add", "tidy", "--daily", "9:00-10:00", "--json", "--", "true").json
    assert (job["name"], job["timezone"]) == ("tidy", "Europe/Berlin")


def test_words_after_the_dashes_belong_to_the_command(cli):
    reply = cli("add", "a", "--every", "1h", "--", "echo", "--lang", "ru", "--", "$HOME")
    assert reply.out.startswith("Stored 'a'")
    command = cli("show", "a", "--json").json["options"]["command"]
    assert command == ["echo", "--lang", "ru", "--", "$HOME"]


def test_json_flags_are_parsed(cli):
    flags = ["--every", "1h", "--call", "json:dumps", "--kwargs", '{"obj": [17]}', "--json"]
    assert cli("add", "a", *flags).json[0]["options"]["kwargs"] == {"obj": [17]}


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--cron", "0 0 30 2 *", "--", "true"], "0 0 30 2 *"),
        (["--every", "90", "--", "true"], "90"),
        (["--every", "1h", "--timezone", "Mars/Base", "--", "true"], "Mars/Base"),
        (["--once", "2001-01-01T00:00", "--", "true"], "no slot left"),
        (["--every", "1h"], "command"),
        (["--every", "1h", "--command", "true", "--", "true"], "twice"),
        (["--every", "1h", "--env", "HOME", "--", "true"], "env"),
        (["--every", "1h", "--call", "a:b", "--kwargs", "{x"], "kwargs"),
        (["--every", "1h", "--call", "a:b", "--kwargs", "[" * 9999], "kwargs"),
    ],
)
def test_a_refused_job_makes_no_store(cli, folder, flags, complaint):
    reply = cli("add", "a", *flags)
    assert (reply.status, reply.out) == (2, "")
    assert complaint in reply.err
    assert stores(folder) == []


def test_if_exists_error_leaves_the_job_alone(cli, applied):
    before = cli("show", "backup", "--json").json
    assert cli("add", "backup", "--every", "1h", "--if-exists", "error", "--", "true").status == 2
    assert cli("show", "backup", "--json").json == before


def test_list_gives_local_times_and_says_once_that_nothing_runs(cli, applied):
    out = cli("list").out
    assert re.search(r"backup +active +\d{4}-\d\d-\d\d 0[23]:00:00 CES?T +in \d", out)
    note = cli("list", "--json").json[0]["message"]
    assert out.count(note) == 1


def test_a_job_goes_through_its_statuses(cli, applied):
    statuses = [cli(verb, "backup", "--json").json[0]["status"] for verb in ("pause", "resume")]
    assert statuses == ["paused", "active"]
    assert cli("cancel", "backup").out == "Cancelled 'backup'.\n"
    assert cli("resume", "backup").status == 2
    assert [job["name"] for job in cli("list", "--status", "completed", "--json").json] == [
        "backup"
    ]
    assert cli("remove", "backup").status == 0
    assert [job["name"] for job in cli("list", "--json").json] == ["survey"]


@pytest.mark.parametrize(
    "verb",
    [
        "show",
        "history",
        "logs",
        "preview",
        "pause",
        "resume",
        "cancel",
        "remove",
        "trigger",
        "replay",
    ],
)
def test_an_unknown_job_is_bad_input(cli, applied, verb):
    reply = cli(verb, "nobody", "--json")
    assert (reply.status, reply.out) == (2, "")
    assert "nobody" in reply.err


def test_a_name_is_never_read_as_markup(cli):
    cli("add", "[red]x[/red] {y}", "--every", "1h", "--", "true")
    assert "[red]x[/red] {y}  active" in cli("list").out


def test_seeds_and_secrets_are_not_shown(cli):
    flags = ["--daily", "9:00..10:00", "--seed", "s3cret", "--env", "TOKEN=s3cret"]
    replies = [cli("add", "a", *flags, "--", "true"), cli("show", "a"), cli("list", "--json")]
    assert [reply.status for reply in replies] == [0, 0, 0]
    assert not any("s3cret" in reply.out + reply.err for reply in replies)


def test_empty_states_say_what_to_do_and_are_empty_arrays(cli, applied):
    assert "whenabouts preview" in cli("history").out
    assert cli("history", "--json").json == cli("list", "--search", "zzz", "--json").json == []
