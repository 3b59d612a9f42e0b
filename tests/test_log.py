from tests.engine.support import fake


def hostile(*_):
    raise OSError("\x1b[2Jgone")


def test_terminal_escapes_in_errors_are_written_out(caplog):
    with fake() as s:
        s.on_report(hostile)
        s.add("job", every="1h", call=hostile)
        s.advance("61m")
    text = "\n".join(map(caplog.handler.format, caplog.records))
    assert "\x1b" not in text
    assert "Traceback" in text
    assert text.count("\\x1b[2Jgone") >= 2
