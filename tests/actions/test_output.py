"""Output while it is written: masking, `capture_logs`, and the copy in the log."""

import asyncio
import logging
import socket
from urllib.parse import quote

import pytest

from tests.actions.support import TIMEOUT, attempt, eventually, registered
from whenabouts.actions.live import MAX_LOGGED_LINE_LENGTH, MAX_LOGGED_LINES_A_SECOND, LiveOutput

SECRET = "s3cr3t/t0k+n ю"
logger = logging.getLogger("tasks")


def so_far(current):
    return current.output.read().text if current.output else ""


@pytest.mark.parametrize("secret", [SECRET, "BEGIN\nkey-material\nEND"])
@pytest.mark.parametrize("spell", [str, quote])
@pytest.mark.parametrize("size", [1, 2, 7, 100])
def test_no_reading_shows_a_part_of_a_secret(secret, spell, size):
    text = "one\n{0} two{0}{0}" + "." * 300 + "{0}\nend"
    data, masked = text.format(spell(secret)).encode(), text.format("***")
    output = LiveOutput(attempt(), [secret])
    for start in range(0, len(data), size):
        output.add_bytes(data[start : start + size])
        assert masked.startswith(output.read().text)
    assert output.size > 100
    assert output.close() == masked


def test_a_commands_secret_variables_are_masked_across_writes(runner, worker, tmp_path):
    (tmp_path / "job.env").write_text("DB_PASSWORD=hunter2hunter2\nREGION=eu-central-1\n")
    command = (
        'printf "$REGION $TOKEN $API_KEY\\nhunter2"; until test -e go; do sleep 0.02; done; '
        "echo hunter2"
    )
    action = {
        "command": command,
        "cwd": str(tmp_path),
        "env_file": str(tmp_path / "job.env"),
        "env": {"TOKEN": "short", "API_KEY": "0123456789"},
    }
    current = attempt()
    running = worker.submit(runner.perform, action, current)
    seen = eventually(lambda: so_far(current))
    (tmp_path / "go").touch()
    assert seen == "eu-central-1 short ***\n"
    assert running.result(TIMEOUT).output == seen + "***\n"


def test_a_response_is_live_and_may_break_off_in_a_secret(runner, worker, monkeypatch):
    monkeypatch.setenv("TOKEN", "0123456789")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(TIMEOUT)
        action = {"http": f"http://127.0.0.1:{listener.getsockname()[1]}/${{TOKEN}}"}
        current = attempt()
        running = worker.submit(runner.perform, action, current)
        with listener.accept()[0] as peer:
            peer.recv(65536)
            peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nhi 0123456789\n01234")
            assert eventually(lambda: so_far(current)) == "hi ***\n"
        result = running.result(TIMEOUT)
    assert (result.outcome, result.output) == ("failed", "hi ***\n")


def perform(runner, function, capture=True):
    return runner.perform({**registered(runner, function), "capture_logs": capture}, attempt())


def test_logs_are_captured_and_logging_works_as_before(runner, caplog):
    def work():
        logger.info("below the level")
        logger.warning("%d rows", 3)
        raise ValueError("broken")

    before = (logging.root.level, logger.level, list(logging.root.handlers))
    output = perform(runner, work).output
    assert output.startswith("WARNING tasks: 3 rows\nTraceback") and output.endswith("broken\n")
    assert caplog.messages == ["3 rows"]
    assert (logging.root.level, logger.level, logging.root.handlers) == before
    assert perform(runner, lambda: logger.warning("not kept"), capture=False).output is None


def test_a_logger_that_does_not_propagate_is_captured_after_its_filters(runner, monkeypatch):
    monkeypatch.setattr(logger, "propagate", False)
    monkeypatch.setattr(logger, "filters", [lambda record: record.msg != "private"])
    result = perform(runner, lambda: logger.error("private") or logger.error("public\0"))
    assert result.output == "ERROR tasks: public\ufffd\n"


def test_coroutines_on_one_loop_each_get_their_own_logs(runner):
    results, both_began = {}, asyncio.Barrier(2)

    async def work(name):
        await both_began.wait()
        logger.warning(name)
        await asyncio.to_thread(logger.warning, name.upper())

    for name in "ab":
        action = {**registered(runner, work, name=name), "capture_logs": True}
        pending = runner.begin(action, attempt(), False)
        runner.submit(pending, lambda result, name=name: results.update({name: result.output}))
    eventually(lambda: len(results) == 2)
    assert results == {n: f"WARNING tasks: {n}\nWARNING tasks: {n.upper()}\n" for n in "ab"}


def test_output_is_copied_to_the_log_only_when_asked(runner, caplog):
    caplog.set_level(logging.INFO, "whenabouts")
    command = {"command": r"printf 'one\r\n\033[2Jtwo'"}
    runner.perform(command, attempt())
    assert caplog.messages == []
    runner.shows_output = True
    runner.perform(command, attempt())
    assert caplog.messages == ["job | one", r"job | \x1b[2Jtwo"]
    assert perform(runner, lambda: logger.warning("once")).output == "WARNING tasks: once\n"
    perform(runner, lambda: 1 / 0, capture=False)
    assert caplog.messages[-1] == "job | ZeroDivisionError: division by zero"


def test_a_flood_is_counted_and_not_logged(caplog):
    caplog.set_level(logging.INFO, "whenabouts")
    current = attempt()
    current.shows_output = True
    output = LiveOutput(current)
    output.add("y\n" * (MAX_LOGGED_LINES_A_SECOND + 77) + "x" * 10_000)
    output.close()
    *copied, warning, last = caplog.messages
    assert copied == ["job | y"] * MAX_LOGGED_LINES_A_SECOND
    assert warning.endswith("left out (77)")
    assert last == f"job | {'x' * MAX_LOGGED_LINE_LENGTH}…"
