import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import tracemalloc
from pathlib import Path

import pytest

from tests.actions.support import TIMEOUT, attempt, eventually
from whenabouts.actions.command.groups import members
from whenabouts.actions.command.orphans import create_marker
from whenabouts.rules.attempt import RunKind
from whenabouts.rules.output import FIRST_BYTES, LAST_BYTES, OUTPUT_LIMIT

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")


@pytest.fixture(params=["with pidfd", "without pidfd"])
def run(request, runner, tmp_path, monkeypatch):
    if request.param == "without pidfd":
        monkeypatch.delattr(os, "pidfd_open", raising=False)

    def run(command, current=None, **options):
        action = {"command": command, "cwd": str(tmp_path), **options}
        return runner.perform(action, current or attempt())

    return run


def group_in(folder):
    file = folder / "group"
    return int(eventually(lambda: file.exists() and file.read_text().strip()))


def test_both_streams_and_the_status_are_reported(run):
    outcome, message, output, _ = run("echo out; echo err >&2; exit 3")
    assert (outcome, output) == ("failed", "out\nerr\n")
    assert str(message) == "the command exited with status 3"


def test_a_list_meets_no_shell(run):
    assert run(["echo", "$HOME; *"]) == ("succeeded", None, "$HOME; *\n", None)


def test_a_command_is_told_about_its_run(run, tmp_path):
    names = " ".join(f"$WHENABOUTS_{name}" for name in ("JOB", "SLOT", "ATTEMPT", "KEY"))
    line = f'echo "{names} [${{WHENABOUTS_KIND?}}] $EXTRA $TMPDIR"'
    expected = f"job 2027-01-04T06:41:00Z 2 key-1 [] я {tmp_path}\n"
    assert run(line, env={"EXTRA": "я"}).output == expected
    assert "[checkin]" in run(line, attempt(RunKind.CHECKIN)).output
    assert run("pwd -P").output == f"{tmp_path.resolve()}\n"


def test_a_command_leads_its_own_session(run):
    assert run([sys.executable, "-c", "import os; print(os.getsid(0) - os.getpid())"])[2] == "0\n"


def test_input_never_blocks(run):
    large = "x" * 3_000_000
    assert run("cat") == ("succeeded", None, None, None)
    assert run("wc -c", stdin=large).output.strip() == "3000000"
    assert run("cat", stdin=large).output.split("\n") == [
        large[:FIRST_BYTES],
        "[… bytes dropped: 2934464 …]",
        large[:LAST_BYTES],
    ]
    assert run("true", stdin=large).outcome == "succeeded"


def test_a_gigabyte_of_output_takes_little_memory(runner):
    runner.perform({"command": "true"}, attempt())
    tracemalloc.start()
    output = runner.perform({"command": "yes | head -c 1073741824; echo end"}, attempt()).output
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert f"dropped: {2**30 + 4 - OUTPUT_LIMIT} " in output and output.endswith("y\nend\n")
    assert peak < 4_000_000


def test_binary_output_becomes_text_within_the_limit(run):
    assert run(r"printf 'a\000b\377'").output == "a\ufffdb\ufffd"
    assert len(run("head -c 100000 /dev/zero").output.encode()) < OUTPUT_LIMIT + 50


@pytest.mark.parametrize(
    ("command", "options", "text"),
    [
        (["no-such-program"], {}, "cannot find the program no-such-program"),
        ("no-such-program", {}, "cannot find a program"),
        ("true", {"shell": "/no/shell"}, "cannot find the program /no/shell"),
        ("true", {"cwd": "/no/folder"}, "cannot enter the folder /no/folder"),
        (["/dev/null"], {}, "cannot start /dev/null: Permission denied"),
        (["echo", "\0"], {}, "cannot start echo"),
        ("kill -KILL $$", {}, "signal SIGKILL"),
    ],
)
def test_each_failure_says_what_went_wrong(run, command, options, text):
    outcome, message, _, _ = run(command, **options)
    assert outcome == "failed" and text in str(message)


def test_a_background_child_neither_delays_the_result_nor_dies_of_it(run, tmp_path):
    os.mkfifo(tmp_path / "gate")
    assert run("(read x < gate; echo late; touch alive) & echo early").output == "early\n"
    (tmp_path / "gate").write_text("\n")
    eventually((tmp_path / "alive").exists)


@linux_only
@pytest.mark.parametrize(
    ("line", "delay", "ending"),
    [
        ("trap 'seq 99999; exit 1' TERM; sh -c 'echo $PPID > group; exec sleep 99' & wait", 99, 1),
        ("echo $$ > group; kill -STOP $$", 99, "SIGTERM"),
        ("trap '' TERM; echo $$ > group; sleep 99", 0.1, "SIGKILL"),
        ("(trap '' TERM; echo $$ > group; exec sleep 99 >&- 2>&-) & wait", 0.1, "SIGTERM"),
    ],
)
def test_cancelling_ends_the_whole_group(run, runner, worker, tmp_path, line, delay, ending):
    runner.KILL_DELAY = delay
    current = attempt()
    running = worker.submit(run, line, current)
    group = group_in(tmp_path)
    assert members(group)
    current.cancel()
    assert list(running.result(TIMEOUT).message.fields.values()) == [ending]
    assert members(group) == []


