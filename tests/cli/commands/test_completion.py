import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.conftest import program_path, stores
from whenabouts.cli.commands import COMMANDS

ODD = ["a $(touch x) `touch x`", 'b\'s "own" *!', "c:d=e,f", "ночь; ok"]


@pytest.fixture
def offers(cli, monkeypatch):
    def ask(line):
        with monkeypatch.context() as patch:
            patch.setenv("_WHENABOUTS_COMPLETE", "bash_complete")
            patch.setenv("COMP_WORDS", f"whenabouts {line}")
            patch.setenv("COMP_CWORD", str(line.count(" ") + 1))
            reply = cli()
        assert (reply.status, reply.err) == (0, "")
        return [item.removeprefix("plain,") for item in reply.out.splitlines() if item]

    return ask


@pytest.fixture
def odd_jobs(folder, monkeypatch):
    tables = (f"[jobs.{json.dumps(name)}]\n" for name in [*ODD, "e\x1b[2J"])
    (folder / "whenabouts.toml").write_text("".join(tables))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", list(COMMANDS)),
        ("his", ["history"]),
        ("absence r", ["remove"]),
        ("run --shu", ["--shutdown-timeout"]),
        ("list --status p", ["paused"]),
        ("list --lang=r", ["--lang=ru"]),
        ("add a --overlap ", ["skip", "wait", "allow"]),
        ("completion z", ["zsh"]),
        ("run -f ", ["file,"]),
        ("import crontab ", ["file,"]),
        ("show ", ["backup", "survey"]),
        ("pause --help s", ["survey"]),
        ("absence add 2031-01-01 --job b", ["backup"]),
        ("show backup ", []),
        ("nonsense ", []),
        ("show -f absent.toml ", []),
        ("show --store absent.db ", ["backup", "survey"]),
    ],
)
def test_what_fits_is_offered_and_no_store_is_made(offers, job_file, folder, line, expected):
    assert offers(line) == expected
    assert stores(folder) == []


def test_names_come_from_the_chosen_store_and_file(cli, offers, folder, store_url):
    assert cli("add", "stored", "--store", store_url, "--every", "1h", "--", "true").status == 0
    (folder / "other.toml").write_text("[jobs.filed]")
    assert offers("logs ") == []
    assert offers(f"logs -f other.toml --store {store_url} ") == ["filed", "stored"]
    (folder / "whenabouts.toml").write_text("not TOML")
    assert offers(f"logs --store {store_url} st") == ["stored"]


def test_a_damaged_store_leaves_the_files_names(offers, job_file, folder):
    (folder / "whenabouts.db").write_text("not a database")
    assert offers("show ") == ["backup", "survey"]


def test_a_name_with_a_control_character_is_not_offered(offers, odd_jobs):
    assert offers("show ") == ODD


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_clicks_variable_gives_the_same_script_as_the_command(cli, monkeypatch, shell):
    script = cli("completion", shell).out
    monkeypatch.setenv("_WHENABOUTS_COMPLETE", f"{shell}_source")
    assert cli().out == script
    assert f"{shell}_complete" in script


def test_an_unknown_shell_is_refused(cli, monkeypatch):
    assert "bash, zsh, fish" in cli("completion", "csh").err
    monkeypatch.setenv("_WHENABOUTS_COMPLETE", "csh_source")
    assert cli().status == 2


@pytest.mark.parametrize(
    ("shell", "flags", "preamble"),
    [("bash", "--norc", ":"), ("zsh", "-f", "autoload compinit; compinit -uD")],
)
def test_tab_in_a_real_shell_types_each_name_as_one_word(odd_jobs, folder, shell, flags, preamble):
    typed = {"a": 0, "'a": 0, '"a': 0, "b": 1, "'b": 1, '"b': 1, "c:d": 2, "но": 3}
    script = [
        preamble,
        f'eval "$(whenabouts completion {shell})"',
        """whenabouts() { printf '%s\\n' "$#:$2" >> words; }""",
        *(f"whenabouts show {start}\t" for start in typed),
        "whenabouts list --lang=r\t",
        "exit\n",
    ]
    ours, theirs = pty.openpty()
    with (
        open(ours, "wb", buffering=0) as keyboard,
        subprocess.Popen(
            [program_path(shell), flags, "-i"],
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            env=os.environ | {"TERM": "dumb", "INPUTRC": os.devnull},
            start_new_session=True,
        ) as process,
    ):
        os.close(theirs)
        keyboard.write("\n".join(script).encode())
        try:
            while os.read(ours, 4096):
                pass
        except OSError:  # How a terminal says that its shell has gone.
            pass
        finally:
            process.kill()
    expected = [*(f"2:{ODD[index]}" for index in typed.values()), "2:--lang=ru"]
    assert (folder / "words").read_text().splitlines() == expected
    assert not (folder / "x").exists()


def test_a_real_fish_lists_each_name_whole(odd_jobs):
    script = "whenabouts completion fish | source; complete -C 'whenabouts show '"
    listed = subprocess.check_output([program_path("fish"), "--no-config", "-c", script], text=True)
    assert sorted(listed.splitlines()) == ODD