@linux_only
def test_commands_leave_no_descriptor_or_marker_behind(run, tmp_path):
    before = set(os.listdir("/proc/self/fd"))
    for command in ("cat", ["no-such-program"]) * 10:
        run(command, stdin="x")
    eventually(lambda: len(os.listdir("/proc/self/fd")) <= len(before))
    assert list(tmp_path.glob("whenabouts-*/*")) == []


@linux_only
def test_a_rerun_first_ends_the_command_of_a_killed_scheduler(run, tmp_path):
    code = (
        "from whenabouts.actions.runner import Attempt, Runner;"
        "action = {'command': 'echo $$ > group; sleep 60'};"
        "Runner().perform(action, Attempt('job', 0, None, 1, 'key-1', False))"
    )
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path) as scheduler:
        group = group_in(tmp_path)
        eventually(lambda: list(tmp_path.glob("whenabouts-*/*")))
        scheduler.kill()
    run("true", attempt(key="another slot", rerun=True))
    assert members(group)
    run("true", attempt(rerun=True))
    assert members(group) == []


@linux_only
def test_a_rerun_spares_an_unrelated_process_with_the_old_commands_number(run):
    with subprocess.Popen(["sleep", "60"], start_new_session=True) as unrelated:
        assert create_marker(attempt(), unrelated.pid)
        run("true", attempt(rerun=True))
        spared = unrelated.poll() is None
        unrelated.kill()
    assert spared


@linux_only
@pytest.mark.parametrize("command_ended", [False, True])
def test_a_shared_listing_ends_an_earlier_slot_only_while_its_marker_is_there(
    run, monkeypatch, command_ended
):
    monkeypatch.setattr("whenabouts.actions.command.orphans._LISTING_CACHE_SECONDS", float("inf"))
    earlier, later = attempt(), attempt(key="key-2")
    earlier.series = later.series = "series"
    later.slot += 1
    unrelated = attempt(key="key-3")
    unrelated.series = "another series"
    environment = {**os.environ, "WHENABOUTS_KEY": earlier.key}
    with subprocess.Popen(["sleep", "60"], env=environment, start_new_session=True) as child:
        eventually(Path(f"/proc/{child.pid}/environ").read_bytes)  # Empty for a moment.
        marker = create_marker(earlier, child.pid)
        run("true", unrelated)
        if command_ended:
            os.unlink(marker)
        run("true", later)
        spared = child.poll() is None
        child.kill()
    assert spared == command_ended


def test_a_command_sees_the_variables_as_they_are_now(run, monkeypatch):
    monkeypatch.setenv("LATE_VARIABLE", "новая")
    assert run("echo $LATE_VARIABLE").output == "новая\n"
    monkeypatch.delenv("LATE_VARIABLE")
    assert run("echo $LATE_VARIABLE").output == "\n"


def test_a_fork_of_the_host_keeps_no_command_from_being_cancelled(run, tmp_path):
    current, results = attempt(), []
    line = "echo $$ > group; exec sleep 600"
    worker = threading.Thread(target=lambda: results.append(run(line, current)), daemon=True)
    worker.start()
    group_in(tmp_path)
    eventually(lambda: current._stop)
    fork = multiprocessing.get_context("fork").Process(target=signal.pause)
    fork.start()
    try:
        current.cancel()
        assert "SIGTERM" in str(eventually(lambda: results)[0].message)
    finally:
        fork.kill()
        fork.join()


def test_no_command_starts_while_its_status_would_be_lost(run, tmp_path):
    before = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        outcome, message, _, _ = run("touch started")
    finally:
        signal.signal(signal.SIGCHLD, before)
    assert (outcome, "SIGCHLD" in str(message)) == ("failed", True)
    assert not (tmp_path / "started").exists()


@linux_only
def test_background_children_cost_no_thread_and_no_descriptor(run, tmp_path):
    descriptors, threads = len(os.listdir("/proc/self/fd")), threading.active_count()
    children = [int(run("sleep 25 & echo $!").output) for _ in range(20)]
    try:
        assert len(os.listdir("/proc/self/fd")) <= descriptors
        eventually(lambda: threading.active_count() <= threads)
    finally:
        for child in children:
            os.kill(child, signal.SIGKILL)


def test_a_background_child_can_print_after_the_scheduler_has_gone(tmp_path):
    os.mkfifo(tmp_path / "gate")
    code = (
        "from whenabouts.actions.runner import Attempt, Runner;"
        "action = {'command': '(read x < gate; seq 500000 && touch alive) &'};"
        "Runner().perform(action, Attempt('job', 0, None, 1, 'key-1', False))"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, timeout=TIMEOUT)
    (tmp_path / "gate").write_text("\n")
    eventually((tmp_path / "alive").exists)
